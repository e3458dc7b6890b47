use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Outcome, Result, Row, Traits, Value, key_of};
use tamis_models::Precision;

use super::encoder::{Encoder, SIGLIP};
use super::frame_source::{FrameOptions, FrameSet, FrameSource};
use crate::Layout;
use crate::model::{OnDemand, PrecisionChoice};

/// Puts each clip's embedding in a column, as a list of numbers of unit length.
///
/// It is the mean of its frames' embeddings, and lies in the same space as the model's texts. Steps on one model share
/// its pass over a frame.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Embedding {
    /// A SigLIP or CLIP model: a hub id or a folder.
    hf_model: String,
    /// The column for the embedding.
    embedding_field: String,
    /// Always give a list with an embedding for each video. Otherwise only rows with several videos have one.
    per_video: bool,
    #[serde(flatten)]
    frames: FrameOptions<true>,
    /// `fast` uses 16 bits where the CPU gains by it.
    precision: PrecisionChoice,
}

impl Default for Embedding {
    fn default() -> Self {
        Self {
            hf_model: SIGLIP.to_owned(),
            embedding_field: "video_embedding".to_owned(),
            per_video: false,
            frames: FrameOptions::default(),
            precision: PrecisionChoice::Fast,
        }
    }
}

impl Config for Embedding {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let layout = Layout::of(build.shared);
        layout.lock().columns.insert(self.embedding_field.clone());
        // Like frames, it is not true of the clips that a splitter makes later.
        layout.lock().frame_columns.insert(self.embedding_field.clone());
        let lists = self.per_video || layout.lock().row_per_clip == Some(false);
        Box::new(Embed {
            encoder: Encoder::of("hf_model", &self.hf_model, build),
            loaded: OnDemand::default(),
            frames: self.frames.build(build),
            precision: self.precision.into(),
            field: self.embedding_field,
            lists,
        })
    }
}

struct Embed {
    encoder: Arc<Encoder>,
    loaded: OnDemand<()>,
    frames: FrameSource,
    precision: Precision,
    field: String,
    lists: bool,
}

impl Embed {
    fn embed(&self, set: &FrameSet, cx: &Context) -> Result<Value> {
        let mean = cx.remembered(set.key(&(self.loaded.key, self.precision == Precision::Fast), cx)?, || {
            self.loaded.get(|| self.encoder.load())?;
            let frames = self.frames.map(set, cx, |image| self.encoder.embed(image, self.precision, cx))?;
            let sum: Vec<f32> = (0..frames[0].len()).map(|at| frames.iter().map(|frame| frame[at]).sum()).collect();
            let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            Ok(sum.into_iter().map(|value| value / length).collect::<Vec<_>>())
        })?;
        // More digits would say nothing, and double the size of the text.
        Ok(mean.into_iter().map(|value| (f64::from(value) * 1e8).round() / 1e8).collect())
    }
}

impl Operator for Embed {
    fn traits(&self) -> Traits {
        Traits { heavy: true, note: Some(self.encoder.model.name.clone()), ..Traits::default() }
    }

    fn version(&self) -> Result<u128> {
        Ok(key_of(&("embedding", self.encoder.model.revision()?)))
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        self.loaded.open(self.version()?, cx, || self.encoder.load())
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let sets = self.frames.sets(row, cx)?;
        let mut videos = sets.iter().map(|set| self.embed(set, cx)).collect::<Result<Vec<_>>>()?;
        let column = if self.lists || videos.len() > 1 { videos.into() } else { videos.pop().unwrap_or_default() };
        row.set(&self.field, column).map(|()| Outcome::Keep)
    }
}
