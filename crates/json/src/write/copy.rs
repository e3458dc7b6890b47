//! Writes a value from its tape: copies its text, and mends only the places where that differs from the style.

use tamis_core::{Lazy, Result};

use super::{Spacing, Writer};
use crate::scan::{ESCAPED, ODDLY_ESCAPED};
use crate::tape::Tape;
use crate::{is_space, scalar};

impl Writer<'_> {
    pub(super) fn copy(&mut self, tape: &Tape, lazy: &Lazy, spacing: Spacing, depth: usize) -> Result<()> {
        let token = lazy.place as usize;
        let mut copy = Copier { writer: self, tape, lazy, spacing, from: tape.start(token) };
        copy.value(token, depth)?;
        copy.catch_up(tape.after(token));
        Ok(())
    }
}

struct Copier<'a, 'w> {
    writer: &'a mut Writer<'w>,
    tape: &'a Tape,
    lazy: &'a Lazy,
    spacing: Spacing,
    /// The text from this byte on is in the style's form as far as it has been looked at, and is not yet written.
    from: usize,
}

impl Copier<'_, '_> {
    /// Writes what is due before `token`, without the space between.
    #[inline(always)]
    fn catch_up(&mut self, token: usize) {
        const SHORT: usize = 32;
        let (rest, out) = (&self.tape.text[self.from..], &mut *self.writer.out);
        let due = scalar::without_trailing_space(&rest[..self.tape.start(token) - self.from]);
        match rest.first_chunk::<SHORT>() {
            Some(more) if due.len() <= SHORT => {
                out.extend_from_slice(more);
                out.truncate(out.len() - SHORT + due.len());
            }
            _ => out.extend_from_slice(due),
        }
        self.from = self.tape.start(token);
    }

    /// Leaves out the value at `token`, for the caller to write.
    #[inline]
    fn leave_out(&mut self, token: usize) {
        self.writer.out.extend_from_slice(&self.tape.text[self.from..self.tape.start(token)]);
        self.from = self.tape.start(self.tape.after(token));
    }

    #[inline(always)]
    fn value(&mut self, token: usize, depth: usize) -> Result<()> {
        match self.tape.kind(token) {
            b'"' | ESCAPED | ODDLY_ESCAPED => self.string(token),
            b'[' | b'{' => return self.container(token, depth),
            _ if scalar::is_canonical(self.tape.between(token, token + 1)) => {}
            _ => {
                self.leave_out(token);
                return self.writer.value(&self.tape.scalar(token), depth);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, token: usize) {
        if self.tape.kind(token) == ODDLY_ESCAPED || self.writer.style.ensure_ascii {
            self.leave_out(token);
            self.writer.respell(self.tape.spelled_string(token));
        }
    }

    fn container(&mut self, opener: usize, depth: usize) -> Result<()> {
        let (tape, is_object) = (self.tape, self.tape.kind(opener) == b'{');
        if is_object && tape.distinct_keys(opener).is_none() {
            self.leave_out(opener);
            return self.writer.lazy(&Lazy { store: self.lazy.store.clone(), place: opener as u64 }, depth);
        }
        self.drop_space_before(opener + 1);
        for member in tape.members(opener) {
            if member != opener + 1 {
                self.punctuation(member - 1, self.spacing.comma);
            }
            if is_object {
                self.string(member);
                self.punctuation(member + 1, self.spacing.colon);
            }
            self.value(member + 2 * usize::from(is_object), depth + 1)?;
        }
        self.drop_space_before(opener + tape.span(opener));
        Ok(())
    }

    #[inline(always)]
    fn drop_space_before(&mut self, token: usize) {
        if is_space(self.tape.text[self.tape.start(token) - 1]) {
            self.catch_up(token);
        }
    }

    #[inline(always)]
    fn punctuation(&mut self, token: usize, spaced: bool) {
        self.drop_space_before(token);
        let (at, next) = (self.tape.start(token), self.tape.start(token + 1));
        if next != at + 1 + usize::from(spaced) || spaced && self.tape.text[at + 1] != b' ' {
            self.catch_up(token + 1);
            if spaced {
                self.writer.out.push(b' ');
            }
        }
    }
}
