//! Mappers that put characters in a usual form.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator};

use super::mapper;
use crate::letters::{has_byte, is_space, substituted};
use crate::repair::{Form, repaired};

/// Repairs broken Unicode, with the result of ftfy's `fix_text`.
///
/// It undoes mojibake such as `cafÃ©` and HTML entities outside HTML; straightens quotes; replaces ligatures, full-width
/// forms and other line ends; and removes control characters and terminal colours.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct FixUnicode {
    /// The normal form of the result: `NFC`, `NFKC`, `NFD` or `NFKD`.
    normalization: String,
}

impl Default for FixUnicode {
    fn default() -> Self {
        Self { normalization: "NFC".to_owned() }
    }
}

impl Config for FixUnicode {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let form = match &*self.normalization.to_uppercase() {
            "NFC" | "" => Some(Form::Nfc),
            "NFKC" => Some(Form::Nfkc),
            "NFD" => Some(Form::Nfd),
            "NFKD" => Some(Form::Nfkd),
            _ => None,
        };
        build.require(form.is_some(), "normalization", "`NFC`, `NFKC`, `NFD` or `NFKD`");
        mapper(move |text| repaired(text, form.unwrap_or(Form::Nfc)), build)
    }
}

/// Turns Chinese and typographic punctuation into ASCII.
///
/// As in Data-Juicer, the full-width digit `１` becomes a quotation mark, unless `fix_unicode_mapper` comes first.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct Punctuation {}

impl Config for Punctuation {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        mapper(|text| Ok(if text.is_ascii() { text.into() } else { substituted(text, ascii_punctuation) }), build)
    }
}

#[inline]
fn ascii_punctuation(c: char) -> Option<&'static str> {
    Some(match c {
        ..'«' => return None,
        '„' | '”' | '“' | '«' | '»' | '１' | '」' | '「' | '《' | '》' => "\"",
        '´' | '’' => "'",
        '，' | '、' => ",",
        '。' => ".",
        '．' => ". ",
        '…' => "...",
        '∶' | '：' => ":",
        '；' => ";",
        '？' => "?",
        '！' => "!",
        '–' | '━' | '►' => "-",
        '—' => " - ",
        '（' => "(",
        '）' => ")",
        '〈' => "<",
        '〉' => ">",
        '【' => "[",
        '】' => "]",
        '～' => "~",
        '％' => "%",
        _ => return None,
    })
}

/// Trims a text, and turns tabs and Unicode's other spaces into plain ones.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct Whitespace {}

impl Config for Whitespace {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        mapper(
            |text| {
                let text = text.trim_matches(is_space);
                let is_plain = !has_byte(text, |byte| matches!(byte, b'\t' | 0xc2 | 0xe2 | 0xe3 | 0xef));
                Ok(if is_plain { text.into() } else { substituted(text, |c| is_other_space(c).then_some(" ")) })
            },
            build,
        )
    }
}

#[inline]
fn is_other_space(c: char) -> bool {
    matches!(c as u32, 0x9 | 0x84 | 0xa0 | 0x2000..=0x200d | 0x202f | 0x205f | 0x2060 | 0x3000 | 0xfffc)
}
