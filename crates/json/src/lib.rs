//! JSON text to lazy values and back, as Python's `json` module reads and writes it.
//!
//! A block of text is validated in two passes over bit masks, which branch little. `scan` lists its tokens, and
//! `grammar` checks their order and pairs the brackets. The result is a `Tape`, which lazy values point into.

mod ahead;
mod cells;
mod explain;
mod grammar;
mod keys;
mod read;
mod scalar;
mod scan;
mod short;
mod simd;
mod split;
mod strings;
mod style;
mod tape;
mod walk;
mod write;

pub use ahead::Wanted;
pub use read::{parse, parse_lines, parse_owned, parse_values, raw};
pub use split::{Block, Layout, Splitter};
pub use style::{BytesAs, NonFinite, Style};
pub use write::{SheetWriter, to_string, write, write_to};

/// The most lists and objects that may lie inside one another in a text that is read.
pub const MAX_DEPTH: usize = 256;
/// The same for a value that is written. Operators may have wrapped what they read.
pub const MAX_WRITTEN_DEPTH: usize = 2 * MAX_DEPTH;
/// The most digits of an integer, as in Python. Converting one takes time that grows with their square.
pub const MAX_DIGITS: usize = 4300;
/// The most bytes of one value's text.
pub const MAX_BYTES: usize = 1 << 30;

const BOM: &[u8] = b"\xEF\xBB\xBF";

#[inline]
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}
