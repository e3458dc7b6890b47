//! The streaming executor.
//!
//! Steps are fused into stages, and rows travel between stages in packets. One thread keeps the queues, hands tasks
//! to a pool and writes finished packets to the sink in input order.

mod driver;
mod queues;
mod stage;
mod summary;

pub use driver::{Job, Progress};
pub use summary::{StepSummary, Summary};
