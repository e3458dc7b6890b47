//! A model gives the same numbers from `pytorch_model.bin` as from safetensors.

use std::fs;
use std::path::Path;

use tamis_core::Result;
use tamis_models::{Aesthetics, Classifier, DualEncoder, Hub, Precision, Runtime};
use tempfile::TempDir;

use crate::oracle::{model, runtime};
use crate::scorers::pictures;

const PRECISIONS: [Precision; 2] = [Precision::Fast, Precision::Float32];

/// The folder with the weights of the oracle's checkpoint `name` in `file`.
fn twin(name: &str, file: &str) -> String {
    let folder = model(&format!("{name}-bin"));
    let files: Vec<_> = fs::read_dir(&folder).unwrap().flatten().map(|entry| entry.file_name()).collect();
    assert!(Path::new(&folder).join(file).is_file() && !format!("{files:?}").contains("safetensors"), "{files:?}");
    folder
}

fn logits(runtime: &Runtime, name: &str) -> [Vec<f32>; 2] {
    let classifier = Classifier::load(runtime, name).unwrap();
    PRECISIONS.map(|precision| classifier.logits(&pictures()[0], precision).unwrap())
}

#[test]
fn a_classifier_is_the_same_in_one_file_or_in_shards() {
    let runtime = runtime();
    for (name, file) in [
        ("vit", "pytorch_model.bin"),
        ("vit-bf16", "pytorch_model.bin"),
        ("vit-f16-sharded", "pytorch_model.bin.index.json"),
    ] {
        assert_eq!(logits(&runtime, &twin(name, file)), logits(&runtime, &model(name)), "{name}");
    }
}

#[test]
fn shards_are_found_in_the_hub_cache() {
    let (runtime, cache) = (runtime(), TempDir::new().unwrap());
    let repo = cache.path().join("models--owner--model");
    for folder in ["refs", "snapshots"] {
        fs::create_dir_all(repo.join(folder)).unwrap();
    }
    fs::write(repo.join("refs/main"), "c0ffee").unwrap();
    let shards = twin("vit-f16-sharded", "pytorch_model.bin.index.json");
    std::os::unix::fs::symlink(shards, repo.join("snapshots/c0ffee")).unwrap();
    let variables = [("HF_HUB_CACHE", cache.path().to_str().unwrap()), ("HF_HUB_OFFLINE", "1")];
    let hub = Hub::from_variables(|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()));
    let runtime = runtime.with_hub(hub);
    assert_eq!(logits(&runtime, "owner/model"), logits(&runtime, &model("vit-f16-sharded")));
}

#[test]
fn an_aesthetics_predictor_is_the_same() {
    let runtime = runtime();
    let score = |name: String| Aesthetics::load(&runtime, &name)?.raw_score(&pictures()[0], Precision::Fast);
    assert_eq!(score(twin("second", "pytorch_model.bin")).unwrap(), score(model("second")).unwrap());
}

#[test]
fn clip_is_the_same_with_transposed_projections_and_saved_positions() {
    let runtime = runtime();
    let embed = |name: String| -> Result<_> {
        let clip = DualEncoder::load(&runtime, &name)?;
        Ok((clip.embed_image(&pictures()[0], Precision::Fast)?, clip.embed_texts(&["a red circle".to_owned()])?))
    };
    assert_eq!(embed(twin("clip", "pytorch_model.bin")).unwrap(), embed(model("clip")).unwrap());
}
