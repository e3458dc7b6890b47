use std::io::Write;

use fastrand::Rng;
use tamis_io::ReadOptions;

use crate::{archives, read};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_damaged_file_gives_records_or_errors_that_name_it() {
    let table = "Title\n\nid;\"na\"\"me\";id\r\n1;\"中\n文\";x\n2;b;y;z\n".as_bytes();
    let samples = [
        ("a.csv", table.to_vec()),
        ("a.tsv", "\u{feff}a\tb\n1\t😀\n".encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("a.txt", table.to_vec()),
        ("a.jsonl.gz", gzip(b"{\"a\": [1, 2]}\n{\"b\": null}\n")),
        ("a.csv.zst", zstd::encode_all(table, 1).unwrap()),
        ("a.jsona", b"[{\"a\": 1},\n \"b\", [2]]".to_vec()),
        ("a.yaml", b"a: &x [1, {b: 2}]\nc: *x\n".to_vec()),
        ("a.zip", archives::zip(None)),
        ("a.7z", archives::seven_zip(None)),
        ("a.tgz", gzip(&archives::tar())),
    ];
    let mut random = Rng::with_seed(1);
    for (name, sample) in samples {
        assert!(read(name, &sample, ReadOptions::default()).iter().all(Result::is_ok), "{name}");
        for _ in 0..400 {
            let mut bytes = sample.clone();
            for _ in 0..random.usize(1..4) {
                let (at, from) = (random.usize(..bytes.len()), random.usize(..bytes.len()));
                match random.u8(..4) {
                    0 => bytes.truncate(at + 1),
                    1 => bytes.insert(at, bytes[from]),
                    _ => bytes[at] = random.u8(..),
                }
            }
            let encoding = [None, None, Some("gb18030"), Some("iso2022_jp")][random.usize(..4)].map(String::from);
            for error in read(name, &bytes, ReadOptions { encoding, ..ReadOptions::default() }) {
                assert!(error.as_ref().err().is_none_or(|error| error.message.contains(name)), "{error:?}");
            }
        }
    }
}

#[test]
fn a_stream_that_is_cut_short_gives_a_start_of_its_lines_and_one_failure() {
    let mut random = Rng::with_seed(2);
    let lines: Vec<_> = (0..60_000).map(|_| random.u64(..).to_string()).collect();
    let text = lines.join("\n").into_bytes();
    for (name, packed) in [("a.txt.gz", gzip(&text)), ("a.txt.zst", zstd::encode_all(&text[..], 1).unwrap())] {
        for length in (0..10).map(|_| random.usize(packed.len() / 2..packed.len())).chain([packed.len() - 1]) {
            let mut records = read(name, &packed[..length], ReadOptions::default());
            let error = records.pop().unwrap().unwrap_err();
            assert!(error.message.contains(&format!("{name}:{}: the file is damaged", records.len() + 1)), "{error}");
            assert!(records.len() > lines.len() / 3);
            assert!(records.iter().zip(&lines).all(|(record, line)| record.as_ref().unwrap().as_str() == Some(line)));
        }
    }
}
