//! One operator outside any run, opened once and called on batches.

use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::{Mutex, RwLock};
use tamis_core::params;
use tamis_core::{
    Batch, Chunks, Context, Error, ErrorKind, Exporting, Family, Flow, Form, Host, Map, Operator, Outcome, Part,
    Reject, RejectSink, Result, Row, RowId, STATS, Settings, Shared, Source, Split, Step, Traits, Value,
};
use tamis_engine::Job;
use tamis_ops::Layout;
use xxhash_rust::xxh3::Xxh3;

use crate::REGISTRY;
use crate::assemble::{Assembler, plain};
use crate::options::RunOptions;

/// An operator in Data-Juicer's form.
pub struct Direct {
    name: String,
    operator: RwLock<Box<dyn Operator>>,
    is_open: Mutex<bool>,
    settings: Settings,
    /// Where new files go, unless the operator names a folder.
    folder: PathBuf,
    /// The statistics that it computes.
    pub stats: Vec<String>,
}

/// The records that one gives way to, and an error for each part of it that failed.
pub type Parts = Vec<Result<Value>>;

/// A row is named by its media and text, so that ids, file names and seeds do not depend on its place in a batch.
fn split_of(record: &Value) -> Split {
    let mut hash = Xxh3::new();
    let fields = record.as_map().into_iter().flat_map(Map::values);
    fields.filter(|field| field.as_map().is_none()).for_each(|field| field.hash(&mut hash));
    Split { path: "bytes".into(), name: hash.finish().to_string(), part: Part::Whole, input: 0, weight: 1 }
}

impl Direct {
    /// Checks the parameters, and loads no model. `options` are keys of a recipe.
    pub fn new(name: &str, parameters: &Map, options: &Map, folder: PathBuf, host: &Host) -> Result<Self> {
        let (mut mistakes, mut shared) = (Vec::new(), Shared::default());
        let options: RunOptions = params::read(&plain(options), &mut mistakes);
        let checked = options.check(&folder, &mut mistakes);
        let (assembler, layout) = (Assembler::new(&options, &checked, host), Layout::of(&mut shared));
        let mut settings = checked.settings;
        layout.lock().row_per_clip = Some(false);
        let mut build = assembler.build(&settings, host, &mut shared);
        let (entry, given) = (REGISTRY.find(Family::Operator, name)?, plain(parameters));
        if let Some(reason) = (entry.needs_juicer)(&given) {
            return Err(Error::usage(format!("{reason}, so only Data-Juicer's own `{name}` gives this result"))
                .hint("import it from `data_juicer`, or name it in a recipe"));
        }
        entry.configure(&given, &mut build);
        mistakes.append(&mut build.mistakes);
        let Some(step) = build.steps.pop().filter(|_| mistakes.is_empty()) else {
            let mistakes: Vec<_> = mistakes.iter().map(|mistake| mistake.error.to_string()).collect();
            return Err(Error::usage(mistakes.join("\n")));
        };
        let Settings { video_key, image_key, audio_key, .. } = &mut settings;
        for (name, key) in [("video_key", video_key), ("image_key", image_key), ("audio_key", audio_key)] {
            parameters.get(name).and_then(Value::as_str).into_iter().for_each(|own| own.clone_into(key));
        }
        let stats = layout.lock().stats.iter().cloned().collect();
        Ok(Self { name: name.into(), operator: step.operator.into(), is_open: false.into(), settings, folder, stats })
    }

    /// What becomes of each record, with media as paths or bytes. A filter adds its statistics and drops nothing.
    pub fn call(self: &Arc<Self>, records: Vec<Value>, stop: Arc<AtomicBool>) -> Result<Vec<Parts>> {
        let results = Arc::new(Mutex::new(vec![Vec::new(); records.len()]));
        let operator = Box::new(Call { direct: self.clone(), results: results.clone() });
        let job = Job {
            source: &Records(records),
            steps: &mut [Step { name: self.name.clone(), operator, skip_errors: false, demand: Default::default() }],
            flow: &Flow::Step(0),
            serial: false,
            sink: None,
            rejects: &mut Unlisted,
            drops_to_list: 0,
            threads: self.settings.threads,
            memory_limit: self.settings.memory.limit,
            skip_errors: false,
            stop,
            on_progress: &|_| (),
            safeguards: Default::default(),
        };
        job.run().1.and(self.settings.store.outage()).map(|()| std::mem::take(&mut *results.lock()))
    }

    /// Whether a filter keeps a row that has these statistics. Nothing is measured, and no model is loaded.
    pub fn keeps(&self, stats: &Map) -> Result<bool> {
        let mut videos = None;
        for name in &self.stats {
            let values = stats.get(name).map(Value::items);
            let is_whole = |values: &&[Value]| {
                values.iter().all(|value| value.as_f64().is_some()) && videos.is_none_or(|count| count == values.len())
            };
            let missing = || {
                Error::row(format!("`{STATS}` has no number for each video in `{name}`"))
                    .hint("call `compute_stats` first")
            };
            videos = Some(values.filter(is_whole).ok_or_else(missing)?.len());
        }
        let Some(videos @ 1..) = videos else { return Ok(true) };
        // A filter uses the statistics that it finds if there is one for each of its media files.
        let Settings { video_key, image_key, audio_key, .. } = &self.settings;
        let media = [video_key, image_key, audio_key].map(|key| (&**key, Value::from(vec![Value::Null; videos])));
        let record = Value::from(media.into_iter().chain([(STATS, stats.clone().into())]).collect::<Map>());
        let mut row = Row::new(RowId::new(&Arc::new(split_of(&Value::Null)), 0), record);
        Ok(matches!(self.operator.read().process(&mut row, &Context::default())?, Outcome::Keep))
    }

    fn export(&self, value: &mut Value, cx: &Context) -> Result<()> {
        match value {
            Value::Media(media) => {
                let to = Exporting { form: Form::Path, folder: &self.folder, store: &self.settings.store };
                *value = media.export(&to, cx)?;
            }
            Value::List(items) => Arc::make_mut(items).iter_mut().try_for_each(|item| self.export(item, cx))?,
            Value::Map(fields) => Arc::make_mut(fields).values_mut().try_for_each(|field| self.export(field, cx))?,
            _ => {}
        }
        Ok(())
    }

    fn process(&self, record: Value, cx: &Context) -> Result<Parts> {
        let mut row = Row::new(RowId::new(&Arc::new(split_of(&record)), 0), record);
        // A thread that waits inside the operator takes on another row, and so reads again.
        let mut parts = match self.operator.read_recursive().process(&mut row, cx) {
            Ok(Outcome::Keep | Outcome::Drop(_)) => vec![Ok(row.value)],
            Ok(Outcome::Become(value)) => vec![Ok(value)],
            Ok(Outcome::Expand(values)) => values.into_iter().map(Ok).collect(),
            Ok(Outcome::Stream(values)) => values.collect(),
            Ok(Outcome::Replace(rows)) => rows.into_iter().map(|row| Ok(row?.value)).collect(),
            Ok(Outcome::Marred(error)) => vec![Ok(row.value), Err(error)],
            Err(error) => vec![Err(error)],
        };
        parts.extend(parts.is_empty().then(|| Err(Error::row(Outcome::NO_RECORDS))));
        let finish = |part: Result<Value>| match part.and_then(|mut it| self.export(&mut it, cx).map(|()| it)) {
            Err(error) if error.kind != ErrorKind::Row => Err(error),
            part => Ok(part),
        };
        parts.into_iter().map(finish).collect()
    }
}

/// The one step of the run that a call is.
struct Call {
    direct: Arc<Direct>,
    results: Arc<Mutex<Vec<Parts>>>,
}

impl Operator for Call {
    fn traits(&self) -> Traits {
        self.direct.operator.read_recursive().traits()
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        let mut is_open = self.direct.is_open.lock();
        if !*is_open {
            self.direct.operator.write().open(cx)?;
            *is_open = true;
        }
        Ok(())
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let parts = self.direct.process(row.value.clone(), cx)?;
        self.results.lock()[row.id.ordinal as usize] = parts;
        Ok(Outcome::Keep)
    }

    /// A light filter writes nothing, so closing it only lets it object to its input as a whole.
    fn close(&mut self, cx: &Context) -> Result<()> {
        let Traits { filter_rank, heavy, .. } = self.traits();
        if filter_rank.is_some() && !heavy { self.direct.operator.write().close(cx) } else { Ok(()) }
    }
}

struct Records(Vec<Value>);

impl Source for Records {
    fn splits(&self) -> Result<Vec<Split>> {
        Ok(vec![split_of(&Value::Null)])
    }

    fn read(&self, split: Arc<Split>, _: &Context) -> Result<Chunks> {
        let rows = (0..).zip(&self.0).map(|(place, record)| Row::new(RowId::new(&split, place), record.clone()));
        Ok(Box::new(std::iter::once(Ok(Batch { rows: rows.collect(), ..Batch::default() }.into()))))
    }

    fn describe(&self) -> Result<String> {
        Ok("a batch".to_owned())
    }
}

/// A call rejects nothing: its failures are among its results.
struct Unlisted;

impl RejectSink for Unlisted {
    fn write(&mut self, _: Reject) -> Result<()> {
        Ok(())
    }
}
