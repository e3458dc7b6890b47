//! Classes of characters, as Python and Data-Juicer have them.

use std::borrow::Cow;
use std::sync::LazyLock;

use unicode_general_category::get_general_category;

/// What Data-Juicer calls special: ASCII other than letters and controls, a list of its own, and emoji.
const SPECIAL: &str = "
    9-D 20-40 5B-60 7B-7E

    81-85 91-93 95-99 9C-9D A1-AB AD-B4 B7-BF D7 F7-F8 131 26A 2BA-2BC 2C8 2CC 2D0 2D8 2DA 2DC 3C0 413 60C 647 66A 66C
    6E9 93E 940 947 94D 97D 9BE E51 2002-2003 2005 2008-200B 2010-2011 2013-2016 2018-201A 201C-2020 2022 2024 2026
    202F-2030 2032-2033 2039-203A 203F 2043-2044 20A8 20AA 20AC 2103 2122 2190-2193 21D3 2206 2208 2212 221A 221E-221F
    223C 2248 2256 2264-2265 2295 22C5 2550 25A0 25AC 25B2 25B4 25B7 25BA-25BC 25C6 25CF 25E6 2605-2606 261B 263B 2661
    2665 266B 2713 2726 2731 2756 27A4 27A9 2800 3000-3002 300A-300D 3010-3011 309C 30B7 30C3-30C4 30F3 30FB-30FC 4E00
    4E0A 58EB FD3E-FD3F FEFF FF01 FF08-FF09 FF0C FF0E FF11 FF1A-FF1B FF1F FF3E FF5E FFFC-FFFD

    A9 AE 203C 2049 2122 2139 2194-2199 21A9-21AA 231A-231B 2328 23CF 23E9-23F3 23F8-23FA 24C2 25AA-25AB 25B6 25C0
    25FB-25FE 2600-2604 260E 2611 2614-2615 2618 261D 2620 2622-2623 2626 262A 262E-262F 2638-263A 2640 2642 2648-2653
    265F-2660 2663 2665-2666 2668 267B 267E-267F 2692-2697 2699 269B-269C 26A0-26A1 26A7 26AA-26AB 26B0-26B1 26BD-26BE
    26C4-26C5 26C8 26CE-26CF 26D1 26D3-26D4 26E9-26EA 26F0-26F5 26F7-26FA 26FD 2702 2705 2708-270D 270F 2712 2714 2716
    271D 2721 2728 2733-2734 2744 2747 274C 274E 2753-2755 2757 2763-2764 2795-2797 27A1 27B0 27BF 2934-2935 2B05-2B07
    2B1B-2B1C 2B50 2B55 3030 303D 3297 3299 1F004 1F0CF 1F170-1F171 1F17E-1F17F 1F18E 1F191-1F19A 1F201-1F202 1F21A
    1F22F 1F232-1F23A 1F250-1F251 1F300-1F321 1F324-1F393 1F396-1F397 1F399-1F39B 1F39E-1F3F0 1F3F3-1F3F5 1F3F7-1F4FD
    1F4FF-1F53D 1F549-1F54E 1F550-1F567 1F56F-1F570 1F573-1F57A 1F587 1F58A-1F58D 1F590 1F595-1F596 1F5A4-1F5A5 1F5A8
    1F5B1-1F5B2 1F5BC 1F5C2-1F5C4 1F5D1-1F5D3 1F5DC-1F5DE 1F5E1 1F5E3 1F5E8 1F5EF 1F5F3 1F5FA-1F64F 1F680-1F6C5
    1F6CB-1F6D2 1F6D5-1F6D7 1F6DC-1F6E5 1F6E9 1F6EB-1F6EC 1F6F0 1F6F3-1F6FC 1F7E0-1F7EB 1F7F0 1F90C-1F93A 1F93C-1F945
    1F947-1F9FF 1FA70-1FA7C 1FA80-1FA88 1FA90-1FABD 1FABF-1FAC5 1FACE-1FADB 1FAE0-1FAE8 1FAF0-1FAF8
";
/// No special character lies beyond the first two planes.
const TABLED: usize = 0x2_0000;
const IS_SPECIAL: u8 = 1;
const IS_ALPHANUMERIC: u8 = 2;

static CLASSES: LazyLock<Classes> = LazyLock::new(|| {
    let is_alphanumeric = |code| char::from_u32(code).is_some_and(is_letter_or_number);
    let mut table: Vec<_> = (0..TABLED as u32).map(|code| u8::from(is_alphanumeric(code)) * IS_ALPHANUMERIC).collect();
    let code = |hex| usize::from_str_radix(hex, 16).expect("a code point");
    for range in SPECIAL.split_whitespace() {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        table[code(first)..=code(last)].iter_mut().for_each(|class| *class |= IS_SPECIAL);
    }
    Classes(table.try_into().expect("one for each code point"))
});

pub struct Classes(Box<[u8; TABLED]>);

impl Classes {
    pub fn get() -> &'static Self {
        &CLASSES
    }

    #[inline]
    pub fn is_special(&self, c: char) -> bool {
        self.0.get(c as usize).is_some_and(|class| class & IS_SPECIAL != 0)
    }

    /// Python's `isalnum`, which unlike Rust's leaves out marks.
    #[inline]
    pub fn is_alphanumeric(&self, c: char) -> bool {
        self.0.get(c as usize).map_or_else(|| is_letter_or_number(c), |class| class & IS_ALPHANUMERIC != 0)
    }
}

fn is_letter_or_number(c: char) -> bool {
    get_general_category(c).abbreviation().starts_with(['L', 'N'])
}

/// Python's `isspace`.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\x1c'..='\x1f')
}

/// Whether any byte passes `test`. This form compiles to vector instructions.
#[inline]
pub fn has_byte(text: &str, test: impl Fn(u8) -> bool) -> bool {
    text.as_bytes().chunks(64).any(|chunk| chunk.iter().fold(false, |found, &byte| found | test(byte)))
}

/// A text with some parts replaced, from left to right. It is copied only if there are any.
pub struct Edit<'a> {
    text: &'a str,
    done: usize,
    edited: Option<String>,
}

impl<'a> Edit<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, done: 0, edited: None }
    }

    /// Leaves out the bytes from `start` to `end`, and returns where to push what takes their place.
    #[inline]
    pub fn cut(&mut self, start: usize, end: usize) -> &mut String {
        let edited = self.edited.get_or_insert_with(|| String::with_capacity(self.text.len()));
        edited.push_str(&self.text[self.done..start]);
        self.done = end;
        edited
    }

    pub fn finish(self) -> Cow<'a, str> {
        self.edited.map_or(self.text.into(), |edited| (edited + &self.text[self.done..]).into())
    }
}

/// The text with each character replaced for which `substitute` has something.
#[inline]
pub fn substituted<'a>(text: &'a str, substitute: impl Fn(char) -> Option<&'static str>) -> Cow<'a, str> {
    let mut edit = Edit::new(text);
    for (at, c) in text.char_indices() {
        if let Some(other) = substitute(c) {
            edit.cut(at, at + c.len_utf8()).push_str(other);
        }
    }
    edit.finish()
}
