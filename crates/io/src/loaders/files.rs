//! Loaders of one file in a named format.

use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::{Build, Loader, Result, Source, Value, parameters};

use crate::{Dataset, Format, ReadOptions};

fn file(path: PathBuf, format: Format, options: ReadOptions, build: &Build) -> Result<Arc<dyn Source>> {
    Ok(Arc::new(Dataset::of_file(path, format, options.in_plan(build))?))
}

macro_rules! text_loaders {
    ($($(#[doc = $doc:literal])* $name:ident: $format:ident;)*) => {$(
        parameters! {
            $(#[doc = $doc])*
            pub struct $name {
                /// The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
                input_file: PathBuf,
                /// Python's name for its encoding, such as `gbk`. A byte-order mark wins.
                encoding: Option<String> = "utf8",
            }
        }

        impl Loader for $name {
            fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
                let options = ReadOptions { encoding: self.encoding, ..ReadOptions::default() };
                file(self.input_file, Format::$format, options, build)
            }
        }
    )*};
}

text_loaders! {
    /// Gives each line of a file, trimmed at both ends. A blank line gives an empty text.
    Text: Text;
    /// Gives a whole file as one text.
    TextPlain: TextPlain;
    /// Gives a whole JSON file as one record.
    Json: Json;
    /// Gives the JSON value on each line of a file. A line that is not JSON is a failed row.
    JsonLine: Jsonl;
    /// Gives each element of the JSON array in a file, of any size.
    JsonArray: JsonArray;
    /// Gives each of the JSON values that follow one another in a file, on any number of lines.
    JsonFree: JsonFree;
    /// Gives each document of a YAML file as one record. It is read as YAML 1.1, and dates stay text.
    Yaml: Yaml;
}

parameters! {
    /// Gives each row of a CSV file as an object of texts.
    ///
    /// Blank rows are passed over. A short row lacks the last keys, and cells beyond the header are left out, with a
    /// note. A name that the header has twice gets its column's number, as in `price_3`.
    pub struct Csv {
        /// The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        input_file: PathBuf,
        /// What parts the cells. By default a comma, a tab or a semicolon, whichever fits the first rows.
        sep: Option<String>,
        /// Whether the first row names the columns. If not, each row is a list.
        header: bool = true,
        /// The rows before the header. By default a title is passed over, with a note.
        skip_rows: Option<usize>,
        /// Python's name for its encoding, such as `gbk`. A byte-order mark wins.
        encoding: Option<String> = "utf8",
    }

    /// Gives a whole file as bytes.
    pub struct Binary {
        /// The file.
        input_file: PathBuf,
        auto_open: Option<Value>,
    }

    /// Gives each row of a Parquet file as an object. Dates, times and decimals read as text.
    pub struct Parquet {
        /// The file.
        input_file: PathBuf,
    }

    /// Gives each row of a workbook as an object, with its sheet's name in `_sheet`.
    ///
    /// It reads xlsx, xlsb, xls and ods. An empty cell is null, a formula gives its stored result, and a date reads as
    /// `2024-02-29 12:30`, with seconds if it has any. Blank rows are passed over.
    pub struct Excel {
        /// The file.
        input_file: PathBuf,
        /// Names of sheets, or positions from 0. By default all.
        sheets: Option<Vec<Value>>,
        /// Whether each sheet's first row names the columns. If not, a record is the sheet's name and a list of cells.
        with_header: bool = true,
        /// The rows before the header. By default a title is passed over, with a note.
        skip_rows: Option<usize>,
    }
}

impl Loader for Csv {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let Self { input_file, sep, header, skip_rows, encoding } = self;
        let format = Format::inside(&input_file).filter(|format| *format == Format::Tsv).unwrap_or(Format::Csv);
        file(input_file, format, ReadOptions { sep, header, skip_rows, encoding, ..ReadOptions::default() }, build)
    }
}

impl Loader for Binary {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        file(self.input_file, Format::Raw, ReadOptions::default(), build)
    }
}

impl Loader for Parquet {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        file(self.input_file, Format::Parquet, ReadOptions::default(), build)
    }
}

impl Loader for Excel {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let (sheets, header, skip_rows) = (self.sheets.unwrap_or_default(), self.with_header, self.skip_rows);
        let options = ReadOptions { sheets, header, skip_rows, ..ReadOptions::default() };
        file(self.input_file, Format::Excel, options, build)
    }
}
