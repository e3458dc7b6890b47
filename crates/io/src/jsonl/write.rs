use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tamis_core::{Error, META, Map, Result, Row, STATS, Sheet, Sink, Value};
use tamis_json::{SheetWriter, Style};

use crate::StagedFile;

/// Longer lines are not gathered in memory.
const MOST_SHEET_BYTES: usize = 8 << 20;

pub fn write_line(out: &mut impl Write, value: &Value) -> io::Result<()> {
    tamis_json::write_to(out, value, &Style::COMPACT).map_err(io::Error::other)?;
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
    /// The last rows that had no statistics, whose lines are written only if the file is needed.
    blank: usize,
    /// The lines of a sheet. Its room serves the next.
    lines: Vec<u8>,
}

impl JsonlSink {
    pub fn create(path: &Path, keep_stats: bool) -> Result<Self> {
        let (rows, stats) = (StagedFile::create(path)?, StagedFile::create(&stats_path(path))?);
        Ok(Self { rows, stats, keep_stats, any_stats: false, blank: 0, lines: Vec::new() })
    }

    fn write_blank(&mut self) -> Result<()> {
        let line = format!("{{\"{STATS}\":{{}}}}\n");
        let written = (0..std::mem::take(&mut self.blank)).try_for_each(|_| self.stats.write_all(line.as_bytes()));
        written.map_err(Error::writing(self.stats.target()))
    }

    /// `None` unless the rows are much of a sheet that has no statistics.
    fn gather_sheet(&mut self, rows: &[Row]) -> Option<()> {
        let (sheet, records) = Sheet::of(rows).filter(|(sheet, _)| rows.len() >= sheet.records / 8)?;
        let has_stats = [STATS, META].iter().any(|key| sheet.template().contains_key(*key));
        let writer = SheetWriter::new(&sheet, const { &Style::COMPACT }).filter(|_| !has_stats)?;
        self.lines.clear();
        for record in records {
            writer.write(&mut self.lines, record).ok().filter(|()| self.lines.len() < MOST_SHEET_BYTES)?;
            self.lines.push(b'\n');
        }
        Some(())
    }
}

impl Sink for JsonlSink {
    fn write(&mut self, rows: Vec<Row>) -> Result<()> {
        if self.gather_sheet(&rows).is_some() {
            self.blank += rows.len();
            return self.rows.write_all(&self.lines).map_err(Error::writing(self.rows.target()));
        }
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
            if stats.is_empty() {
                self.blank += 1;
                continue;
            }
            self.write_blank()?;
            let none = [(Value::from(STATS), Map::new().into())];
            let written = write_line(&mut self.stats, &none.into_iter().chain(stats).collect::<Map>().into());
            written.map_err(Error::writing(self.stats.target()))?;
        }
        Ok(())
    }

    fn publish(mut self: Box<Self>) -> Result<()> {
        self.rows.sync()?;
        // An earlier run's statistics must not stay beside the new rows.
        if self.any_stats || self.stats.target().exists() {
            self.write_blank()?;
            self.stats.publish()?;
        }
        self.rows.publish()
    }
}
