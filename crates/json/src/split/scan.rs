//! Shows a splitter the bytes that matter to it: the brackets within a value, and everything between values.

use super::{Place, Splitter, State};
use crate::simd::{Chunk, Job, WIDTH, from_bit};

/// Scans all whole chunks of the input.
pub struct Scan<'a>(pub &'a mut Splitter);

impl Job for Scan<'_> {
    type Output = ();

    #[inline(always)]
    fn run<C: Chunk>(self) {
        let Scan(splitter) = self;
        while let Some(bytes) = splitter.input[splitter.scanned..].first_chunk() {
            let (chunk, base, first) = (C::load(bytes), splitter.scanned, splitter.place);
            let (line_ends, letters) = (chunk.equal(b'\n'), !chunk.between(0x80, 0xBF));
            let place_after = |before: u64| {
                let ends = line_ends & before;
                let (column, on_line) = match ends.checked_ilog2() {
                    Some(last) => (0, from_bit(last as usize)),
                    None => (first.column, u64::MAX),
                };
                let count = |mask: u64| u64::from(mask.count_ones());
                Place { line: first.line + count(ends), column: column + count(letters & before & on_line) }
            };
            let (quotes, mut unclosed) = (chunk.equal(b'"') & !splitter.escaping.next(chunk.equal(b'\\')), 0);
            let inside = splitter.quoting.next::<C>(quotes, line_ends, |stop| unclosed |= stop);
            let inner = (chunk.openers() | chunk.closers()) & !inside | unclosed;
            let mut rest = u64::MAX;
            loop {
                let is_top = splitter.brackets.are_closed();
                let wanted = match is_top {
                    false => inner,
                    true if splitter.state == State::Free && splitter.current.is_some() => !inside | quotes,
                    true => !(inside | chunk.spaces()) | quotes,
                };
                if wanted & rest == 0 {
                    break;
                }
                let offset = (wanted & rest).trailing_zeros() as usize;
                let (at, place) = (base + offset, place_after(!from_bit(offset)));
                match splitter.state {
                    _ if !is_top && unclosed >> offset & 1 == 1 => splitter.mark_broken(),
                    _ if !is_top => splitter.inner_bracket(at, place),
                    State::Free => splitter.free_byte(at, place),
                    _ => splitter.array_byte(at, place),
                }
                rest = from_bit(offset) << 1;
            }
            (splitter.scanned, splitter.place) = (base + WIDTH, place_after(u64::MAX));
        }
    }
}
