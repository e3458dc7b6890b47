//! A JSONL export as a step, which can make its lines on any thread.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::storage::Store;
use tamis_core::{Context, Operator, Ordered, Rejects, Result, Row, Sink, Traits, Turn};

use super::write::{JsonlSink, plain_lines};
use crate::{Export, location};

pub struct JsonlStep {
    path: PathBuf,
    keep_stats: bool,
    store: Arc<dyn Store>,
    sink: Mutex<Option<JsonlSink>>,
}

impl JsonlStep {
    pub fn new(Export { path, keep_stats, .. }: Export, store: Arc<dyn Store>) -> Self {
        Self { path, keep_stats, store, sink: Mutex::default() }
    }
}

impl Operator for JsonlStep {
    fn traits(&self) -> Traits {
        Traits { output: Some(self.path.clone()), ..Traits::default() }
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        *self.sink.get_mut() = Some(JsonlSink::create(&self.path, self.keep_stats, &self.store)?);
        Ok(())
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
