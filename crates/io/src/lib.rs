//! Datasets in, exports and the work folder out.

mod arrow;
mod dataset;
mod export;
pub mod json;
mod jsonl;
mod listing;
mod parquet;
mod staged;
mod work_dir;

pub use dataset::Dataset;
pub use export::Export;
pub use listing::{Format, Outputs};
pub use staged::StagedFile;
pub use work_dir::WorkDir;
