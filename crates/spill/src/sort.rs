//! Holds all records until the input ends, and gives them back in input order or sorted.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use tamis_core::{
    Build, Callable, Context, Effects, Error, Flow, Flush, Function, Keyed, Operator, Ordered, Outcome, Part,
    Processor, Rejects, Result, Row, RowId, Split, Str, Traits, Turn, Type, Value, parameters,
};

use crate::buffer::Pass;
use crate::field::{NULL, literal};
use crate::packets::{Prepared, packets};
use crate::store::{Budget, Codec, ListBuilder, Ranking, SortKey};

parameters! {
    /// Holds all records until the input ends.
    ///
    /// What does not fit in memory goes to disk.
    pub struct Collect {
        /// What it gives: `single` each record at the end, `batch` one list of all at the end, `bypass` each record as
        /// it comes, `stop` nothing.
        mode: Str = "stop",
    }

    /// Sorts all records, and gives them when the input ends.
    ///
    /// Equal keys keep their order. Null, missing and NaN keys go last. The first key decides whether numbers, texts
    /// or lists are sorted, and a record with another kind of key fails. What does not fit in memory goes to disk.
    pub struct Sort {
        /// A function from a record to its key.
        keyfunc: Option<Callable>,
        /// The field to sort by, if there is no `keyfunc`. Without either, records are their own keys.
        key: Option<Str>,
        /// Whether the greatest key comes first.
        reverse: bool = false,
        /// What it gives: `single` each record, `batch` one list of all, `bypass` each record unsorted as it comes,
        /// `stop` nothing.
        mode: Str = "single",
    }
}

impl Processor for Collect {
    fn build(self, build: &mut Build) -> Result<Flow> {
        hold(By::Arrival, false, &self.mode, build)
    }
}

impl Processor for Sort {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let by = match (self.keyfunc, self.key.filter(|key| !key.is_empty())) {
            (Some(function), _) => By::Function(build.function(&function).map_err(|error| match function.0 {
                Value::Str(name) if !name.contains('.') => error.hint(format!("for a field, write `key='{name}'`")),
                _ => error,
            })?),
            (None, Some(key)) => By::Field(key),
            (None, None) => By::Record,
        };
        hold(by, self.reverse, &self.mode, build)
    }
}

fn hold(by: By, descending: bool, mode: &str, build: &mut Build) -> Result<Flow> {
    match mode {
        "bypass" => build.step(Pass),
        "stop" => build.step(Stop),
        "single" | "batch" => build.step(Step {
            by,
            descending,
            as_list: mode == "batch",
            budget: Budget::new(&build.settings.memory),
            codec: Codec::local().into(),
            held: Mutex::new(None),
            flushed: false.into(),
        }),
        _ => Err(Error::usage(format!("`mode` takes `single`, `batch`, `bypass` or `stop`, not '{mode}'"))),
    }
}

struct Stop;

impl Operator for Stop {
    fn traits(&self) -> Traits {
        Traits { fans_out: true, ..Traits::default() }
    }

    fn process(&self, _row: &mut Row, _cx: &Context) -> Result<Outcome> {
        Ok(Outcome::Expand(Vec::new()))
    }
}

enum By {
    Arrival,
    Record,
    Field(Str),
    Function(Function),
}

struct Step {
    by: By,
    descending: bool,
    as_list: bool,
    budget: Arc<Budget>,
    codec: Arc<Codec>,
    held: Mutex<Option<Ranking>>,
    flushed: AtomicBool,
}

impl Step {
    fn key_of<'a>(&self, record: &'a mut Value) -> Result<Cow<'a, Value>> {
        Ok(match &self.by {
            By::Arrival => Cow::Borrowed(&NULL),
            By::Record => Cow::Borrowed(record),
            By::Field(key) => literal(record, key)?,
            By::Function(function) => Cow::Owned(function.call(std::slice::from_mut(record), &[])?),
        })
    }

    /// The list of no records, which has no row to take its id from.
    fn empty_list() -> Row {
        let name = "the end of the input";
        let split = Split { path: name.into(), name: name.into(), part: Part::Whole, input: 0, weight: 0 };
        Row::new(RowId::new(&Arc::new(split), 0), Vec::<Value>::new().into())
    }
}

impl Operator for Step {
    fn traits(&self) -> Traits {
        let effects = if let By::Function(function) = &self.by { function.effects() } else { Effects::NONE };
        Traits { fans_out: self.as_list, regroups: self.as_list, effects, ..Traits::default() }
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn keyed(&self) -> Option<&dyn Keyed> {
        let is_plain = !self.as_list && !matches!(self.by, By::Arrival) && self.traits().effects == Effects::NONE;
        is_plain.then_some(self)
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        self.budget.report(cx)
    }
}

impl Keyed for Step {
    fn key(&self, record: &mut Value, out: &mut Vec<u8>) -> Result<Option<Type>> {
        Ok(match SortKey::write(&*self.key_of(record)?, self.descending, out)? {
            SortKey::Nothing => None,
            SortKey::Plain(kind) => Some(kind),
            SortKey::Foreign(_) => Some(Type::Object),
        })
    }

    fn sorts(&self) -> bool {
        true
    }
}

impl Ordered for Step {
    fn prepare<'a>(&'a self, mut rows: Vec<Row>, rejects: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        let (mut ids, mut keys) = (self.codec.id_writer(), Vec::with_capacity(rows.len()));
        let prepared = Prepared::of(&mut rows, rejects, |row, prepared| {
            let key = SortKey::write(&*self.key_of(&mut row.value)?, self.descending, &mut prepared.bytes)?;
            prepared.end_key();
            ids.encode(&row.id, &mut prepared.bytes);
            self.codec.encode(&row.value, &mut prepared.bytes)?;
            keys.push(key);
            Ok(())
        })?;
        drop(rows);
        if !matches!(self.by, By::Arrival) {
            cx.count("without_key", keys.iter().filter(|key| matches!(key, SortKey::Nothing)).count());
        }
        Ok(Box::new(move |rejects| {
            let mut held = self.held.lock();
            let held = held.get_or_insert_with(|| Ranking::new(&self.budget, self.budget.share(), self.descending));
            for (place, key) in keys.into_iter().enumerate() {
                let (_, bytes, mut value) = prepared.get(place);
                if let Err(error) = held.push(key, bytes, value) {
                    let id = self.codec.decode_id(&mut value);
                    rejects.fail(&Row::new(id, self.codec.decode(&mut value)?), error)?;
                }
            }
            Ok(Vec::new())
        }))
    }

    fn flush<'a>(&'a self, cx: &'a Context) -> Result<Flush<'a>> {
        let held = self.held.lock().take();
        let mut sorted = held.unwrap_or_else(|| Ranking::new(&self.budget, 0, false)).finish(cx)?;
        if !self.as_list {
            return Ok(packets(cx, move || {
                let Some((_, mut bytes)) = sorted.peek() else { return Ok(None) };
                let (size, id) = (bytes.len(), self.codec.decode_id(&mut bytes));
                let row = Row::new(id, self.codec.decode(&mut bytes)?);
                sorted.advance().map(|()| Some((row, size)))
            }));
        }
        let (mut list, mut first) = (ListBuilder::of(&self.codec), None);
        while let Some((_, mut bytes)) = sorted.peek() {
            cx.check_stop()?;
            first.get_or_insert(self.codec.decode_id(&mut bytes));
            list.push_encoded(&self.budget, bytes)?;
            sorted.advance()?;
        }
        let row = match (first, self.flushed.swap(true, Relaxed)) {
            (Some(id), _) => Some(Row::new(id, list.finish(&self.budget)?)),
            (None, flushed) => (!flushed).then(Self::empty_list),
        };
        Ok(Box::new(row.into_iter().map(|row| Ok(vec![row]))))
    }
}
