//! Holds rows until the input ends, in the form in which they cross a cluster: types stay, and decoded pictures go.

use std::iter::from_fn;
use std::sync::{Arc, Once};

use tamis_cluster::{Depot, Frame};
use tamis_core::{Build, Context, Error, Flush, Rejects, Result, Row, Value};
use tamis_lake::Usage;
use tamis_spill::{Budget, Cursor, Tape};

/// Turns rows into blocks and back.
pub struct Shelf {
    pub budget: Arc<Budget>,
    /// For media that have no lasting file.
    depot: Depot,
    opened: Once,
}

impl Shelf {
    pub fn new(build: &mut Build) -> Self {
        let (settings, python) = (build.settings.clone(), build.host.python.clone());
        let folder = settings.memory.spill_folder.join(format!(".held-{}", build.steps.len()));
        let budget = Budget::new(&settings.memory);
        Self { budget, depot: Depot { folder, settings, tables: Usage::of(build), python }, opened: Once::new() }
    }

    pub fn pack<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) -> Result<Vec<u8>> {
        // A run that was killed has left its files.
        self.opened.call_once(|| _ = self.depot.remove(""));
        let mut frame = Frame::default();
        rows.into_iter().try_for_each(|row| frame.add(&row.id, row.id.split.input, &row.value))?;
        frame.take(&self.depot)
    }

    pub fn unpack(&self, block: &[u8]) -> Result<Vec<Row>> {
        Frame::read(block, &self.depot)
    }
}

impl Drop for Shelf {
    fn drop(&mut self) {
        if self.opened.is_completed() {
            _ = self.depot.remove("");
        }
    }
}

/// Rows in input order, which are known by their numbers. It takes a quarter of its step's memory.
#[derive(Default)]
pub struct Held {
    blocks: Tape,
    pub rows: u32,
}

impl Held {
    /// Gives the number of the block's first row.
    pub fn add(&mut self, shelf: &Shelf, block: &[u8], rows: usize) -> Result<u32> {
        let first = self.rows;
        self.rows = u32::try_from(first as usize + rows).map_err(|_| {
            Error::run(format!("it has more than the limit of {} rows", u32::MAX)).hint("divide the input")
        })?;
        if rows > 0 {
            self.blocks.push(&shelf.budget, &first.to_le_bytes(), block);
        }
        self.blocks.shrink_to(&shelf.budget, shelf.budget.share() / 4).map(|()| first)
    }

    /// A packet for each block: what `work` makes of the number of its first row and its rows.
    pub fn replay<'a>(
        self,
        shelf: &'a Shelf,
        cx: &'a Context,
        mut work: impl FnMut(u32, Vec<Row>) -> Result<Vec<Row>> + Send + 'a,
    ) -> Flush<'a> {
        let mut cursor = Cursor::default();
        let mut next = move || {
            cx.check_stop()?;
            let more = cursor.advance(&self.blocks)?;
            more.then(|| work(u32::from_le_bytes(array(cursor.key())), shelf.unpack(cursor.value())?)).transpose()
        };
        Box::new(from_fn(move || next().transpose()))
    }
}

/// The first bytes, which must be there.
pub fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
    *bytes.first_chunk().expect("written so")
}

/// A flush cannot list rejects, so each of its rows goes to [`settle`] with the reason to drop it, if there is one.
pub fn judge(row: &mut Row, reason: Option<String>) {
    row.value = Value::tuple(vec![reason.into(), std::mem::take(&mut row.value)]);
}

pub fn settle(rows: &mut Vec<Row>, rejects: &mut dyn Rejects) -> bool {
    rows.retain_mut(|row| {
        let judged = std::mem::take(&mut row.value);
        let [reason, record] = judged.items() else { unreachable!("it was judged") };
        row.value = record.clone();
        reason.as_str().inspect(|reason| rejects.drop(row, reason)).is_none()
    });
    true
}
