//! Operators, and the ways in which a plan joins them.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    Context, Demand, Effects, Error, Form, Function, Lineages, Reject, Result, Row, Type, Value, Values, Verdicts,
    Whole,
};

/// What becomes of a row. Null is never a record: a row or a child that ends up null is dropped.
pub enum Outcome {
    /// It goes on, with whatever was edited in place.
    Keep,
    /// Dropped, with the reason.
    Drop(Cow<'static, str>),
    /// It goes on as this new record.
    Become(Value),
    /// It gives way to these records. Without any, it is dropped with [`Outcome::NO_RECORDS`].
    Expand(Vec<Value>),
    /// As `Expand`, for records that may be too many to hold. An error ends them, and lists the row as failed.
    Stream(Values),
    /// It gives way to these rows. An error lists a part of it as failed.
    Replace(Vec<Result<Row>>),
    /// It is listed as failed, and still goes on.
    Marred(Error),
}

impl Outcome {
    pub const NO_RECORDS: &str = "it gives no records";
}

/// What the planner and the executor need to know of an operator.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    /// A row takes long enough to be a task of its own.
    pub heavy: bool,
    /// It may give more or fewer rows than it takes without dropping any.
    pub fans_out: bool,
    /// What it gives may have the id of another row than the one that it comes from, or come from several.
    pub regroups: bool,
    /// It mostly waits for a server, so this many rows run at once beside the cores.
    pub concurrency: Option<usize>,
    /// It is given its rows through `process_batch`, at most this many at a time.
    pub batch: Option<usize>,
    /// It has `lets_pass` or `prepare_whole`.
    pub takes_whole: bool,
    /// What it waits for is a device, which has no time limits of its own.
    pub waits_for_device: bool,
    /// It is a pure filter. In a recipe, neighbouring filters run lowest rank first.
    pub filter_rank: Option<u8>,
    /// The statistics that it measures, and what it keeps of each.
    pub bounds: Vec<Bounds>,
    /// Its own and those of the functions that it calls.
    pub effects: Effects,
    /// It can go on from a checkpoint, although it is ordered, has effects or writes. Any state that it has is `saved`.
    pub resumes: bool,
    /// What it publishes is added to what is there, so a second run would add it again.
    pub appends: bool,
    /// The file or folder that it writes records to.
    pub output: Option<PathBuf>,
    /// The table, index or bucket to which it sends records as they come.
    pub sends_to: Option<String>,
    /// It must know in `confirm` which rows have failed.
    pub confirms: bool,
    /// How it takes media, if what it writes is a table that can hold them.
    pub table_media: Option<Form>,
    /// What `tamis check` says about it, such as its model and runtime.
    pub note: Option<String>,
}

/// The range in which a filter wants a statistic.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Bounds {
    pub statistic: String,
    /// The lower one and the upper one, where it has them.
    pub values: [Option<f64>; 2],
    /// The parameters that set them, where there are any.
    pub parameters: [Option<String>; 2],
    /// Whether a value on each passes.
    pub closed: [bool; 2],
    /// Whether what lies outside is kept.
    pub reversed: bool,
    /// Whether all of a row's media must pass, and not just one.
    pub needs_all: bool,
    /// Whether the statistic and its parameters are whole numbers.
    pub whole: bool,
}

pub trait Operator: Send + Sync {
    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// Loads models and creates files. Called once, before any row is read.
    fn open(&mut self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// An error of kind `Row` fails this row alone; any other stops the run. With [`Effects::STATE`], rows come one
    /// at a time and in order.
    fn process(&self, _row: &mut Row, _cx: &Context) -> Result<Outcome> {
        Ok(Outcome::Keep)
    }

    /// With [`Traits::batch`], what becomes of each row. An error of the whole stops the run.
    fn process_batch(&self, rows: &mut [Row], cx: &Context) -> Result<Vec<Result<Outcome>>> {
        Ok(rows.iter_mut().map(|row| self.process(row, cx)).collect())
    }

    /// Does what `process` would for each row, if it has a quicker way for these; otherwise leaves them as they are.
    fn process_all(&self, _rows: &mut Vec<Row>, _rejects: &mut dyn Rejects) -> bool {
        false
    }

    /// Whether it would keep all of these records as they are.
    fn lets_pass(&self, _records: &Whole) -> bool {
        false
    }

    /// Tells ahead which rows `process` would keep as they are and which it would drop, with the reason for those.
    fn sift(&self, _rows: &[Row]) -> Option<(Verdicts, &'static str)> {
        None
    }

    /// If it gives one, that takes the rows in place of `process`.
    fn ordered(&self) -> Option<&dyn Ordered> {
        None
    }

    /// For an ordered operator that needs only the rows of one key, or of one range of keys, in one place.
    fn keyed(&self) -> Option<&dyn Keyed> {
        None
    }

    /// A filter as a function from a record to whether it is kept, for `Not(…)` and the like.
    fn predicate(&self) -> Option<Function> {
        None
    }

    /// Told, before `open`, of the steps that follow it in a straight line and are used nowhere else, so that it
    /// may skip work whose result they would discard.
    fn precedes(&mut self, _following: &[&dyn Operator]) {}

    /// For a step that wants to know in `precedes` what this one is.
    fn as_any(&self) -> Option<&dyn std::any::Any> {
        None
    }

    /// Changes with what it depends on besides its parameters, such as a model's revision.
    fn version(&self) -> Result<u128> {
        Ok(0)
    }

    /// Its state after a turn, if it has one. This is asked often. Null says that it could not go on from here.
    fn saved(&self) -> Option<Value> {
        None
    }

    /// Makes a state that was `saved` outlast the process, and returns what `restore` needs. Rows flow meanwhile.
    fn secure(&self, _saved: &Value) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Has `open` go on from there, or with `None` start afresh after all. Returns whether it can.
    fn restore(&mut self, _secured: Option<&[u8]>) -> bool {
        true
    }

    /// Leaves what it has staged for the run that goes on from this one.
    fn suspend(&mut self) {}

    /// Called once, after the last row of a run that did not break. Completes what it wrote, still unpublished.
    fn close(&mut self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// Whether `publish` would replace an earlier result.
    fn replaces_result(&self) -> bool {
        false
    }

    /// Makes what it wrote visible. Dropping the operator without this discards it.
    fn publish(&mut self) -> Result<()> {
        Ok(())
    }

    /// For a step that appends: how a later run can tell whether the `publish` that follows took place.
    fn receipt(&self) -> String {
        String::new()
    }

    /// Publishes, as far as the earlier runs that left these receipts have not.
    fn publish_again(&mut self, _receipts: &[String]) -> Result<()> {
        self.publish()
    }

    /// Called once every step has published.
    fn confirm(&mut self, _failed: &Lineages) -> Result<()> {
        Ok(())
    }
}

/// Where an ordered operator lists the rows that do not come out of it.
pub trait Rejects {
    fn drop(&mut self, row: &Row, reason: &str);

    /// Gives the error back if it must stop the run.
    fn fail(&mut self, row: &Row, error: Error) -> Result<()>;

    /// Shows the edits made to a row that gives way to others to the later branches of its forks.
    fn edited(&mut self, _row: &Row) {}

    /// For the turn of an operator with [`Traits::concurrency`]: has `wait` take the rows that the turn returns, while
    /// later packets have their turns.
    fn afterwards(&mut self, _wait: Wait) {}
}

/// Waits for a server, and returns the rows that go on. It is told whether other packets can come meanwhile.
pub type Wait = Box<dyn FnOnce(Vec<Row>, bool, &mut dyn Rejects, &Context) -> Result<Vec<Row>> + Send>;

/// The part of a packet's work that needs the packets before it. It returns the rows that go on.
pub type Turn<'a> = Box<dyn FnOnce(&mut dyn Rejects) -> Result<Vec<Row>> + Send + 'a>;

pub type Flush<'a> = Box<dyn Iterator<Item = Result<Vec<Row>>> + Send + 'a>;

/// An operator that works on whole packets: what it can in parallel, and the rest in input order.
///
/// A row that a turn returns is one that it was given, or comes from [`Row::gives`] on the row that set it off; so
/// the executor can put the branches of an `If` back in order.
pub trait Ordered: Sync {
    /// Runs on any thread, in any order. The turns run one at a time, in input order.
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>>;

    /// In place of `prepare` for the last step, if it takes all of these records. The turn returns no rows.
    fn prepare_whole<'a>(&'a self, _records: &Whole) -> Option<Turn<'a>> {
        None
    }

    /// At the end of the stream, gives what it held back, in packets of bounded size. A node that stands at several
    /// places in a flow is flushed at each, and may be given more rows in between.
    fn flush<'a>(&'a self, _cx: &'a Context) -> Result<Flush<'a>> {
        Ok(Box::new(std::iter::empty()))
    }
}

pub trait Keyed: Sync {
    /// Adds bytes that are the same, in any process, for records that must meet. A sort also tells the type of its
    /// key, unless that is null. Only keys of one type, and not `Object`, are in the order of their bytes.
    fn key(&self, record: &mut Value, out: &mut Vec<u8>) -> Result<Option<Type>>;

    /// Whether rows come out in the order of their keys, and not in that of their ids.
    fn sorts(&self) -> bool {
        false
    }
}

/// An operator in a plan.
pub struct Step {
    pub name: String,
    pub operator: Box<dyn Operator>,
    /// Whether the run goes on after a failed row.
    pub skip_errors: bool,
    pub demand: Demand,
}

impl Step {
    /// One that asks nothing of a cluster.
    pub fn new(name: &str, operator: impl Operator + 'static, skip_errors: bool) -> Self {
        Self { name: name.to_owned(), operator: Box::new(operator), skip_errors, demand: Demand::default() }
    }
}

/// The way that rows take through a plan's steps, which it names by their places. One step may stand several times.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Flow {
    Step(usize),
    Chain(Vec<Flow>),
    /// Each branch gets each row, and nothing comes out. With `share_edits`, a branch sees what earlier ones edited in
    /// place.
    Fork {
        branches: Vec<Flow>,
        share_edits: bool,
    },
    /// Rows that the step `test` would keep go through `then`, and those that it would drop through `otherwise`.
    If {
        test: usize,
        then: Box<Flow>,
        otherwise: Box<Flow>,
    },
    /// Rows go through `body` for as long as `test` would keep them, and at most `limit` times.
    While {
        test: usize,
        body: Box<Flow>,
        limit: Option<u64>,
    },
}

impl Flow {
    /// The members of a chain, with those of the chains in it.
    pub fn members(&self) -> Vec<&Flow> {
        match self {
            Flow::Chain(flows) => flows.iter().flat_map(Flow::members).collect(),
            other => vec![other],
        }
    }

    pub fn branches(&self) -> Vec<&Flow> {
        match self {
            Flow::Step(_) => Vec::new(),
            Flow::Chain(flows) | Flow::Fork { branches: flows, .. } => flows.iter().collect(),
            Flow::If { then, otherwise, .. } => vec![then, otherwise],
            Flow::While { body, .. } => vec![body],
        }
    }

    /// Each use of a step, and whether it is in a loop.
    pub fn uses(&self) -> Vec<(usize, bool)> {
        let own = match *self {
            Flow::Step(step) | Flow::If { test: step, .. } | Flow::While { test: step, .. } => Some((step, false)),
            _ => None,
        };
        let all = own.into_iter().chain(self.branches().into_iter().flat_map(Flow::uses));
        all.map(|(step, loops)| (step, loops || matches!(self, Flow::While { .. }))).collect()
    }
}

/// Takes rows in input order and stages them. Nothing is visible until `publish`; dropping a sink discards its work.
pub trait Sink: Send {
    fn write(&mut self, rows: Vec<Row>) -> Result<()>;

    fn publish(self: Box<Self>) -> Result<()>;
}

/// Takes rejects in input order.
pub trait RejectSink: Send {
    fn write(&mut self, reject: Reject) -> Result<()>;

    /// For a row that the step at this place has dropped.
    fn write_dropped(&mut self, _step: usize, reject: Reject) -> Result<()> {
        self.write(reject)
    }

    /// Hands on all that it has, and says how much that is.
    fn mark(&mut self) -> Result<u64> {
        Ok(0)
    }
}
