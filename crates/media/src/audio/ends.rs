//! Whether a WAV, AIFF, Ogg or AAC file ends in the middle of what it has begun.

use std::io::{self, BufReader, Read, Seek};

/// A writer that could not go back leaves a size of 0, or one from here up.
const UNKNOWN_SIZE: u32 = 0x7fff_0000;
/// Some writers count the file's first bytes too.
const MISCOUNTED_BYTES: u64 = 8;
/// Enough for the head of an Ogg page.
const HEAD_BYTES: u64 = 27 + 255;

/// The size of the Ogg page or the ADTS frame that starts with `head`.
fn part_size(head: &[u8]) -> Option<u64> {
    match head {
        [b'O', b'g', b'g', b'S', ..] => {
            let segments = head.get(26).and_then(|&count| head.get(27..27 + usize::from(count)));
            Some(segments.map_or(HEAD_BYTES, |sizes| 27 + sizes.iter().map(|&size| 1 + u64::from(size)).sum::<u64>()))
        }
        &[0xff, kind, _, a, b, c, ..] if kind & 0xf6 == 0xf0 => {
            Some(u64::from(u32::from_be_bytes([0, a, b, c]) >> 5 & 0x1fff)).filter(|size| *size > 0)
        }
        _ => None,
    }
}

pub fn is_cut_off(file: &mut (impl Read + Seek), length: u64) -> io::Result<bool> {
    let (mut file, mut head, mut at) = (BufReader::with_capacity(64 << 10, file), Vec::new(), 0);
    while at < length {
        head.clear();
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let whole = match head[..] {
            [b'R', b'I', b'F', b'F', a, b, c, d, ..] if at == 0 => u32::from_le_bytes([a, b, c, d]),
            [b'F', b'O', b'R', b'M', a, b, c, d, ..] if at == 0 => u32::from_be_bytes([a, b, c, d]),
            _ => {
                let Some(size) = part_size(&head) else { return Ok(false) };
                file.seek_relative(size as i64 - head.len() as i64)?;
                at += size;
                continue;
            }
        };
        return Ok(whole < UNKNOWN_SIZE && 8 + u64::from(whole) > length + MISCOUNTED_BYTES);
    }
    Ok(at > length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_walk_ends_whatever_follows_the_signature() {
        let cut = |bytes: &[u8]| is_cut_off(&mut io::Cursor::new(bytes), bytes.len() as u64).unwrap();
        let page = [&b"OggS"[..], &[0; 22], &[2, 3, 1], b"abcd"].concat().repeat(2);
        assert!(!cut(&page) && (37..page.len()).all(|end| cut(&page[..end])));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let start = random.choice([&b"OggS"[..], b"\xff\xf1", b"RIFF", b"FORM"]).unwrap();
            let tail = (0..random.usize(..60)).map(|_| [0, 1, 0xff, random.u8(..)][random.usize(..4)]);
            cut(&start.iter().copied().chain(tail).collect::<Vec<_>>());
        }
    }
}
