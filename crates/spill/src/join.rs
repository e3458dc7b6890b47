//! Adds to each record the fields of the records in a file that have its key.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tamis_core::{
    BigInt, Build, Context, Error, ErrorKind, Flow, Map, NodeRef, Operator, Outcome, Processor, Result, Row, RowId,
    Source, Str, Traits, Type, Value, did_you_mean, parameters,
};
use tamis_io::JoinedColumns;

use crate::field::Field;
use crate::store::{Budget, Codec, Identities, Table, hash, put_number, take_number};

/// A record without a match gets at most this many null fields, however much the file's records differ.
const MOST_COLUMNS: usize = 1000;

parameters! {
    /// Adds to each record the fields of the records in a file that have the same key.
    ///
    /// A record comes out once for each match, in the file's order. Keys are compared as in Python, and null or missing
    /// ones match nothing. Where a key of the file is only ever text, as in a CSV file, or only ever a number, 7 and
    /// "7" match, but not "07". Records without a match are counted. A broken record in the file stops the run. What
    /// does not fit in memory goes to disk.
    pub struct Join {
        /// The file, or a loader.
        source: NodeRef,
        /// The key on both sides: a field or a dotted path, or several.
        on: Option<Vec<Str>>,
        /// The key in the flow's records, if it differs from the file's.
        left_on: Option<Vec<Str>>,
        /// The key in the file.
        right_on: Option<Vec<Str>>,
        /// `inner` drops a record without a match; `left` keeps it, with null for the file's fields.
        how: Str = "inner",
        /// Added to the name of a field of the file that the record already has.
        suffix: Str = "_right",
    }
}

impl Processor for Join {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let keys = match (self.on, self.left_on, self.right_on) {
            (Some(on), None, None) => Some((on.clone(), on)),
            (None, left, right) => left.zip(right),
            _ => None,
        };
        let Some((left, right)) = keys.filter(|(left, right)| !left.is_empty() && left.len() == right.len()) else {
            return Err(Error::usage("give either `on`, or both `left_on` and `right_on` with as many keys in each"));
        };
        if self.how != "inner" && self.how != "left" {
            return Err(Error::usage(format!("`how` takes `inner` or `left`, not '{}'", self.how)));
        }
        if self.suffix.is_empty() {
            return Err(Error::usage("`suffix` cannot be empty"));
        }
        let source = build.source(&self.source)?;
        if source.is_endless() {
            return Err(Error::usage("`source` never ends, so it cannot be read before the first record"));
        }
        let key =
            |(left, right)| Key { left: Field::new(left), right: Field::new(right), texts: false, numbers: false };
        let types = build.shared.get_or(JoinedColumns::default);
        build.step(Step {
            description: source.describe()?,
            source,
            keys: left.into_iter().zip(right).map(key).collect(),
            keeps_unmatched: self.how == "left",
            suffix: self.suffix,
            budget: Budget::new(&build.settings.memory),
            codec: Codec::local(),
            types,
            identities: Identities::default(),
            table: None,
            columns: Map::new(),
            unmatched: AtomicUsize::new(0),
        })
    }
}

struct Key {
    left: Field,
    right: Field,
    /// Which kinds of value the file has for it.
    texts: bool,
    numbers: bool,
}

impl Key {
    /// A record's key as the kind of value that the file has.
    fn adapt<'a>(&self, key: Cow<'a, Value>) -> Cow<'a, Value> {
        match (key.type_of(), self.texts, self.numbers) {
            (Type::Int | Type::Float, true, false) => Cow::Owned(key.to_string().into()),
            (Type::Str, false, true) => spelled_number(&key.text_form()).map_or(key, Cow::Owned),
            _ => key,
        }
    }
}

/// The number that Python writes in just this way.
fn spelled_number(text: &str) -> Option<Value> {
    let whole = || (text.len() <= tamis_json::MAX_DIGITS).then(|| text.parse::<BigInt>().ok()).flatten();
    let number = whole().map(Value::from).or_else(|| text.parse().ok().map(Value::Float));
    number.filter(|number| number.to_string() == text)
}

fn matches_nothing(key: &Value) -> bool {
    key.is_null() || key.as_f64().is_some_and(f64::is_nan)
}

struct Step {
    source: Arc<dyn Source>,
    description: String,
    keys: Vec<Key>,
    keeps_unmatched: bool,
    suffix: Str,
    budget: Arc<Budget>,
    codec: Codec,
    types: Arc<JoinedColumns>,
    identities: Identities,
    /// From a key to the place of the entry before it with that key, counted from 1, and a record of the file.
    table: Option<Table>,
    /// The file's fields, all null.
    columns: Map,
    unmatched: AtomicUsize,
}

impl Step {
    /// Takes in a record of the file, and says whether it has a key.
    fn load(&mut self, table: &mut Table, record: &Value, bytes: &mut Vec<u8>) -> Result<bool> {
        for name in record.parsed().as_map().into_iter().flat_map(Map::keys) {
            if self.columns.len() < MOST_COLUMNS && !self.columns.contains_key(name) {
                self.columns.push(name.clone(), Value::Null);
            }
        }
        bytes.clear();
        for key in &mut self.keys {
            let value = key.right.of(record)?;
            if matches_nothing(&value) {
                return Ok(false);
            }
            key.texts |= value.type_of() == Type::Str;
            key.numbers |= matches!(value.type_of(), Type::Int | Type::Float);
            self.identities.write(&value, bytes);
        }
        let (key_end, hash) = (bytes.len(), hash(bytes));
        let earlier = table.place_of(hash, bytes)?;
        put_number(bytes, earlier.map_or(0, |place| place + 1));
        self.codec.encode(record, bytes)?;
        table.insert(hash, &bytes[..key_end], &bytes[key_end..], earlier).map(|()| true)
    }

    fn no_keys(&self) -> Error {
        let names = || self.keys.iter().map(|key| key.right.name.as_str());
        let columns = || self.columns.keys().filter_map(Value::as_str);
        let similar = names().find(|name| !self.columns.contains_key(*name)).and_then(|it| did_you_mean(it, columns()));
        let all = || format!("its fields are: {}", columns().take(20).collect::<Vec<_>>().join(", "));
        Error::run(format!("no record of {} has `{}`", self.description, names().collect::<Vec<_>>().join("` and `")))
            .hint(similar.unwrap_or_else(all))
    }

    /// The file's records with the key of `record`, or why there are none.
    fn matches(&self, record: &Value) -> Result<Result<Vec<Value>, Cow<'static, str>>> {
        let (table, mut bytes) = (self.table.as_ref().expect("opened"), Vec::with_capacity(64));
        for key in &self.keys {
            let value = key.left.of(record)?;
            if matches_nothing(&value) {
                return Ok(Err(format!("`{}` is null or missing", key.left.name).into()));
            }
            self.identities.write(&key.adapt(value), &mut bytes);
        }
        let read = |_, mut entry: &[u8]| (take_number(&mut entry).checked_sub(1), self.codec.decode(&mut entry));
        let Some((mut earlier, last)) = table.find(hash(&bytes), &bytes, read)? else {
            return Ok(Err("no record of the joined file has its key".into()));
        };
        let mut matches = vec![last?];
        while let Some(place) = earlier {
            let other;
            (earlier, other) = read(place, table.entries().get(place, &mut bytes)?.1);
            matches.push(other?);
        }
        matches.reverse();
        Ok(Ok(matches))
    }

    fn merge(&self, record: &mut Value, other: &Map) {
        let Some(fields) = record.as_map_mut() else { return };
        let is_shared_key = |name: &Value| {
            name.as_str()
                .is_some_and(|name| self.keys.iter().any(|key| key.left.name == name && key.right.name == name))
        };
        for (name, value) in other.iter().filter(|(name, _)| !is_shared_key(name)) {
            let (mut free, mut renamed) = (name.clone(), false);
            while fields.contains_key(&free) || renamed && other.contains_key(&free) {
                (free, renamed) = (format!("{free}{}", self.suffix).into(), true);
            }
            fields.push(free, value.clone());
        }
    }
}

impl Operator for Step {
    fn traits(&self) -> Traits {
        let note = Some(format!("with {}", self.description));
        Traits { fans_out: true, note, ..Traits::default() }
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        let stop = |id: &RowId, error: Error| match error.kind {
            ErrorKind::Row => Error::run(error.message)
                .at(id.place())
                .hint(error.hint.unwrap_or_else(|| "mend or remove this record of the joined file".into())),
            _ => error,
        };
        let (mut table, mut bytes) = (Table::new(&self.budget, self.budget.share()), Vec::new());
        let (mut records, mut with_key) = (0, 0);
        for split in self.source.splits()? {
            for chunk in self.source.read(Arc::new(split), cx)? {
                cx.check_stop()?;
                let batch = (chunk?.parse)()?;
                if let Some((id, error)) = batch.unreadable.into_iter().next() {
                    return Err(stop(&id, error));
                }
                batch.rows.first().into_iter().for_each(|row| self.types.add(&row.value, &self.suffix));
                for row in batch.rows {
                    let has_key =
                        self.load(&mut table, &row.value, &mut bytes).map_err(|error| stop(&row.id, error))?;
                    (records, with_key) = (records + 1, with_key + usize::from(has_key));
                }
            }
        }
        if records > 0 && with_key == 0 {
            return Err(self.no_keys());
        }
        cx.count("file_records_without_key", records - with_key);
        self.table = Some(table);
        Ok(())
    }

    fn process(&self, row: &mut Row, _cx: &Context) -> Result<Outcome> {
        let merge = |record: &mut Value, other: &Value| other.parsed().as_map().map(|other| self.merge(record, other));
        Ok(match self.matches(&row.value)? {
            Ok(matches) if matches.len() == 1 => {
                merge(&mut row.value, &matches[0]);
                Outcome::Keep
            }
            Ok(mut matches) => {
                row.value.parse_in_place();
                for joined in &mut matches {
                    let other = std::mem::replace(joined, row.value.clone());
                    merge(joined, &other);
                }
                Outcome::Expand(matches)
            }
            Err(reason) => {
                self.unmatched.fetch_add(1, Relaxed);
                if !self.keeps_unmatched {
                    return Ok(Outcome::Drop(reason));
                }
                self.merge(&mut row.value, &self.columns);
                Outcome::Keep
            }
        })
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        cx.count("unmatched", *self.unmatched.get_mut());
        self.budget.report(cx)
    }
}
