//! SmolVLM2: a vision tower whose tokens are set into the prompt of a Llama decoder.

mod chat;
mod llama;
mod sampling;

use std::collections::HashSet;

use rayon::prelude::*;
use tamis_core::caption::{CaptionRequest, Captioner, Decoding};
use tamis_core::{Error, Result};

use self::chat::{Chat, Piece, whole_sentences};
use self::llama::{Llama, Memory};
use crate::files::ModelFiles;
use crate::openvino::Arithmetic;
use crate::tokenizer::Tokenizer;
use crate::transformer::{SMOLVLM_VISION, VisionTower, Weights};
use crate::{FastPath, Precision, Runtime};

const DEFAULT_MAX_NEW_TOKENS: u32 = 64;
/// A longer prompt is read in parts, which bounds the memory that attention needs.
const TOKENS_PER_PASS: usize = 512;

pub struct SmolVlm {
    vision: VisionTower,
    tokens_per_frame: usize,
    llama: Llama,
    chat: Chat,
    precision: Precision,
}

/// The decoder's state after some tokens.
#[derive(Clone, Default)]
struct Progress {
    memory: Memory,
    seen: HashSet<u32>,
    next_logits: Vec<f32>,
}

impl SmolVlm {
    /// Whether `name` is of this architecture. Reads only its config.json.
    pub fn supports(runtime: &Runtime, name: &str) -> Result<bool> {
        ModelFiles::read(runtime, name, is_smolvlm)
    }

    pub fn load(runtime: &Runtime, name: &str, precision: Precision) -> Result<Self> {
        ModelFiles::read(runtime, name, |files| {
            if !is_smolvlm(files)? {
                return Err(files.wrong_type("a SmolVLM2 model (model_type `smolvlm`)"));
            }
            let chat = Chat::new(Tokenizer::load(files)?)?;
            let weights = Weights::new(files.checkpoint()?);
            let arithmetic = match (precision, runtime.fast_path) {
                (Precision::Fast, FastPath::Bfloat16 | FastPath::WideInt16) => Arithmetic::Bfloat16,
                _ => Arithmetic::Float32,
            };
            let text_config = files.config.section("text_config").unwrap_or_default();
            let llama = Llama::load(runtime, &text_config, &weights, arithmetic)?;

            // Each square of `scale` by `scale` patches becomes one token of the prompt.
            let scale = files.config.size("scale_factor", 2)?;
            let mut tokens_per_frame = 0;
            let vision = VisionTower::load(files, &weights, &SMOLVLM_VISION, precision, |graph, x, shape, grid| {
                let (side, merged) = (grid / scale, scale * scale * shape.width);
                tokens_per_frame = side * side;
                let x = graph.reshape(x, &[side, scale, side, scale * shape.width].map(|dim| dim as i64));
                let x = graph.swap_middle(x);
                let x = graph.reshape(x, &[1, -1, merged as i64]);
                let name = "model.connector.modality_projection.proj.weight";
                let projection = weights.constant(graph, name, &[llama.width(), merged])?;
                Ok(graph.project(x, projection))
            })?;
            Ok(Self { vision, tokens_per_frame, llama, chat, precision })
        })
    }

    /// Reads the frames and the prompt, and says how many tokens they were.
    fn read_prompt(&self, request: &CaptionRequest) -> Result<(Progress, usize)> {
        let pieces = self.chat.prompt(request)?;
        let length = |piece: &Piece| match piece {
            Piece::Tokens(ids) => ids.len(),
            Piece::Frame(_) => self.tokens_per_frame,
        };
        let (length, context) = (pieces.iter().map(length).sum(), self.llama.context);
        if length >= context {
            let frames = request.frames.len();
            return Err(Error::row(format!(
                "{frames} frames and the prompt make {length} tokens, but the model reads at most {context}"
            ))
            .hint("use fewer frames or a shorter prompt"));
        }
        let frames = request.frames.par_iter().map(|frame| self.vision.run(frame, self.precision));
        let frames = frames.collect::<Result<Vec<_>>>()?;

        let (mut progress, mut x) = (Progress::default(), Vec::new());
        for piece in pieces {
            match piece {
                Piece::Frame(index) => x.extend(&frames[index]),
                Piece::Tokens(ids) => {
                    self.llama.embed(&ids, &mut x)?;
                    progress.seen.extend(ids);
                }
            }
        }
        for part in x.chunks(TOKENS_PER_PASS * self.llama.width()) {
            progress.next_logits = self.llama.read(part, &mut progress.memory)?;
        }
        Ok((progress, length))
    }

    fn write(&self, from: Progress, limit: usize, decoding: &Decoding, rng: &mut fastrand::Rng) -> Result<String> {
        let Progress { mut memory, mut seen, mut next_logits } = from;
        let mut written = Vec::new();
        let finished = loop {
            let id = sampling::choose(next_logits, &seen, decoding, rng);
            if id == self.chat.end_of_turn {
                break true;
            }
            written.push(id);
            if written.len() >= limit {
                break false;
            }
            seen.insert(id);
            let mut x = Vec::new();
            self.llama.embed(&[id], &mut x)?;
            next_logits = self.llama.read(&x, &mut memory)?;
        };
        let text = self.chat.tokenizer.decode(&written)?;
        Ok(if finished { &text } else { whole_sentences(&text) }.trim().to_owned())
    }
}

impl Captioner for SmolVlm {
    fn caption(&self, request: &CaptionRequest) -> Result<Vec<String>> {
        let (prompt, length) = self.read_prompt(request)?;
        let wanted = request.decoding.max_new_tokens.unwrap_or(DEFAULT_MAX_NEW_TOKENS) as usize;
        let limit = wanted.min(self.llama.context - length);
        let mut rng = fastrand::Rng::with_seed(request.seed);
        if request.decoding.is_random() {
            (0..request.count).map(|_| self.write(prompt.clone(), limit, request.decoding, &mut rng)).collect()
        } else {
            Ok(vec![self.write(prompt, limit, request.decoding, &mut rng)?; request.count])
        }
    }
}

fn is_smolvlm(files: &ModelFiles) -> Result<bool> {
    Ok(files.model_type()? == "smolvlm")
}
