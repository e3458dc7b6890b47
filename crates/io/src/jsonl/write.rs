use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tamis_core::storage::Store;
use tamis_core::{Error, META, Map, Result, Row, STATS, Sheet, Sink, Value};
use tamis_json::{SheetWriter, Style};

use crate::{StagedFile, StagedPart, location};

/// Longer lines are not gathered in memory.
const MOST_GATHERED_BYTES: usize = 8 << 20;

pub fn write_line(out: &mut impl Write, value: &Value) -> io::Result<()> {
    tamis_json::write_to(out, value, &Style::COMPACT).map_err(io::Error::other)?;
    out.write_all(b"\n")
}

/// `out.jsonl` has its statistics in `out_stats.jsonl`.
pub fn stats_path(export: &Path) -> PathBuf {
    export.with_file_name(format!("{}_stats.jsonl", export.file_stem().unwrap_or_default().to_string_lossy()))
}

/// Refuses to grow past the limit.
struct Gathered(Vec<u8>);

impl Write for Gathered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MOST_GATHERED_BYTES { Ok(0) } else { self.0.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The lines of rows that have no statistics. `None` if the rows must be written one by one.
pub fn plain_lines(rows: &[Row]) -> Option<Vec<u8>> {
    let is_plain = |sheet: &Sheet| ![STATS, META].iter().any(|key| sheet.template().contains_key(*key));
    // The writer looks at the whole sheet, which does not pay for a small part of it.
    let sheet = Sheet::of(rows).filter(|(sheet, _)| rows.len() >= sheet.records / 8 && is_plain(sheet));
    let writer = sheet.as_ref().and_then(|(sheet, _)| SheetWriter::new(sheet, const { &Style::COMPACT }));
    let mut lines = Gathered(Vec::new());
    for (place, Row { value, .. }) in rows.iter().enumerate() {
        if place == 16 {
            lines.0.reserve((lines.0.len() / 12 * rows.len()).min(MOST_GATHERED_BYTES));
        }
        match (&writer, value) {
            (Some(writer), Value::Lazy(lazy)) => writer.write(&mut lines.0, lazy.place).ok()?,
            _ if value.field(STATS).is_some() || value.field(META).is_some() => return None,
            _ => tamis_json::write_to(&mut lines, value, &Style::COMPACT).ok()?,
        }
        lines.write_all(b"\n").ok()?;
    }
    Some(lines.0)
}

/// What [`JsonlSink::saved`] gave, with the files on disk.
pub(super) type Secured = ([StagedPart; 2], bool, usize);

/// Writes the rows, and beside them a file with each row's statistics on the same line.
pub struct JsonlSink {
    pub(super) rows: StagedFile,
    pub(super) stats: StagedFile,
    keep_stats: bool,
    /// Whether the file of statistics is needed. An earlier run's must not stay beside the new rows.
    any_stats: bool,
    /// The last rows that had no statistics, whose lines are written only if the file is needed.
    blank: usize,
}

impl JsonlSink {
    pub fn create(path: &Path, keep_stats: bool, store: &Arc<dyn Store>) -> Result<Self> {
        let (rows, stats) = (StagedFile::at(path, store)?, StagedFile::at(&stats_path(path), store)?);
        Ok(Self { any_stats: location::exists(stats.target(), &**store), rows, stats, keep_stats, blank: 0 })
    }

    pub(super) fn after(secured: &Secured, path: &Path, keep_stats: bool) -> Result<Self> {
        let (rows, stats) =
            (StagedFile::after(secured.0[0], path)?, StagedFile::after(secured.0[1], &stats_path(path))?);
        Ok(Self { rows, stats, keep_stats, any_stats: secured.1, blank: secured.2 })
    }

    /// The two files' lengths, `any_stats` and `blank`.
    pub(super) fn saved(&self) -> Value {
        [self.rows.length, self.stats.length, self.any_stats.into(), self.blank as u64]
            .map(|it| it as i64)
            .into_iter()
            .collect()
    }

    fn write_blank(&mut self) -> Result<()> {
        let line = format!("{{\"{STATS}\":{{}}}}\n");
        let written = (0..std::mem::take(&mut self.blank)).try_for_each(|_| self.stats.write_all(line.as_bytes()));
        written.map_err(Error::writing(self.stats.target()))
    }

    /// Adds rows, with what [`plain_lines`] made of them.
    pub fn add(&mut self, rows: &[Row], lines: Option<Vec<u8>>) -> Result<()> {
        if let Some(lines) = lines {
            self.blank += rows.len();
            return self.rows.write_all(&lines).map_err(Error::writing(self.rows.target()));
        }
        for mut row in rows.iter().cloned() {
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
}

impl Sink for JsonlSink {
    fn write(&mut self, rows: Vec<Row>) -> Result<()> {
        self.add(&rows, plain_lines(&rows))
    }

    fn publish(mut self: Box<Self>) -> Result<()> {
        self.rows.sync()?;
        if self.any_stats {
            self.write_blank()?;
            self.stats.publish()?;
        }
        self.rows.publish()
    }
}
