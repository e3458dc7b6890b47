//! Words of Chinese, which has no spaces: finding them, and noticing when a step was not told to.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use jieba_rs::Jieba;
use tamis_core::{Error, Result};

use crate::letters::Classes;

static JIEBA: LazyLock<Jieba> = LazyLock::new(Jieba::new);

/// Whether a step's `lang` asks for Chinese words.
pub fn is_chinese(lang: &str) -> bool {
    lang.split(['-', '_']).next().is_some_and(|it| it.eq_ignore_ascii_case("zh"))
}

pub fn is_han(c: char) -> bool {
    matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{3400}'..='\u{4dbf}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Gives each word of `piece`, a stretch of text between spaces. A piece without Chinese is one word, so text in other
/// languages has the same words as without this. In any other piece, punctuation divides words and is left out.
pub fn segment<'a>(piece: &'a str, mut word: impl FnMut(&'a str)) {
    if piece.is_ascii() || !piece.chars().any(is_han) {
        return Some(piece).filter(|piece| !piece.is_empty()).into_iter().for_each(word);
    }
    let classes = Classes::get();
    for token in JIEBA.cut(piece, true) {
        if token.word.chars().any(|c| classes.is_alphanumeric(c)) {
            word(token.word);
        }
    }
}

/// Whether more of the text is in Chinese words than in others. Japanese and Korean are not Chinese.
pub fn is_mostly_chinese(text: &str) -> bool {
    // Every Chinese character starts with a byte from 0xE3 up, and other text is mostly settled by counting those.
    let count = |test: fn(u8) -> bool| -> usize {
        text.as_bytes().chunks(255).map(|it| it.iter().map(|&byte| test(byte) as u8).sum::<u8>() as usize).sum()
    };
    if text.is_ascii() || count(|byte| byte >= 0xe3) * 2 <= count(|byte| byte.is_ascii_alphabetic()) {
        return false;
    }
    let (mut han, mut syllables, mut letters) = (0, 0, 0);
    for c in text.chars() {
        match c {
            _ if is_han(c) => han += 1,
            '\u{3041}'..='\u{30fa}' | '\u{ac00}'..='\u{d7af}' => syllables += 1,
            _ => letters += c.is_alphabetic() as usize,
        }
    }
    // A Chinese character says at least as much as two letters.
    han >= 4 && han * 2 > letters && han > syllables * 5
}

/// A word filter's counter of the Chinese texts that it split at spaces.
pub const UNSEGMENTED: &str = "chinese_texts_split_at_spaces";

/// Stops a step that splits at spaces when over a third of its texts are mostly Chinese. A stray one does not.
#[derive(Default)]
pub struct ChineseWatch {
    texts: AtomicU64,
    chinese: AtomicU64,
}

impl ChineseWatch {
    /// Once this many texts are Chinese, and twice the share that is allowed, chance cannot explain it. The step then
    /// does not wait for the end of its input.
    const ENOUGH: u64 = 1000;

    /// Call it for each text.
    pub fn count(&self, is_chinese: bool) -> Result<()> {
        let texts = self.texts.fetch_add(1, Relaxed) + 1;
        let chinese = if is_chinese { self.chinese.fetch_add(1, Relaxed) + 1 } else { 0 };
        if chinese >= Self::ENOUGH && chinese * 3 > texts * 2 { Self::judge(chinese, texts) } else { Ok(()) }
    }

    /// Call it from `Operator::close`.
    pub fn close(&self) -> Result<()> {
        Self::judge(self.chinese.load(Relaxed), self.texts.load(Relaxed))
    }

    pub fn judge(chinese: u64, texts: u64) -> Result<()> {
        if chinese * 3 <= texts {
            return Ok(());
        }
        let cause = format!("{chinese} of {texts} texts are mostly Chinese, which has no spaces between its words");
        Err(Error::run(cause).hint("give this step `lang: zh`; text in other languages keeps the same words"))
    }
}
