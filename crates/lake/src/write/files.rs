//! A run's rows, from columns to data files that await their commit.

use std::sync::Arc;

use paimon::CommitMessage;
use tamis_core::{Error, ErrorKind, Result};
use tamis_io::Expected;

use super::layout::Layout;
use super::packet::{Cells, Packet, weight};
use super::rewrite::read_back;
use super::stretches::{Fitted, Stretches};
use super::target::Target;
use super::untyped::is_untyped;
use super::update;
use crate::catalog::Found;
use crate::files::Loans;

/// Rows of this size are seen before a table is made or altered for them.
const SAMPLE_BYTES: u64 = 8 << 20;

pub struct DataFiles {
    expected: Expected,
    layout: Layout,
    /// The table as it is being written.
    pub found: Option<Found>,
    /// Rows that wait for the table to change, and their bytes.
    waiting: (Vec<Cells>, u64),
    stretches: Stretches,
    loans: Arc<Loans>,
}

impl DataFiles {
    pub fn new(target: &Target, expected: Expected, threads: usize, loans: Arc<Loans>) -> Self {
        let stretches = Stretches::new(threads, target);
        let (layout, waiting) = Default::default();
        Self { expected, layout, found: target.fixed().cloned(), waiting, stretches, loans }
    }

    /// Adds rows in the table's own types.
    pub fn add_fitted(&mut self, fitted: Fitted) -> Result<()> {
        self.stretches.add(self.found.as_ref().expect("it was there to fit"), fitted)
    }

    /// Adds rows that the table may have to be made or altered for.
    pub fn add(&mut self, target: &Target, Packet { piece, media, held }: Packet) -> Result<()> {
        let rows = piece.rows;
        let (columns, is_changed) = self.layout.admit(self.expected.columns(piece), &media)?;
        let cells = Cells { rows, columns, held };
        if self.waiting.0.is_empty() && !is_changed && self.found.is_some() && !target.is_update() {
            return self.write(target, cells);
        }
        self.waiting.1 += weight(cells.columns.iter().map(|(_, array)| array), &cells.held);
        self.waiting.0.push(cells);
        if self.waiting.1 < SAMPLE_BYTES || target.is_update() { Ok(()) } else { self.release(target) }
    }

    fn settle(&mut self, target: &Target) -> Result<()> {
        let found = self.layout.settle(target, self.found.as_ref())?;
        if self.found.as_ref().is_some_and(|earlier| earlier.table.schema().id() != found.table.schema().id()) {
            self.stretches.cut()?;
        }
        found.files.loans.get_or_init(|| self.loans.clone());
        self.found = Some(found);
        Ok(())
    }

    fn release(&mut self, target: &Target) -> Result<()> {
        self.settle(target)?;
        std::mem::take(&mut self.waiting).0.into_iter().try_for_each(|cells| self.write(target, cells))
    }

    fn write(&mut self, target: &Target, mut cells: Cells) -> Result<()> {
        let is_given = |name: &str| target.column(name).is_some_and(|field| !is_untyped(field));
        for (name, array) in cells.columns.iter_mut().filter(|(name, _)| !is_given(name)) {
            if let Some(column) = self.layout.columns.get(name) {
                *array = column.shape.convert(array).map_err(Error::run)?;
            }
        }
        let schema = self.found.as_ref().expect("it is settled").table.schema();
        let fitted = cells.fit(schema.fields(), schema, &self.loans);
        self.add_fitted(fitted.map_err(|error| Error { kind: ErrorKind::Run, ..error })?)
    }

    /// Completes the files. Without rows there are none, but there is a table.
    pub fn finish(&mut self, target: &Target) -> Result<Vec<CommitMessage>> {
        if self.found.is_none() && self.layout.columns.is_empty() {
            let shapes = self.expected.without_rows().collect::<Vec<_>>();
            if shapes.is_empty() {
                return Layout::without_columns(target).map(|()| Vec::new());
            }
            shapes.into_iter().for_each(|(name, shape)| self.layout.columns.entry(name).or_default().shape = shape);
            return self.settle(target).map(|()| Vec::new());
        }
        if target.is_update() {
            self.settle(target)?;
            let found = self.found.as_ref().expect("it is settled");
            return update::messages(
                found,
                self.layout.columns.keys(),
                std::mem::take(&mut self.waiting).0,
                &self.loans,
            );
        }
        if !self.waiting.0.is_empty() {
            self.release(target)?;
        }
        let mut written = self.stretches.finish()?;
        if let Some(files) = self.found.as_ref().map(|found| found.files.clone()).filter(|_| self.layout.is_stale) {
            let stale: Vec<_> = files.written.lock().values().cloned().collect();
            read_back(&written, |cells| self.write(target, cells))?;
            written = self.stretches.finish()?;
            files.discard(stale);
        }
        Ok(written.into_iter().flat_map(|(_, messages)| messages).collect())
    }

    /// Removes what was written.
    pub fn discard(self) {
        drop(self.stretches);
        if let Some(Found { files, .. }) = self.found {
            let written = std::mem::take(&mut *files.written.lock());
            files.discard(written.into_values());
        }
    }
}
