use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use tamis_core::{Batch, Error, Part, Row, RowId, Split};

use crate::json::{self, Text};

/// A split ends at the first line end after this many bytes.
const SPLIT_BYTES: u64 = 1 << 20;
const MAX_LINE_BYTES: u64 = 1 << 30;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// Divides the file at line ends, into parts with their ranges of lines.
pub fn parts(path: &Path) -> io::Result<Vec<(Part, Range<u64>)>> {
    let mut file = BufReader::with_capacity(1 << 20, File::open(path)?);
    let head = file.fill_buf()?;
    if head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff") {
        return Err(io::Error::other("it is UTF-16 text; save it as UTF-8"));
    }
    let (mut parts, mut bytes, mut lines) = (Vec::new(), 0..0, 0..0);
    let mut close = |bytes: &mut Range<u64>, lines: &mut Range<u64>| {
        if !lines.is_empty() {
            parts.push((Part::Lines { bytes: bytes.clone() }, lines.clone()));
            (bytes.start, lines.start) = (bytes.end, lines.end);
        }
    };
    while let length @ 1.. = file.skip_until(b'\n')? as u64 {
        if length > MAX_LINE_BYTES {
            close(&mut bytes, &mut lines);
        }
        bytes.end += length;
        lines.end += 1;
        if bytes.end - bytes.start >= SPLIT_BYTES {
            close(&mut bytes, &mut lines);
        }
    }
    close(&mut bytes, &mut lines);
    Ok(parts)
}

pub fn batch(split: &Arc<Split>, bytes: Range<u64>) -> io::Result<Batch> {
    let mut batch = Batch::default();
    if split.rows.end - split.rows.start == 1 && bytes.end - bytes.start > MAX_LINE_BYTES {
        let error = Error::row("the line is longer than the limit of 1 GiB").hint("put one record on each line");
        batch.unreadable.push((RowId::new(split, split.rows.start), error));
        return Ok(batch);
    }
    let mut block = vec![0; (bytes.end - bytes.start) as usize];
    File::open(&split.path)?.read_exact_at(&mut block, bytes.start)?;
    let text = Arc::new(Text(block));

    let mut start = 0;
    for (ordinal, end) in split.rows.clone().zip(memchr::memchr_iter(b'\n', &text.0).chain([text.0.len()])) {
        // Joined files have a byte-order mark at the start of any line.
        let line = start + if text.0[start..end].starts_with(BOM) { BOM.len() } else { 0 }..end;
        start = end + 1;
        if text.0[line.clone()].trim_ascii().is_empty() {
            continue;
        }
        let id = RowId::new(split, ordinal);
        match json::record(&text, line) {
            Ok(value) => batch.rows.push(Row { id, value }),
            Err(error) => batch.unreadable.push((id, error)),
        }
    }
    Ok(batch)
}
