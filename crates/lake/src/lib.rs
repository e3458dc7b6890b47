//! Apache Paimon tables.

mod catalog;
mod errors;
mod files;
mod fit;
mod history;
mod nodes;
mod options;
mod read;
mod rest;
mod row_ids;
mod sources;
mod usage;
mod write;

pub use catalog::Catalog;
pub use nodes::register;
pub use options::{Choice, Creation, Mode, Name, TableMedia, Writing};
pub use read::TableSource;
pub use row_ids::track_row_ids;
pub use sources::Sources;
pub use usage::{Identity, Usage};
pub use write::{Elsewhere, table_step};
