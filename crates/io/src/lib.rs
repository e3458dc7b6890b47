//! Datasets in, exports and the work folder out.

pub mod arrow;
mod blob;
mod compression;
mod dataset;
mod export;
mod folder;
mod format;
mod jsonl;
mod listing;
mod loaders;
pub mod location;
mod objects;
mod parquet;
mod read;
mod staged;
mod table;
mod work_dir;
pub mod yaml;

pub use blob::{Blob, Place};
pub use compression::Compression;
pub use dataset::{Dataset, records};
pub use export::Export;
pub use folder::FlowOutputs;
pub use format::Format;
pub use jsonl::step::JsonlStep;
pub use listing::Outputs;
pub use loaders::register;
pub use parquet::expected::{Expected, InputColumns};
pub use parquet::piece::Piece;
pub use parquet::write::{Codec, ParquetSink};
pub use read::input::{Reader, read_error};
pub use read::{Encoding, ReadOptions, failing_alone, feed};
pub use staged::{Part as StagedPart, StagedFile};
pub use table::{ArrowInput, Table, batch_chunks};
pub use work_dir::WorkDir;
