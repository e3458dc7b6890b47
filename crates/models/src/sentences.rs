//! BERT models of sentence-transformers, in float32.
//!
//! Short texts are packed end to end, with a mask between them, so that no arithmetic is spent on padding.

use serde::Deserialize;
use tamis_core::{Error, Result};

use crate::Runtime;
use crate::files::{Floats, ModelFiles, Tensor, reading};
use crate::openvino::{Arithmetic, Graph, Input, Node, Program};
use crate::tokenizer::Tokenizer;
use crate::transformer::{Shape, VIT, Weights};

/// Enough to keep the multiplications busy, and few enough that attention stays cheap.
const PACKED_TOKENS: usize = 256;
/// OpenVINO prepares its kernels for each length.
const LENGTH_STEP: usize = 16;

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    kind: String,
}

pub struct SentenceEncoder {
    tokenizer: Tokenizer,
    words: Tensor,
    positions: Floats,
    program: Program,
    width: usize,
    most_tokens: usize,
    /// Whether the first token stands for the text, and not the mean of all.
    takes_first: bool,
    normalises: bool,
}

/// One post-norm layer.
fn layer(graph: &mut Graph, weights: &Weights, shape: &Shape, x: Node, mask: Node) -> Result<Node> {
    let mut inputs = Vec::new();
    for part in ["query", "key", "value"] {
        let projected = weights.linear(graph, x, &format!("attention.self.{part}"), shape.width, true)?;
        inputs.push(graph.split_heads(projected, shape.heads, shape.width / shape.heads));
    }
    let mixed = graph.attention(&[inputs, vec![mask]].concat(), false);
    let mixed = graph.join_heads(mixed, shape.width);
    let change = weights.linear(graph, mixed, "attention.output.dense", shape.width, true)?;
    let x = graph.add(x, change);
    let x = weights.layer_norm(graph, x, "attention.output.LayerNorm", shape)?;
    let hidden = weights.linear(graph, x, "intermediate.dense", shape.width, true)?;
    let hidden = graph.activate(hidden, shape.activation);
    let change = weights.linear(graph, hidden, "output.dense", shape.mlp_width, true)?;
    let x = graph.add(x, change);
    weights.layer_norm(graph, x, "output.LayerNorm", shape)
}

/// Whether it takes the first token, and whether it normalises.
fn ending(files: &ModelFiles) -> Result<(bool, bool)> {
    let path = files.path("modules.json")?;
    let modules: Vec<Module> =
        serde_json::from_slice(&std::fs::read(&path).map_err(reading(&path))?).map_err(reading(&path))?;
    let (mut takes_first, mut normalises) = (false, false);
    for Module { path, kind } in modules {
        match kind.rsplit('.').next() {
            Some("Transformer") => {}
            Some("Normalize") => normalises = true,
            Some("Pooling") if !path.contains("..") => {
                let pooling = files.settings(&format!("{}/config.json", path.trim_matches('/')))?;
                let is = |old: &str, new: &str| -> Result<bool> {
                    Ok(pooling.get_or(old, false)? || pooling.list::<String>("pooling_mode")? == [new])
                };
                takes_first = is("pooling_mode_cls_token", "cls")?;
                if takes_first == is("pooling_mode_mean_tokens", "mean")? || is("pooling_mode_max_tokens", "max")? {
                    return Err(Error::run("only pooling by the mean or by the first token is supported"));
                }
            }
            _ => return Err(Error::run(format!("its module `{kind}` is not supported"))),
        }
    }
    Ok((takes_first, normalises))
}

impl SentenceEncoder {
    pub fn load(runtime: &Runtime, name: &str) -> Result<Self> {
        ModelFiles::read(runtime, name, |files| {
            let positions = files.config.get_or("position_embedding_type", "absolute".to_owned())?;
            if files.model_type()? != "bert" || positions != "absolute" {
                return Err(files.wrong_type("a BERT model of sentence-transformers (model_type `bert`)"));
            }
            let ((takes_first, normalises), weights) = (ending(files)?, Weights::new(files.checkpoint()?));
            let weights = weights.under(if weights.has("embeddings.word_embeddings.weight") { "" } else { "bert." });
            let (shape, mut graph) = (Shape::read(&files.config, &VIT.encoder.defaults)?, Graph::default());
            let (width, embeddings) = (shape.width, weights.under("embeddings."));
            let x = graph.input(&[Some(1), None, Some(width)]);
            let mask = graph.input(&[Some(1), Some(1), None, None]);
            let kinds = graph.weight(embeddings.matrix("token_type_embeddings", width)?);
            let kind = graph.slice(kinds, 0, 0, 1);
            let x = graph.add(x, kind);
            let mut x = embeddings.layer_norm(&mut graph, x, "LayerNorm", &shape)?;
            for index in 0..shape.layers {
                x = layer(&mut graph, &weights.under(&format!("encoder.layer.{index}.")), &shape, x, mask)?;
            }
            let limit = embeddings.rows("position_embeddings")?;
            Ok(Self {
                tokenizer: Tokenizer::load(files)?,
                words: embeddings.matrix("word_embeddings", width)?,
                positions: embeddings.matrix("position_embeddings", width)?.into_floats()?,
                program: Program::compile(runtime, graph, &[x], Arithmetic::Float32)?,
                most_tokens: files
                    .settings("sentence_bert_config.json")?
                    .size("max_seq_length", limit)?
                    .clamp(2, limit),
                width,
                takes_first,
                normalises,
            })
        })
    }

    /// A text's tokens, and whether they are only its first.
    pub fn tokenize(&self, text: &str) -> Result<(Vec<u32>, bool)> {
        // No token is this long, so the rest of a book is not worth tokenizing.
        let mut ids = self.tokenizer.encode_whole(&text[..text.floor_char_boundary(256 * self.most_tokens)])?;
        let is_cut = ids.len() > self.most_tokens;
        if is_cut {
            ids.drain(self.most_tokens - 1..ids.len() - 1);
        }
        Ok((ids, is_cut))
    }

    pub fn embed(&self, mut texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let mut embeddings = Vec::with_capacity(texts.len());
        while !texts.is_empty() {
            let mut tokens = 0;
            let count = texts.iter().take_while(|ids| (tokens += ids.len(), tokens <= PACKED_TOKENS).1).count();
            embeddings.extend(self.embed_packed(texts.split_off(..count.max(1)).expect("it has so many"))?);
        }
        Ok(embeddings)
    }

    fn embed_packed(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let (width, length) = (self.width, texts.iter().map(Vec::len).sum::<usize>().next_multiple_of(LENGTH_STEP));
        let (mut x, mut mask, mut spans) = (Vec::new(), vec![-1e9; length * length], Vec::new());
        for ids in texts {
            let span = x.len() / width..x.len() / width + ids.len();
            self.words.look_up(ids, &mut x)?;
            x[span.start * width..].iter_mut().zip(self.positions.values()).for_each(|(x, position)| *x += position);
            span.clone().for_each(|token| mask[token * length..][span.clone()].fill(0.0));
            spans.push(span);
        }
        x.resize(length * width, 0.0);
        let x = self.program.apply(&[Input::tokens(&x, width), Input::new(&[1, 1, length, length], &mask)])?;
        let pool = |span: std::ops::Range<usize>| {
            let (count, mut sum) = (if self.takes_first { 1 } else { span.len() }, vec![0.0; width]);
            for token in x[span.start * width..].chunks(width).take(count) {
                sum.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
            }
            let length = if self.normalises { sum.iter().map(|it| it * it).sum::<f32>().sqrt() } else { count as f32 };
            sum.into_iter().map(|value| value / length.max(1e-12)).collect()
        };
        Ok(spans.into_iter().map(pool).collect())
    }
}
