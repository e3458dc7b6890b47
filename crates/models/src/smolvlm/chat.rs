//! The conversation that SmolVLM was trained on, as tokens.

use tamis_core::Result;
use tamis_core::caption::{CaptionRequest, DEFAULT_PROMPT};

use crate::tokenizer::Tokenizer;

pub(super) enum Piece {
    Tokens(Vec<u32>),
    /// The place of the frame with this index.
    Frame(usize),
}

pub(super) struct Chat {
    pub tokenizer: Tokenizer,
    start: u32,
    pub end_of_turn: u32,
    image_edge: u32,
    whole_image: u32,
}

impl Chat {
    pub fn new(tokenizer: Tokenizer) -> Result<Self> {
        Ok(Self {
            start: tokenizer.id("<|im_start|>")?,
            end_of_turn: tokenizer.id("<end_of_utterance>")?,
            image_edge: tokenizer.id("<fake_token_around_image>")?,
            whole_image: tokenizer.id("<global-img>")?,
            tokenizer,
        })
    }

    /// The chat template, for a user's turn that holds the frames as images and then the prompt.
    pub fn prompt(&self, request: &CaptionRequest) -> Result<Vec<Piece>> {
        let text = |text: &str| self.tokenizer.encode_part(text).map(Piece::Tokens);
        let special = |ids: &[u32]| Piece::Tokens(ids.to_vec());
        let mut pieces = vec![special(&[self.start])];
        match request.system_prompt {
            Some(system) => {
                pieces.extend([text(&format!("System: {system}"))?, special(&[self.end_of_turn]), text("\nUser:")?]);
            }
            None => pieces.push(text("User:")?),
        }
        for index in 0..request.frames.len() {
            pieces.extend([
                special(&[self.image_edge, self.whole_image]),
                Piece::Frame(index),
                special(&[self.image_edge]),
            ]);
        }
        let prompt = request.prompt.unwrap_or(DEFAULT_PROMPT);
        pieces.extend([text(prompt)?, special(&[self.end_of_turn]), text("\nAssistant:")?]);
        Ok(pieces)
    }
}

/// Drops the unfinished sentence at the end of `text`, unless that is all there is.
pub(super) fn whole_sentences(text: &str) -> &str {
    let sentence_end = |(start, mark): (usize, &str)| {
        let rest = text[start + mark.len()..].trim_start_matches(['"', '\'', '”', '’', ')']);
        // A mark inside a word ("3.5") or after the number of a list item ends nothing.
        let line = text[..start].rsplit('\n').next().unwrap_or_default();
        let ends = !mark.is_ascii() || rest.chars().next().is_none_or(char::is_whitespace);
        (ends && line.contains(char::is_alphabetic)).then_some(text.len() - rest.len())
    };
    text.rmatch_indices(['.', '!', '?', '。', '！', '？']).find_map(sentence_end).map_or(text, |end| &text[..end])
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_unfinished_sentence_is_dropped_only_after_a_whole_one() {
        for (cut, kept) in [
            ("A dog runs. It is", "A dog runs."),
            ("A dog runs! It stops.", "A dog runs! It stops."),
            ("A dog runs for 2.5 miles and", "A dog runs for 2.5 miles and"),
            ("A sign says \"Stop.\" The", "A sign says \"Stop.\""),
            ("Two things.\n1. A dog and", "Two things."),
            ("狗在跑。它", "狗在跑。"),
            ("", ""),
        ] {
            assert_eq!(super::whole_sentences(cut), kept);
        }
    }
}
