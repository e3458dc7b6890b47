//! Compressed files as a row of whole members, which every one of these formats reads as one stream.

use std::borrow::Cow;
use std::io::{self, BufReader, Read, Write};

use tamis_io::Compression;

/// Less than this compresses badly alone, so it waits for more.
pub const LEAST_MEMBER_BYTES: usize = 64 << 10;
/// What has waited is compressed at this size.
pub const GATHERED_BYTES: usize = 1 << 20;

pub fn member(compression: Option<Compression>, plain: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    let Some(compression) = compression else { return Ok(plain.into()) };
    let out = Vec::with_capacity(plain.len() / 3);
    macro_rules! through {
        ($encoder:expr) => {{
            let mut encoder = $encoder;
            encoder.write_all(plain)?;
            encoder.finish()?
        }};
    }
    Ok(Cow::Owned(match compression {
        Compression::Gzip => through!(flate2::write::GzEncoder::new(out, flate2::Compression::new(5))),
        Compression::Bzip2 => through!(bzip2::write::BzEncoder::new(out, bzip2::Compression::best())),
        // Higher presets need 94 MB a thread, for a dictionary that is larger than a member.
        Compression::Xz => through!(lzma_rust2::XzWriter::new(out, lzma_rust2::XzOptions::with_preset(2))?),
        Compression::Zstd => {
            let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
            compressor.include_checksum(true)?;
            compressor.compress(plain)?
        }
    }))
}

pub fn reader<'a>(compression: Option<Compression>, file: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let file = BufReader::with_capacity(1 << 16, file);
    Ok(match compression {
        None => Box::new(file),
        Some(Compression::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        Some(Compression::Bzip2) => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        Some(Compression::Xz) => Box::new(lzma_rust2::XzReader::new(file, true)),
        Some(Compression::Zstd) => Box::new(zstd::Decoder::with_buffer(file)?),
    })
}

/// Gives `each` all that `reader` holds, in pieces of one size but for the last.
pub fn pieces(mut reader: impl Read, mut each: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut piece = Vec::new();
    while reader.by_ref().take(GATHERED_BYTES as u64).read_to_end(&mut piece)? > 0 {
        each(&piece)?;
        piece.clear();
    }
    Ok(())
}
