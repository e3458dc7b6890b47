//! CSV without given keys: a field keeps the column that it got when it was first seen.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::{Context, Error, Map, Rejects, Result, Row, Sheet, Turn, Type, Value};

use super::cell::{Chosen, Dialect};
use super::{ESCAPED, header};
use crate::compress;
use crate::packet::Encoded;
use crate::writer::{Format, OutputFile};

/// As many as Excel shows.
const MAX_COLUMNS: usize = 16_384;

pub struct Unnamed {
    dialect: Dialect,
    /// Whether the columns' names are put in front at the end.
    has_header: bool,
    /// Its keys are the columns so far. Only turns add to them.
    columns: Mutex<Arc<Map>>,
    /// For each width that rows were written with, in order, how many have it.
    widths: Mutex<Vec<(usize, usize)>>,
}

/// The fields of a record. Those of a list go by their places, and a single value is a list of one.
fn fields(record: &Value) -> Result<Cow<'_, Value>> {
    let items = match record.type_of() {
        Type::Map => return Ok(record.parsed()),
        Type::List | Type::Tuple if record.length() > Some(MAX_COLUMNS) => return Err(too_wide()),
        Type::List | Type::Tuple => record.parsed().items().to_vec(),
        _ => vec![record.clone()],
    };
    Ok(Cow::Owned(items.into_iter().enumerate().collect::<Map>().into()))
}

fn entries(fields: &Value) -> &[(Value, Value)] {
    fields.as_map().map_or(&[], Map::entries)
}

fn too_wide() -> Error {
    Error::row(format!("the file would have over {MAX_COLUMNS} columns")).hint("give `WriteCSV` the keys to write")
}

/// Gives up at the first row that fails.
struct Trial;

impl Rejects for Trial {
    fn drop(&mut self, _: &Row, _: &str) {}

    fn fail(&mut self, _: &Row, error: Error) -> Result<()> {
        Err(error)
    }
}

impl Unnamed {
    pub fn new(dialect: Dialect, has_header: bool) -> Self {
        Self { dialect, has_header, columns: Mutex::default(), widths: Mutex::default() }
    }

    /// Returns the turn, and how many formulas it escapes.
    fn lay_out<'a>(
        &self,
        columns: &Map,
        file: &'a OutputFile,
        rows: Vec<Row>,
        rejects: &mut dyn Rejects,
        cx: &Context,
    ) -> Result<(Turn<'a>, usize)> {
        let mut escaped = 0;
        let fits = |sheet: &Arc<Sheet>| sheet.template().keys().all(|key| columns.contains_key(key));
        let sheet = Sheet::of(&rows).map(|(sheet, _)| sheet).filter(fits);
        let chosen = sheet.as_deref().map(|sheet| Chosen::new(sheet, columns.keys()));
        let turn = file.prepare(rows, rejects, cx, |record, packet| {
            if let (Some(chosen), Value::Lazy(lazy)) = (&chosen, record.value) {
                return self.dialect.write_row(chosen.cells(lazy.place), false, packet).map(|more| escaped += more);
            }
            let (fields, mut cells) = (fields(record.value)?, vec![&Value::Null; columns.len()]);
            for (key, value) in entries(&fields) {
                cells[columns.place_of(key).ok_or_else(too_wide)?] = value;
            }
            escaped += self.dialect.write_row(cells.into_iter().map(Into::into), record.long, packet)?;
            Ok(())
        })?;
        Ok((turn, escaped))
    }

    /// Gives the new keys of `rows` their columns, and returns all columns.
    fn widen(&self, rows: &[Row]) -> Arc<Map> {
        let mut columns = self.columns.lock();
        for fields in rows.iter().filter_map(|row| fields(&row.value).ok()) {
            let is_written = |value: &Value| value.first_media().is_none_or(|media| media.exported_by_default());
            let new = entries(&fields).iter().filter(|(key, value)| !columns.contains_key(key) && is_written(value));
            let new: Vec<_> = new.map(|(key, _)| (key.clone(), Value::Null)).collect();
            if !new.is_empty() && columns.len() + new.len() <= MAX_COLUMNS {
                Arc::make_mut(&mut columns).extend(new);
            }
        }
        columns.clone()
    }
}

impl Format for Unnamed {
    const RESUMES: bool = false;

    fn prepare<'a>(
        &'a self,
        file: &'a OutputFile,
        rows: Vec<Row>,
        _: &mut dyn Rejects,
        cx: &'a Context,
    ) -> Result<Turn<'a>> {
        // Most packets bring no new key. One that does, or that is overtaken by new columns, is done in its turn.
        let known = self.columns.lock().clone();
        let trial = self.lay_out(&known, file, rows.clone(), &mut Trial, cx).ok();
        Ok(Box::new(move |rejects| {
            let (turn, escaped) = match trial.filter(|_| self.columns.lock().len() == known.len()) {
                Some(trial) => trial,
                None => self.lay_out(&self.widen(&rows), file, rows, rejects, cx)?,
            };
            let (rows, width) = (turn(rejects)?, self.columns.lock().len().max(1));
            let mut widths = self.widths.lock();
            match widths.last_mut() {
                Some((last, count)) if *last == width => *count += rows.len(),
                _ if rows.is_empty() => {}
                _ => widths.push((width, rows.len())),
            }
            cx.count(ESCAPED, escaped);
            Ok(rows)
        }))
    }

    /// Gives early rows the empty cells of the columns that came after them, since many readers take the first row's
    /// width for that of the file.
    fn complete(&mut self, file: &OutputFile) -> Result<()> {
        let widest = match self.widths.get_mut()[..] {
            [_, .., (widest, _)] => widest,
            [(only, _)] if self.has_header => only,
            _ => return Ok(()),
        };
        let mut output = file.output();
        let Some(written) = output.take_back()? else { return Ok(()) };
        if self.has_header {
            let names: Vec<_> = self.columns.get_mut().keys().cloned().collect();
            output.write(Encoded::Plain(header(&self.dialect, &names)?))?;
        }
        let target = &file.target;
        let [mut quote, mut separator] = [Vec::new(), Vec::new()];
        target.charset.encode("\"", &mut quote)?;
        target.charset.encode(&self.dialect.separator, &mut separator)?;
        let lacking = |&(width, rows): &(usize, usize)| std::iter::repeat_n(widest - width, rows);
        let (mut lacking, mut quoted) = (self.widths.get_mut().iter().flat_map(lacking), false);
        let pad = |piece: &[u8]| {
            let (mut padded, mut copied) = (Vec::with_capacity(piece.len()), 0);
            for found in memchr::memchr2_iter(b'"', b'\n', piece) {
                let start = found - found % quote.len();
                quoted ^= piece[start..].starts_with(&quote);
                if !quoted && piece[start..].starts_with(&target.line_end) {
                    padded.extend_from_slice(&piece[std::mem::replace(&mut copied, start)..start]);
                    (0..lacking.next().unwrap_or(0)).for_each(|_| padded.extend_from_slice(&separator));
                }
                if padded.len() > 2 * piece.len() {
                    output.write(Encoded::Plain(std::mem::take(&mut padded))).map_err(io::Error::other)?;
                }
            }
            padded.extend_from_slice(&piece[copied..]);
            output.write(Encoded::Plain(padded)).map_err(io::Error::other)
        };
        compress::pieces(written, pad).map_err(|error| error.downcast().unwrap_or_else(Error::writing(&target.path)))
    }
}
