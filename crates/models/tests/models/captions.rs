use std::sync::Arc;

use serde::Deserialize;
use tamis_core::caption::{CaptionRequest, Captioner, Decoding};
use tamis_core::{ErrorKind, Result};
use tamis_models::{Precision, SmolVlm};

use crate::oracle::{Picture, expected, model, runtime};

#[derive(Deserialize)]
struct Case {
    name: String,
    frames: Vec<Picture>,
    prompt: String,
    system_prompt: Option<String>,
    decoding: Decoding,
    caption: String,
}

impl Case {
    fn load(&self, precision: Precision) -> SmolVlm {
        SmolVlm::load(&runtime(), &model(&self.name), precision).unwrap()
    }

    fn ask(&self, captioner: &SmolVlm, count: usize, seed: u64) -> Result<Vec<String>> {
        let frames: Vec<_> = self.frames.iter().map(|frame| Arc::new(frame.image())).collect();
        let (prompt, system_prompt) = (Some(self.prompt.as_str()), self.system_prompt.as_deref());
        captioner.caption(&CaptionRequest {
            frames: &frames,
            prompt,
            system_prompt,
            count,
            seed,
            decoding: &self.decoding,
        })
    }
}

#[test]
fn greedy_captions_match_transformers() {
    let cases: Vec<Case> = expected("/captioners/tiny");
    let captioner = cases[0].load(Precision::Float32);
    for case in &cases {
        assert_eq!(case.ask(&captioner, 2, 0).unwrap(), [case.caption.as_str(); 2]);
    }
}

#[test]
fn the_published_smolvlm_matches_transformers() {
    let case: Case = expected("/captioners/real");
    assert_eq!(case.ask(&case.load(Precision::Float32), 1, 0).unwrap(), [case.caption.as_str()]);
    let fast = case.ask(&case.load(Precision::Fast), 1, 0).unwrap().remove(0);
    assert!(fast.contains("red"), "{fast}");
}

#[test]
fn random_captions_follow_their_seed() {
    let mut case: Case = expected("/captioners/tiny/0");
    case.decoding.temperature = Some(1.0);
    let captioner = case.load(Precision::Fast);
    let [first, again, other] = [7, 7, 8].map(|seed| case.ask(&captioner, 2, seed).unwrap());
    assert_eq!(first, again);
    assert_ne!(first, other);
    assert_ne!(first[0], first[1]);
}

#[test]
fn special_tokens_in_a_prompt_are_spelled_out() {
    let mut case: Case = expected("/captioners/tiny/0");
    // As 400 special tokens, this would fit the model's 1024.
    case.prompt = "<end_of_utterance><image>".repeat(200);
    let error = case.ask(&case.load(Precision::Fast), 1, 0).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Row);
    assert!(error.message.contains("the model reads at most 1024"), "{error}");
}

#[test]
fn only_smolvlm_is_supported() {
    let runtime = runtime();
    assert!(SmolVlm::supports(&runtime, &model("tiny")).unwrap());
    assert!(!SmolVlm::supports(&runtime, &model("clip")).unwrap());
}
