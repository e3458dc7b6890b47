//! The brackets that are open in a value that may be broken.

use crate::MAX_DEPTH;

#[derive(Debug, Default)]
pub struct Brackets {
    open: Vec<u8>,
    /// Those past the limit are only counted.
    deeper: u64,
}

impl Brackets {
    #[inline]
    pub fn are_closed(&self) -> bool {
        self.open.is_empty()
    }

    #[inline]
    pub fn open(&mut self, opener: u8) {
        if self.open.len() < MAX_DEPTH { self.open.push(opener) } else { self.deeper += 1 }
    }

    /// Returns whether it matches. If not, it closes the nearest that it does match, or else the innermost.
    #[inline]
    pub fn close(&mut self, closer: u8) -> bool {
        if self.deeper > 0 {
            self.deeper -= 1;
            return true;
        }
        let innermost = self.open.len() - 1;
        let partner = self.open.iter().rposition(|&opener| opener + 2 == closer);
        self.open.truncate(partner.unwrap_or(innermost));
        partner == Some(innermost)
    }

    /// Whether JSON allows a value after the byte `previous` here.
    pub fn allow_value_after(&self, previous: u8) -> bool {
        self.deeper == 0 && matches!((previous, self.open.last()), (b'[' | b',', Some(b'[')) | (b':', Some(b'{')))
    }
}
