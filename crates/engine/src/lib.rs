//! The streaming executor.
//!
//! A flow becomes a straight program, and rows run through it in packets. A thread takes its packet as far as it can,
//! while the rows are in its cache: up to a step that needs the packets in input order, or one for which the packet
//! must be divided. The sink is the last such step.

mod changes;
mod driver;
mod false_start;
mod job;
mod journal;
mod machine;
mod onlooker;
mod packet;
mod program;
mod queues;
mod step;
mod summary;
mod task;
mod watch;

pub use driver::Progress;
pub use false_start::FalseStart;
pub use job::{Job, Phase, STACK_BYTES, Safeguards};
pub use journal::{Checkpoint, Journal};
pub use onlooker::{CARD, Card, Onlooker};
pub use summary::{Counts, StepSummary, Summary};
pub use watch::{GUILTY, Watch};
