//! The three things a plan is made of: a source, operators and a sink.

use std::sync::Arc;

use crate::{Context, Error, Reject, Result, Row, RowId, Split};

pub enum Outcome {
    Keep,
    /// Dropped, with the reason.
    Drop(String),
    /// The row gives way to these. An error lists a part of it as failed.
    Replace(Vec<Result<Row>>),
}

/// What the planner and the executor need to know of an operator.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    /// A row takes long enough to be a task of its own.
    pub heavy: bool,
    /// It may turn one row into several, which are then shared among the threads.
    pub fans_out: bool,
    /// It mostly waits for a server, so this many rows run at once beside the cores.
    pub concurrency: Option<usize>,
    /// It is a pure filter. Neighbouring filters run lowest rank first.
    pub filter_rank: Option<u8>,
    /// What `tamis check` says about it, such as its model and runtime.
    pub note: Option<String>,
}

pub trait Operator: Send + Sync {
    fn traits(&self) -> Traits;

    /// Loads models. Called once, before any row is read.
    fn open(&mut self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// An error of kind `Row` fails this row alone; any other stops the run.
    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome>;
}

/// An operator at its place in a plan.
pub struct Step {
    pub name: String,
    pub operator: Box<dyn Operator>,
    /// Whether the run goes on after a failed row.
    pub skip_errors: bool,
}

/// Rows in input order, with the records that could not be read.
#[derive(Default)]
pub struct Batch {
    pub rows: Vec<Row>,
    pub unreadable: Vec<(RowId, Error)>,
}

pub type Batches = Box<dyn Iterator<Item = Result<Batch>> + Send>;

pub trait Source: Send + Sync {
    fn splits(&self) -> Result<Vec<Split>>;

    /// Reads one split, in batches of bounded size.
    fn read(&self, split: Arc<Split>) -> Result<Batches>;
}

/// Takes rows in input order and stages them. Nothing is visible until `publish`; dropping a sink discards its work.
pub trait Sink {
    fn write(&mut self, rows: Vec<Row>) -> Result<()>;

    fn publish(self: Box<Self>) -> Result<()>;
}

/// Takes rejects in input order.
pub trait RejectSink {
    fn write(&mut self, reject: Reject) -> Result<()>;
}
