//! Operators that write records to files.

mod append;
mod charset;
mod compress;
mod csv;
mod files;
mod output;
mod packet;
mod parquet;
mod record;
mod scroll;
mod target;
mod text;
mod webdataset;
mod writer;

pub use csv::csv_with_header;
pub use parquet::{parquet_file, table_in_memory};
use tamis_core::Registry;
pub use target::claim;
pub use text::{strict_json, text_lines};
pub use webdataset::{Shards, WriteWebDataset};

pub fn register(registry: &mut Registry) {
    registry.processor::<text::WriteText>("WriteText").also(&["file.WriteText"]);
    registry.processor::<text::WriteJson>("WriteJson").also(&["file.WriteJson"]);
    registry.processor::<csv::WriteCsv>("WriteCSV").also(&["file.WriteCSV"]);
    registry.processor::<parquet::WriteParquet>("WriteParquet").also(&["file.WriteParquet"]);
    registry.processor::<WriteWebDataset>("WriteWebDataset");
    registry.processor::<files::WriteFiles>("WriteFiles").also(&["file.WriteFiles"]);
    registry.processor::<scroll::WriteJsonScroll>("WriteJsonScroll").also(&["file.WriteJsonScroll"]);
    registry.processor::<scroll::WriteJsonIf>("WriteJsonIf").also(&["file.WriteJsonIf"]);
}
