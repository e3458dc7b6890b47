//! Runs `oracle.py` once and reads what it wrote.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tamis_core::Image;
use tamis_models::Runtime;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("models-oracle"));

static EXPECTED: LazyLock<Result<Value, String>> = LazyLock::new(|| {
    let python = std::env::var_os("TAMIS_TEST_PYTHON")
        .ok_or("set TAMIS_TEST_PYTHON to a Python with torch, transformers and openvino, or use scripts/test")?;
    let _ = fs::remove_dir_all(&*FOLDER);
    fs::create_dir_all(&*FOLDER).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracle.py");
    let output = Command::new(python).arg(script).current_dir(&*FOLDER).output();
    let output = output.map_err(|cause| format!("cannot run TAMIS_TEST_PYTHON: {cause}"))?;
    if !output.status.success() {
        return Err(format!("oracle.py failed:\n{}", String::from_utf8_lossy(&output.stderr)));
    }
    Ok(serde_json::from_slice(&fs::read(FOLDER.join("expected.json")).unwrap()).unwrap())
});

/// The part of the oracle's answers at a JSON pointer.
pub fn expected<T: DeserializeOwned>(pointer: &str) -> T {
    let all = EXPECTED.as_ref().unwrap_or_else(|message| panic!("{message}"));
    T::deserialize(all.pointer(pointer).expect(pointer)).unwrap()
}

pub fn runtime() -> Runtime {
    Runtime::new(Some(expected("/openvino_libs")), 2, Arc::new(|_| ()))
}

/// The folder of a checkpoint that the oracle made; a hub id stays as it is.
pub fn model(name: &str) -> String {
    if name.contains('/') { name.to_owned() } else { FOLDER.join(name).to_str().unwrap().to_owned() }
}

#[derive(Deserialize)]
pub struct Picture {
    file: String,
    width: usize,
    height: usize,
}

impl Picture {
    pub fn image(&self) -> Image {
        Image { width: self.width, height: self.height, rgb: fs::read(FOLDER.join(&self.file)).unwrap() }
    }
}

#[track_caller]
pub fn assert_close(found: &[f32], wanted: &[f32], tolerance: f32, what: &str) {
    assert_eq!(found.len(), wanted.len(), "{what}");
    for (index, (found, wanted)) in found.iter().zip(wanted).enumerate() {
        assert!((found - wanted).abs() <= tolerance, "{what}: value {index} is {found}, not {wanted}");
    }
}
