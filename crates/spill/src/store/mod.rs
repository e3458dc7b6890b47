//! Values as bytes, and containers of bytes that move to disk when their memory is used up.

mod budget;
mod codec;
mod identity;
mod index;
mod list;
mod order;
mod sorter;
mod table;
mod tape;
#[cfg(test)]
mod tests;

pub use budget::Budget;
pub use codec::Codec;
pub use identity::{Identities, hash};
pub use list::ListBuilder;
pub use order::{Ranking, SortKey};
pub use sorter::{Sorted, Sorter};
pub use table::Table;
pub use tape::{Cursor, Tape};

/// Seven bits to a byte, lowest first.
#[inline]
pub fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn take_number(bytes: &mut &[u8]) -> u64 {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = take(bytes, 1)[0];
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return number;
        }
        shift += 7;
    }
}

#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

#[inline]
pub fn take_bytes<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let length = take_number(bytes) as usize;
    take(bytes, length)
}

#[inline]
fn take<'a>(bytes: &mut &'a [u8], length: usize) -> &'a [u8] {
    let taken;
    (taken, *bytes) = bytes.split_at(length);
    taken
}

#[inline]
pub fn text(bytes: &[u8]) -> &str {
    simdutf8::basic::from_utf8(bytes).expect("written as text")
}
