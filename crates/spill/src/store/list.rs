//! Lists that outlive a packet, or that may be larger than memory.

use std::iter::from_fn;
use std::sync::{Arc, OnceLock};

use tamis_core::{Lazy, LazyStore, Result, Type, Value, Values};

use super::{Budget, Codec, Cursor, Tape};

/// Up to this size, a list that is made in one go stays as values.
const PLAIN_BYTES: usize = 64 << 10;
/// Several lists are on their way through the steps at any time, so each may take only a part of the share.
const LISTS_AT_ONCE: usize = 32;

#[derive(Default)]
pub struct ListBuilder {
    codec: Option<Arc<Codec>>,
    tape: Tape,
    on_tape: usize,
    /// The last items, which are not on the tape yet.
    recent: Vec<Value>,
    recent_bytes: usize,
}

impl ListBuilder {
    /// For items that `codec` has encoded.
    pub fn of(codec: &Arc<Codec>) -> Self {
        Self { codec: Some(codec.clone()), ..Self::default() }
    }

    pub fn length(&self) -> usize {
        self.on_tape + self.recent.len()
    }

    pub fn push(&mut self, budget: &Budget, item: Value) -> Result<()> {
        self.recent_bytes += item.size();
        self.recent.push(item);
        if self.recent_bytes > PLAIN_BYTES { self.settle(budget) } else { Ok(()) }
    }

    pub fn push_encoded(&mut self, budget: &Budget, item: &[u8]) -> Result<()> {
        let before = self.tape.held();
        self.tape.push(budget, &[], item);
        self.on_tape += 1;
        if self.tape.held() == before {
            return Ok(());
        }
        self.tape.shrink_to(budget, if self.tape.has_spilled() { 0 } else { budget.share() / LISTS_AT_ONCE })
    }

    /// Lets go of the input that its items were read from.
    pub fn settle(&mut self, budget: &Budget) -> Result<()> {
        let mut bytes = Vec::new();
        self.recent_bytes = 0;
        std::mem::take(&mut self.recent).into_iter().try_for_each(|item| {
            bytes.clear();
            self.codec.get_or_insert_with(|| Codec::local().into()).encode(&item, &mut bytes)?;
            self.push_encoded(budget, &bytes)
        })
    }

    pub fn finish(mut self, budget: &Budget) -> Result<Value> {
        if self.tape.is_empty() {
            return Ok(self.recent.into());
        }
        self.settle(budget)?;
        if self.tape.has_spilled() {
            self.tape.store_all(budget)?;
        }
        let codec = self.codec.unwrap_or_default();
        let list = List { tape: self.tape, codec, length: self.on_tape, whole: OnceLock::new() };
        Ok(Value::Lazy(Lazy { store: Arc::new(list), place: 0 }))
    }
}

#[derive(Debug)]
struct List {
    tape: Tape,
    codec: Arc<Codec>,
    length: usize,
    /// Kept for code that indexes it again and again.
    whole: OnceLock<Value>,
}

pub fn is_on_disk(value: &Value) -> bool {
    let Value::Lazy(lazy) = value else { return false };
    lazy.store::<List>().is_some_and(|list| list.tape.has_spilled())
}

fn stream(lazy: &Lazy) -> impl Iterator<Item = Result<Value>> + use<> {
    let (lazy, mut cursor) = (lazy.clone(), Cursor::default());
    from_fn(move || {
        let list = lazy.store::<List>()?;
        let item = cursor.advance(&list.tape).map(|more| more.then(|| list.codec.decode(&mut cursor.value())));
        item.transpose().map(Result::flatten)
    })
}

impl LazyStore for List {
    fn value(&self, lazy: &Lazy) -> Value {
        let read = || stream(lazy).collect::<Result<Value>>().unwrap_or_else(|error| panic!("{error}"));
        if self.tape.has_spilled() { read() } else { self.whole.get_or_init(read).clone() }
    }

    fn type_of(&self, _place: u64) -> Type {
        Type::List
    }

    fn size(&self, _place: u64) -> usize {
        self.tape.held().max(self.tape.largest_block())
    }

    fn field(&self, _lazy: &Lazy, _key: &str) -> Option<Value> {
        None
    }

    fn length(&self, _lazy: &Lazy) -> Option<usize> {
        Some(self.length)
    }

    fn is_truthy(&self, _lazy: &Lazy) -> bool {
        self.length > 0
    }

    fn elements(&self, lazy: &Lazy) -> Values {
        // A short list is decoded once, however many steps go through it.
        let is_short = !self.tape.has_spilled() && self.tape.held() <= PLAIN_BYTES;
        is_short.then(|| self.value(lazy).elements()).flatten().unwrap_or_else(|| Box::new(stream(lazy)))
    }
}
