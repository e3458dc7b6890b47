//! From hashes to places: a hash table for the recent ones, and sorted runs on disk behind a Bloom filter.

use std::iter::from_fn;

use bytemuck::{cast_slice, cast_slice_mut};
use prefetch_index::prefetch_index;
use tamis_core::Result;

use super::Budget;
use super::budget::Extent;

/// A hash and the complement of a place, so that zeros are an empty slot and later places sort first.
type Slot = [u64; 2];

/// The slots that one look-up reads from a run.
const PAGE: usize = 128;
/// The pages that are written at a time.
const PAGES: usize = 32;

pub struct Index {
    allowance: usize,
    /// Probed linearly.
    slots: Vec<Slot>,
    filled: usize,
    /// Four bits in one word for each hash in the runs.
    filter: Vec<u64>,
    /// Oldest first, each over twice as long as the next.
    runs: Vec<Run>,
}

/// Spreads hashes over `0..length`, keeping their order.
#[inline]
fn home(hash: u64, length: usize) -> usize {
    ((u128::from(hash) * length as u128) >> 64) as usize
}

#[inline]
fn filter_bits(hash: u64) -> u64 {
    (0..4).fold(0, |bits, part| bits | 1 << ((hash >> (6 * part)) & 63))
}

/// In huge pages, since each look-up lands somewhere else.
fn empty_slots(length: usize) -> Vec<Slot> {
    const HUGE_PAGE: usize = 2 << 20;
    let mut slots = Vec::<Slot>::with_capacity(length);
    let skipped = slots.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let bytes = (length * size_of::<Slot>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: the range lies within the vector's memory, and the advice changes nothing that it holds.
        unsafe { libc::madvise(slots.as_mut_ptr().byte_add(skipped).cast(), bytes, libc::MADV_HUGEPAGE) };
    }
    slots.resize(length, [0; 2]);
    slots
}

impl Index {
    pub fn new(allowance: usize) -> Self {
        Self { allowance, slots: vec![[0; 2]; 20], filled: 0, filter: Vec::new(), runs: Vec::new() }
    }

    /// The memory of its hash table.
    pub fn held(&self) -> usize {
        size_of_val(&*self.slots)
    }

    #[inline]
    pub fn prefetch(&self, hash: u64) {
        let at = home(hash, self.slots.len());
        // Probing often goes on into the next cache line.
        [at, at + 4].into_iter().for_each(|at| prefetch_index(&self.slots, at));
        if !self.filter.is_empty() {
            prefetch_index(&self.filter, home(hash, self.filter.len()));
        }
    }

    /// The first place in memory with this hash.
    #[inline]
    pub fn likely(&self, hash: u64) -> Option<u64> {
        let slots = self.slots[home(hash, self.slots.len())..].iter();
        slots.take_while(|slot| slot[1] != 0).find(|slot| slot[0] == hash).map(|slot| !slot[1])
    }

    #[inline]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.slots.len() { 0 } else { at + 1 }
    }

    /// Offers the places with this hash to `check` until it accepts one. A place comes before any that it replaced.
    #[inline]
    pub fn find<T>(&self, hash: u64, mut check: impl FnMut(u64) -> Result<Option<T>>) -> Result<Option<T>> {
        let mut at = home(hash, self.slots.len());
        while let [known, place @ 1..=u64::MAX] = self.slots[at] {
            if known == hash
                && let Some(found) = check(!place)?
            {
                return Ok(Some(found));
            }
            at = self.after(at);
        }
        if self.filter.is_empty() || !self.filter[home(hash, self.filter.len())] & filter_bits(hash) != 0 {
            return Ok(None);
        }
        self.runs.iter().rev().find_map(|run| run.find(hash, &mut check).transpose()).transpose()
    }

    #[inline]
    pub fn insert(&mut self, budget: &Budget, hash: u64, place: u64, replaced: Option<u64>) -> Result<()> {
        self.put([hash, !place], replaced.map_or(0, |place| !place));
        if self.filled * 3 > self.slots.len() * 2 { self.make_room(budget) } else { Ok(()) }
    }

    #[inline]
    fn put(&mut self, slot: Slot, replaced: u64) {
        let mut at = home(slot[0], self.slots.len());
        while self.slots[at][1] != 0 && self.slots[at][1] != replaced {
            at = self.after(at);
        }
        self.filled += usize::from(self.slots[at][1] == 0);
        self.slots[at] = slot;
    }

    #[cold]
    fn make_room(&mut self, budget: &Budget) -> Result<()> {
        let mut full = std::mem::take(&mut self.slots);
        let (length, most) = (full.len(), self.allowance / 3 / size_of::<Slot>());
        self.filled = 0;
        if length < most {
            self.slots = empty_slots(most.min(length * 2));
            full.into_iter().filter(|slot| slot[1] != 0).for_each(|slot| self.put(slot, 0));
            return Ok(());
        }
        self.filter.resize(most.max(16) * 4, 0);
        full.retain(|slot| slot[1] != 0);
        full.sort_unstable();
        for &[hash, _] in &full {
            let word = home(hash, self.filter.len());
            self.filter[word] |= filter_bits(hash);
        }
        let run = Run::write(budget, full.drain(..).map(Ok));
        full.resize(length, [0; 2]);
        self.slots = full;
        let mut run = run?;
        while let Some(older) = self.runs.pop_if(|older| older.length <= run.length * 3 / 2) {
            run = Run::write(budget, merged(older.slots(), run.slots()))?;
        }
        self.runs.push(run);
        Ok(())
    }
}

/// Slots in order, on disk.
#[derive(Default)]
struct Run {
    extents: Vec<Extent>,
    /// The first hash of each page.
    fences: Vec<u64>,
    length: usize,
}

impl Run {
    fn write(budget: &Budget, mut slots: impl Iterator<Item = Result<Slot>>) -> Result<Self> {
        let mut run = Self::default();
        loop {
            let pages = slots.by_ref().take(PAGE * PAGES).collect::<Result<Vec<_>>>()?;
            if pages.is_empty() {
                return Ok(run);
            }
            run.extents.push(budget.write(cast_slice(&pages))?);
            run.fences.extend(pages.iter().step_by(PAGE).map(|slot| slot[0]));
            run.length += pages.len();
        }
    }

    fn slots(&self) -> impl Iterator<Item = Result<Slot>> {
        self.extents.iter().flat_map(|extent| {
            let mut slots = vec![[0; 2]; extent.length / size_of::<Slot>()];
            let failure = extent.read(0, cast_slice_mut(&mut slots)).err();
            failure.map(Err).into_iter().chain(slots.into_iter().map(Ok))
        })
    }

    fn find<T>(&self, hash: u64, check: &mut impl FnMut(u64) -> Result<Option<T>>) -> Result<Option<T>> {
        let first = self.fences.partition_point(|&fence| fence < hash).saturating_sub(1);
        for page in (first..self.fences.len()).take_while(|&page| self.fences[page] <= hash) {
            let slots: &mut [Slot] = &mut [[0; 2]; PAGE][..PAGE.min(self.length - page * PAGE)];
            self.extents[page / PAGES].read(page % PAGES * size_of::<[Slot; PAGE]>(), cast_slice_mut(slots))?;
            for slot in slots.iter().filter(|slot| slot[0] == hash) {
                if let Some(found) = check(!slot[1])? {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }
}

fn merged<I: Iterator<Item = Result<Slot>>>(a: I, b: I) -> impl Iterator<Item = Result<Slot>> {
    let (mut a, mut b) = (a.peekable(), b.peekable());
    from_fn(move || match (a.peek(), b.peek()) {
        (Some(Ok(first)), Some(Ok(second))) if second < first => b.next(),
        (None, _) => b.next(),
        _ => a.next(),
    })
}
