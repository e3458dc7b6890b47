//! Runs a plan's steps on the workers of Ray or Daft.
//!
//! The plan is cut into legs. The driver runs those that read, write, or must see every row in order. It puts the input
//! of each other leg in a folder that all machines share, divided into units, and the engine hands out a small token
//! for each. A worker builds the same plan, runs its stage on the unit, and leaves a part in the folder. A part is named
//! after all that it depends on, so work that is done is never done again, whoever was killed.

mod bounds;
mod depot;
mod driver;
mod fit;
mod frame;
mod legs;
mod merge;
mod part;
mod session;
mod stage;
mod tally;
mod units;
mod worker;

pub use depot::Depot;
pub use driver::{Cluster, PARTS};
pub use frame::Frame;
pub use legs::{Halved, Leg, is_costly, legs, steps_of};
pub use stage::Assignment;
pub use worker::Worker;
