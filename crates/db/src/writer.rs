//! The step that writes records. A row goes on only once the store has it, so no checkpoint is ahead of the store.

use std::sync::Arc;

use tamis_core::{
    Applied, Arguments, Build, Context, Error, ErrorKind, Flow, Operator, Ordered, Pairs, Processor, Rejects, Result,
    Row, Settings, Str, Traits, Turn, Type, Utility, Value, key_of, parameters,
};
use xxhash_rust::xxh3::xxh3_128;

use crate::client::Client;
use crate::link::{Encoder, Item, Session, Target};
use crate::queue::{LANES, Queue};

parameters! {
    /// Writes each record to a database, and passes it on. A record that the database refuses is a failed row.
    pub struct DatabaseWriter {
        /// The client.
        db: Client,
        /// 'upsert' replaces a record with the same key, and 'insert' fails the new one. By default 'upsert'.
        write_mode: Option<Str>,
        /// Options that win over the client's, such as `table` or `buffer_size`.
        kwargs: Pairs,
    }

    /// For `Map`: writes a record, or a list of them, as `DatabaseWriter` does.
    pub struct Upsert {
        /// The record or the list.
        row: Value,
        /// The client.
        db: Client,
        /// Options that win over the client's, such as `table` or `write_mode`.
        kwargs: Pairs,
    }
}

impl Processor for DatabaseWriter {
    fn build(mut self, build: &mut Build) -> Result<Flow> {
        // In SmartETL, this `mode` is the buffer's.
        self.kwargs.0.retain(|(name, value)| name != "mode" || !matches!(value.as_str(), Some("batch" | "single")));
        self.kwargs.0.push(("mode".into(), self.write_mode.into()));
        step(self.db.target(&[], &self.kwargs.0)?, None, build)
    }
}

impl Utility for Upsert {
    fn call(self, _: &Settings) -> Result<Value> {
        Err(Error::run("`gestata.dbops.upsert` must be a step of its own")
            .hint("write `Map('gestata.dbops.upsert', db)` or `DatabaseWriter(db)`"))
    }
}

impl Upsert {
    pub fn step(to: &Applied, arguments: &Arguments, build: &mut Build) -> Result<Flow> {
        if to.keys.len() > 1 || to.target.as_ref() != to.keys.first() {
            return Err(Error::usage("it takes one `key` at most, and no `target_key`"));
        }
        let Self { db, kwargs, .. } = to.bind(arguments)?;
        step(db.target(&[], &kwargs.0)?, to.target.clone(), build)
    }
}

/// Writes the field `key` of each record, or else the record.
pub fn step(target: Arc<Target>, key: Option<Str>, build: &mut Build) -> Result<Flow> {
    build.step(Writer { target, key, is_trial: build.host.sandbox.is_some(), open: None })
}

struct Writer {
    target: Arc<Target>,
    key: Option<Str>,
    /// A trial writes nothing.
    is_trial: bool,
    open: Option<Open>,
}

struct Open {
    encoder: Encoder,
    queue: Arc<Queue>,
    /// Tells this job from others.
    job: u64,
}

impl Drop for Open {
    fn drop(&mut self) {
        self.queue.close();
    }
}

impl Operator for Writer {
    fn traits(&self) -> Traits {
        let (target, concurrency) = (&self.target, Some(LANES).filter(|_| !self.is_trial));
        let (sends_to, note) = (Some(target.name().to_owned()), Some(target.place()));
        let appends = target.only_inserts() || target.kind.only_appends;
        Traits { concurrency, sends_to, note, appends, resumes: true, ..Traits::default() }
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        if !self.is_trial {
            let mut session = Session::new(self.target.clone(), cx.stop_flag());
            let encoder = session.patiently(|link, _| link.encoder()).map_err(|fault| self.target.error(fault));
            let encoder = encoder.map_err(|it| if it.kind == ErrorKind::Row { Error::run(it) } else { it })?;
            let job = cx.past.began.unwrap_or_else(|| fastrand::u64(..));
            self.open = Some(Open { encoder, queue: Queue::start(session, cx.past.is_taken_up)?, job });
        }
        Ok(())
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        (!self.is_trial).then_some(self)
    }
}

impl Open {
    fn encode(&self, record: &Value, row: &Row, member: Option<usize>) -> Result<Option<Item>> {
        let record = record.parsed();
        let fields =
            record.as_map().ok_or_else(|| Error::row(format!("the record is {}, not an object", record.kind())));
        (self.encoder)(fields?, &|bytes| key_of(&(self.job, row.id.stable(), member, xxh3_128(bytes))))
    }
}

/// A record, by the place of its row and its own in that row's list.
type Origin = (usize, Option<usize>);

impl Ordered for Writer {
    fn prepare<'a>(&'a self, rows: Vec<Row>, _: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        let open = self.open.as_ref().expect("opened before any row");
        let (mut items, mut origins, mut failures, mut skipped) = (Vec::new(), Vec::<Origin>::new(), Vec::new(), 0);
        for (place, row) in rows.iter().enumerate() {
            let mut add = |record: Result<Value>, member| match record.and_then(|it| open.encode(&it, row, member)) {
                Ok(Some(item)) => _ = (items.push(item), origins.push((place, member))),
                Ok(None) => skipped += 1,
                Err(error) => failures.push(((place, member), error)),
            };
            match self.key.as_ref().map_or(Some(row.value.clone()), |key| Some(row.value.field(key)?.into_owned())) {
                Some(list)
                    if list.type_of() != Type::Map
                        && let Some(records) = list.elements() =>
                {
                    records.enumerate().for_each(|(member, record)| add(record, Some(member)));
                }
                Some(record) => add(Ok(record), None),
                None => cx.count("key_missing", 1),
            }
        }
        cx.count("records_with_nothing_to_store", skipped);
        Ok(Box::new(move |rejects| {
            let (queue, receiver) = (open.queue.clone(), open.queue.push(items, cx)?);
            rejects.afterwards(Box::new(move |rows, can_wait, rejects, cx| {
                let verdicts = queue.wait(&receiver, !can_wait, cx)?;
                let count = |earlier| verdicts.iter().filter(|it| it.as_ref().is_ok_and(|it| *it == earlier)).count();
                cx.count("records_written", count(false));
                cx.count("records_written_before", count(true));
                failures.extend(origins.into_iter().zip(verdicts).filter_map(|(at, it)| Some((at, it.err()?))));
                settle(rows, failures, rejects)
            }));
            Ok(rows)
        }))
    }
}

/// Lists the failures. A list goes on although some of its records have failed.
fn settle(mut rows: Vec<Row>, mut failures: Vec<(Origin, Error)>, rejects: &mut dyn Rejects) -> Result<Vec<Row>> {
    failures.sort_by_key(|(origin, _)| *origin);
    for ((place, member), error) in failures {
        match member {
            Some(member) => rejects.fail(&rows[place], error.at(format!("record {} of the list", member + 1)))?,
            None => rejects.fail(&rows[place], error).map(|()| rows[place].value = Value::Null)?,
        }
    }
    rows.retain(|row| !row.value.is_null());
    Ok(rows)
}
