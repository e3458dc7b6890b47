//! A validated block of text, which answers for the lazy values that point into it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use tamis_core::{Cells, Lazy, LazyStore, Map, Str, Type, Value, Values};

use crate::ahead::Ahead;
use crate::grammar::Index;
use crate::keys::WideObjects;
use crate::scalar;
use crate::scan::{ESCAPED, ODDLY_ESCAPED};
use crate::short::{SHORT, short};
use crate::simd::chunk_at;
use crate::strings::{Part, unescape};

/// Only containers and long strings are left lazy.
pub struct Tape {
    pub text: Vec<u8>,
    pub index: Index,
    pub wide: WideObjects,
    pub ahead: Ahead,
}

/// The first token of the value at `place`. The upper half of a place is [`Ahead`]'s.
#[inline(always)]
pub fn token(place: u64) -> usize {
    place as u32 as usize
}

impl fmt::Debug for Tape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} bytes of JSON", self.text.len())
    }
}

impl Tape {
    #[inline(always)]
    pub fn kind(&self, token: usize) -> u8 {
        self.index.kinds[token]
    }

    #[inline(always)]
    pub fn start(&self, token: usize) -> usize {
        self.index.starts[token] as usize
    }

    #[inline(always)]
    pub fn span(&self, token: usize) -> usize {
        self.index.spans[token] as usize
    }

    /// The token after the value that starts at `token`.
    #[inline(always)]
    pub fn after(&self, token: usize) -> usize {
        token + self.span(token) + 1
    }

    /// The text from the token `first` up to the token `next`, without the space before that.
    #[inline(always)]
    pub fn between(&self, first: usize, next: usize) -> &[u8] {
        scalar::without_trailing_space(&self.text[self.start(first)..self.start(next)])
    }

    /// The inside of a string as it is spelled, or a scalar. The token must be in a record that was found valid.
    #[inline(always)]
    fn spelling(&self, token: usize, quote: usize) -> &str {
        let bytes = self.between(token, token + 1);
        let bytes = &bytes[quote..bytes.len() - quote];
        debug_assert!(str::from_utf8(bytes).is_ok());
        // SAFETY: a record is valid only if it is UTF-8, and a token begins and ends with ASCII.
        unsafe { str::from_utf8_unchecked(bytes) }
    }

    #[inline(always)]
    pub fn spelled_string(&self, token: usize) -> &str {
        self.spelling(token, 1)
    }

    /// The number at `token`, if it is all digits.
    #[inline(always)]
    pub fn spelled_integer(&self, token: usize) -> Option<&str> {
        let text = self.spelling(token, 0);
        scalar::is_digits(&self.text[self.start(token)..], text.len()).then_some(text)
    }

    #[inline(always)]
    pub fn string(&self, token: usize) -> Cow<'_, str> {
        let spelled = self.spelled_string(token);
        if self.kind(token) == b'"' { spelled.into() } else { unescaped(spelled).into() }
    }

    /// The string at `token` if it fits inside a `Str`, which costs less than a share of the block.
    #[inline(always)]
    fn short_string(&self, token: usize) -> Option<Str> {
        let (start, next) = (self.start(token), self.start(token + 1));
        if self.kind(token) != b'"' || next - start > SHORT + 2 {
            return None;
        }
        let (text, mut spare) = (self.spelled_string(token), None);
        let bytes = chunk_at(&self.text, start + 1, &mut spare).first_chunk().expect("a chunk is longer");
        // SAFETY: these are the bytes of the string, whose quotes are at most `SHORT` bytes apart.
        Some(unsafe { short(bytes, text.len()) })
    }

    #[inline(always)]
    pub fn small_integer(&self, token: usize) -> Option<i64> {
        if !self.kind(token).is_ascii_digit() {
            return None;
        }
        scalar::small_integer(&self.text[self.start(token)..], self.between(token, token + 1).len())
    }

    #[inline(always)]
    pub fn scalar(&self, token: usize) -> Value {
        scalar::value(self.spelling(token, 0))
    }

    #[inline(always)]
    fn is_true(&self, token: usize) -> bool {
        match self.kind(token) {
            b'"' | ESCAPED | ODDLY_ESCAPED => !self.spelled_string(token).is_empty(),
            b'[' | b'{' => self.span(token) > 1,
            _ => self.scalar(token).is_truthy(),
        }
    }

    /// Passes on the value that starts at `token`. `store` gives this tape.
    ///
    /// Each kind of value has a call of its own, so that it is built where it is wanted. Moving a value whose parts
    /// have just been written stalls the processor.
    #[inline(always)]
    pub fn with_value<T>(
        &self,
        token: usize,
        store: impl FnOnce() -> Arc<dyn LazyStore>,
        to: impl FnOnce(Value) -> T,
    ) -> T {
        if let Some(text) = self.short_string(token) {
            return to(Value::Str(text));
        }
        match self.kind(token) {
            b'"' | b'[' | b'{' | ESCAPED | ODDLY_ESCAPED => {
                to(Value::Lazy(Lazy { store: store(), place: token as u64 }))
            }
            _ if let Some(number) = self.small_integer(token) => to(Value::Int(number)),
            b'n' => to(Value::Null),
            _ => to(self.scalar(token)),
        }
    }

    /// The first tokens of a list's elements, or the keys of an object. A key's value is two tokens on.
    #[inline(always)]
    pub fn members(&self, opener: usize) -> impl Iterator<Item = usize> {
        let (mut rest, lead) = (self.inside(opener), if self.kind(opener) == b'{' { 2 } else { 0 });
        std::iter::from_fn(move || self.take_member(&mut rest, lead))
    }

    #[inline(always)]
    fn inside(&self, opener: usize) -> Range<usize> {
        opener + 1..opener + self.span(opener)
    }

    #[inline(always)]
    fn take_member(&self, rest: &mut Range<usize>, lead: usize) -> Option<usize> {
        let member = rest.next()?;
        rest.start = self.after(member + lead) + 1;
        Some(member)
    }
}

/// Replaces a null without the work of finding out that there is nothing to drop.
#[inline(always)]
fn fill(null: &mut Value, value: Value) {
    std::mem::forget(std::mem::replace(null, value));
}

fn unescaped(spelled: &str) -> String {
    let mut text = String::with_capacity(spelled.len());
    unescape(
        spelled,
        #[inline(always)]
        |part| match part {
            Part::Plain(plain) => text.push_str(plain),
            Part::Escaped(letter) => text.push(letter),
        },
    );
    text
}

impl LazyStore for Tape {
    fn value(&self, lazy: &Lazy) -> Value {
        let (token, store) = (token(lazy.place), || lazy.store.clone());
        match self.kind(token) {
            b'[' => {
                let mut items = Vec::new();
                items.resize_with(self.members(token).count(), Value::default);
                for (item, slot) in self.members(token).zip(&mut items) {
                    self.with_value(item, store, |value| fill(slot, value));
                }
                items.into()
            }
            b'{' => {
                let distinct = self.distinct_keys(token);
                let count = distinct.unwrap_or_else(|| self.members(token).count());
                let mut entries = Vec::with_capacity(count + Map::SPARE_FIELDS);
                entries.resize_with(count, Default::default);
                for (key, (name, slot)) in self.members(token).zip(&mut entries) {
                    match self.short_string(key) {
                        Some(text) => fill(name, Value::Str(text)),
                        None => *name = self.string(key).into(),
                    }
                    self.with_value(key + 2, store, |value| fill(slot, value));
                }
                if distinct.is_some() { Map::from_distinct(entries).into() } else { Map::from_iter(entries).into() }
            }
            _ => self.string(token).into(),
        }
    }

    fn value_with(&self, lazy: &Lazy, wanted: fn(&str) -> bool) -> Value {
        let field = |key: usize| {
            let name = Some(self.string(key)).filter(|name| wanted(name))?;
            Some((Value::from(name), self.with_value(key + 2, || lazy.store.clone(), |value| value)))
        };
        self.members(token(lazy.place)).filter_map(field).collect::<Map>().into()
    }

    fn type_of(&self, place: u64) -> Type {
        match self.kind(token(place)) {
            b'[' => Type::List,
            b'{' => Type::Map,
            _ => Type::Str,
        }
    }

    fn size(&self, place: u64) -> usize {
        const TOKEN_BYTES: usize = size_of::<u8>() + 2 * size_of::<u32>();
        let (first, next) = (token(place), self.after(token(place)));
        self.start(next) - self.start(first) + (next - first) * TOKEN_BYTES
    }

    fn field(&self, lazy: &Lazy, key: &str) -> Option<Value> {
        self.owned_field(lazy, key).map(Cow::into_owned)
    }

    fn owned_field(&self, lazy: &Lazy, key: &str) -> Option<Cow<'static, Value>> {
        let token = self.find_field(lazy.place, key)?;
        self.with_value(token, || lazy.store.clone(), |value| Some(Cow::Owned(value)))
    }

    fn text(&self, lazy: &Lazy) -> Option<Cow<'_, str>> {
        (self.type_of(lazy.place) == Type::Str).then(|| self.string(token(lazy.place)))
    }

    fn length(&self, lazy: &Lazy) -> Option<usize> {
        let token = token(lazy.place);
        match self.kind(token) {
            b'[' => Some(self.members(token).count()),
            b'{' => self.distinct_keys(token).or_else(|| self.value(lazy).length()),
            _ => {
                let mut count = 0;
                unescape(self.spelled_string(token), |part| {
                    count += if let Part::Plain(plain) = part { plain.chars().count() } else { 1 }
                });
                Some(count)
            }
        }
    }

    fn is_truthy(&self, lazy: &Lazy) -> bool {
        self.is_true(token(lazy.place))
    }

    fn cells(self: Arc<Self>) -> Option<Arc<dyn Cells>> {
        Some(self)
    }

    fn elements(&self, lazy: &Lazy) -> Values {
        let (mut rest, list) = (self.inside(token(lazy.place)), lazy.clone());
        Box::new(std::iter::from_fn(move || {
            let tape = list.store::<Tape>().expect("the store that was asked");
            tape.with_value(tape.take_member(&mut rest, 0)?, || list.store.clone(), |value| Some(Ok(value)))
        }))
    }
}
