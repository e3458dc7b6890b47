//! Texts whose SimHashes differ in few bits.

use md5::{Digest, Md5};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::NoEffect;
use tamis_core::{Build, Config, Context, Operator, Result, Row};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::shingles::{Shingler, Shingling};
use crate::groups::Likeness;
use crate::held::array;
use crate::step::{Signature, Signer, Subject, deduplicator};

/// Beyond this, unrelated texts match, and keys are too short to spare any comparison.
const FURTHEST: u32 = 16;

/// Keeps the first row of each group of texts with nearly the same 64-bit SimHash.
///
/// Rows go on when the input ends. The reject of a duplicate names the row that was kept.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct SimHash {
    #[serde(flatten)]
    shingling: Shingling<6>,
    /// The most bits in which the hashes of duplicates differ.
    hamming_distance: u32,
    num_blocks: NoEffect,
}

impl Default for SimHash {
    fn default() -> Self {
        Self { shingling: Shingling::default(), hamming_distance: 4, num_blocks: None }
    }
}

impl Config for SimHash {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        build.require(self.hamming_distance <= FURTHEST, "hamming_distance", format!("at most {FURTHEST}"));
        let distance = self.hamming_distance.min(FURTHEST);
        // With two more blocks than differing bits, duplicates have some two blocks in common.
        let block = |number: u32| (number..64).step_by(distance as usize + 2).fold(0, |mask, bit| mask | 1 << bit);
        let masks = (0..distance + 2).flat_map(|one| (0..one).map(move |other| block(one) | block(other))).collect();
        deduplicator(Hasher { shingler: self.shingling.build(build), distance, masks }, build)
    }
}

struct Hasher {
    shingler: Shingler,
    distance: u32,
    masks: Vec<u64>,
}

/// How many hashes have each bit.
struct Votes {
    counts: [u64; 64],
    /// Byte `n` of entry `k` counts bit `8n + k` of the latest hashes.
    recent: [u64; 8],
    hashes: u64,
}

impl Votes {
    fn add(&mut self, hash: u64) {
        self.recent.iter_mut().enumerate().for_each(|(bit, bytes)| *bytes += hash >> bit & 0x0101_0101_0101_0101);
        self.hashes += 1;
        if self.hashes.is_multiple_of(u8::MAX.into()) {
            self.carry();
        }
    }

    fn carry(&mut self) {
        let recent = std::mem::take(&mut self.recent).map(u64::to_le_bytes);
        self.counts.iter_mut().enumerate().for_each(|(bit, count)| *count += u64::from(recent[bit % 8][bit / 8]));
    }

    fn majority(mut self) -> u64 {
        self.carry();
        (0..64).fold(0, |hash, bit| hash | u64::from(self.counts[bit] * 2 > self.hashes) << bit)
    }
}

impl Signer for Hasher {
    const SUBJECT: Subject = Subject::Shingles;

    fn sign(&self, row: &mut Row, _: &Context) -> Result<Signature> {
        let mut votes = Votes { counts: [0; 64], recent: [0; 8], hashes: 0 };
        // Which texts match depends on the hash of a shingle, so it is Data-Juicer's.
        let vote = |shingle: &[u8]| votes.add(u64::from_be_bytes(array(&Md5::digest(shingle))));
        let is_unsegmented = self.shingler.each(row, vote)?;
        let hash = votes.majority();
        let keys = self.masks.iter().map(|&mask| xxh3_64_with_seed(&(hash & mask).to_le_bytes(), mask)).collect();
        Ok(Signature { body: hash.to_le_bytes().into(), keys, is_unsegmented })
    }

    fn likeness(&self) -> Option<&dyn Likeness> {
        Some(self)
    }
}

impl Likeness for Hasher {
    fn are_alike(&self, one: &[u8], other: &[u8]) -> bool {
        (u64::from_le_bytes(array(one)) ^ u64::from_le_bytes(array(other))).count_ones() <= self.distance
    }

    fn reach(&self) -> usize {
        1 << 16
    }
}
