use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tamis_core::{Error, META, Map, Result, Row, STATS, Sink, Value};

use crate::StagedFile;

pub fn write_line(out: &mut impl Write, value: &Value) -> io::Result<()> {
    writeln!(out, "{}", tamis_json::to_string(value, &tamis_json::Style::COMPACT).map_err(io::Error::other)?)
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
            let mut stats = Map::from([(STATS, Map::new().into())]);
            if let Some(fields) = row.value.as_map_mut() {
                for key in [STATS, META] {
                    let value = if self.keep_stats { fields.get(key).cloned() } else { fields.remove(key) };
                    self.any_stats |= value.is_some();
                    stats.extend(value.map(|value| (key, value)));
                }
            }
            write_line(&mut self.rows, &row.value).map_err(Error::writing(self.rows.target()))?;
            write_line(&mut self.stats, &stats.into()).map_err(Error::writing(self.stats.target()))?;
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
