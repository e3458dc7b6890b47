//! Finds the groups of rows that likeness connects. Sorting by key brings together the rows that are worth comparing.

use std::collections::VecDeque;
use std::sync::Arc;

use tamis_core::{Context, Result};
use tamis_spill::{Budget, Sorter, Table, hash};
use xxhash_rust::xxh3::xxh3_128;

use crate::held::array;
use crate::step::Signature;

pub trait Likeness: Sync {
    fn are_alike(&self, one: &[u8], other: &[u8]) -> bool;

    /// A row is compared with at most this many of the earlier rows with one of its keys: the first and the latest.
    fn reach(&self) -> usize {
        64
    }
}

/// For each row an earlier one of its group, or itself if it is the first.
#[derive(Default)]
pub struct Groups {
    parents: Vec<u32>,
    /// A bit for each row that has been the first of a group of several.
    leads: Vec<u64>,
}

impl Groups {
    fn add(&mut self) -> u32 {
        let row = self.parents.len() as u32;
        self.parents.push(row);
        self.leads.resize(self.parents.len().div_ceil(64), 0);
        row
    }

    fn find(&mut self, mut row: u32) -> u32 {
        while self.parents[row as usize] != row {
            self.parents[row as usize] = self.parents[self.parents[row as usize] as usize];
            row = self.parents[row as usize];
        }
        row
    }

    fn join(&mut self, one: u32, other: u32) {
        let (one, other) = (self.find(one), self.find(other));
        let first = one.min(other);
        self.parents[one.max(other) as usize] = first;
        self.leads[first as usize / 64] |= 1 << (first % 64);
    }

    /// `None` for a row that is like no other.
    pub fn first_of(&self, row: u32) -> Option<u32> {
        let first = self.parents[row as usize];
        (self.leads[first as usize / 64] >> (first % 64) & 1 == 1).then_some(first)
    }
}

/// It takes three quarters of its step's memory, and four bytes for each row.
pub struct Index {
    groups: Groups,
    /// From a hash of each signature to the first row that had it, and its body.
    signatures: Table,
    /// From each key to a row, and the place of its signature.
    keys: Sorter,
}

struct Member {
    row: u32,
    place: u64,
    /// Read when it is first needed.
    body: Vec<u8>,
}

impl Member {
    fn body(&mut self, signatures: &Table) -> Result<&[u8]> {
        if self.body.is_empty() {
            self.body = signatures.entries().get(self.place, &mut Vec::new())?.1[size_of::<u32>()..].to_vec();
        }
        Ok(&self.body)
    }
}

impl Index {
    pub fn new(budget: &Arc<Budget>) -> Self {
        let (signatures, keys) = (Table::new(budget, budget.share() / 4), Sorter::new(budget, budget.share() / 2));
        Self { groups: Groups::default(), signatures, keys }
    }

    /// Takes the next row. A copy joins its group at once, so that any number of copies cost no comparison.
    pub fn add(&mut self, Signature { body, keys, .. }: &Signature) -> Result<()> {
        let (row, digest) = (self.groups.add(), xxh3_128(body).to_le_bytes());
        if body.is_empty() {
            return Ok(());
        }
        let hashed = hash(&digest);
        if let Some(first) = self.signatures.find(hashed, &digest, |_, entry| u32::from_le_bytes(array(entry)))? {
            self.groups.join(first, row);
            return Ok(());
        }
        self.signatures.insert(hashed, &digest, &[&row.to_le_bytes(), &body[..]].concat(), None)?;
        let place = self.signatures.place_of(hashed, &digest)?.expect("just inserted");
        let entry = [&row.to_le_bytes()[..], &place.to_le_bytes()].concat();
        keys.iter().try_for_each(|key| self.keys.push(&key.to_be_bytes(), &entry))
    }

    pub fn finish(self, likeness: &dyn Likeness, cx: &Context) -> Result<Groups> {
        let (Self { mut groups, signatures, keys }, reach) = (self, likeness.reach());
        let (mut sorted, mut current, mut earlier) = (keys.finish(cx)?, [0; 8], VecDeque::<Member>::new());
        while let Some((key, entry)) = sorted.peek() {
            cx.check_stop()?;
            if std::mem::replace(&mut current, array(key)) != key {
                earlier.clear();
            }
            let (row, place) = (u32::from_le_bytes(array(entry)), u64::from_le_bytes(array(&entry[4..])));
            let mut member = Member { row, place, body: Vec::new() };
            for other in &mut earlier {
                if groups.find(other.row) != groups.find(row)
                    && likeness.are_alike(other.body(&signatures)?, member.body(&signatures)?)
                {
                    groups.join(other.row, row);
                }
            }
            if earlier.len() == reach {
                earlier.remove(reach.min(64) / 4);
            }
            earlier.push_back(member);
            sorted.advance()?;
        }
        // Parents come before their children, so one pass points each row at the first of its group.
        (0..groups.parents.len()).for_each(|row| groups.parents[row] = groups.parents[groups.parents[row] as usize]);
        Ok(groups)
    }
}
