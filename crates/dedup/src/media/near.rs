//! The same clip at another size, rate or encoding: perceptual hashes find candidates, and thumbnails decide.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Image, Operator, Result, Row, Settings, key_of};
use tamis_models::{Filter, resize};
use tamis_ops::video::clip::Clip;
use tamis_ops::video::column;
use tamis_ops::video::frame_source::no_intact_frame;
use tamis_ops::video::sampling::Wishes;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::perceptual::{SIDE, bits, frequencies, grey};
use crate::groups::Likeness;
use crate::held::array;
use crate::step::{Signature, Signer, Subject, deduplicator};

/// The times at which a clip is looked at.
const MOMENTS: usize = 8;
/// The frames at each. Another rate, or a cut a frame away, moves the moment to a neighbour.
const NEIGHBOURS: usize = 3;
const PIXELS: usize = SIDE * SIDE;
/// Grey pixels, and then the mean of red, green and blue.
const THUMBNAIL: usize = PIXELS + 3;
/// The seconds of a clip, and then its thumbnails.
const CLIP_BYTES: usize = size_of::<f64>() + MOMENTS * NEIGHBOURS * THUMBNAIL;

const KEYS_A_HASH: usize = 8;
const KEY_BITS: usize = 24;
/// A term of the cosine transform below this is noise.
const FAINT: f64 = 100.0;
/// The variance of grey levels that encoding alone may leave.
const NOISE: f32 = 8.0;
/// The side of the squares in which thumbnails are compared.
const BLOCK: usize = 8;
/// By how much a wrong colour matrix or range may move a mean.
const COLOUR_SLACK: u8 = 32;
/// Lengths may differ by this many seconds, or by this share.
const LENGTH_SLACK: [f64; 2] = [0.25, 0.05];

/// Keeps the first of each group of clips that show the same, at any size, frame rate or encoding.
///
/// Clips of about one length are compared at eight moments, if an index of perceptual hashes brings them together.
/// Copies that were cropped, mirrored or trimmed are not found; split into scenes first to find shared footage. A row
/// without a video is kept. Rows go on when the input ends. The reject of a duplicate names the row that was kept.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct NearVideos {
    /// How alike the pictures of duplicates are on average, where 1 is the same and 0 unrelated.
    min_similarity: f64,
}

impl Default for NearVideos {
    fn default() -> Self {
        Self { min_similarity: 0.95 }
    }
}

impl Config for NearVideos {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let least = self.min_similarity;
        build.require(least > 0.0 && least <= 1.0, "min_similarity", "above 0 and at most 1");
        let mask = |key: u64| {
            let mut bits: Vec<u8> = (0..63).collect();
            bits.sort_by_key(|&bit| xxh3_64_with_seed(&[bit], key));
            bits[..KEY_BITS].iter().fold(0, |mask, bit| mask | 1 << bit)
        };
        let masks = (0..).map(mask).take((MOMENTS + 1) * KEYS_A_HASH).collect();
        deduplicator(Looker { least, masks, settings: build.settings.clone() }, build)
    }
}

struct Looker {
    least: f64,
    /// The bits of a hash that each key takes.
    masks: Vec<u64>,
    settings: Settings,
}

fn thumbnail(image: &Image) -> Vec<u8> {
    let small = resize(image, SIDE, SIDE, Filter::Bilinear);
    let mean = |colour| (small.rgb.iter().skip(colour).step_by(3).map(|&it| it as usize).sum::<usize>() / PIXELS) as u8;
    grey(&small).into_iter().chain((0..3).map(mean)).collect()
}

/// [`CLIP_BYTES`] for the clip.
fn look_at(clip: &Arc<Clip>, cx: &Context) -> Result<Vec<u8>> {
    let (video, frames) = clip.open(cx)?;
    cx.remembered(Some(key_of(&("thumbnails", video.contents, &frames))), || {
        let seconds = video.timeline().duration(&frames);
        let around = |moment: usize| -> [usize; NEIGHBOURS] {
            let after = video.timeline().first_at(&frames, seconds * (moment as f64 + 0.5) / MOMENTS as f64);
            std::array::from_fn(|it| (after + it).saturating_sub(2).clamp(frames.start, frames.end - 1))
        };
        let wanted: Vec<_> = (0..MOMENTS).flat_map(around).collect();
        let (mut rising, mut thumbnails) = (wanted.clone(), BTreeMap::new());
        rising.sort_unstable();
        rising.dedup();
        clip.visit(&rising, &Wishes::default(), cx, |frame, picture| {
            thumbnails.extend(picture.map(|it| it.to_image()).transpose()?.map(|image| (frame, thumbnail(&image))));
            Ok(())
        })?;
        cx.count("damaged_frames", rising.len() - thumbnails.len());
        let mut bytes = seconds.to_le_bytes().to_vec();
        for frame in wanted {
            let nearest = thumbnails.iter().min_by_key(|(other, _)| other.abs_diff(frame));
            bytes.extend(nearest.ok_or_else(no_intact_frame)?.1);
        }
        Ok(bytes)
    })
}

fn seconds(clip: &[u8]) -> f64 {
    f64::from_le_bytes(array(clip))
}

fn moments(clip: &[u8]) -> &[[[u8; THUMBNAIL]; NEIGHBOURS]] {
    clip[size_of::<f64>()..].as_chunks().0.as_chunks().0
}

/// One less the squared difference, in the block where that is largest, over the variance of both pictures. So a thing
/// that moves before a fixed camera counts for more than its share of the picture. Brightness counts only as colour.
fn similarity(one: &[u8; THUMBNAIL], other: &[u8; THUMBNAIL]) -> f64 {
    if one[PIXELS..].iter().zip(&other[PIXELS..]).any(|(one, other)| one.abs_diff(*other) > COLOUR_SLACK) {
        return 0.0;
    }
    let centred = |thumbnail: &[u8; THUMBNAIL]| -> [f32; PIXELS] {
        let mean = thumbnail[..PIXELS].iter().map(|&it| u32::from(it)).sum::<u32>() as f32 / PIXELS as f32;
        std::array::from_fn(|at| f32::from(thumbnail[at]) - mean)
    };
    let (one, other, mut variance, mut worst) = (centred(one), centred(other), NOISE, 0.0_f32);
    for (one, other) in one.chunks(SIDE * BLOCK).zip(other.chunks(SIDE * BLOCK)) {
        let (mut squares, mut differences) = ([0.0; SIDE], [0.0; SIDE]);
        for (one, other) in one.as_chunks::<SIDE>().0.iter().zip(other.as_chunks::<SIDE>().0) {
            for column in 0..SIDE {
                squares[column] += one[column] * one[column] + other[column] * other[column];
                differences[column] += (one[column] - other[column]) * (one[column] - other[column]);
            }
        }
        variance += squares.iter().sum::<f32>() / PIXELS as f32;
        worst = differences.chunks(BLOCK).map(|block| block.iter().sum()).fold(worst, f32::max);
    }
    (1.0 - worst / (BLOCK * BLOCK) as f32 / variance).into()
}

impl Looker {
    /// Parts of the hashes of each moment and of their mean. A copy has most bits the same, and so some part whole.
    fn keys(&self, clip: &[u8]) -> Vec<u64> {
        let mut terms: Vec<_> = moments(clip).iter().map(|moment| frequencies(&moment[1][..PIXELS])).collect();
        terms.push(std::array::from_fn(|at| terms.iter().map(|terms| terms[at]).sum::<f64>() / MOMENTS as f64));
        let hashes = terms.iter().flat_map(|terms| [bits(terms[1..].iter().map(|&term| term > FAINT)); KEYS_A_HASH]);
        hashes.zip(&self.masks).map(|(hash, &mask)| xxh3_64_with_seed(&(hash & mask).to_le_bytes(), mask)).collect()
    }

    fn show_the_same(&self, one: &[u8], other: &[u8]) -> bool {
        let slack = LENGTH_SLACK[0].max(LENGTH_SLACK[1] * seconds(one).max(seconds(other)));
        let mut allowance = (1.0 - self.least) * MOMENTS as f64;
        (seconds(one) - seconds(other)).abs() <= slack
            && moments(one).iter().zip(moments(other)).all(|(one, other)| {
                let pairs = one.iter().flat_map(|one| other.iter().map(move |other| similarity(one, other)));
                allowance -= 1.0 - pairs.fold(0.0, f64::max);
                allowance >= 0.0
            })
    }
}

impl Signer for Looker {
    const SUBJECT: Subject = Subject::Media;

    fn sign(&self, row: &mut Row, cx: &Context) -> Result<Signature> {
        let clips = column::clips(row, &self.settings, cx)?;
        let looks = column::each(&clips, |clip| look_at(clip, cx)).collect::<Result<Vec<_>>>()?;
        let keys = looks.first().map(|clip| self.keys(clip)).unwrap_or_default();
        Ok(Signature { body: looks.concat(), keys, is_unsegmented: false })
    }

    fn likeness(&self) -> Option<&dyn Likeness> {
        Some(self)
    }
}

impl Likeness for Looker {
    fn are_alike(&self, one: &[u8], other: &[u8]) -> bool {
        let mut pairs = one.chunks(CLIP_BYTES).zip(other.chunks(CLIP_BYTES));
        one.len() == other.len() && pairs.all(|(one, other)| self.show_the_same(one, other))
    }
}
