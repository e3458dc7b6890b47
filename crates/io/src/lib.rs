//! Datasets in, exports and the work folder out.

mod arrow;
mod compression;
mod dataset;
mod export;
mod jsonl;
mod listing;
mod loaders;
mod parquet;
mod staged;
mod work_dir;
pub mod yaml;

pub use compression::Compression;
pub use dataset::Dataset;
pub use export::Export;
pub use listing::{Format, Outputs};
pub use loaders::register;
pub use parquet::write::ParquetSink;
pub use staged::StagedFile;
pub use work_dir::WorkDir;
