//! Just enough of H.264 and HEVC to tell where a stream can be entered and joined.

use std::ops::Range;

use ffmpeg_next::codec::Id;
use memchr::memmem;

pub const START_CODE: &[u8] = &[0, 0, 0, 1];
pub const SPS: u8 = 7;
pub const PPS: u8 = 8;

/// How a stream divides its packets into units.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    hevc: bool,
    /// The bytes of each unit's length, or `None` for start codes.
    length_size: Option<usize>,
}

/// What a packet holds.
#[derive(Default)]
pub struct Contents<'a> {
    /// Its picture needs no earlier one.
    pub intra: bool,
    /// No later picture needs an earlier one either.
    pub closed: bool,
    pub parameter_sets: Vec<&'a [u8]>,
}

/// Reads Exp-Golomb numbers from the start of `bytes`.
fn golomb(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let mut bits = bytes.iter().chain(&[0; 8]).take(8).fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
    std::iter::from_fn(move || {
        let length = 2 * bits.leading_zeros() + 1;
        let number = (bits >> 64u32.checked_sub(length)?) - 1;
        bits <<= length;
        Some(number)
    })
}

impl Framing {
    pub const H264_START_CODES: Self = Self { hevc: false, length_size: None };

    pub fn of(codec: Id, extradata: &[u8]) -> Option<Self> {
        let hevc = codec == Id::HEVC;
        let size = extradata.get(if hevc { 21 } else { 4 }).filter(|_| extradata[0] == 1);
        (hevc || codec == Id::H264).then_some(Self { hevc, length_size: size.map(|byte| usize::from(byte & 3) + 1) })
    }

    /// The units of a packet, none empty. A length that overruns the packet ends them.
    pub fn units(self, mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
        let next = move || {
            let unit;
            if let Some(size) = self.length_size {
                let (length, after) = rest.split_at_checked(size)?;
                (unit, rest) = after.split_at_checked(length.iter().fold(0, |n, &byte| n << 8 | usize::from(byte)))?;
            } else {
                let after = &rest[memmem::find(rest, &START_CODE[1..])? + 3..];
                (unit, rest) = after.split_at(memmem::find(after, &START_CODE[1..]).unwrap_or(after.len()));
            }
            Some(&unit[..unit.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)])
        };
        std::iter::from_fn(next).filter(|unit| !unit.is_empty())
    }

    pub fn contents(self, packet: &[u8]) -> Contents<'_> {
        let mut contents = Contents::default();
        for unit in self.units(packet) {
            match (self.hevc, if self.hevc { unit[0] >> 1 & 63 } else { unit[0] & 31 }) {
                (false, SPS | PPS) | (true, 32..=34) => contents.parameter_sets.push(unit),
                // An HEVC stream may start at any of these, so long as no picture is shown before it.
                (false, 5) | (true, 16..=21) => return Contents { intra: true, closed: true, ..contents },
                (false, 1) => {
                    let slice_type = golomb(&unit[1..]).nth(1);
                    return Contents { intra: slice_type.is_some_and(|kind| matches!(kind % 5, 2 | 4)), ..contents };
                }
                (true, 0..=15) => break,
                _ => {}
            }
        }
        contents
    }
}

/// The parameter sets in an H.264 stream's extradata.
pub fn h264_parameter_sets(extradata: &[u8]) -> Option<Vec<&[u8]>> {
    if extradata.first() != Some(&1) {
        return Some(Framing::H264_START_CODES.contents(extradata).parameter_sets);
    }
    let (mut sets, mut rest) = (Vec::new(), extradata.get(5..)?);
    for count_mask in [31, 255] {
        let count = rest.split_off_first()? & count_mask;
        for _ in 0..count {
            let (length, after) = rest.split_first_chunk()?;
            let set;
            (set, rest) = after.split_at_checked(u16::from_be_bytes(*length).into())?;
            sets.extend(Some(set).filter(|set| !set.is_empty()));
        }
    }
    Some(sets)
}

/// Whether an HEVC stream's extradata says that it has one temporal layer.
pub fn hevc_has_one_layer(extradata: &[u8]) -> bool {
    if extradata.first() == Some(&1) {
        return extradata.get(21).is_some_and(|byte| byte >> 3 & 7 == 1);
    }
    let units = Framing { hevc: true, length_size: None }.units(extradata);
    let mut sequence_sets = units.filter(|unit| unit[0] >> 1 & 63 == 33).peekable();
    sequence_sets.peek().is_some() && sequence_sets.all(|set| set.get(2).is_some_and(|byte| byte >> 1 & 7 == 0))
}

/// The number by which slices refer to an H.264 parameter set.
pub fn h264_set_id(set: &[u8]) -> Option<u64> {
    golomb(set.get(if set.first()? & 31 == SPS { 4 } else { 1 }..)?).next()
}

/// The numbers whose code is one byte longer than that of 0, so that what follows it keeps its place in a byte.
pub const H264_NEW_IDS: Range<u64> = 15..31;

/// An H.264 unit that has or names parameter sets numbered 0, with one of [`H264_NEW_IDS`] in place of that.
pub fn h264_renumbered(unit: &[u8], id: u64) -> Vec<u8> {
    let mut bytes = unescaped(unit);
    // Where each number starts, in bits. In a slice, two others come first.
    let places = match unit[0] & 31 {
        SPS => vec![32],
        PPS => vec![9, 8],
        1 | 5 => vec![8 + golomb(&bytes[1..]).take(2).map(|it| 2 * (it + 1).ilog2() as usize + 1).sum::<usize>()],
        _ => return unit.to_vec(),
    };
    for (at, before) in places.into_iter().map(|place| (place / 8, place % 8)) {
        let Some(&byte) = bytes.get(at) else { break };
        let (byte, after) = (u16::from(byte), 7 - before);
        let widened = (byte >> after >> 1).unbounded_shl(9 + after as u32) | (id as u16 + 1) << after;
        bytes.splice(at..=at, (widened | byte & ((1 << after) - 1)).to_be_bytes());
    }
    escaped(&bytes)
}

/// An H.264 parameter set that ends by saying that no frame waits to be shown and one is kept, saying two of each.
pub fn h264_with_reordering(set: &[u8]) -> Vec<u8> {
    let mut bytes = unescaped(set);
    let Some(&last) = bytes.last_chunk::<2>().filter(|_| set[0] & 31 == SPS) else { return set.to_vec() };
    // The codes of 0 and 1, the stop bit and padding become those of 2 and 2, the stop bit and padding.
    let (end, padding) = (u32::from(u16::from_be_bytes(last)), last[1].trailing_zeros());
    if end >> padding & 0b11111 != 0b10101 {
        return set.to_vec();
    }
    let changed = (end >> padding >> 5 << 7 | 0b011_0111) << (padding + 6);
    bytes.truncate(bytes.len() - 2);
    bytes.extend(&changed.to_be_bytes()[1..]);
    bytes.pop_if(|byte| *byte == 0);
    escaped(&bytes)
}

/// Without the bytes that keep a unit's contents from looking like a start code.
fn unescaped(unit: &[u8]) -> Vec<u8> {
    let (mut bytes, mut from) = (Vec::with_capacity(unit.len() + 2), 0);
    for at in memmem::find_iter(unit, &[0, 0, 3]) {
        bytes.extend(&unit[from..at + 2]);
        from = at + 3;
    }
    bytes.extend(&unit[from..]);
    bytes
}

fn escaped(bytes: &[u8]) -> Vec<u8> {
    let mut unit = Vec::with_capacity(bytes.len() + 8);
    for &byte in bytes {
        if byte <= 3 && unit.ends_with(&[0, 0]) {
            unit.push(3);
        }
        unit.push(byte);
    }
    unit.extend(unit.ends_with(&[0]).then_some(3));
    unit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn golomb_numbers() {
        // 1, 010, 011, 00111
        assert_eq!(golomb(&[0b1010_0110, 0b0111_0000]).collect::<Vec<_>>(), [0, 1, 2, 6]);
    }

    #[test]
    fn both_framings_give_the_same_units() {
        let units: [&[u8]; 2] = [&[0x67, 1, 2], &[0x65, 0x88]];
        let counted = Framing::of(Id::H264, &[1, 0, 0, 0, 0xfd]).unwrap();
        assert!(counted.units(&[0, 3, 0x67, 1, 2, 0, 2, 0x65, 0x88]).eq(units));
        assert!(Framing::H264_START_CODES.units(&[0, 0, 1, 0x67, 1, 2, 0, 0, 0, 1, 0x65, 0x88]).eq(units));
    }

    #[test]
    fn renumbering_changes_one_number_of_a_slice() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let code = |number: u64| format!("{:0width$b}", number + 1, width = 2 * (number + 1).ilog2() as usize + 1);
            let (start, id) = (code(random.u64(..40_000)) + &code(random.u64(..10)), random.u64(H264_NEW_IDS));
            let rest: String = (0..random.usize(..90)).map(|_| if random.u8(..12) == 0 { '1' } else { '0' }).collect();
            let slice = |id| {
                let bits = format!("01100101{start}{}{rest}1", code(id));
                let byte = |bits: &[u8]| (0..8).fold(0, |byte, at| byte << 1 | u8::from(bits.get(at) == Some(&b'1')));
                bits.as_bytes().chunks(8).map(byte).collect::<Vec<_>>()
            };
            let renumbered = h264_renumbered(&escaped(&slice(0)), id);
            assert_eq!(unescaped(&renumbered), slice(id));
            assert!(renumbered.windows(3).all(|three| three > &[0, 0, 2][..]));
        }
    }

    #[test]
    fn reordering_is_declared_at_any_alignment() {
        assert_eq!(h264_with_reordering(&[0x67, 0xff, 0b1111_0101]), [0x67, 0xff, 0b1110_1101, 0b1100_0000]);
        assert_eq!(h264_with_reordering(&[0x67, 0b1111_1010, 0b1000_0000]), [0x67, 0b1111_0110, 0b1110_0000]);
        assert_eq!(h264_with_reordering(&[0x68, 0xff, 0b1111_0101]), [0x68, 0xff, 0b1111_0101]);
    }

    #[test]
    fn random_bytes_give_units_inside_the_packet() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..100_000 {
            let bytes: Vec<_> = (0..random.usize(..40)).map(|_| [0, 0, 1, random.u8(..)][random.usize(..4)]).collect();
            let framing = Framing::of(random.choice([Id::H264, Id::HEVC]).unwrap(), &bytes).unwrap();
            assert!(framing.units(&bytes).map(<[u8]>::len).sum::<usize>() <= bytes.len());
            assert!(framing.units(&bytes).all(|unit| !h264_renumbered(&h264_with_reordering(unit), 15).is_empty()));
            assert!(!hevc_has_one_layer(&bytes) || bytes.len() >= 6);
            let contents = framing.contents(&bytes);
            assert!(contents.intra || !contents.closed);
            assert!(h264_parameter_sets(&bytes).into_iter().flatten().all(|set| h264_set_id(set) != Some(u64::MAX)));
        }
    }
}
