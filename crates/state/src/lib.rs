//! What a run keeps for later ones: remembered results, and all that an unfinished job needs to go on.

mod database;
mod notes;
mod relied;
mod unfinished;

pub use database::Database;
pub use notes::Notes;
pub use unfinished::{Start, Unfinished};

/// Of everything that this crate writes.
const FORMAT: u32 = 1;
