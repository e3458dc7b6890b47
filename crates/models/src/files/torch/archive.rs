//! The records of a `torch.save` archive, as ranges of its file.

use std::collections::HashMap;
use std::ops::Range;

use rawzip::{CompressionMethod, ZipArchive};
use tamis_core::Result;

use super::unsupported;
use crate::files::damaged;

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// The pickled number near the start of a file in the older format.
const LEGACY_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
const MAX_RECORDS: usize = 100_000;

pub(super) struct Archive(HashMap<Box<[u8]>, Range<usize>>);

impl Archive {
    pub fn open(file: &[u8]) -> Result<Self> {
        if !file.starts_with(ZIP_MAGIC) {
            return Err(if file.windows(LEGACY_MAGIC.len()).take(16).any(|bytes| bytes == LEGACY_MAGIC) {
                unsupported("it has the format of PyTorch before 1.6")
            } else {
                damaged("it was not written by `torch.save`")
            });
        }
        let zip = ZipArchive::from_slice(file).map_err(damaged)?;
        let mut records = HashMap::new();
        for (index, header) in zip.entries().enumerate() {
            let header = header.map_err(damaged)?;
            if index == MAX_RECORDS {
                return Err(unsupported(format!("it has more than {MAX_RECORDS} records")));
            }
            if header.compression_method() != CompressionMethod::STORE {
                return Err(unsupported("its records are compressed"));
            }
            let (start, end) = zip.get_entry(header.wayfinder()).map_err(damaged)?.compressed_data_range();
            // All records are in one folder, which may have any name.
            let path = header.file_path().as_bytes();
            let name = path.splitn(2, |&byte| byte == b'/').last().unwrap_or(path);
            records.insert(name.into(), start as usize..end as usize);
        }
        Ok(Self(records))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name.as_bytes())
    }

    pub fn record(&self, name: &str) -> Result<Range<usize>> {
        self.0.get(name.as_bytes()).cloned().ok_or_else(|| damaged(format!("it has no record {name:?}")))
    }
}
