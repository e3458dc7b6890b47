//! A JSONL export as a step, which can make its lines on any thread.

use std::path::PathBuf;

use parking_lot::Mutex;
use tamis_core::{Context, Operator, Ordered, Rejects, Result, Row, Sink, Traits, Turn};

use super::write::{JsonlSink, plain_lines};
use crate::Export;

pub struct JsonlStep {
    path: PathBuf,
    keep_stats: bool,
    sink: Mutex<Option<JsonlSink>>,
}

impl From<Export> for JsonlStep {
    fn from(Export { path, keep_stats, .. }: Export) -> Self {
        Self { path, keep_stats, sink: Mutex::default() }
    }
}

impl Operator for JsonlStep {
    fn traits(&self) -> Traits {
        Traits { output: Some(self.path.clone()), ..Traits::default() }
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        *self.sink.get_mut() = Some(JsonlSink::create(&self.path, self.keep_stats)?);
        Ok(())
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn close(&mut self, _: &Context) -> Result<()> {
        self.sink.get_mut().as_mut().map_or(Ok(()), |sink| sink.rows.sync())
    }

    fn replaces_result(&self) -> bool {
        self.path.exists()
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
