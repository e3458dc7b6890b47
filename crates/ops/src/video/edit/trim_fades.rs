use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Image, Operator, Result, key_of};
use tamis_kernels::flow::Grey;
use tamis_kernels::quality::{Tone, fade_length};

use super::{Change, Draft, EditOptions};
use crate::video::clip::Clip;
use crate::video::frame_source::FrameSource;
use crate::video::quality::{FRAMES, sample};

/// A fade has ended when the picture has not grown for this many seconds.
const SETTLING_SECONDS: f64 = 0.2;

/// Trims blank frames, and fades from and to black or white, off both ends of clips.
///
/// A clip's row gets its new start, end and id. A clip that is blank throughout stays as it is, for
/// `video_black_filter` to drop.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct TrimFades {
    /// A change that takes more seconds than this is no fade. Blank frames are trimmed however long they last.
    max_fade_duration: f64,
    #[serde(flatten)]
    options: EditOptions,
}

impl Default for TrimFades {
    fn default() -> Self {
        Self { max_fade_duration: 4.0, options: EditOptions::default() }
    }
}

impl Config for TrimFades {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        build.require(self.max_fade_duration >= 0.0, "max_fade_duration", "at least 0");
        self.options.build(Trim { longest: self.max_fade_duration, frames: sample(FRAMES, build) }, build)
    }
}

struct Trim {
    longest: f64,
    frames: FrameSource,
}

fn tone(image: &Image) -> Tone {
    Tone::of(&Grey::from_rgb(image))
}

impl Trim {
    /// How many of `inwards` to trim. It looks at more each time, up to the first that is damaged.
    fn length(&self, draft: &Draft, inwards: &[usize], cx: &Context) -> Result<usize> {
        let in_frames = |seconds: f64| (seconds * draft.video.timeline().fps()).ceil() as usize;
        let (reach, mut tones) = (in_frames(SETTLING_SECONDS).max(2), Vec::new());
        loop {
            let end = (4 * tones.len().max(reach)).min(inwards.len());
            let (mut more, mut seen) = (inwards[tones.len()..end].to_vec(), Vec::new());
            let is_backwards = !more.is_sorted();
            more.sort_unstable();
            draft.clip.visit(&more, &self.frames.wishes, cx, |_, picture| {
                let image = picture.map(|picture| picture.to_image()).transpose()?;
                seen.push(image.as_ref().map(tone));
                Ok(())
            })?;
            if is_backwards {
                seen.reverse();
            }
            tones.extend(seen.into_iter().map_while(|tone| tone));
            let fade = fade_length(&tones, reach, in_frames(self.longest));
            if fade.is_certain || tones.len() < end || end == inwards.len() {
                return Ok(fade.frames);
            }
        }
    }
}

impl Change for Trim {
    fn apply(&self, draft: Draft, cx: &Context) -> Result<Option<Clip>> {
        let key = key_of(&("fades", self.longest, draft.video.contents, &draft.frames));
        let (head, tail) = cx.remembered(Some(key), || {
            // Frames that other steps decode anyway rule out most fades.
            let tones = self.frames.map(&self.frames.sample(draft.clip, cx)?, cx, |image| Ok(tone(image)))?;
            let length = |end: &Tone, inwards: Vec<usize>| {
                if end.may_be_faded(&tones) { self.length(&draft, &inwards, cx) } else { Ok(0) }
            };
            let head = length(&tones[0], draft.frames.clone().collect())?;
            Ok((head, length(&tones[tones.len() - 1], draft.frames.clone().skip(head).rev().collect())?))
        })?;
        let frames = draft.frames.start + head..draft.frames.end - tail;
        if frames.is_empty() || frames == draft.frames {
            return Ok(None);
        }
        cx.count("frames_trimmed", head + tail);
        Ok(Some(draft.trimmed(frames)))
    }
}
