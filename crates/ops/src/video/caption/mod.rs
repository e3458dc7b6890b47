//! What the captioners share: frames and prompts in, captions into the row.

pub mod from_frames;
pub mod from_video;
pub mod from_vlm;
mod torch;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::caption::{CaptionRequest, Captioner, Decoding};
use tamis_core::params::NoEffect;
use tamis_core::torch::{TorchArchitecture, TorchModel};
use tamis_core::{Build, Context, Error, Operator, Outcome, Result, Row, Traits, Value};
use tamis_models::{Runtime, device_time};
use xxhash_rust::xxh3::xxh3_64;

use self::torch::Torch;
use super::frame_source::{FrameOptions, FrameSet, FrameSource};
use crate::model::{self, DEVICE_TIME, OnDemand};
use crate::{Layout, text};

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Candidate {
    RandomAny,
    SimilarOneSimhash,
    All,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TextUpdate {
    Rewrite,
    KeepOrigin,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct CaptionOptions {
    /// What to ask the model.
    prompt: Option<String>,
    /// A column with a prompt for each row. Where it is filled, it wins over `prompt`.
    prompt_key: Option<String>,
    /// The column for the caption.
    caption_field: String,
    /// `rewrite` puts the caption in the text column too, `keep_origin` never does. By default it fills an empty text.
    text_update_strategy: Option<TextUpdate>,
    /// How many captions to write for a clip.
    caption_num: usize,
    /// Of several captions keep any one, the one most like the row's text, or a row for each.
    keep_candidate_mode: Candidate,
    /// Keep the row without its caption too. By default only after a splitter with `explode: false`.
    keep_original_sample: Option<bool>,
    #[serde(flatten)]
    frames: FrameOptions<false>,
    /// The most frames to show the model; more are thinned evenly.
    max_frames: usize,
    /// Mirror the frames left to right.
    horizontal_flip: bool,
    /// Mirror the frames top to bottom.
    vertical_flip: bool,
    /// How words are chosen: `max_new_tokens`, `do_sample`, `temperature`, `top_p`, `top_k`, `repetition_penalty`.
    sampling_params: Option<Decoding>,
    /// Let PyTorch run code that comes with the model.
    trust_remote_code: bool,
    legacy_split_by_text_token: NoEffect,
}

impl Default for CaptionOptions {
    fn default() -> Self {
        Self {
            prompt: None,
            prompt_key: None,
            caption_field: "caption".to_owned(),
            text_update_strategy: None,
            caption_num: 1,
            keep_candidate_mode: Candidate::RandomAny,
            keep_original_sample: None,
            frames: FrameOptions::default(),
            max_frames: 16,
            horizontal_flip: false,
            vertical_flip: false,
            sampling_params: None,
            trust_remote_code: false,
            legacy_split_by_text_token: None,
        }
    }
}

type Load = Box<dyn Fn(Arc<AtomicBool>) -> Result<Box<dyn Captioner>> + Send + Sync>;

type Revision = Box<dyn Fn() -> Result<u128> + Send + Sync>;

/// A model may take as long over a clip as other steps over this many seconds of video.
const SECONDS_OF_WORK: f64 = 600.0;

/// Where captions come from.
pub struct Backend {
    revision: Revision,
    /// Is given the run's stop flag.
    load: Load,
    note: String,
    /// That of a model on this machine.
    runtime: Option<Arc<Runtime>>,
    /// Requests in flight, if a server or a device answers them.
    concurrency: Option<usize>,
    system_prompt: Option<String>,
}

impl CaptionOptions {
    fn torch(&self, architecture: TorchArchitecture, name: &str, build: &mut Build) -> Torch {
        let (name, trust_remote_code, threads) = (name.to_owned(), self.trust_remote_code, build.settings.threads);
        let model = TorchModel { architecture, name, trust_remote_code, threads, device: "cpu".to_owned() };
        Torch { torch: build.host.torch.clone(), runtime: model::runtime(build), model }
    }

    fn build(mut self, backend: Backend, build: &mut Build) -> Box<dyn Operator> {
        build.require((1..=100).contains(&self.caption_num), "caption_num", "from 1 to 100");
        build.require(self.max_frames > 0, "max_frames", "at least 1");
        let decoding = self.sampling_params.take().unwrap_or_default();
        let is_sound = decoding.max_new_tokens != Some(0)
            && decoding.temperature.is_none_or(|it| it >= 0.0)
            && decoding.top_p.is_none_or(|it| 0.0 < it && it <= 1.0)
            && decoding.repetition_penalty.is_none_or(|it| it > 0.0);
        build.require(is_sound, "sampling_params", "positive, with `top_p` at most 1");
        let layout = Layout::of(build.shared);
        layout.lock().columns.insert(self.caption_field.clone());
        let lists = layout.lock().row_per_clip == Some(false);
        let keeps_original = self.keep_original_sample.unwrap_or(lists);
        let frames = std::mem::take(&mut self.frames).build(build);
        Box::new(Caption {
            options: self,
            backend,
            captioner: OnDemand::default(),
            frames,
            decoding,
            lists,
            keeps_original,
        })
    }
}

struct Caption {
    options: CaptionOptions,
    backend: Backend,
    captioner: OnDemand<Box<dyn Captioner>>,
    frames: FrameSource,
    decoding: Decoding,
    /// Whether rows may hold several clips, so that the caption column is a list.
    lists: bool,
    keeps_original: bool,
}

/// A 64-bit SimHash of the pairs of neighbouring words.
fn simhash(text: &str) -> u64 {
    let text = text.to_lowercase();
    let words: Vec<_> = text.split_whitespace().collect();
    let hashes: Vec<_> =
        words.windows(words.len().clamp(1, 2)).map(|pair| xxh3_64(pair.join(" ").as_bytes())).collect();
    let is_set = |bit: &u32| 2 * hashes.iter().filter(|hash| *hash >> bit & 1 == 1).count() > hashes.len();
    (0..64).filter(is_set).map(|bit| 1 << bit).sum()
}

impl Caption {
    /// The captions to keep for one video.
    fn captions(&self, row: &Row, place: usize, set: &FrameSet, old_text: &str, cx: &Context) -> Result<Vec<String>> {
        let options = &self.options;
        let own_prompt = options.prompt_key.as_ref().map(|key| text::of(row, key)).filter(|prompt| !prompt.is_empty());
        let request = CaptionRequest {
            frames: &[],
            prompt: own_prompt.as_deref().or(options.prompt.as_deref()),
            system_prompt: self.backend.system_prompt.as_deref(),
            // Any one of several draws is as good as the first.
            count: if options.keep_candidate_mode == Candidate::RandomAny { 1 } else { options.caption_num },
            seed: xxh3_64(format!("{} {place}", row.id.stable()).as_bytes()) >> 33,
            decoding: &self.decoding,
        };
        let (set, flips) = (set.thinned(options.max_frames), (options.horizontal_flip, options.vertical_flip));
        let asked = (request.prompt, request.system_prompt, request.count, request.seed, request.decoding);
        let mut captions = cx.remembered(set.key(&(self.captioner.key, flips, asked), cx)?, || {
            let mut frames = Vec::new();
            set.visit(&self.frames.wishes, cx, |picture| {
                let mut image = picture.to_image()?;
                image.flip(flips.0, flips.1);
                frames.push(Arc::new(image));
                Ok(())
            })?;
            cx.has_media_of(SECONDS_OF_WORK);
            let captioner = self.captioner.get(|| (self.backend.load)(cx.stop_flag()))?;
            let mut captions = captioner.caption(&CaptionRequest { frames: &frames, ..request })?;
            cx.count(DEVICE_TIME, device_time().as_micros() as usize);
            captions.retain(|caption| !caption.is_empty());
            if captions.is_empty() { Err(Error::row("the model wrote an empty caption")) } else { Ok(captions) }
        })?;
        if options.keep_candidate_mode == Candidate::SimilarOneSimhash {
            captions.sort_by_cached_key(|caption| (simhash(caption) ^ simhash(old_text)).count_ones());
            captions.truncate(1);
        }
        Ok(captions)
    }

    /// Puts in `row` one caption for each of its videos.
    fn fill(&self, row: &mut Row, captions: &[&str]) -> Result<()> {
        let settings = &self.frames.settings;
        let (caption, text) = match captions {
            [only] if !self.lists => (Value::from(*only), only.to_string()),
            _ => {
                let marked: Vec<_> =
                    captions.iter().map(|caption| format!("{}{caption}", settings.video_token)).collect();
                (captions.iter().copied().collect(), marked.join(" ") + &settings.chunk_end_token)
            }
        };
        let is_blank = row.get(&settings.text_key).is_none_or(|old| match &*old {
            Value::Str(old) => text::prose(old, settings).is_empty(),
            other => matches!(other, Value::Null),
        });
        if self.options.text_update_strategy.map_or(is_blank, |strategy| strategy == TextUpdate::Rewrite) {
            row.set(&settings.text_key, text)?;
        }
        row.set(&self.options.caption_field, caption)
    }

    fn multiplies(&self) -> bool {
        self.keeps_original || self.options.keep_candidate_mode == Candidate::All
    }
}

impl Operator for Caption {
    fn traits(&self) -> Traits {
        let (concurrency, note) = (self.backend.concurrency, Some(self.backend.note.clone()));
        let (fans_out, waits_for_device) = (self.multiplies(), self.backend.runtime.is_some());
        Traits { heavy: true, fans_out, concurrency, waits_for_device, note, ..Traits::default() }
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        if let Some(devices @ [_, ..]) = self.backend.runtime.as_deref().map(Runtime::devices).transpose()? {
            // One batch is made ready while the other is written.
            self.backend.concurrency = Some(2 * torch::CLIPS_IN_A_BATCH * devices.len());
        }
        self.captioner.open(self.version()?, cx, || (self.backend.load)(cx.stop_flag()))
    }

    fn version(&self) -> Result<u128> {
        (self.backend.revision)()
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let sets = self.frames.sets(row, cx)?;
        let old_text = text::prose(&text::of(row, &self.frames.settings.text_key), &self.frames.settings);
        let videos = sets.iter().enumerate().map(|(place, set)| self.captions(row, place, set, &old_text, cx));
        let videos = videos.collect::<Result<Vec<_>>>()?;
        let Some(count) = videos.iter().map(Vec::len).min() else { return Ok(Outcome::Keep) };
        let candidate = |place: usize| videos.iter().map(|captions| captions[place].as_str()).collect::<Vec<_>>();
        if !self.multiplies() {
            return self.fill(row, &candidate(0)).map(|()| Outcome::Keep);
        }
        let captioned = (0..count).map(|place| {
            let mut row = row.clone();
            self.fill(&mut row, &candidate(place)).map(|()| row)
        });
        Ok(Outcome::Replace(self.keeps_original.then(|| Ok(row.clone())).into_iter().chain(captioned).collect()))
    }
}
