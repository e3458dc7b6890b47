//! Rewrites a pattern of Python's `regex` for the Rust engines, which read some of the same signs differently.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

pub enum Fault {
    Wrong(String),
    /// Python has it, and the Rust engines do not.
    Unsupported(String),
}

#[derive(Default)]
pub struct Translated {
    pub source: String,
    /// The linear engine would take `a++` for `(a+)+`.
    pub is_possessive: bool,
}

fn at_start(pattern: &str) -> Regex {
    Regex::new(&format!("^(?:{pattern})")).expect("a sound pattern")
}

static COUNT: LazyLock<Regex> = LazyLock::new(|| at_start(r"([0-9]+|[0-9]*,[0-9]*)\}"));
static FLAGS: LazyLock<Regex> = LazyLock::new(|| at_start(r"\?((?:[abefiLmprsuwx-]|V[01])+)([:)])"));
static NAMED: LazyLock<Regex> = LazyLock::new(|| at_start(r"\?(?:P?<\w+>|P=\w+|<[=!]|[:=!>])"));
static CODE: LazyLock<Regex> =
    LazyLock::new(|| at_start("x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[0-7]{3}|0[0-7]?"));
static FUZZY: LazyLock<Regex> = LazyLock::new(|| at_start(r"(?:[0-9]+<=?)?[0-9]*[deis][<+,:}]"));
static PROPERTY: LazyLock<Regex> = LazyLock::new(|| at_start(r"[pP](?:\{[^}]*\}|[A-Z])"));

/// The character that an escape stands for, in a pattern or a replacement. `rest` follows the backslash.
pub fn escaped_character(rest: &mut &str) -> Option<char> {
    let (length, c) = match CODE.find(rest).map(|code| code.as_str()) {
        Some(code) => {
            let (digits, radix) = code.strip_prefix(['x', 'u', 'U']).map_or((code, 8), |digits| (digits, 16));
            (code.len(), char::from_u32(u32::from_str_radix(digits, radix).ok()?)?)
        }
        None => (1, b"\x07\x0c\n\r\t\x0b\\"[r"afnrtv\".find(rest.chars().next()?)?].into()),
    };
    *rest = &rest[length..];
    Some(c)
}

struct Reader<'a> {
    rest: &'a str,
    out: Translated,
    is_verbose: bool,
    is_multiline: bool,
}

pub fn translate(pattern: &str) -> Result<Translated, Fault> {
    let mut reader = Reader { rest: pattern, out: Translated::default(), is_verbose: false, is_multiline: false };
    let (mut depth, mut follows_repeat) = (0usize, false);
    while let Some(c) = reader.next() {
        let mut is_repeat = matches!(c, '*' | '+' | '?');
        reader.out.is_possessive |= c == '+' && follows_repeat;
        match c {
            '\\' => reader.escape(false)?,
            '[' => reader.class()?,
            '(' => depth += usize::from(reader.group()?),
            ')' => {
                depth = depth.checked_sub(1).ok_or_else(|| Fault::Wrong("a `)` has no `(`".into()))?;
                reader.push(")");
            }
            '{' => is_repeat = reader.brace()?,
            // Python's also matches before a final newline.
            '$' if !reader.is_multiline => reader.push(r"(?:$|(?=\n\z))"),
            '#' if reader.is_verbose => reader.rest = reader.rest.split_once('\n').map_or("", |it| it.1),
            _ if reader.is_verbose && c.is_whitespace() => {}
            '}' | ']' => reader.literal(c),
            _ => reader.out.source.push(c),
        }
        follows_repeat = is_repeat;
    }
    if depth > 0 { Err(Fault::Wrong("a `(` is not closed".into())) } else { Ok(reader.out) }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn take(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn read(&mut self, what: &Regex) -> Option<&'a str> {
        let found = what.find(self.rest)?.as_str();
        self.rest = &self.rest[found.len()..];
        Some(found)
    }

    fn push(&mut self, source: &str) {
        self.out.source.push_str(source);
    }

    fn literal(&mut self, c: char) {
        let _ = write!(self.out.source, r"\x{{{:x}}}", c as u32);
    }

    fn escape(&mut self, is_in_class: bool) -> Result<(), Fault> {
        if let Some(c) = escaped_character(&mut self.rest) {
            self.literal(c);
            return Ok(());
        }
        if let Some(property) = self.read(&PROPERTY) {
            let property = format!(r"\{property}");
            self.push(&property);
            return Regex::new(&property).map(drop).map_err(|_| Fault::Unsupported(format!("`{property}`")));
        }
        match self.next().ok_or_else(|| Fault::Wrong("it ends in a backslash".into()))? {
            'b' if is_in_class => self.literal('\x08'),
            c @ ('d' | 'D' | 's' | 'S' | 'w' | 'W') => self.out.source.extend(['\\', c]),
            c @ ('A' | 'b' | 'B' | '1'..='9') if !is_in_class => self.out.source.extend(['\\', c]),
            'Z' | 'z' if !is_in_class => self.push(r"\z"),
            c @ ('G' | 'K' | 'L' | 'M' | 'N' | 'R' | 'U' | 'X' | 'g' | 'h' | 'm' | 'u' | '1'..='7') => {
                return Err(Fault::Unsupported(format!(r"this use of `\{c}`")));
            }
            c if c.is_ascii_alphanumeric() => return Err(Fault::Wrong(format!(r"`\{c}` means nothing"))),
            c => self.literal(c),
        }
        Ok(())
    }

    /// Python has no classes within classes, and no `&&`, `--` or `~~`.
    fn class(&mut self) -> Result<(), Fault> {
        let opening = if self.take("^") { "[^" } else { "[" };
        self.push(opening);
        let (start, mut can_range) = (self.out.source.len(), false);
        loop {
            let c = self.next().ok_or_else(|| Fault::Wrong("a `[` is not closed".into()))?;
            let (before, ends_range) = (self.out.source.len(), self.out.source.ends_with('-'));
            let is_set_next = self.rest.strip_prefix('\\').is_some_and(|it| it.starts_with(|c| "dDsSwWpP".contains(c)));
            match c {
                ']' if before > start => break,
                '[' if self.rest.starts_with(':') && self.rest.contains(":]") => {
                    return Err(Fault::Unsupported("a POSIX class".into()));
                }
                '-' if can_range && !is_set_next && !self.rest.starts_with(']') => self.push("-"),
                '\\' => self.escape(true)?,
                _ => self.literal(c),
            }
            can_range = !ends_range && self.out.source[before..].starts_with(r"\x");
        }
        self.push("]");
        Ok(())
    }

    /// Returns whether a group is left open.
    fn group(&mut self) -> Result<bool, Fault> {
        if self.take("?#") {
            self.rest = self.rest.split_once(')').ok_or_else(|| Fault::Wrong("a comment is not closed".into()))?.1;
            return Ok(false);
        }
        let Some(flags) = self.read(&FLAGS) else {
            let kind = self.read(&NAMED).unwrap_or_default();
            if kind.is_empty() && self.rest.starts_with(['?', '*']) {
                let start: String = self.rest.chars().take(2).collect();
                return Err(Fault::Unsupported(format!("a group that starts with `({start}`")));
            }
            self.out.source.extend(["(", kind]);
            return Ok(true);
        };
        let (letters, end) = flags[1..].split_at(flags.len() - 2);
        let is_global = end == ")" && !letters.contains('-') && self.out.source.is_empty();
        let kept = letters.replace("V0", "").replace('u', "").replace('x', if is_global { "" } else { "x" });
        if kept.contains(|c| !"ims-".contains(c)) {
            return Err(Fault::Unsupported(format!("the flags `({flags}`")));
        }
        self.is_verbose |= letters.contains('x');
        self.is_multiline = if letters.contains('m') { is_global } else { self.is_multiline };
        if end == ":" || !kept.is_empty() {
            self.out.source.extend(["(?", &kept, end]);
        }
        Ok(end == ":")
    }

    /// Returns whether it is a repeat.
    fn brace(&mut self) -> Result<bool, Fault> {
        let count = self.read(&COUNT);
        match count {
            Some(count) => self.out.source.extend([if count.starts_with(',') { "{0" } else { "{" }, count]),
            None if FUZZY.is_match(self.rest) => return Err(Fault::Unsupported("fuzzy matching".into())),
            None => self.literal('{'),
        }
        Ok(count.is_some())
    }
}
