//! Writes a value from its tape: copies its text, and mends only the places where that differs from the style.

use std::ops::Range;

use tamis_core::{Lazy, Result};

use super::{Spacing, Writer};
use crate::grammar::Kinds;
use crate::scalar;
use crate::scan::{ESCAPED, ODDLY_ESCAPED};
use crate::simd::{Chunk, Job, WIDTH, bits, chunk_at, dispatch};
use crate::tape::{Tape, token};

impl Writer<'_> {
    #[inline]
    pub(super) fn copy(&mut self, tape: &Tape, lazy: &Lazy, spacing: Spacing, depth: usize) -> Result<()> {
        let token = token(lazy.place);
        match tape.kind(token) {
            b'[' | b'{' => {
                return dispatch(Copier { writer: self, tape, lazy, spacing, depth, from: tape.start(token) });
            }
            b'"' | ESCAPED if !self.style.ensure_ascii => self.out.extend_from_slice(tape.between(token, token + 1)),
            _ => self.respell(tape.spelled_string(token)),
        }
        Ok(())
    }
}

struct Copier<'a, 'w> {
    writer: &'a mut Writer<'w>,
    tape: &'a Tape,
    lazy: &'a Lazy,
    spacing: Spacing,
    depth: usize,
    /// The text from this byte on is not yet written.
    from: usize,
}

/// Masks of tokens.
struct Survey {
    /// Those that the style follows with a space.
    spaced: u64,
    /// Those that are followed by other white space than the style's.
    gaps: u64,
    /// The first tokens of values that must be written anew.
    values: u64,
}

impl Job for Copier<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<C: Chunk>(mut self) -> Result<()> {
        let mut base = token(self.lazy.place);
        let end = self.tape.after(base);
        while base < end {
            let mut next = end.min(base + WIDTH);
            let Survey { spaced, gaps, values } = self.survey::<C>(base..next);
            for offset in bits(gaps | values) {
                let token = base + offset;
                if values >> offset & 1 == 0 {
                    self.catch_up(token + 1, spaced >> offset & 1 == 1);
                } else if self.rewrite(token)? > token + 1 {
                    // It was an object, whose tokens are now all dealt with.
                    next = self.tape.after(token);
                    break;
                }
            }
            base = next;
        }
        self.catch_up(end, false);
        Ok(())
    }
}

impl Copier<'_, '_> {
    #[inline(always)]
    fn survey<C: Chunk>(&self, tokens: Range<usize>) -> Survey {
        let (tape, base, all) = (self.tape, tokens.start, u64::MAX >> (WIDTH - tokens.len()));
        // For each token, the last byte before the next, and how far that is.
        let (mut lasts, mut lengths, starts) = ([0; WIDTH], [0; WIDTH], &tape.index.starts[base..=tokens.end]);
        for (last, &next) in lasts.iter_mut().zip(&starts[1..]) {
            *last = tape.text[next as usize - 1];
        }
        for ((length, start), next) in lengths.iter_mut().zip(starts).zip(&starts[1..]) {
            *length = (next - start).min(u8::MAX.into()) as u8;
        }
        let chunk = C::load(chunk_at(&tape.index.kinds, base, &mut None));
        let (kinds, lasts) = (Kinds::of(chunk), C::load(&lasts));
        let when = |wanted: bool, mask: u64| if wanted { mask & all } else { 0 };
        let spaced = when(self.spacing.comma, kinds.commas) | when(self.spacing.colon, kinds.colons);
        let one_space = lasts.equal(b' ') & C::load(&lengths).equal(2);
        let mut values = chunk.equal(ODDLY_ESCAPED) & all | when(self.writer.style.ensure_ascii, kinds.strings);
        for offset in bits(kinds.others & all) {
            let (token, rest) = (base + offset, &tape.text[starts[offset] as usize..]);
            values |= u64::from(!scalar::is_canonical::<C>(rest, tape.between(token, token + 1).len())) << offset;
        }
        for offset in bits(chunk.equal(b'{') & all) {
            values |= u64::from(tape.distinct_keys(base + offset).is_none()) << offset;
        }
        Survey { spaced, gaps: spaced & !one_space | !spaced & lasts.spaces(), values }
    }

    /// Writes what is due before `token`, with one space or none at its end.
    #[inline(always)]
    fn catch_up(&mut self, token: usize, spaced: bool) {
        const SHORT: usize = 32;
        let (rest, out) = (&self.tape.text[self.from..], &mut *self.writer.out);
        let due = scalar::without_trailing_space(&rest[..self.tape.start(token) - self.from]);
        match rest.first_chunk::<SHORT>() {
            // A copy of a fixed length is much quicker than one of any length.
            Some(more) if due.len() <= SHORT => {
                out.extend_from_slice(more);
                out.truncate(out.len() - SHORT + due.len());
            }
            _ => out.extend_from_slice(due),
        }
        if spaced {
            out.push(b' ');
        }
        self.from = self.tape.start(token);
    }

    /// Writes what is due and then the value at `token` in the style's form. Returns the token after it.
    fn rewrite(&mut self, token: usize) -> Result<usize> {
        let (tape, writer) = (self.tape, &mut *self.writer);
        writer.out.extend_from_slice(&tape.text[self.from..tape.start(token)]);
        match tape.kind(token) {
            b'"' | ESCAPED | ODDLY_ESCAPED => writer.respell(tape.spelled_string(token)),
            b'{' => writer.lazy(&Lazy { store: self.lazy.store.clone(), place: token as u64 }, self.depth)?,
            _ => writer.value(&tape.scalar(token), self.depth)?,
        }
        self.from = tape.start(tape.after(token));
        Ok(tape.after(token))
    }
}
