//! `WriteCSV`.

mod cell;
mod unnamed;

use std::path::PathBuf;

use tamis_core::{
    Build, Context, Error, Flow, Map, Processor, Rejects, Rest, Result, Row, Sheet, Turn, Value, parameters,
};

use self::cell::{Chosen, Dialect};
use self::unnamed::Unnamed;
use crate::record::keys;
use crate::target::{Target, is_regular};
use crate::writer::{self, Format, OutputFile};

const ESCAPED: &str = "formulas_escaped";

parameters! {
    /// Writes each record as a row of CSV, and passes it on.
    ///
    /// Null and missing fields are empty, and lists and objects are written as Python's `str` gives them. The file
    /// appears when the run has finished, and an earlier one stays until then.
    pub struct WriteCsv {
        /// The file. A name that ends in `.gz`, `.bz2`, `.xz` or `.zst` is compressed.
        output_file: PathBuf,
        /// The fields to write, which also make the header. Without them there is no header, and every field gets a
        /// column, in the order in which they are first seen.
        keys: Rest<Value>,
        /// What stands between cells; a comma by default.
        seperator: Option<String>,
        /// The same as `seperator`.
        separator: Option<String>,
        /// The same as `seperator`.
        sep: Option<String>,
        /// Whether to put `'` before text that a spreadsheet would run as a formula, such as `=A1` or `@name`.
        /// Numbers such as `-5` stay as they are. Turn it off if only programs read the file.
        escape_formulas: bool = true,
        /// Whether to add to the file instead of replacing it. With `keys`, it must have the same header. Without
        /// them, the order of its columns is not known, so give `keys` unless every run sees them in one order.
        append: bool = false,
        /// Excel needs `utf-8-sig` to recognise UTF-8. A record with a character that the encoding lacks fails.
        encoding: String = "utf8",
        /// `gzip` compresses the file, and adds `.gz` to a name without it.
        mode: Option<String>,
        buffer_size: Option<Value>,
    }
}

fn header(dialect: &Dialect, keys: &[Value]) -> Result<Vec<u8>> {
    let mut header = Vec::new();
    for (place, key) in keys.iter().enumerate() {
        dialect.write(key, &mut header)?;
        header.extend_from_slice(if place + 1 < keys.len() { dialect.separator.as_bytes() } else { b"\n" });
    }
    Ok(header)
}

/// A file with a column for every field, and their names in its first row.
pub fn csv_with_header(path: PathBuf, separator: &str, build: &mut Build) -> Result<Flow> {
    let target = Target::new(path, None, build)?;
    if target.endless || !is_regular(&target.path) {
        return Err(Error::usage("the columns are known only at the end, when the header can no longer be written")
            .hint("apply `WriteCSV` with the keys to write"));
    }
    writer::step(target, Unnamed::new(Dialect::new(separator.to_owned(), true)?, true), build)
}

impl Processor for WriteCsv {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let mut separators = [self.seperator, self.separator, self.sep].into_iter().flatten();
        let dialect = Dialect::new(separators.next().unwrap_or_else(|| ",".to_owned()), self.escape_formulas)?;
        if separators.next().is_some() {
            return Err(Error::usage("give only one of `seperator`, `separator` and `sep`"));
        }
        let keys = keys(self.keys);
        let header = header(&dialect, &keys)?;
        let target = Target { append: self.append, ..Target::new(self.output_file, self.mode.as_deref(), build)? };
        let target = target.with_text(&self.encoding, &String::from_utf8_lossy(&header), "\n")?;
        match keys.is_empty() {
            true => writer::step(target, Unnamed::new(dialect, false), build),
            false => writer::step(target, Named { dialect, keys }, build),
        }
    }
}

struct Named {
    dialect: Dialect,
    keys: Vec<Value>,
}

impl Format for Named {
    fn prepare<'a>(
        &'a self,
        file: &'a OutputFile,
        rows: Vec<Row>,
        rejects: &mut dyn Rejects,
        cx: &'a Context,
    ) -> Result<Turn<'a>> {
        let mut escaped = 0;
        let sheet = Sheet::of(&rows).map(|(sheet, _)| sheet);
        let chosen = sheet.as_deref().map(|sheet| Chosen::new(sheet, self.keys.iter()));
        let turn = file.prepare(rows, rejects, cx, |record, packet| {
            if let (Some(chosen), Value::Lazy(lazy)) = (&chosen, record.value) {
                return self.dialect.write_row(chosen.cells(lazy.place), false, packet).map(|more| escaped += more);
            }
            let value = record.value.parsed();
            let fields: &Map = value.as_map().ok_or_else(|| {
                Error::row(format!("the record is {}, not an object with fields", value.kind()))
                    .hint("`WriteCSV` takes lists and single values when it is given no keys")
            })?;
            let cells = self.keys.iter().map(|key| fields.get(key).unwrap_or(&Value::Null).into());
            escaped += self.dialect.write_row(cells, record.long, packet)?;
            Ok(())
        });
        cx.count(ESCAPED, escaped);
        turn
    }
}
