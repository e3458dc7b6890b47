//! What a user is told about a model that cannot be loaded.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use tamis_core::{ErrorKind, Result};
use tamis_models::{Aesthetics, Classifier, DualEncoder, Precision, Runtime, SmolVlm, check_name};
use tempfile::TempDir;

use crate::oracle::{model, runtime};

fn copy_of(name: &str) -> TempDir {
    let copy = TempDir::new().unwrap();
    for entry in fs::read_dir(model(name)).unwrap().flatten() {
        fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    copy
}

fn replace(file: &Path, from: &str, to: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(from));
    fs::write(file, text.replace(from, to)).unwrap();
}

#[track_caller]
fn assert_stops<T>(loaded: Result<T>, words: &str) {
    let error = loaded.err().expect("the model loaded");
    assert_eq!(error.kind, ErrorKind::Run);
    assert!(error.message.starts_with("cannot load the model") && error.hint.is_some(), "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_damaged_folder_stops_the_run_with_the_reason() {
    let runtime = runtime();
    let check = |damage: &dyn Fn(&Path), words| {
        let copy = copy_of("vit");
        damage(copy.path());
        assert_stops(Classifier::load(&runtime, copy.path().to_str().unwrap()), words);
    };
    let weights = |folder: &Path| folder.join("model.safetensors");
    check(&|folder| fs::rename(weights(folder), folder.join("pytorch_model.bin")).unwrap(), "not written by");
    check(&|folder| fs::remove_file(weights(folder)).unwrap(), "no model.safetensors or pytorch_model.bin");
    check(&|folder| fs::File::options().write(true).open(weights(folder)).unwrap().set_len(99_999).unwrap(), "damaged");
    check(&|folder| fs::write(weights(folder), "").unwrap(), "damaged");
    check(&|folder| fs::write(folder.join("config.json"), "{").unwrap(), "config.json: EOF");
    check(&|folder| fs::remove_file(folder.join("preprocessor_config.json")).unwrap(), "no preprocessor_config.json");
    check(&|folder| replace(&folder.join("preprocessor_config.json"), "32", "48"), "32x32 pixels");
    for (from, to, words) in [
        (r#"layers": 3"#, r#"layers": 4"#, "no tensor `vit.encoder.layer.3."),
        (r#"intermediate_size": 96"#, r#"intermediate_size": 128"#, "has shape [96, 64]"),
        (r#"patch_size": 8"#, r#"patch_size": 0"#, "bad setting `patch_size`"),
        (r#"patch_size": 8"#, r#"patch_size": 64"#, "position_embeddings` has shape"),
        (r#""gelu""#, r#""mish""#, "`mish` is not supported"),
    ] {
        check(&|folder| replace(&folder.join("config.json"), from, to), words);
    }
}

#[test]
fn safetensors_are_preferred_to_a_bin_file() {
    let (runtime, copy) = (runtime(), copy_of("vit"));
    fs::write(copy.path().join("pytorch_model.bin"), "").unwrap();
    assert_eq!(Classifier::load(&runtime, copy.path().to_str().unwrap()).unwrap().labels().len(), 12);
}

#[test]
fn a_model_of_another_kind_is_refused() {
    let runtime = runtime();
    assert_stops(Classifier::load(&runtime, &model("clip")), "its model_type is `clip`");
    assert_stops(Aesthetics::load(&runtime, &model("clip")), "no aesthetics head");
    assert_stops(DualEncoder::load(&runtime, &model("vit")), "SigLIP or CLIP");
    assert_stops(SmolVlm::load(&runtime, &model("vit"), Precision::Fast), "SmolVLM2");
}

#[test]
fn missing_openvino_names_the_command_that_installs_it() {
    // Makes the checkpoints.
    runtime();
    assert_stops(Classifier::load(&Runtime::new(None, 1, Arc::new(|_| ())), &model("vit")), "pip install openvino");
}

#[test]
fn names_are_checked_without_the_network() {
    let folder = TempDir::new().unwrap();
    let name = folder.path().to_str().unwrap();
    for missing in ["config.json", "model.safetensors"] {
        assert!(check_name(name).unwrap_err().message.contains(&format!("has no {missing}")));
        fs::write(folder.path().join(missing), "").unwrap();
    }
    for good in [name, "owner/model-v1.5", "model"] {
        check_name(good).unwrap();
    }
    for bad in ["", "./absent", "/absent/model", "a/b/c", "owner/..", "~/absent", "two words"] {
        assert_eq!(check_name(bad).unwrap_err().kind, ErrorKind::Usage, "{bad}");
    }
}
