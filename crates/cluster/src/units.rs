//! Writes the input of a leg for the workers, and divides it into units of about equal work.

use std::path::PathBuf;

use tamis_core::{Result, Row, RowId, Sink, key_of};
use tamis_ops::travel;

use crate::Depot;
use crate::depot::{Span, Writer};
use crate::frame::{Frame, is_same_split};

/// A shuffle holds a unit in memory.
const UNIT_BYTES: u64 = 32 << 20;
/// Past this many entries, neighbours are joined.
const MOST_ENTRIES: usize = 1 << 16;
/// A frame has at most so small a share of the rows before it that a unit has this many.
const FRAMES_A_UNIT: u64 = 16;
/// That share is never smaller, and for heavy steps it always is this, as one row may outweigh all others.
const FINEST_GRAIN: u64 = 4096;
/// A shared file system answers slowly, but to many at once.
const ASKERS: usize = 16;

/// A stretch of the file.
#[derive(Clone, Copy, Default)]
pub struct Unit {
    start: u64,
    end: u64,
    pub rows: u64,
    pub weight: u64,
    /// A hash of its contents.
    pub name: u128,
}

impl Unit {
    fn then(self, next: Self) -> Self {
        let (rows, weight) = (self.rows + next.rows, self.weight + next.weight);
        Self { start: self.start, end: next.end, rows, weight, name: key_of(&(self.name, next.name)) }
    }

    pub fn span(&self, file: &str) -> Span {
        Span { file: file.to_owned(), bytes: self.start..self.end }
    }
}

pub struct Staging<'a> {
    depot: &'a Depot,
    file: Writer,
    weighs_media: bool,
    /// How many units are wanted.
    count: u64,
    frame: Frame,
    media_bytes: u64,
    entries: Vec<Unit>,
    /// How many frames an entry is to have, and how many the last has.
    frames: (u64, u64),
    rows: u64,
    /// It rises wherever ids do not, so that with them it tells any row's place. It travels as the split's `input`.
    stretch: usize,
    last: Option<RowId>,
    /// A file on this machine that a row names.
    pub example: Option<PathBuf>,
}

impl<'a> Staging<'a> {
    pub fn new(depot: &'a Depot, file: &str, weighs_media: bool, count: u64) -> Result<Self> {
        let (file, (frame, entries, last, example)) = (depot.create(file)?, Default::default());
        let (media_bytes, rows, stretch) = Default::default();
        Ok(Self {
            depot,
            file,
            weighs_media,
            count,
            frame,
            media_bytes,
            entries,
            frames: (1, 1),
            rows,
            stretch,
            last,
            example,
        })
    }

    fn weigh(&self, rows: &[Row]) -> Vec<(u64, Option<PathBuf>)> {
        let weigh = |rows: &[Row]| rows.iter().map(|row| travel::weigh(row, &self.depot.settings)).collect::<Vec<_>>();
        match rows.len() {
            count if !self.weighs_media => vec![(0, None); count],
            ..256 => weigh(rows),
            count => std::thread::scope(|threads| {
                let all: Vec<_> = rows.chunks(count.div_ceil(ASKERS)).map(|it| threads.spawn(|| weigh(it))).collect();
                all.into_iter().flat_map(|thread| thread.join().expect("it only looks")).collect()
            }),
        }
    }

    fn end_frame(&mut self) -> Result<()> {
        let (start, rows) = (self.file.length(), self.frame.rows() as u64);
        let (name, end) = (self.file.add(&self.frame.take(self.depot)?)?, self.file.length());
        let entry = Unit { start, end, rows, weight: end - start + std::mem::take(&mut self.media_bytes), name };
        match self.entries.last_mut() {
            Some(last) if self.frames.1 < self.frames.0 => {
                (*last, self.frames.1) = (last.then(entry), self.frames.1 + 1)
            }
            _ => (_, self.frames.1) = (self.entries.push(entry), 1),
        }
        if self.entries.len() > MOST_ENTRIES {
            self.entries = self.entries.chunks(2).filter_map(|two| two.iter().copied().reduce(Unit::then)).collect();
            self.frames.0 *= 2;
        }
        Ok(())
    }

    /// Gives about `count` units, or more if they would be too large or long.
    pub fn finish(mut self) -> Result<Vec<Unit>> {
        (self.frame.rows() > 0).then(|| self.end_frame()).transpose()?;
        self.file.publish(&[])?;
        Ok(divide(&self.entries, self.count.max(if self.weighs_media { (self.rows / 32).min(1024) } else { 0 })))
    }
}

fn divide(entries: &[Unit], count: u64) -> Vec<Unit> {
    let (share, mut units) = (entries.iter().map(|it| it.weight).sum::<u64>() / count, Vec::<Unit>::new());
    for &entry in entries {
        match units.last_mut() {
            Some(last) if last.weight + entry.weight / 2 < share && entry.end - last.start <= UNIT_BYTES => {
                *last = last.then(entry);
            }
            _ => units.push(entry),
        }
    }
    units
}

/// Whether `next`, and all its children, come after `last` and all of its.
fn follows(last: &RowId, next: &RowId) -> bool {
    let is_later_child = || last.lineage < next.lineage && !next.lineage.starts_with(&last.lineage);
    is_same_split(&last.split, &next.split)
        && (last.ordinal < next.ordinal || last.ordinal == next.ordinal && is_later_child())
}

impl Sink for Staging<'_> {
    fn write(&mut self, rows: Vec<Row>) -> Result<()> {
        let grain = if self.weighs_media { FINEST_GRAIN } else { FINEST_GRAIN.min(FRAMES_A_UNIT * self.count) };
        for ((bytes, file), Row { id, value, .. }) in self.weigh(&rows).into_iter().zip(rows) {
            self.stretch += usize::from(!self.last.as_ref().is_some_and(|last| follows(last, &id)));
            self.frame.add(&id, self.stretch, &value)?;
            (self.last, self.rows, self.media_bytes) = (Some(id), self.rows + 1, self.media_bytes + bytes);
            self.example = self.example.take().or(file);
            if self.frame.is_full() || self.frame.rows() as u64 > self.rows / grain {
                self.end_frame()?;
            }
        }
        Ok(())
    }

    fn publish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_cover_the_file_and_none_is_much_over_its_share() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let weight = |random: &mut fastrand::Rng| 1 << random.u32(..20);
            let entry = |at| Unit { start: at, end: at + 1, rows: 1, weight: weight(&mut random), name: 0 };
            let entries: Vec<_> = (0..300).map(entry).collect();
            let count = random.u64(1..100);
            let (units, share) = (divide(&entries, count), entries.iter().map(|it| it.weight).sum::<u64>() / count);
            assert!(units.windows(2).all(|two| two[0].end == two[1].start));
            assert_eq!(units.iter().map(|it| it.rows).sum::<u64>(), 300);
            assert!(units.iter().all(|it| it.rows == 1 || it.weight <= 2 * share));
        }
    }
}
