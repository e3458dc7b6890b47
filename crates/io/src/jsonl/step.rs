//! A JSONL export as a step, which can make its lines on any thread.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::storage::Store;
use tamis_core::{Context, Error, Operator, Ordered, Rejects, Result, Row, Sink, Traits, Turn, Value};

use super::write::{JsonlSink, Secured, plain_lines, stats_path};
use crate::{Export, StagedFile, StagedPart, location};

pub struct JsonlStep {
    path: PathBuf,
    keep_stats: bool,
    store: Arc<dyn Store>,
    sink: Mutex<Option<JsonlSink>>,
    earlier: Option<Secured>,
}

impl JsonlStep {
    pub fn new(Export { path, keep_stats, .. }: Export, store: Arc<dyn Store>) -> Self {
        Self { path, keep_stats, store, sink: Mutex::default(), earlier: None }
    }
}

impl Operator for JsonlStep {
    fn traits(&self) -> Traits {
        let resumes = StagedFile::can_resume(&self.path) && StagedFile::can_resume(&stats_path(&self.path));
        Traits { output: Some(self.path.clone()), resumes, ..Traits::default() }
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        *self.sink.get_mut() = Some(match &self.earlier {
            Some(earlier) => JsonlSink::after(earlier, &self.path, self.keep_stats)?,
            None => JsonlSink::create(&self.path, self.keep_stats, &self.store)?,
        });
        Ok(())
    }

    fn saved(&self) -> Option<Value> {
        self.sink.lock().as_ref().map(JsonlSink::saved)
    }

    fn secure(&self, saved: &Value) -> Result<Vec<u8>> {
        let number = |place: usize| saved.items()[place].as_f64().unwrap_or_default() as u64;
        let files = self.sink.lock().as_mut().map(|sink| [sink.rows.flushed(), sink.stats.flushed()]);
        let [rows, stats] = files.expect("opened before any row");
        let part =
            |file: Result<_>, place| StagedPart::secure(&file?, number(place)).map_err(Error::writing(&self.path));
        let secured: Secured = ([part(rows, 0)?, part(stats, 1)?], number(2) > 0, number(3) as usize);
        postcard::to_stdvec(&secured).map_err(Error::run)
    }

    fn restore(&mut self, secured: Option<&[u8]>) -> bool {
        self.earlier = secured.and_then(|bytes| postcard::from_bytes(bytes).ok());
        self.earlier
            .is_some_and(|([rows, stats], ..)| rows.is_there(&self.path) && stats.is_there(&stats_path(&self.path)))
    }

    fn suspend(&mut self) {
        self.sink.get_mut().iter_mut().flat_map(|sink| [&mut sink.rows, &mut sink.stats]).for_each(StagedFile::suspend);
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn close(&mut self, _: &Context) -> Result<()> {
        self.sink.get_mut().as_mut().map_or(Ok(()), |sink| sink.rows.sync())
    }

    fn replaces_result(&self) -> bool {
        location::exists(&self.path, &*self.store)
    }

    fn publish(&mut self) -> Result<()> {
        self.sink.get_mut().take().map_or(Ok(()), |sink| Box::new(sink).publish())
    }
}

impl Ordered for JsonlStep {
    fn prepare<'a>(&'a self, rows: Vec<Row>, _: &mut dyn Rejects, _: &'a Context) -> Result<Turn<'a>> {
        let lines = plain_lines(&rows);
        Ok(Box::new(move |_| {
            self.sink.lock().as_mut().expect("opened before any row").add(&rows, lines).map(|()| rows)
        }))
    }
}
