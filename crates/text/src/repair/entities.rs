//! HTML's entities, where they end in a semicolon.

use std::borrow::Cow;
use std::sync::LazyLock;

use entities::ENTITIES;
use foldhash::HashMap;

use super::charsets::WINDOWS_1252;
use crate::letters::Edit;

const LONGEST_NAME: usize = 24;

/// From `&name;`. Text that was put in capitals has `&EACUTE;`, which is taken too unless HTML reads it otherwise.
static NAMED: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let mut named: HashMap<_, _> = ENTITIES.iter().map(|it| (it.entity.to_owned(), it.characters.to_owned())).collect();
    let lower = ENTITIES.iter().filter(|it| it.entity.ends_with(';') && it.entity == it.entity.to_lowercase());
    let upper = lower.map(|it| (it.entity.to_uppercase(), it.characters.to_uppercase()));
    let free: Vec<_> =
        upper.filter(|(name, _)| !(1..=name.len()).any(|end| named.contains_key(&name[..end]))).collect();
    named.extend(free);
    named
});

pub fn unescaped(text: &str) -> Cow<'_, str> {
    let mut edit = Edit::new(text);
    for start in memchr::memchr_iter(b'&', text.as_bytes()) {
        let is_number = text[start + 1..].starts_with('#');
        let from = start + 1 + usize::from(is_number);
        let end = from + text[from..].bytes().take(LONGEST_NAME).take_while(u8::is_ascii_alphanumeric).count();
        if !text[end..].starts_with(';') {
            continue;
        }
        if let Some(named) = NAMED.get(&text[start..=end]) {
            edit.cut(start, end + 1).push_str(named);
        } else if is_number && let Some(numbered) = numbered(&text[from..end]) {
            edit.cut(start, end + 1).extend(numbered);
        }
    }
    edit.finish()
}

/// `None` if it stays as it is; no character for a control or a noncharacter.
fn numbered(number: &str) -> Option<Option<char>> {
    let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |digits| (digits, 16));
    let code = u32::try_from(u128::from_str_radix(digits, radix).ok()?).unwrap_or(u32::MAX);
    Some(match code {
        0x3b => return None,
        0 | 0xd800..=0xdfff | 0x11_0000.. => Some(char::REPLACEMENT_CHARACTER),
        0x80..=0x9f => Some(WINDOWS_1252.decode(code as u8)),
        1..=8 | 0xb | 0xe..=0x1f | 0x7f | 0xfdd0..=0xfdef => None,
        _ => char::from_u32(code).filter(|_| code & 0xfffe != 0xfffe),
    })
}
