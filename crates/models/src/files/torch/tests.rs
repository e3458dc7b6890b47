//! The reader against files that `torch.save` writes in `tests/torch_samples.py`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tamis_core::{ErrorKind, Result};
use tempfile::TempDir;

use super::{Archive, Order, list, state_dict};
use crate::files::Checkpoint;

static SAMPLES: LazyLock<HashMap<PathBuf, Vec<u8>>> = LazyLock::new(|| {
    let python = std::env::var_os("TAMIS_TEST_PYTHON").expect("TAMIS_TEST_PYTHON names a Python with torch");
    let (script, folder) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/torch_samples.py"), TempDir::new().unwrap());
    assert!(Command::new(python).arg(script).current_dir(&folder).status().unwrap().success());
    let files = fs::read_dir(&folder).unwrap().flatten();
    files.map(|file| (file.file_name().into(), fs::read(file.path()).unwrap())).collect()
});

fn sample(name: &str) -> &'static [u8] {
    &SAMPLES[Path::new(name)]
}

fn open(name: &str) -> Result<Checkpoint> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, sample(name)).unwrap();
    Checkpoint::open(&[file.path().to_owned()], list)
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let error = result.err().expect(words);
    assert!(error.kind == ErrorKind::Run && error.hint.is_some() && error.message.contains(words), "{error}");
}

#[test]
fn views_of_shared_storages_have_the_values_that_torch_gives() {
    let expected: HashMap<String, (Vec<usize>, Vec<f32>)> = serde_json::from_slice(sample("expected.json")).unwrap();
    assert!(!expected.is_empty());
    for file in ["protocol2.bin", "protocol5.bin"] {
        let checkpoint = open(file).unwrap();
        for (name, (shape, values)) in &expected {
            let tensor = checkpoint.tensor(name, shape).unwrap().into_floats().unwrap();
            assert_eq!(tensor.values(), values, "{name} in {file}");
        }
    }
}

#[test]
fn a_tensor_that_cannot_be_a_weight_fails_only_when_it_is_needed() {
    let checkpoint = open("protocol2.bin").unwrap();
    assert_refused(checkpoint.tensor("position_ids", &[1, 5]), "is stored as int64");
    assert_refused(checkpoint.tensor("stepped", &[12]), "not stored contiguously");
    assert_refused(checkpoint.tensor("expanded", &[1 << 33, 24]), "not stored contiguously");
}

#[test]
fn other_files_are_refused_with_the_reason() {
    for (file, words) in [
        ("legacy.bin", "before 1.6"),
        ("module.bin", "`torch.nn.modules.linear.Linear`"),
        ("call.bin", ".print`"),
        ("list.bin", "instruction 0x5d"),
        ("tensor.bin", "a dict of named tensors"),
        ("nested.bin", "`model` is not a plain tensor"),
        ("negated.bin", "`weight` is not a plain tensor"),
        ("compressed.bin", "compressed"),
        ("big-endian.bin", "not little-endian"),
        ("short-storage.bin", "reaches outside its storage"),
        ("no-storage.bin", "no record \"data/0\""),
        ("expected.json", "not written by `torch.save`"),
    ] {
        assert_refused(open(file), words);
    }
}

#[test]
fn deep_and_endless_pickles_are_refused() {
    let nested = |depth| [&b")"[..], &vec![0x85; depth], b"."].concat();
    assert_refused(state_dict::read(&nested(500_000)), "a dict of named tensors");
    assert_refused(state_dict::read(&nested(3_000_000)), "instructions");
    // A dict that holds itself.
    assert_refused(state_dict::read(b"}r\xff\xff\xff\xff\x8c\x01aj\xff\xff\xff\xffs."), "`a` is not a plain tensor");
}

#[test]
fn a_mutated_file_is_refused_or_keeps_its_tensors_inside_it() {
    let mut random = fastrand::Rng::with_seed(0);
    let (mut read, mut refused) = (0, 0);
    for original in ["protocol2.bin", "protocol5.bin"].map(sample) {
        let pickle = Archive::open(original).unwrap().record("data.pkl").unwrap();
        for _ in 0..50_000 {
            let mut file = original.to_vec();
            let region = if random.bool() { pickle.clone() } else { 0..file.len() - 8 };
            for _ in 0..random.usize(1..4) {
                let (at, from, length) =
                    (random.usize(region.clone()), random.usize(region.clone()), random.usize(1..9));
                match random.u8(0..4) {
                    0 => file[at] = random.u8(..),
                    1 => file[at] ^= 1 << random.u8(0..8),
                    2 => file[at..at + length].fill(0xff),
                    _ => file.copy_within(from..from + length, at),
                }
            }
            if random.u8(0..20) == 0 {
                file.truncate(random.usize(..file.len()));
            }
            match list(&file) {
                Ok(tensors) => {
                    read += 1;
                    for (name, stored) in tensors.iter().filter(|(_, stored)| stored.order != Order::Scattered) {
                        let size = stored.element.as_ref().map_or(1, |element| element.size());
                        let bytes = stored.shape.iter().fold(size as u128, |bytes, &size| bytes * size as u128);
                        assert!(stored.start as u128 + bytes <= file.len() as u128, "{name}");
                    }
                }
                Err(error) => {
                    refused += 1;
                    assert!(error.kind == ErrorKind::Run && error.hint.is_some(), "{error}");
                }
            }
        }
    }
    assert!(read > 5_000 && refused > 5_000, "{read} read, {refused} refused");
}
