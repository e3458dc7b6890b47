use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use tamis_core::{Batch, Chunk, Chunks, Error, Row, RowId, Split};

const BLOCK_BYTES: usize = 256 << 10;

pub fn chunks(split: Arc<Split>) -> io::Result<Chunks> {
    let (mut file, mut lines) = (BufReader::new(File::open(&split.path)?), 0);
    Ok(Box::new(std::iter::from_fn(move || {
        let mut block = Vec::with_capacity(BLOCK_BYTES + BLOCK_BYTES / 8);
        let read = file.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block);
        if let Err(cause) = read.and_then(|_| file.read_until(b'\n', &mut block)) {
            return Some(Err(Error::run(format!("cannot read {}: {cause}", split.path.display()))));
        }
        let (split, first, bytes) = (split.clone(), lines, block.len());
        lines += memchr::memchr_iter(b'\n', &block).count() as u64;
        let parse = move || {
            let mut batch = Batch::default();
            tamis_json::parse_lines(block, |line, value| {
                let id = RowId::new(&split, first + u64::from(line));
                match value {
                    Ok(value) => batch.rows.push(Row::new(id, value)),
                    Err(error) => batch.unreadable.push((id, error)),
                }
            });
            Ok(batch)
        };
        (bytes > 0).then(|| Ok(Chunk { parse: Box::new(parse), bytes, done: 0.0 }))
    })))
}
