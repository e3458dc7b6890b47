//! CLIP and SigLIP, which embed pictures and texts in one space.

use tamis_core::{Image, Result};

use crate::files::ModelFiles;
use crate::openvino::{Graph, Node};
use crate::transformer::{
    CLIP_TEXT, CLIP_VISION, SIGLIP_TEXT, SIGLIP_VISION, Shape, TextTower, VisionTower, Weights, attend, feed_forward,
};
use crate::{FastPath, Precision, Runtime};

pub(crate) const CLIP_PROJECTION: &str = "visual_projection";

pub struct DualEncoder {
    vision: VisionTower,
    text: TextTower,
    scale: f32,
    /// Only SigLIP has one.
    bias: Option<f32>,
}

impl DualEncoder {
    pub fn load(runtime: &Runtime, name: &str) -> Result<Self> {
        ModelFiles::read(runtime, name, |files| {
            let sigmoid = match files.model_type()?.as_str() {
                "siglip" => true,
                "clip" => false,
                _ => return Err(files.wrong_type("a SigLIP or CLIP model (model_type `siglip` or `clip`)")),
            };
            let (vision, text) = if sigmoid { (&SIGLIP_VISION, &SIGLIP_TEXT) } else { (&CLIP_VISION, &CLIP_TEXT) };
            let embedding = if sigmoid { siglip_embedding } else { clip_embedding };
            let weights = Weights::new(files.checkpoint()?);
            Ok(Self {
                text: TextTower::load(files, &weights, text)?,
                scale: weights.scalar("logit_scale")?.exp(),
                bias: sigmoid.then(|| weights.scalar("logit_bias")).transpose()?,
                vision: VisionTower::load(files, &weights, vision, Precision::Fast, |graph, x, shape, _| {
                    embedding(graph, x, shape, &weights)
                })?,
            })
        })
    }

    /// Embeddings of unit length, in float32. A text that is too long for the model is cut. The text tower stays in
    /// memory from the first call on.
    pub fn embed_texts(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        self.text.embed(texts)
    }

    /// As `embed_texts`, for all the texts that there will be: the text tower is freed after the call.
    pub fn embed_prompts(&self, prompts: &[String]) -> Result<Vec<Vec<f32>>> {
        self.text.embed_once(prompts)
    }

    /// An embedding of unit length.
    pub fn embed_image(&self, image: &Image, precision: Precision) -> Result<Vec<f32>> {
        self.vision.run(image, precision)
    }

    /// How well two embeddings match, with the model's scale and bias.
    pub fn logit(&self, image: &[f32], text: &[f32]) -> f32 {
        self.scale * image.iter().zip(text).map(|(a, b)| a * b).sum::<f32>() + self.bias.unwrap_or(0.0)
    }

    /// Whether a logit's sigmoid is a probability (SigLIP). CLIP's logits mean something only against each other.
    pub fn is_sigmoid(&self) -> bool {
        self.bias.is_some()
    }

    pub fn fast_path(&self) -> FastPath {
        self.vision.fast_path()
    }
}

pub(crate) fn clip_embedding(graph: &mut Graph, class_token: Node, shape: &Shape, weights: &Weights) -> Result<Node> {
    let projected = weights.linear(graph, class_token, CLIP_PROJECTION, shape.width, false)?;
    Ok(graph.unit_length(projected))
}

/// SigLIP pools its tokens by attention from a learned probe.
fn siglip_embedding(graph: &mut Graph, tokens: Node, shape: &Shape, weights: &Weights) -> Result<Node> {
    let (weights, width) = (weights.under("vision_model.head."), shape.width);
    let probe = weights.constant(graph, "probe", &[1, 1, width])?;
    let stacked = [
        weights.constant(graph, "attention.in_proj_weight", &[3 * width, width])?,
        weights.constant(graph, "attention.in_proj_bias", &[3 * width])?,
    ];
    let rows = width as i64;
    let [query, key, value] =
        [0, rows, 2 * rows].map(|start| stacked.map(|all| graph.slice(all, 0, start, start + rows)));
    let out = weights.module(graph, "attention.out_proj", &[width, width])?;
    let pooled = attend(graph, shape, [probe, tokens], [query, key, value, out], false);
    let mlp = [
        weights.module(graph, "layernorm", &[width])?,
        weights.module(graph, "mlp.fc1", &[shape.mlp_width, width])?,
        weights.module(graph, "mlp.fc2", &[width, shape.mlp_width])?,
    ];
    let pooled = feed_forward(graph, shape, pooled, mlp);
    Ok(graph.unit_length(pooled))
}
