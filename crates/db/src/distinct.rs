//! Asks a store which keys it has, and tells it of new ones once their rows are safe.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tamis_core::{
    Build, Context, Error, Flow, Lineages, Map, NodeRef, Operator, Outcome, Pairs, Processor, Result, Row, Served,
    Service, Settings, Str, Traits, Type, Value, parameters,
};

use crate::client::Client;
use crate::link::{Fault, Session, Target, write_json};
use crate::queue::Courier;
use crate::stores;
use crate::witness::Written;

const KEYS_AT_ONCE: usize = 500;
const CONNECTIONS: usize = 4;

parameters! {
    /// Keeps the first record for each key, unless a database has that key.
    pub struct DistinctByDatabase {
        /// The client.
        db_client: Client,
        /// The field that holds the key, or a dotted path. By default the record is the key.
        key: Option<Str>,
        /// Whether to add the new keys, once the run has published its result. Only rows that were written count. By
        /// default true for Redis; any other store is expected to get its keys from a writer.
        record: Option<bool>,
        /// Options that win over the client's, such as `table` or `key_col`.
        kwargs: Pairs,
    }

    /// Whether a database has a record with this key.
    pub struct Exists {
        /// The key.
        _id: Value,
        /// The client.
        db: Client,
        /// Options that win over the client's, such as `table` or `key_col`.
        kwargs: Pairs,
    }
}

struct Lookup {
    target: Arc<Target>,
    idle: Mutex<Vec<Session>>,
}

impl Lookup {
    fn ask(&self, session: &mut Session, keys: &[Value]) -> Result<Vec<Result<Value>>> {
        match session.patiently(|link, _| link.has(keys)) {
            Ok(found) => Ok(found.into_iter().map(|it| Ok(it.into())).collect()),
            Err(fault @ Fault::Refused(_)) if keys.len() == 1 => Ok(vec![Err(self.target.error(fault))]),
            Err(Fault::Refused(_)) => {
                let (first, second) = keys.split_at(keys.len() / 2);
                Ok([self.ask(session, first)?, self.ask(session, second)?].concat())
            }
            Err(fault) => Err(self.target.error(fault)),
        }
    }
}

impl Service for Lookup {
    fn traits(&self) -> Traits {
        let note = Some(self.target.place());
        Traits { batch: Some(KEYS_AT_ONCE), concurrency: Some(CONNECTIONS), note, ..Traits::default() }
    }

    fn call_all(&self, calls: &[Vec<Value>], cx: &Context) -> Result<Vec<Result<Value>>> {
        let is_key = |key: &Value| matches!(key.type_of(), Type::Str | Type::Int | Type::Float);
        let keys: Vec<_> = calls.iter().map(|call| call[0].resolved().into_owned()).filter(is_key).collect();
        let idle = self.idle.lock().pop();
        let mut session = idle.unwrap_or_else(|| Session::new(self.target.clone(), cx.stop_flag()));
        let mut found = if keys.is_empty() { Vec::new() } else { self.ask(&mut session, &keys)? }.into_iter();
        self.idle.lock().push(session);
        let verdict = |call: &Vec<Value>| match is_key(&call[0]) {
            true => found.next().expect("one for each key"),
            false => Err(Error::row(format!("the key is {}, not text or a number", call[0].kind()))),
        };
        Ok(calls.iter().map(verdict).collect())
    }
}

impl Served for Exists {
    fn service(self, _: &Settings, _: Option<&mut Build>) -> Result<(Vec<Value>, Box<dyn Service>)> {
        let target = self.db.target(&[], &self.kwargs.0)?;
        Ok((vec![self._id], Box::new(Lookup { target, idle: Mutex::default() })))
    }
}

impl Processor for DistinctByDatabase {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let target = self.db_client.target(&[], &self.kwargs.0)?;
        let records = self.record.unwrap_or(std::ptr::eq(target.kind, &stores::redis::KIND));
        let records = records && build.host.sandbox.is_none();
        let within = NodeRef(format!("Distinct({})", Value::from(self.key.clone()).repr()).into());
        let (lookup, written) = (Lookup { target, idle: Mutex::default() }, build.shared.get_or(Written::default));
        written.is_wanted.fetch_or(records, Relaxed);
        // The look-up comes first, so that every record without a key fails, and not just the first.
        let lookup = build.step(Unknown { lookup, key: self.key, records, new: Mutex::new(None), written })?;
        Ok(Flow::Chain(vec![lookup, build.flow(&within)?]))
    }
}

struct Unknown {
    lookup: Lookup,
    key: Option<Str>,
    records: bool,
    /// A line for each new key, with the hash of its row.
    new: Mutex<Option<BufWriter<File>>>,
    written: Arc<Written>,
}

impl Unknown {
    fn key_of(&self, record: &Value) -> Value {
        let Some(key) = &self.key else { return record.clone() };
        record.field(key).or_else(|| record.at(&key.split('.').collect::<Vec<_>>())).unwrap_or_default().into_owned()
    }

    /// Each new key with the hash of its row.
    fn noted(&self, file: &mut File) -> Result<impl Iterator<Item = Result<(u64, Value)>> + use<>> {
        let lines = file.rewind().and_then(|()| file.try_clone()).map(|file| BufReader::new(file).lines());
        Ok(lines.map_err(Error::run)?.map(|line| {
            let line = line.map_err(Error::run)?;
            let (hash, key) = line.split_once(' ').expect("written so");
            Ok((hash.parse().expect("written so"), tamis_json::parse(key.as_bytes())?.resolved().into_owned()))
        }))
    }
}

impl Operator for Unknown {
    fn traits(&self) -> Traits {
        Traits { confirms: self.records, ..self.lookup.traits() }
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        let folder = &self.lookup.target.scratch;
        let file = self.records.then(|| tempfile::tempfile_in(folder)).transpose().map_err(Error::writing(folder))?;
        *self.new.get_mut() = file.map(BufWriter::new);
        Ok(())
    }

    fn process_batch(&self, rows: &mut [Row], cx: &Context) -> Result<Vec<Result<Outcome>>> {
        let (calls, mut lines): (Vec<_>, _) =
            (rows.iter().map(|row| vec![self.key_of(&row.value)]).collect(), Vec::new());
        let outcome = |((row, call), is_known): ((&Row, &Vec<Value>), Result<Value>)| {
            if is_known?.is_truthy() {
                return Ok(Outcome::Drop("the database has this key".into()));
            }
            let mut line = format!("{} ", Lineages::hash(&row.id)).into_bytes();
            write_json(&mut line, &call[0])?;
            lines.extend(line.into_iter().chain(*b"\n"));
            Ok(Outcome::Keep)
        };
        let outcomes = rows.iter().zip(&calls).zip(self.lookup.call_all(&calls, cx)?).map(outcome).collect();
        let written = self.new.lock().iter_mut().try_for_each(|file| file.write_all(&lines));
        written.map(|()| outcomes).map_err(Error::writing(&self.lookup.target.scratch))
    }

    fn confirm(&mut self, failed: &Lineages) -> Result<()> {
        let (Some(file), target) = (self.new.get_mut().take(), &self.lookup.target) else { return Ok(()) };
        let mut file = file.into_inner().map_err(Error::writing(&target.scratch))?;
        // A failed row's key may also be noted for its duplicates, which were dropped.
        let failing = self.noted(&mut file)?.filter(|it| it.as_ref().map_or(true, |(hash, _)| failed.has(*hash)));
        let failing = failing.map(|it| Ok((it?.1, Value::Null))).collect::<Result<Map>>()?;
        let is_safe =
            |(hash, key): &(u64, Value)| !failing.contains_key(key) && (failed.is_vague || self.written.has(*hash));
        let mut courier = Courier { session: Session::new(target.clone(), Arc::default()), is_replaying: true };
        let encoder = courier.session.patiently(|link, _| link.encoder()).map_err(|fault| target.error(fault))?;
        let mut safe = self.noted(&mut file)?.filter(|it| it.as_ref().map_or(true, is_safe));
        let (field, unrecorded) = (stores::key_field(target), |error| Error::run(error).at("cannot record a key"));
        loop {
            let keys = safe.by_ref().take(KEYS_AT_ONCE).map(|it| Ok(it?.1)).collect::<Result<Vec<_>>>()?;
            if keys.is_empty() {
                return Ok(());
            }
            let mut items = Vec::new();
            for (key, is_known) in keys.iter().zip(self.lookup.ask(&mut courier.session, &keys)?) {
                // A writer may have stored its record since, which the bare key would replace.
                if !is_known.map_err(unrecorded)?.is_truthy() {
                    items.extend(encoder(&Map::from([(field, key.clone())]), &|_| 0)?);
                }
            }
            let verdicts = courier.send_all(&items.iter().collect::<Vec<_>>(), items.len())?;
            verdicts.into_iter().try_for_each(|it| it.map(drop).map_err(unrecorded))?;
        }
    }
}
