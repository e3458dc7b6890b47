//! The text tower of CLIP and SigLIP, in float32.

use std::sync::OnceLock;

use tamis_core::Result;

use super::Weights;
use super::family::Text;
use super::stack::Stack;
use crate::files::{Floats, ModelFiles, Settings, Tensor};
use crate::openvino::{Input, Program};
use crate::tokenizer::Tokenizer;
use crate::{FastPath, Precision, Runtime};

const POSITIONS: &str = "embeddings.position_embedding";

pub(crate) struct TextTower {
    runtime: Runtime,
    config: Settings,
    weights: Weights,
    family: &'static Text,
    tokenizer: Tokenizer,
    /// A causal tower never sees what follows the text, so it needs no particular padding.
    padding: u32,
    drops_punctuation: bool,
    resident: OnceLock<Result<Graphs>>,
}

struct Graphs {
    words: Tensor,
    positions: Floats,
    stack: Stack,
    head: Program,
}

impl TextTower {
    pub fn load(files: &ModelFiles, weights: &Weights, family: &'static Text) -> Result<Self> {
        let tokenizer = Tokenizer::load(files)?;
        let (mut padding, mut drops_punctuation) = (0, false);
        if !family.encoder.causal {
            let settings = files.settings("tokenizer_config.json")?;
            let token: String = match settings.section("pad_token") {
                Some(token) => token.require("content")?,
                None => settings.require("pad_token")?,
            };
            padding = tokenizer.id(&token)?;
            // This class removes all ASCII punctuation, but its tokenizer.json keeps `/`, `<` and `>`.
            drops_punctuation = settings.get_or("tokenizer_class", String::new())? == "SiglipTokenizer";
        }
        let config = files.config.section(family.encoder.section).unwrap_or_default();
        let (runtime, weights) = (files.runtime.clone(), weights.clone());
        Ok(Self { runtime, config, weights, family, tokenizer, padding, drops_punctuation, resident: OnceLock::new() })
    }

    /// Embeddings of unit length. A text that is too long is cut. The first call builds the graphs, which stay.
    pub fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let build = || self.graphs(self.runtime.clone().with_fast_path(FastPath::None));
        let embed = |text: &String| self.run(self.resident.get_or_init(build).as_ref().map_err(Clone::clone)?, text);
        texts.iter().map(embed).collect()
    }

    /// As `embed`, with graphs that go after the call.
    pub fn embed_once(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let graphs = self.graphs(self.runtime.clone())?;
        texts.iter().map(|text| self.run(&graphs, text)).collect()
    }

    fn graphs(&self, runtime: Runtime) -> Result<Graphs> {
        let Text { encoder, projection, projection_bias } = self.family;
        let weights = self.weights.under(encoder.prefix);
        let limit = weights.rows(POSITIONS)?;
        let stack = Stack::new(&runtime.with_devices(None), &self.config, &weights, encoder, limit, false)?;
        let width = stack.shape.width;
        let words = weights.matrix("embeddings.token_embedding", width)?;
        let positions = weights.matrix(POSITIONS, width)?.into_floats()?;
        let head = Program::on_tokens(&self.runtime, 1, width, |graph, x| {
            let x = weights.layer_norm(graph, x, encoder.final_norm, &stack.shape)?;
            let x = self.weights.linear(graph, x, projection, width, *projection_bias)?;
            Ok(graph.unit_length(x))
        })?;
        Ok(Graphs { words, positions, stack, head })
    }

    fn run(&self, Graphs { words, positions, stack, head }: &Graphs, text: &str) -> Result<Vec<f32>> {
        let (limit, width) = (positions.shape()[0], stack.shape.width);
        let mut ids = self.tokenize(text, limit)?;
        ids.resize(if self.family.encoder.causal { ids.len().max(1) } else { limit }, self.padding);
        let mut x = Vec::new();
        words.look_up(&ids, &mut x)?;
        x.iter_mut().zip(positions.values()).for_each(|(value, position)| *value += position);
        let x = stack.forward(x, Precision::Float32)?;
        head.apply(&[Input::tokens(&x[x.len() - width..], width)])
    }

    fn tokenize(&self, text: &str, limit: usize) -> Result<Vec<u32>> {
        let text = text.replace(|c: char| self.drops_punctuation && c.is_ascii_punctuation(), "");
        let mut ids = self.tokenizer.encode_whole(&text)?;
        if ids.len() > limit {
            // The last token marks the end, and stays.
            ids.drain(limit.saturating_sub(1)..ids.len() - 1);
        }
        Ok(ids)
    }
}
