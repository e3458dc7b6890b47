//! The readers on seeded input: against Python, and after damage.

mod archives;
mod csv;
mod damage;
mod yaml;

use std::io::Write;
use std::process::{Command, Stdio};

use tamis_core::{Result, Value};
use tamis_io::{Format, ReadOptions};

/// The records of a file called `name`, with the failure of the whole file as the only one.
fn read(name: &str, bytes: &[u8], options: ReadOptions) -> Vec<Result<Value>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let records = tamis_io::records(&path, Format::inside(&path).unwrap(), options);
    let resolved = |record: Result<Value>| record.map(|value| value.resolved().into_owned());
    records.map_or_else(|error| vec![Err(error)], |records| records.map(resolved).collect())
}

/// The text that the function `answer` in `script` gives for each of `texts`.
fn python(script: &str, texts: &[String]) -> Vec<String> {
    let python = std::env::var_os("TAMIS_TEST_PYTHON").expect("set TAMIS_TEST_PYTHON to a Python with PyYAML");
    let script =
        format!("{script}\nimport json, sys\nprint(json.dumps([answer(it) for it in json.load(sys.stdin.buffer)]))");
    let mut child =
        Command::new(python).args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&serde_json::to_vec(texts).unwrap()).unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).expect("Python's error is printed above")
}

fn jumble(random: &mut fastrand::Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}
