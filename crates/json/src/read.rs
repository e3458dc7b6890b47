//! JSON text to values.

use tamis_core::{BigInt, Error, Map, Result, Value};

use crate::{BOM, Block, MAX_DEPTH, MAX_DIGITS, is_space};

/// One JSON text, as Python's `json.loads` reads it. The value may be lazy.
pub fn parse(text: &[u8]) -> Result<Value> {
    let text = str::from_utf8(text).map_err(|_| Error::row("the text is not UTF-8"))?;
    let mut parser = Parser { text, at: usize::from(text.as_bytes().starts_with(BOM)) * BOM.len() };
    let value = parser.value(0).filter(|_| parser.peek().is_none());
    value.ok_or_else(|| Error::row(format!("not valid JSON at column {}", parser.at + 1)))
}

pub fn parse_owned(text: Vec<u8>) -> Result<Value> {
    parse(&text)
}

/// Calls `each` for every line of `block` that is not blank, with its number in the block, from 0. Returns the
/// number of line feeds in the block.
pub fn parse_lines(block: Vec<u8>, mut each: impl FnMut(u32, Result<Value>)) -> u32 {
    for (number, line) in (0..).zip(block.split(|&byte| byte == b'\n')) {
        if !line.strip_prefix(BOM).unwrap_or(line).iter().all(|&byte| is_space(byte)) {
            each(number, parse(line));
        }
    }
    memchr::memchr_iter(b'\n', &block).count() as u32
}

/// Calls `each` for every value of `block`, with the line of the file on which it starts, from 1.
pub fn parse_values(block: Block, mut each: impl FnMut(u64, Result<Value>)) {
    for piece in block.pieces {
        each(piece.line, piece.place.map_err(|error| *error).and_then(|place| parse(&block.text[place])));
    }
}

/// The text that a lazy JSON value was read from.
pub fn raw(_value: &Value) -> Option<&[u8]> {
    None
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl Parser<'_> {
    fn peek(&mut self) -> Option<u8> {
        self.at += self.text[self.at..].bytes().take_while(|&byte| is_space(byte)).count();
        self.text.as_bytes().get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    fn listed(&mut self, end: u8, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.at += 1;
        let mut first = true;
        while self.eat(end).is_none() {
            if !std::mem::take(&mut first) {
                self.eat(b',')?;
            }
            item(self)?;
        }
        Some(())
    }

    fn string(&mut self) -> Option<Value> {
        self.peek()?;
        let mut strings = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter::<String>();
        let text = strings.next()?.ok()?;
        self.at += strings.byte_offset();
        Some(text.into())
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        match self.peek()? {
            b'[' | b'{' if depth == MAX_DEPTH => None,
            b'[' => {
                let mut items = Vec::new();
                self.listed(b']', |this| this.value(depth + 1).map(|item| items.push(item)))?;
                Some(items.into())
            }
            b'{' => {
                let mut map = Map::new();
                self.listed(b'}', |this| {
                    let key = this.string()?;
                    this.eat(b':')?;
                    this.value(depth + 1).map(|item| map.insert(key, item))
                })?;
                Some(map.into())
            }
            b'"' => self.string(),
            _ => {
                let ends = |it: char| !it.is_ascii_alphanumeric() && !"+-.".contains(it);
                let word = self.text[self.at..].split(ends).next()?;
                self.at += word.len();
                match word {
                    "null" => Some(Value::Null),
                    "true" | "false" => Some((word == "true").into()),
                    "NaN" | "Infinity" | "-Infinity" => word.parse().ok().map(Value::Float),
                    _ if word.parse::<serde_json::Number>().is_err() => None,
                    _ if word.contains(['.', 'e', 'E']) => word.parse().ok().map(Value::Float),
                    _ if word.len() > MAX_DIGITS => None,
                    _ => word.parse::<BigInt>().ok().map(Value::from),
                }
            }
        }
    }
}
