//! Texts that share most of their shingles.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::NoEffect;
use tamis_core::{Build, Config, Context, Operator, Result, Row};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::shingles::{Shingler, Shingling, Tokenization};
use crate::groups::Likeness;
use crate::step::{Signature, Signer, Subject, deduplicator};

const MOST_PERMUTATIONS: usize = 1 << 14;
/// The permutations whose minima stay in registers together.
const LANES: usize = 32;
/// The hashes of shingles that are taken in at a time.
const BATCH: usize = 1024;
/// How likely two texts just at the threshold are to be compared.
const RECALL: f64 = 0.9;

/// Keeps the first row of each group of texts that share most of their shingles.
///
/// Texts with a band of their MinHashes in common are duplicates if the whole hashes put their Jaccard similarity at
/// the threshold or above. Rows go on when the input ends. The reject of a duplicate names the row that was kept.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct MinHash {
    #[serde(flatten)]
    shingling: Shingling<5>,
    /// The length of a text's hash. More estimate the similarity better.
    num_permutations: usize,
    /// The least share of two texts' shingles that both must have.
    jaccard_threshold: f64,
    /// With `num_rows_per_band`, it replaces the threshold: texts with any band in common are then duplicates.
    num_bands: Option<usize>,
    /// The permutations in each of `num_bands`.
    num_rows_per_band: Option<usize>,
    /// The model for `sentencepiece`, which Data-Juicer's own operator runs.
    tokenizer_model: Option<String>,
    union_find_parallel_num: NoEffect,
    union_threshold: NoEffect,
    max_pending_edge_buffer_task: NoEffect,
    num_edge_buffer_task_returns: NoEffect,
    max_pending_filter_tasks: NoEffect,
    num_filter_task_returns: NoEffect,
    merge_batch_size: NoEffect,
    minhash_batch_size: NoEffect,
    memory_per_sample: NoEffect,
    actor_memory: NoEffect,
    task_memory: NoEffect,
}

impl Default for MinHash {
    fn default() -> Self {
        Self {
            shingling: Shingling::default(),
            num_permutations: 256,
            jaccard_threshold: 0.7,
            num_bands: None,
            num_rows_per_band: None,
            tokenizer_model: None,
            union_find_parallel_num: None,
            union_threshold: None,
            max_pending_edge_buffer_task: None,
            num_edge_buffer_task_returns: None,
            max_pending_filter_tasks: None,
            num_filter_task_returns: None,
            merge_batch_size: None,
            minhash_batch_size: None,
            memory_per_sample: None,
            actor_memory: None,
            task_memory: None,
        }
    }
}

/// The number and the length of the longest bands that still bring texts at the threshold together.
fn bands_for(threshold: f64, permutations: usize) -> (usize, usize) {
    let recall = |rows: usize| 1.0 - (1.0 - threshold.powi(rows as i32)).powi((permutations / rows) as i32);
    let rows = (1..=permutations).rfind(|&rows| recall(rows) >= RECALL).unwrap_or(1);
    (permutations / rows, rows)
}

impl Config for MinHash {
    fn needs_juicer(&self) -> Option<String> {
        let is_foreign = self.shingling.tokenization == Tokenization::Sentencepiece;
        is_foreign.then(|| "`tokenization: sentencepiece` needs that library".to_owned())
    }

    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let (count, threshold) = (self.num_permutations.clamp(1, MOST_PERMUTATIONS), self.jaccard_threshold);
        build.require(count == self.num_permutations, "num_permutations", format!("from 1 to {MOST_PERMUTATIONS}"));
        build.require(threshold > 0.0 && threshold <= 1.0, "jaccard_threshold", "above 0 and at most 1");
        let given = self.num_bands.zip(self.num_rows_per_band);
        let (bands, rows) = given.unwrap_or_else(|| bands_for(threshold, count));
        let rule = "from 1 to `num_permutations` divided by `num_rows_per_band`";
        build.require((1..=count).contains(&bands.saturating_mul(rows)), "num_bands", rule);
        // Minima that differ have the same byte once in 256 times.
        let agreeing = if given.is_some() { 0.0 } else { threshold + (1.0 - threshold) / 256.0 };
        let factor = |number: usize| xxh3_64(&(number as u64).to_le_bytes()) as u32 | 1;
        let factors = (0..count.div_ceil(LANES)).map(|it| std::array::from_fn(|lane| factor(it * LANES + lane)));
        let (shingler, needed) = (self.shingling.build(build), (agreeing * count as f64).round() as usize);
        deduplicator(Hasher { shingler, factors: factors.collect(), count, bands, rows, needed }, build)
    }
}

struct Hasher {
    shingler: Shingler,
    factors: Vec<[u32; LANES]>,
    count: usize,
    bands: usize,
    rows: usize,
    /// The permutations in which duplicates agree.
    needed: usize,
}

/// A permutation multiplies one half of a hash and adds the other, so all 64 bits tell short texts apart.
#[inline(always)]
fn lower(minima: &mut [[u32; LANES]], factors: &[[u32; LANES]], hashes: &[u64]) {
    for (minima, factors) in minima.iter_mut().zip(factors) {
        let mut least = *minima;
        for &hash in hashes {
            for (least, factor) in least.iter_mut().zip(factors) {
                *least = (*least).min(factor.wrapping_mul(hash as u32).wrapping_add((hash >> 32) as u32));
            }
        }
        *minima = least;
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn lower_avx2(minima: &mut [[u32; LANES]], factors: &[[u32; LANES]], hashes: &[u64]) {
    lower(minima, factors, hashes);
}

impl Hasher {
    fn take_in(&self, minima: &mut [[u32; LANES]], hashes: &[u64]) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the CPU has AVX2.
            return unsafe { lower_avx2(minima, &self.factors, hashes) };
        }
        lower(minima, &self.factors, hashes);
    }
}

impl Signer for Hasher {
    const SUBJECT: Subject = Subject::Shingles;

    fn sign(&self, row: &mut Row, _: &Context) -> Result<Signature> {
        let (mut minima, mut hashes) = (vec![[u32::MAX; LANES]; self.factors.len()], Vec::with_capacity(BATCH));
        let is_unsegmented = self.shingler.each(row, |shingle| {
            hashes.push(xxh3_64(shingle));
            if hashes.len() == BATCH {
                self.take_in(&mut minima, &hashes);
                hashes.clear();
            }
        })?;
        self.take_in(&mut minima, &hashes);
        let minima = &minima.as_flattened()[..self.count];
        let bytes: Vec<_> = minima.iter().map(|least| least.to_le_bytes()).collect();
        let bands = bytes.chunks(self.rows).take(self.bands).zip(0..);
        let keys = bands.map(|(band, number)| xxh3_64_with_seed(band.as_flattened(), number)).collect();
        let mut body: Vec<_> = minima.iter().map(|least| (least.wrapping_mul(0x9e37_79b1) >> 24) as u8).collect();
        // With few permutations, those bytes alone would make copies of unrelated texts.
        body.extend(xxh3_64(bytes.as_flattened()).to_le_bytes());
        Ok(Signature { body, keys, is_unsegmented })
    }

    fn likeness(&self) -> Option<&dyn Likeness> {
        Some(self)
    }
}

impl Likeness for Hasher {
    fn are_alike(&self, one: &[u8], other: &[u8]) -> bool {
        let agreeing: u16 = one[..self.count].iter().zip(other).map(|(one, other)| u16::from(one == other)).sum();
        usize::from(agreeing) >= self.needed
    }
}
