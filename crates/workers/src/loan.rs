//! What cannot go to a worker as it is: media become references or paths, and are themselves again when they return.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use parking_lot::Mutex;
use tamis_core::{Context, Error, Function, Map, Result, Row, Type, Value, key_of};
use tamis_io::arrow::cell::Column;
use tamis_ops::{Lender, Lent};

use crate::table::Table;
use crate::{Pickled, Reference, parts};

/// How one step's rows are lent.
pub struct Terms {
    pub lender: Lender,
    /// The video column of a row that lacks the usual one.
    pub other_video_key: Option<String>,
    /// The image and the audio column.
    pub other_keys: [String; 2],
    pub as_paths: bool,
    pub resolves_paths: bool,
    /// Pickles the Python objects in a row, unless the step runs in this process.
    pub pickler: Option<Function>,
}

impl Terms {
    pub fn shares_frames(&self) -> bool {
        !self.as_paths && self.lender.has_native_takers()
    }

    fn video_key(&self, record: &Value) -> &str {
        let usual = self.lender.video_key();
        let lacks_usual = |_: &&str| record.field(usual).is_none_or(|column| column.is_null());
        self.other_video_key.as_deref().filter(lacks_usual).unwrap_or(usual)
    }

    fn is_media_key(&self, key: &str) -> bool {
        key == self.lender.video_key() || self.other_video_key.iter().chain(&self.other_keys).any(|it| it == key)
    }
}

#[derive(Default)]
struct Ledger {
    by_number: HashMap<i64, Arc<Lent>>,
    /// What the temporary files that code was shown or gave stand for.
    by_path: HashMap<String, Value>,
    /// What was last asked about. Any other video that is only a path in its row is closed again.
    open: Option<Arc<Lent>>,
}

/// What a worker has been lent for some rows.
pub struct Loan {
    terms: Arc<Terms>,
    ledger: Mutex<Ledger>,
    has_media: AtomicBool,
    has_taken_media: AtomicBool,
    /// Whether it is for one row only, which may keep frames for later steps. Many would take too much memory.
    is_for_one: bool,
    table: Mutex<Option<Table>>,
}

/// `value` with `replace` applied to all that it holds, or `None` if that changes nothing.
fn replaced(value: &Value, replace: &mut impl FnMut(&Value) -> Result<Option<Value>>) -> Result<Option<Value>> {
    let mut copy = None;
    match value {
        Value::List(items) | Value::Tuple(items) => {
            for (place, item) in items.iter().enumerate() {
                if let Some(new) = replaced(item, replace)?
                    && let Value::List(items) | Value::Tuple(items) = copy.get_or_insert_with(|| value.clone())
                {
                    Arc::make_mut(items)[place] = new;
                }
            }
        }
        Value::Map(fields) => {
            for (key, field) in fields.iter() {
                if let Some(new) = replaced(field, replace)? {
                    copy.get_or_insert_with(|| value.clone()).as_map_mut().expect("a map").insert(key.clone(), new);
                }
            }
        }
        Value::Set(members) => {
            let members = replaced(&members.keys().cloned().collect(), replace)?;
            copy = members.map(|members| Value::set(members.items().to_vec()));
        }
        _ => return replace(value),
    }
    Ok(copy)
}

impl Loan {
    pub fn new(terms: Arc<Terms>, is_for_one: bool) -> Self {
        let (ledger, has_media, has_taken_media, table) = Default::default();
        Self { terms, is_for_one, ledger, has_media, has_taken_media, table }
    }

    /// Whether anything that came back was a file or a reference.
    pub fn has_taken_media(&self) -> bool {
        self.has_taken_media.load(Relaxed)
    }

    /// Changes with the files that `row` names.
    pub fn stamps(&self, row: &Row) -> u128 {
        let keys =
            [self.terms.video_key(&row.value)].into_iter().chain(self.terms.other_keys.iter().map(String::as_str));
        key_of(&keys.map(|key| self.terms.lender.stamps(row, key)).collect::<Vec<_>>())
    }

    /// Lets the row keep the frames that are decoded for the worker, if later steps take frames too.
    pub fn open_in_place(&self, row: &mut Row) -> Result<()> {
        let (terms, video_key) = (&self.terms, self.terms.video_key(&row.value));
        if self.is_for_one && terms.shares_frames() { terms.lender.open_in_place(row, video_key) } else { Ok(()) }
    }

    pub fn has_media(&self) -> bool {
        self.has_media.load(Relaxed)
    }

    /// What the paths of the run's temporary files start with.
    pub fn prefix(&self) -> &str {
        &self.terms.lender.prefix
    }

    /// Returns the names of its columns.
    pub fn lay_table(&self, table: Table) -> Value {
        self.table.lock().insert(table).names()
    }

    pub fn show_rows(&self, rows: Range<usize>) {
        self.table.lock().iter_mut().for_each(|table| table.shown = rows.clone());
    }

    /// The record of `row` as the worker gets it: with only the fields that it `reads`, if those are known.
    pub fn lend(&self, row: &mut Row, reads: Option<&[Value]>, cx: &Context) -> Result<Value> {
        let Terms { lender, other_keys, as_paths, .. } = &*self.terms;
        let video_key = self.terms.video_key(&row.value);
        self.open_in_place(row)?;
        let reads = reads.filter(|_| row.value.type_of() == Type::Map);
        let field = |key: &Value| Some((key.clone(), row.value.field(key.as_str()?)?.into_owned()));
        let narrowed = |keys: &[Value]| Map::from_distinct(keys.iter().filter_map(field).collect()).into();
        let record = reads.map_or_else(|| row.value.clone(), narrowed);
        let mut record = self.lend_value(&record, cx)?.unwrap_or(record);
        for key in [video_key].into_iter().chain(other_keys.iter().map(String::as_str).filter(|_| *as_paths)) {
            let Some(column) = record.field(key).and_then(|_| row.get(key)) else { continue };
            let named = &mut |item: &Value| match lender.named(item, key, key == video_key, row) {
                Some(lent) => self.lend_media(lent, cx).map(Some),
                None => self.lend_value(item, cx),
            };
            if column.type_of() != Type::Map
                && let Some(column) = replaced(&column, named)?
            {
                record.as_map_mut().expect("it has a field").insert(key, column);
            }
        }
        Ok(record)
    }

    fn lend_value(&self, value: &Value, cx: &Context) -> Result<Option<Value>> {
        replaced(value, &mut |value| match value {
            Value::Media(_) => self.lend_media(Lent::new(value.clone()), cx).map(Some),
            Value::Object(_) if value.as_object::<Pickled>().is_none() => {
                let pickled = self.terms.pickler.as_ref().map(|it| it.call(&mut [value.clone()], &[])).transpose()?;
                Ok(pickled.as_ref().map(Pickled::value))
            }
            // A sheet or a list on disk may hold anything, but JSON and Arrow hold only plain data.
            Value::Lazy(lazy) if tamis_json::raw(value).is_none() && lazy.store::<Column>().is_none() => {
                let plain = match value.elements() {
                    Some(elements) => elements.collect::<Result<Value>>()?,
                    None => value.parsed().into_owned(),
                };
                Ok(Some(self.lend_value(&plain, cx)?.unwrap_or(plain)))
            }
            _ => Ok(None),
        })
    }

    fn lend_media(&self, lent: Lent, cx: &Context) -> Result<Value> {
        static LENT: AtomicI64 = AtomicI64::new(0);
        self.has_media.store(true, Relaxed);
        if self.terms.as_paths {
            let path = self.path(&lent, cx)?;
            // A temporary file lasts as long as what it was written for.
            if path.text_form().starts_with(self.prefix()) {
                self.ledger.lock().by_number.insert(LENT.fetch_add(1, Relaxed), lent.into());
            }
            return Ok(path);
        }
        // A whole file is text to Python, and returns as nothing but its path.
        lent.own_file().map(|_| self.path(&lent, cx)).transpose()?;
        let (number, (class, label)) = (LENT.fetch_add(1, Relaxed), lent.kind());
        self.ledger.lock().by_number.insert(number, lent.into());
        Ok(Value::object(Reference { number: number.into(), class: class.into(), label: label.into() }))
    }

    fn path(&self, lent: &Lent, cx: &Context) -> Result<Value> {
        let path = self.terms.lender.file(lent, cx)?.to_string_lossy().into_owned();
        if path.starts_with(self.prefix()) {
            self.ledger.lock().by_path.insert(path.clone(), lent.value.clone());
        }
        Ok(path.into())
    }

    fn lent(&self, number: &Value) -> Result<Arc<Lent>> {
        let found =
            if let Value::Int(number) = number { self.ledger.lock().by_number.get(number).cloned() } else { None };
        found.ok_or_else(gone)
    }

    /// `question` is `(what, a reference's number or a column's name, details)`.
    pub fn answer(loan: Option<&Self>, question: &Value, cx: &Context) -> Result<Value> {
        let (loan, [what, subject, details]) = (loan.ok_or_else(gone)?, parts(question));
        if what.as_str() == Some("column") {
            return loan.table.lock().as_mut().ok_or_else(gone)?.column(subject);
        }
        let (lent, lender) = (loan.lent(subject)?, &loan.terms.lender);
        let before = loan.ledger.lock().open.replace(lent.clone());
        before.iter().filter(|before| !Arc::ptr_eq(before, &lent)).for_each(|before| before.close());
        match what.as_str() {
            Some("path") => loan.path(&lent, cx),
            Some("facts") => lent.facts(cx),
            _ => lender.pictures(&lent, details, loan.is_for_one, cx),
        }
    }

    /// A whole record that came back from a worker in `folder`.
    pub fn take_back(&self, record: Value, folder: &Path) -> Result<Value> {
        let Value::Map(fields) = record else { return self.take_back_field(&Value::Null, record, None, folder) };
        let field = |(key, value)| self.take_back_field(&key, value, None, folder).map(|value| (key, value));
        let fields = Arc::unwrap_or_clone(fields).into_iter().map(field).collect::<Result<_>>()?;
        Ok(Map::from_distinct(fields).into())
    }

    /// `sent` is the record of its row, and that record as it was lent.
    pub fn take_back_field(
        &self,
        key: &Value,
        value: Value,
        sent: Option<(&Value, &Value)>,
        folder: &Path,
    ) -> Result<Value> {
        let media_key = key.as_str().filter(|key| self.terms.is_media_key(key));
        if let Some((key, (record, lent))) = media_key.zip(sent)
            && lent.field(key).is_some_and(|lent| *lent == value)
        {
            self.has_taken_media.fetch_or(self.has_media(), Relaxed);
            return Ok(record.field(key).map_or(value, |field| field.into_owned()));
        }
        let value = if media_key.is_some() { value.resolved().into_owned() } else { value };
        let original = &mut |value: &Value| match value {
            Value::Str(path) if path.starts_with(self.prefix()) => {
                let known = self.ledger.lock().by_path.get(path.as_str()).cloned();
                known.map_or_else(|| self.terms.lender.adopt(Path::new(path), media_key), |known| Ok(Some(known)))
            }
            Value::Str(path) if media_key.is_some() && self.terms.resolves_paths => {
                self.terms.lender.adopt_relative(Path::new(path), folder)
            }
            _ => value.as_object::<Reference>().map(|it| Ok(self.lent(&it.number)?.value.clone())).transpose(),
        };
        let taken = replaced(&value, original).transpose().inspect(|_| self.has_taken_media.store(true, Relaxed));
        taken.unwrap_or(Ok(value))
    }

    /// Makes `child` a clip of `parent`, if it has a video.
    pub fn make_clip(&self, child: &mut Row, parent: &Row, is_alone: bool) -> Result<()> {
        let keys = [&child.value, &parent.value].map(|record| self.terms.video_key(record));
        self.terms.lender.make_clip(child, parent, keys, is_alone)
    }
}

fn gone() -> Error {
    Error::row("a clip or a batch is used after the call that it was given to").hint("take what is needed of it sooner")
}
