//! Reads a pattern.

use std::cmp::Ordering;

use tamis_core::{Error, Result, Value};

use super::{Comparison, Condition, JsonPath, Operand, Query, Selector, Step};

/// Reading and matching recurse about once for each part.
const MOST_PARTS: usize = 200;
const FUNCTIONS: [&str; 6] = ["charAt", "entries", "keys", "length", "substring", "values"];
/// A sign comes before those that it starts with.
const COMPARISONS: [(&str, Comparison); 7] = [
    ("==", Comparison::Equal(true)),
    ("=", Comparison::Equal(true)),
    ("!=", Comparison::Equal(false)),
    ("<=", Comparison::Order(Ordering::is_le)),
    (">=", Comparison::Order(Ordering::is_ge)),
    ("<", Comparison::Order(Ordering::is_lt)),
    (">", Comparison::Order(Ordering::is_gt)),
];

impl JsonPath {
    pub fn parse(pattern: &str) -> Result<Self> {
        let mut parser = Parser { pattern, rest: pattern, parts: 0 };
        parser.expect("$")?;
        let steps = parser.steps()?;
        if !parser.ahead().is_empty() {
            return Err(parser.expected("`.`, `[` or the end"));
        }
        Ok(Self(Query { from_root: true, steps }))
    }
}

struct Parser<'a> {
    pattern: &'a str,
    rest: &'a str,
    parts: usize,
}

impl<'a> Parser<'a> {
    fn ahead(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        self.rest
    }

    fn expected(&self, what: &str) -> Error {
        let place = self.pattern[..self.pattern.len() - self.rest.len()].chars().count() + 1;
        Error::usage(format!("the pattern needs {what} at character {place}"))
            .hint(r#"a pattern looks like $.items[*][?(@.price > 10 and @.kind = "book")]"#)
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.ahead().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, sign: &str) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    /// The name that comes next, which may be empty. It is not consumed.
    fn name(&mut self) -> &'a str {
        self.ahead().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default()
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.name() == word && self.eat(word)
    }

    fn count_part(&mut self) -> Result<()> {
        self.parts += 1;
        match self.parts {
            ..=MOST_PARTS => Ok(()),
            _ => Err(Error::usage(format!("the pattern has over {MOST_PARTS} parts")).hint("use several matchers")),
        }
    }

    fn several<T>(&mut self, item: fn(&mut Self) -> Result<T>, more: impl Fn(&mut Self) -> bool) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while more(self) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn steps(&mut self) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        while self.ahead().starts_with(['.', '[']) {
            self.count_part()?;
            let descends = self.eat("..");
            let selectors = if self.eat("[") {
                let selectors = self.several(Self::selector, |parser| parser.eat(","))?;
                self.expect("]")?;
                selectors
            } else {
                if !descends {
                    self.expect(".")?;
                }
                vec![self.bare_selector()?]
            };
            steps.push(Step { descends, selectors });
        }
        Ok(steps)
    }

    /// What may follow a dot.
    fn bare_selector(&mut self) -> Result<Selector> {
        let name = self.name();
        if self.eat("*") {
            return Ok(Selector::Every);
        }
        if name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
            return Err(self.expected("a name or `*`"));
        }
        if !self.rest[name.len()..].trim_start().starts_with('(') {
            return self.expect(name).map(|()| Selector::Child(Operand::Constant(name.into())));
        }
        if !FUNCTIONS.contains(&name) {
            return Err(self.expected(&format!("one of the functions {}", FUNCTIONS.join(", "))));
        }
        self.expect(name).and_then(|()| self.expect("("))?;
        let has_arguments = !self.ahead().starts_with(')');
        let arguments = if has_arguments { self.several(Self::operand, |parser| parser.eat(","))? } else { Vec::new() };
        self.expect(")").map(|()| Selector::Call(name.into(), arguments))
    }

    fn selector(&mut self) -> Result<Selector> {
        if self.eat("?") {
            return self.bracketed().map(Selector::Where);
        }
        if self.ahead().starts_with(['"', '$', '@']) {
            return self.operand().map(Selector::Child);
        }
        if self.ahead().starts_with('*') || FUNCTIONS.contains(&self.name()) {
            return self.bare_selector();
        }
        let start = self.index()?;
        if !self.eat(":") {
            let index = start.ok_or_else(|| self.expected("a key in double quotes, an index, `*` or `?(`"))?;
            return Ok(Selector::Child(Operand::Constant(index.into())));
        }
        let end = self.index()?;
        match if self.eat(":") { self.index()? } else { None } {
            Some(0) => Err(self.expected("a step other than 0")),
            step => Ok(Selector::Slice { start, end, step: step.unwrap_or(1) }),
        }
    }

    fn index(&mut self) -> Result<Option<i64>> {
        if !self.ahead().starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
            return Ok(None);
        }
        let not_whole = self.expected("a whole number");
        if let Value::Int(index) = self.constant()? { Ok(Some(index)) } else { Err(not_whole) }
    }

    fn bracketed(&mut self) -> Result<Condition> {
        self.expect("(")?;
        let any = |parser: &mut Self| parser.several(Self::condition, |it| it.keyword("or")).map(Condition::Any);
        let all = self.several(any, |parser| parser.keyword("and"))?;
        self.expect(")").map(|()| Condition::All(all))
    }

    fn condition(&mut self) -> Result<Condition> {
        self.count_part()?;
        if self.keyword("not") {
            return Ok(Condition::Not(self.condition()?.into()));
        }
        if self.ahead().starts_with('(') {
            return self.bracketed();
        }
        let left = self.operand()?;
        Ok(match COMPARISONS.iter().find(|(sign, _)| self.eat(sign)) {
            Some(&(_, comparison)) => Condition::Compare(left, comparison, self.operand()?),
            None => Condition::Holds(left),
        })
    }

    fn operand(&mut self) -> Result<Operand> {
        let from_root = self.eat("$");
        if from_root || self.eat("@") {
            return Ok(Operand::Query(Query { from_root, steps: self.steps()? }));
        }
        self.constant().map(Operand::Constant)
    }

    fn constant(&mut self) -> Result<Value> {
        let mut values = serde_json::Deserializer::from_str(self.ahead()).into_iter::<serde::de::IgnoredAny>();
        // The reader wants JSON's own punctuation after a number or a word, so their ends are found here.
        let end = match self.rest.starts_with(['"', '[', '{']) {
            true => values.next().and_then(Result::ok).map_or(0, |_| values.byte_offset()),
            false => {
                self.rest.find(|it: char| !it.is_ascii_alphanumeric() && !"+-.".contains(it)).unwrap_or(self.rest.len())
            }
        };
        let (text, rest) = self.rest.split_at(end);
        let value = tamis_json::parse(text.as_bytes()).map_err(|_| self.expected("`@`, `$` or a JSON value"))?;
        self.rest = rest;
        Ok(value.resolved().into_owned())
    }
}
