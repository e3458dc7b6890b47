//! Entries of a key and a value, in the order in which they were added, in memory or on disk.

use std::ops::Range;

use tamis_core::Result;

use super::budget::Extent;
use super::{Budget, put_number, take_number};

/// The most bytes of the two lengths in front of an entry.
const HEADER: usize = 20;
/// Most entries come back whole with a read of this size.
const FIRST_READ: usize = 512;

/// Blocks of whole entries, the older ones on disk. An entry's place is its block's number and its offset there.
#[derive(Debug, Default)]
pub struct Tape {
    stored: Vec<Extent>,
    held: std::collections::VecDeque<Vec<u8>>,
    held_bytes: usize,
    largest_block: usize,
}

/// Where the key and the value lie in the entry at `start`.
#[inline]
fn layout(block: &[u8], start: usize) -> (Range<usize>, Range<usize>) {
    let mut rest = &block[start..];
    let (key, value) = (take_number(&mut rest) as usize, take_number(&mut rest) as usize);
    let start = block.len() - rest.len();
    (start..start + key, start + key..start + key + value)
}

#[inline]
fn split(place: u64) -> (usize, usize) {
    ((place >> 24) as usize, (place & 0xff_ffff) as usize)
}

impl Tape {
    pub fn is_empty(&self) -> bool {
        self.largest_block == 0
    }

    pub fn has_spilled(&self) -> bool {
        !self.stored.is_empty()
    }

    /// The memory that it takes.
    #[inline]
    pub fn held(&self) -> usize {
        self.held_bytes
    }

    /// The memory that a cursor takes.
    pub fn largest_block(&self) -> usize {
        self.largest_block
    }

    /// Returns the entry's place. Places rise.
    #[inline]
    pub fn push(&mut self, budget: &Budget, key: &[u8], value: &[u8]) -> u64 {
        let needed = HEADER + key.len() + value.len();
        if self.held.back().is_none_or(|block| block.capacity() - block.len() < needed) {
            // Blocks start small, as most tapes stay so.
            let size = needed.max((self.largest_block * 4).max(256).min(budget.block()));
            self.held.push_back(Vec::with_capacity(size));
            self.held_bytes += size;
            self.largest_block = self.largest_block.max(size);
        }
        let number = self.stored.len() + self.held.len() - 1;
        let block = self.held.back_mut().expect("a block with room");
        let place = (number as u64) << 24 | block.len() as u64;
        put_number(block, key.len() as u64);
        put_number(block, value.len() as u64);
        block.extend_from_slice(key);
        block.extend_from_slice(value);
        place
    }

    /// Moves full blocks to disk, oldest first, until it takes at most `bytes`.
    #[inline]
    pub fn shrink_to(&mut self, budget: &Budget, bytes: usize) -> Result<()> {
        while self.held_bytes > bytes && self.held.len() > 1 {
            self.store_oldest(budget)?;
        }
        Ok(())
    }

    pub fn store_all(&mut self, budget: &Budget) -> Result<()> {
        (0..self.held.len()).try_for_each(|_| self.store_oldest(budget))?;
        self.stored.shrink_to_fit();
        Ok(())
    }

    fn store_oldest(&mut self, budget: &Budget) -> Result<()> {
        self.stored.push(budget.write(&self.held[0])?);
        self.held_bytes -= self.held.pop_front().map_or(0, |block| block.capacity());
        Ok(())
    }

    /// The key and the value at a place that is in memory.
    #[inline]
    pub fn get_held(&self, place: u64) -> (&[u8], &[u8]) {
        let (number, start) = split(place);
        let block = &self.held[number - self.stored.len()];
        let (key, value) = layout(block, start);
        (&block[key], &block[value])
    }

    #[inline]
    pub fn prefetch_held(&self, place: u64) {
        let (number, start) = split(place);
        let block = &self.held[number - self.stored.len()];
        [start, start + 48].into_iter().for_each(|at| prefetch_index::prefetch_index(block, at));
    }

    #[inline]
    pub fn get<'a>(&'a self, place: u64, buffer: &'a mut Vec<u8>) -> Result<(&'a [u8], &'a [u8])> {
        let (number, start) = split(place);
        let Some(extent) = self.stored.get(number) else { return Ok(self.get_held(place)) };
        buffer.resize(FIRST_READ.min(extent.length - start), 0);
        extent.read(start, buffer)?;
        let ((key, value), read) = (layout(buffer, 0), buffer.len());
        if value.end > read {
            buffer.resize(value.end, 0);
            extent.read(start + read, &mut buffer[read..])?;
        }
        Ok((&buffer[key], &buffer[value]))
    }
}

/// Goes through a tape from its start.
#[derive(Default)]
pub struct Cursor {
    next_block: usize,
    block: Vec<u8>,
    key: Range<usize>,
    value: Range<usize>,
}

impl Cursor {
    /// Moves to the next entry, if there is one.
    #[inline]
    pub fn advance(&mut self, tape: &Tape) -> Result<bool> {
        if self.value.end == self.block.len() {
            if let Some(extent) = tape.stored.get(self.next_block) {
                self.block.reserve_exact(extent.length.saturating_sub(self.block.len()));
                self.block.resize(extent.length, 0);
                extent.read(0, &mut self.block)?;
            } else {
                let Some(held) = tape.held.get(self.next_block - tape.stored.len()) else { return Ok(false) };
                self.block.clone_from(held);
            }
            (self.next_block, self.value.end) = (self.next_block + 1, 0);
        }
        (self.key, self.value) = layout(&self.block, self.value.end);
        Ok(true)
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.block[self.key.clone()]
    }

    #[inline]
    pub fn value(&self) -> &[u8] {
        &self.block[self.value.clone()]
    }
}
