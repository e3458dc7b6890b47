//! How long a file says it is. Demuxers read a cut-off file to its end without complaint, so this is how one is known.

use std::io::{self, Read, Seek, SeekFrom};

const MP4_BOXES: [&[u8]; 9] = [b"ftyp", b"moov", b"mdat", b"moof", b"free", b"skip", b"wide", b"styp", b"sidx"];
const MAX_TOP_LEVEL_PARTS: usize = 1_000_000;

/// The 64 bytes at `offset`, or as many as there are.
pub fn peek(file: &mut (impl Read + Seek), offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The size of the MP4 box here. Bytes that are no box, such as a camera's trailer, end the walk.
fn mp4_box(head: &[u8], left: u64) -> Option<u64> {
    let kind = head.get(4..8)?;
    let size = match big_endian(&head[..4]) {
        1 => big_endian(head.get(8..16)?),
        size => size,
    };
    (size >= 8 && (size <= left || MP4_BOXES.contains(&kind))).then_some(size)
}

/// The size of the RIFF list here. A recorder that could not go back leaves it 0 or all ones.
fn riff_list(head: &[u8], _left: u64) -> Option<u64> {
    let size = u32::from_le_bytes(head.strip_prefix(b"RIFF")?.get(..4)?.try_into().ok()?);
    (size != 0 && size != u32::MAX).then_some(8 + u64::from(size))
}

/// The size of the Matroska header or segment here, unless a live recorder left it unknown.
fn ebml_element(head: &[u8], _left: u64) -> Option<u64> {
    let rest = head.strip_prefix(b"\x1a\x45\xdf\xa3").or(head.strip_prefix(b"\x18\x53\x80\x67"))?;
    let width = rest.first().filter(|&&first| first != 0)?.leading_zeros() as usize + 1;
    let mask = (1 << (7 * width)) - 1;
    let size = big_endian(rest.get(..width)?) & mask;
    (size != mask).then_some(4 + width as u64 + size)
}

/// The size of the FLV header or tag here, with the length that follows it.
fn flv_tag(head: &[u8], _left: u64) -> Option<u64> {
    match head {
        [b'F', b'L', b'V', ..] => Some(big_endian(head.get(5..9)?) + 4),
        [8 | 9 | 18, ..] => Some(11 + head.get(1..4).map_or(0, big_endian) + 4),
        _ => None,
    }
}

/// Where the last packet of a transport stream should end. Blu-ray's packets have four more bytes in front.
fn transport_stream(file: &mut (impl Read + Seek), length: u64) -> io::Result<Option<u64>> {
    for (size, sync) in [(188, 0), (192, 4)] {
        let starts = [0, size, 2 * size, length.saturating_sub(1) / size * size];
        let heads = starts.map(|start| peek(file, start + sync)).into_iter().collect::<io::Result<Vec<_>>>()?;
        if length > 3 * size && heads.iter().all(|head| head.first().is_none_or(|&first| first == 0x47)) {
            return Ok(Some(length.next_multiple_of(size)));
        }
    }
    Ok(None)
}

pub fn is_mp4(head: &[u8]) -> bool {
    head.get(4..8).is_some_and(|kind| MP4_BOXES.contains(&kind))
}

/// Where the last top-level part of an MP4, AVI, Matroska, FLV or TS file should end. `None` for other formats.
pub fn declared_length(file: &mut (impl Read + Seek), length: u64) -> io::Result<Option<u64>> {
    let part_size = match peek(file, 0)?.as_slice() {
        [0x1a, 0x45, 0xdf, 0xa3, ..] => ebml_element,
        [b'R', b'I', b'F', b'F', _, _, _, _, b'A', b'V', b'I', ..] => riff_list,
        head if is_mp4(head) => mp4_box,
        [b'F', b'L', b'V', 1, ..] => flv_tag,
        _ => return transport_stream(file, length),
    };
    let mut end = 0u64;
    for _ in 0..MAX_TOP_LEVEL_PARTS {
        let size = if end < length { part_size(&peek(file, end)?, length - end) } else { None };
        let Some(size) = size else { break };
        end = end.saturating_add(size);
    }
    Ok(Some(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(bytes: &[u8]) -> Option<u64> {
        declared_length(&mut io::Cursor::new(bytes), bytes.len() as u64).unwrap()
    }

    #[test]
    fn a_cut_off_box_is_noticed_but_a_trailer_is_not() {
        assert_eq!(declared(b"\0\0\0\x0cftypisom\0\0\0\x64mdatxx"), Some(112));
        assert_eq!(declared(b"\0\0\0\x0cftypisomSEFH trailer"), Some(12));
        assert_eq!(declared(b"\0\0\0\x0cftypisom\0\0\0\0mdat to the end"), Some(12));
    }

    #[test]
    fn a_live_matroska_segment_has_no_length() {
        assert_eq!(declared(b"\x1a\x45\xdf\xa3\x81x\x18\x53\x80\x67\x90abc"), Some(27));
        assert_eq!(declared(b"\x1a\x45\xdf\xa3\x81x\x18\x53\x80\x67\x01\xff\xff\xff\xff\xff\xff\xffabc"), Some(6));
    }

    #[test]
    fn a_length_is_found_whatever_follows_the_signature() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let start: &[u8] =
                random.choice([&b"\x1a\x45\xdf\xa3"[..], b"RIFF\x04\0\0\0AVI ", b"\0\0\0\x01ftyp"]).unwrap();
            let tail = (0..random.usize(..40)).map(|_| [0, 1, 0xff, random.u8(..)][random.usize(..4)]);
            assert!(declared(&start.iter().copied().chain(tail).collect::<Vec<_>>()).is_some());
        }
    }
}
