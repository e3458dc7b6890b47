//! How mojibake is told from text that merely has accents and symbols.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use crate::letters::has_byte;

/// The kinds of character that mojibake is made of, each under the name that [`UNLIKELY`] has for it.
const KINDS: [(&str, &str); 14] = [
    ("CONTROL", r"\x80-\x9f"),
    ("USUAL", r"\xa0\xad·´–—―…’"),
    ("RARE", "¦¤¨¬¯¸ƒˆˇ˘˛˜†‡‰⌐◊\u{fffd}ªº"),
    ("LEGAL", "¶§"),
    ("MONEY", "¢£¥₧€"),
    ("OPENS", "¡«¿©\u{384}\u{385}‘‚“„•‹\u{f8ff}"),
    ("CLOSES", "®»˝”›™"),
    ("MATHS", "²³¹±¼½¾×µ÷⁄∂∆∏∑√∞∩∫≈≠≡≤≥№"),
    ("EYES", "Ò-ÖÙ-Üò-öø-üŐŌŪŲ°"),
    ("BOX", "│┌┐┘├┤┬┼═-╬▀▄█▌▐░▒▓"),
    // Latin letters with accents, and the letters of Greek and Cyrillic.
    ("CAPITAL", "À-ÑØÜÝĂĀĄĆČĎĐĘĚĒĖĞĢİĪĶĹĽŁĻŃŇŅŒŘŚŞŠŢŤŮŰŸŹŻŽҐ"),
    ("SMALL", "ßà-ñăąāćčďđęěēėğģįīķĺľłļœŕśşšťüźżžґﬁﬂ"),
    ("UPPER", "ÞΑ-ΩΆΈΉΊΌΎΏΪΫЁ-Я"),
    ("LOWER", "α-ωάέήίΰа-џ"),
];

/// Neighbours that nobody writes on purpose. `+` joins kinds.
const UNLIKELY: &[&str] = &[
    "[CONTROL]",
    "[RARE][RARE+SMALL+CAPITAL+BOX+OPENS+CLOSES+MONEY+MATHS+LEGAL]",
    "[SMALL+CAPITAL+OPENS+CLOSES+MONEY+MATHS+LEGAL][RARE+BOX]",
    "[BOX][RARE+CAPITAL+SMALL+MONEY+MATHS+LEGAL+OPENS+CLOSES+EYES]",
    "[SMALL+LOWER+CLOSES+MONEY+MATHS][CAPITAL]",
    "[CLOSES+MONEY+MATHS][SMALL]",
    "[SMALL+CLOSES][MONEY]",
    "[CAPITAL][MATHS+LEGAL+°]",
    "[MONEY+MATHS][OPENS]",
    "[a-zA-Z][LOWER+UPPER][RARE]",
    r"[\s\x1c-\x1f][CAPITAL][MONEY]",
    "[a-z][CAPITAL][OPENS+MONEY]",
    "[SMALL+CAPITAL+CLOSES][OPENS][MATHS]",
    "[SMALL+CAPITAL+MONEY+MATHS+LEGAL][CLOSES][OPENS]",
    r"[SMALL+CAPITAL][OPENS+CLOSES][\pL\pN_]",
    "[Œœ][^A-Za-z]",
    // Read as Windows-1252
    r"[ÂÃÎÐ][OPENS+CLOSES+€œŠš¢£Ÿž\xa0\xad°·–—´]",
    r"(?:^|[a-z][\s\x1c-\x1f]?)[ÃÂ] ",
    "[CLOSES+a-z.,?!]Â[OPENS+CLOSES+ ]",
    "×[²³]|à[²µ¹¼½¾]",
    "(?:[ØÙ][USUAL+MONEY+RARE+MATHS+OPENS+ŸŠ®°»]){2}",
    // As Mac Roman
    "√[±∂†≠®™´≤≥¥µø]|≈[°¢]|‚Ä[ìîïòôúùû†°¢π]|‚[âó][àä°ê]",
    // As Windows-1251, 1253 and 1257
    "вЂ|ГўВЂВ.[A-Za-z ]|[ВГРС][RARE+OPENS+CLOSES+MONEY+°µ][ВГРС]",
    r"β€[™\xa0Ά\xad®°]|[ΒΓΞΟ][RARE+OPENS+CLOSES+MONEY+°][ΒΓΞΟ]",
    "ā€",
];

/// What the first bytes of sequences of two, three and four are misread as.
const LEADS: [&str; 3] = [
    "ĂÂÄĀÅÃÆĆČÇĎĐÉĚÊËĖÈĒĘÐĞĢÍÎÏİÌĪĶĹĻŁŃŇŅÑÓÔÖŐÒŌØÕŘŚŠŞŢÞÚÛÜŰÙŪŲŮÝŹŽŻß×Β-ΡΣ-ίВ-Я",
    "à-ïăāąćčěėēęģīįķĺļŕźΰ-οа-п",
    "đðğóšπσру",
];
/// And the bytes that follow them; then those of them that are also usual before a word.
const FOLLOWS: &str = r"\x80-\xbfĄÆĽŁØŖŚŠŞŤŸŹŽŻŒąæƒľłøŗśšşťźžżœˆˇ˘˛˜˝\x{384}-ΆΈΉΊΌΎΏЁ-ЌЎЏё-ќўџҐґ†‡‰‹›€№™";
const FOLLOWS_OR_PRECEDES: &str = " –—―‘’‚“”„•…";

fn compiled(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).dfa_size_limit(8 << 20).build().expect("a sound pattern")
}

pub fn is_suspect(text: &str) -> bool {
    static ANY: LazyLock<Regex> = LazyLock::new(|| {
        let named = UNLIKELY.join("|");
        compiled(&KINDS.iter().fold(named, |pattern, (name, members)| pattern.replace(name, members)).replace('+', ""))
    });
    // Every sign has a character that is neither ASCII nor of East Asia.
    has_byte(text, |byte| matches!(byte, 0xc2..=0xe2 | 0xef)) && ANY.is_match(text)
}

/// The stretches that have the shape of misread UTF-8, and do not start in the middle of a sequence.
pub fn stretches(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let sequence = |(lead, count)| format!("[{lead}][{FOLLOWS}{FOLLOWS_OR_PRECEDES}]{{{count}}}");
        let one = LEADS.into_iter().zip(1..).map(sequence).collect::<Vec<_>>().join("|");
        [compiled(&one), compiled(&format!("^(?:{one})+")), compiled(&format!("[{FOLLOWS}]"))]
    });
    let ([one, run, follower], mut from) = (&*PATTERNS, 0);
    std::iter::from_fn(move || {
        loop {
            let start = one.find_at(text, from)?.start();
            if !follower.is_match(&text[text.floor_char_boundary(start.saturating_sub(1))..start]) {
                from = start + run.find(&text[start..])?.end();
                return Some(start..from);
            }
            from = text.ceil_char_boundary(start + 1);
        }
    })
}
