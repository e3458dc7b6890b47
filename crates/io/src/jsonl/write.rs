use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tamis_core::{Error, META, Map, Result, Row, STATS, Sink, Value};

use crate::StagedFile;

pub fn write_line(out: &mut impl Write, value: &Value) -> io::Result<()> {
    tamis_json::write_to(out, value, &tamis_json::Style::COMPACT).map_err(io::Error::other)?;
    out.write_all(b"\n")
}

/// `out.jsonl` has its statistics in `out_stats.jsonl`.
pub fn stats_path(export: &Path) -> PathBuf {
    export.with_file_name(format!("{}_stats.jsonl", export.file_stem().unwrap_or_default().to_string_lossy()))
}

/// Writes the rows, and beside them a file with each row's statistics on the same line.
pub struct JsonlSink {
    rows: StagedFile,
    stats: StagedFile,
    keep_stats: bool,
    any_stats: bool,
}

impl JsonlSink {
    pub fn create(path: &Path, keep_stats: bool) -> Result<Self> {
        let (rows, stats) = (StagedFile::create(path)?, StagedFile::create(&stats_path(path))?);
        Ok(Self { rows, stats, keep_stats, any_stats: false })
    }
}

impl Sink for JsonlSink {
    fn write(&mut self, rows: Vec<Row>) -> Result<()> {
        for mut row in rows {
            // Looking first leaves a lazy record without them as it is.
            let mut stats = Map::new();
            for key in [STATS, META] {
                stats.extend(row.value.field(key).map(|value| (key, value.into_owned())));
            }
            self.any_stats |= !stats.is_empty();
            if !self.keep_stats && !stats.is_empty() {
                row.fields()?.retain(|key, _| !stats.contains_key(key));
            }
            write_line(&mut self.rows, &row.value).map_err(Error::writing(self.rows.target()))?;
            let written = if stats.is_empty() {
                writeln!(self.stats, "{{\"{STATS}\":{{}}}}")
            } else {
                let none = [(Value::from(STATS), Map::new().into())];
                write_line(&mut self.stats, &none.into_iter().chain(stats).collect::<Map>().into())
            };
            written.map_err(Error::writing(self.stats.target()))?;
        }
        Ok(())
    }

    fn publish(mut self: Box<Self>) -> Result<()> {
        self.rows.sync()?;
        // An earlier run's statistics must not stay beside the new rows.
        if self.any_stats || self.stats.target().exists() {
            self.stats.publish()?;
        }
        self.rows.publish()
    }
}
