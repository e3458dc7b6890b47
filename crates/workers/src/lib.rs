//! Steps that run users' Python code in worker processes. `python/tamis/_worker/contract.py` describes them.

mod call;
mod held;
mod link;
mod loan;
mod message;
mod noted;
mod planner;
mod pool;
mod process;
mod settle;
mod spec;
mod step;
mod survey;
mod table;
mod values;

pub use link::Link;
pub use message::{Engine, Local, Message, Server, Tag, parts};
pub use planner::{Options, ask, steps};
pub use spec::{Gives, Takes, read};
pub use values::{Pickled, Reference, describe};
