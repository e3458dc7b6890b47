use std::io::{Cursor, Write};

use sevenz_rust2::encoder_options::AesEncoderOptions;
use sevenz_rust2::{ArchiveEntry, ArchiveWriter, EncoderMethod};
use tamis_io::ReadOptions;
use zip::write::SimpleFileOptions;

use crate::read;

const MEMBERS: [(&str, &str); 3] = [("a/x.jsonl", "1\n2\n"), ("._x.jsonl", "\0"), ("y.csv", "k\nv\n")];

pub fn zip(password: Option<&str>) -> Vec<u8> {
    let (mut zip, plain) = (zip::ZipWriter::new(Cursor::new(Vec::new())), SimpleFileOptions::default());
    for (name, text) in MEMBERS {
        zip.start_file(name, password.map_or(plain, |it| plain.with_aes_encryption(zip::AesMode::Aes256, it))).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn seven_zip(password: Option<&str>) -> Vec<u8> {
    let mut archive = ArchiveWriter::new(Cursor::new(Vec::new())).unwrap();
    if let Some(password) = password {
        archive.set_content_methods(vec![AesEncoderOptions::new(password.into()).into(), EncoderMethod::LZMA2.into()]);
    }
    for (name, text) in MEMBERS {
        archive.push_archive_entry(ArchiveEntry::new_file(name), Some(text.as_bytes())).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn tar() -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in MEMBERS {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, name, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn an_encrypted_archive_needs_its_password() {
    let expected = [
        "{'filename': 'a/x.jsonl', 'data': 1}",
        "{'filename': 'a/x.jsonl', 'data': 2}",
        "{'filename': 'y.csv', 'data': {'k': 'v'}}",
    ];
    for (name, pack) in [("a.zip", zip as fn(_) -> _), ("a.7z", seven_zip)] {
        let open = |packed, given: Option<&str>| {
            let options = ReadOptions { password: given.map(String::from), ..ReadOptions::default() };
            let records = read(name, &pack(packed), options).into_iter();
            records.map(|record| record.map_or_else(|error| error.to_string(), |it| it.to_string())).collect::<Vec<_>>()
        };
        assert_eq!(open(None, None), expected);
        assert_eq!(open(None, Some("needless")), expected);
        assert_eq!(open(Some("密码"), Some("密码")), expected);
        for (given, message) in [(None, "give its `password`"), (Some("guess"), "the password is wrong")] {
            let errors = open(Some("密码"), given);
            assert!(errors.iter().any(|error| error.contains(message)), "{errors:?}");
            assert!(errors.iter().all(|error| !error.contains("guess") && !error.starts_with('{')), "{errors:?}");
        }
    }
}
