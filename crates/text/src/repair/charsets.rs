//! The encodings of one byte a character in which UTF-8 is commonly misread.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::Encoding;
use foldhash::HashMap;

use crate::letters::has_byte;

/// Stands for a byte that was lost, where the text has U+FFFD.
const LOST: u8 = 0x1a;
const UPPER_437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// Its unassigned bytes are read as in Latin-1, or are lost.
    Windows,
    Mac,
    Other,
}

pub struct Charset {
    pub family: Family,
    upper: Vec<char>,
    bytes: HashMap<char, u8>,
}

static LATIN_1: LazyLock<Charset> = LazyLock::new(|| Charset::new(Family::Other, ('\u{80}'..='ÿ').collect()));
pub static WINDOWS_1252: LazyLock<Charset> = LazyLock::new(|| Charset::of(Family::Windows, encoding_rs::WINDOWS_1252));
static OTHERS: LazyLock<Vec<Charset>> = LazyLock::new(|| {
    use encoding_rs::{ISO_8859_2, MACINTOSH, WINDOWS_1250, WINDOWS_1251, WINDOWS_1253, WINDOWS_1254, WINDOWS_1257};
    let windows = [WINDOWS_1251, WINDOWS_1250, WINDOWS_1253, WINDOWS_1254, WINDOWS_1257];
    let dos = Charset::new(Family::Other, UPPER_437.chars().collect());
    let rest = [Charset::of(Family::Other, ISO_8859_2), Charset::of(Family::Mac, MACINTOSH), dos];
    windows.into_iter().map(|encoding| Charset::of(Family::Windows, encoding)).chain(rest).collect()
});

/// The likeliest first.
pub fn all() -> impl Iterator<Item = &'static Charset> {
    [&*LATIN_1, &*WINDOWS_1252].into_iter().chain(&*OTHERS)
}

impl Charset {
    fn new(family: Family, upper: Vec<char>) -> Self {
        let lost = (family == Family::Windows).then_some((char::REPLACEMENT_CHARACTER, LOST));
        Self { family, bytes: upper.iter().copied().zip(0x80..=0xff).chain(lost).collect(), upper }
    }

    fn of(family: Family, encoding: &'static Encoding) -> Self {
        let read = |byte| encoding.decode_without_bom_handling_and_without_replacement(&[byte])?.chars().next();
        Self::new(family, (0x80..=0xff).map(|byte| read(byte).unwrap_or(byte.into())).collect())
    }

    pub fn decode(&self, byte: u8) -> char {
        byte.checked_sub(0x80).map_or(byte.into(), |place| self.upper[usize::from(place)])
    }

    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let is_itself = |c: char| c.is_ascii() && (c as u8 != LOST || self.family != Family::Windows);
        text.chars().map(|c| if is_itself(c) { Some(c as u8) } else { self.bytes.get(&c).copied() }).collect()
    }
}

pub fn is_c1(c: char) -> bool {
    matches!(c, '\u{80}'..='\u{9f}')
}

/// Reads the second block of control characters as Windows-1252.
pub fn without_c1(text: &str) -> Cow<'_, str> {
    if !has_byte(text, |byte| byte == 0xc2) || !text.contains(is_c1) {
        return text.into();
    }
    text.chars().map(|c| if is_c1(c) { WINDOWS_1252.decode(c as u8) } else { c }).collect()
}
