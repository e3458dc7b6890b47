//! Rows with the same coded video.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result, Row, Settings, key_of};
use tamis_ops::video::clip::Clip;
use tamis_ops::video::column;
use tamis_ops::video::frame_source::FrameSet;
use tamis_ops::video::sampling::Wishes;

use super::{TextOptions, signature};
use crate::step::{Signature, Signer, Subject, deduplicator};
use crate::text::exact::TextHash;

/// With fewer, the hashes of the packets have too few bits to tell millions of videos apart.
const ENOUGH_FRAMES: usize = 8;

/// Keeps the first of the rows whose videos have the same coded pictures.
///
/// The container, the sound and the file's name do not count. For copies that were encoded again, use
/// `video_near_deduplicator`. A row without a video is kept. The reject of a duplicate names the row that was kept.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Videos {
    #[serde(flatten)]
    text: TextOptions,
}

impl Config for Videos {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let signer = Hasher { text: self.text.build(build), settings: build.settings.clone() };
        deduplicator(signer, build)
    }
}

struct Hasher {
    text: Option<TextHash>,
    settings: Settings,
}

fn hash(clip: &Arc<Clip>, cx: &Context) -> Result<u128> {
    let (video, frames) = clip.open(cx)?;
    let mut hash = video.coded_hash(&frames);
    if frames.len() < ENOUGH_FRAMES {
        FrameSet::Of(clip.clone(), vec![frames.start]).visit(&Wishes::default(), cx, |picture| {
            picture.to_image().map(|image| hash = key_of(&(hash, image.rgb)))
        })?;
    }
    Ok(hash)
}

impl Signer for Hasher {
    const SUBJECT: Subject = Subject::Media;

    fn sign(&self, row: &mut Row, cx: &Context) -> Result<Signature> {
        let clips = column::clips(row, &self.settings, cx)?;
        let hashes = column::each(&clips, |clip| hash(clip, cx)).collect::<Result<Vec<_>>>()?;
        signature(&hashes, self.text.as_ref(), row)
    }
}
