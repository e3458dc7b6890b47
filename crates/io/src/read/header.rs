//! Finds the header of a table that people made, and names its columns.

use std::fmt::Display;

use tamis_core::{Map, Value};

use super::{Note, Reading};

/// How many rows are looked at to tell how a table is laid out.
pub const SAMPLE_ROWS: usize = 50;

pub fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

fn filled(row: &[String]) -> impl Iterator<Item = &String> {
    row.iter().filter(|cell| !is_blank(cell))
}

fn is_number(cell: &str) -> bool {
    cell.trim().replace(',', ".").parse::<f64>().is_ok()
}

/// Whether the first row has only names, and the next has a number.
pub fn heads_numbers(rows: &[Vec<String>]) -> bool {
    matches!(rows, [header, first, ..] if !header.iter().any(|it| is_blank(it) || is_number(it)) && first.iter().any(|it| is_number(it)))
}

/// How many of the first rows are a title: rows with one cell filled, or narrow ones above a blank row or above names
/// and numbers, if what follows looks like a header with data below it.
pub fn title_rows(rows: &[Vec<String>]) -> usize {
    if matches!(rows, [title, header, first, ..] if title.len() < header.len() && header.len() == first.len())
        && heads_numbers(&rows[1..])
    {
        return 1;
    }
    let counts: Vec<_> = rows.iter().map(|row| filled(row).count()).collect();
    let Some(first) = counts.iter().position(|&count| count > 0) else { return 0 };
    let widest = counts.iter().copied().max().unwrap_or(0);
    let Some(header) = counts.iter().position(|&count| count >= 2 && 2 * count > widest) else { return 0 };
    let set_apart = counts[..header].iter().rposition(|&count| count == 0).unwrap_or(0);
    // A table with an index has no name for its first column.
    let is_indexed = widest == 2 && matches!(&rows[first][..], [index, _] if is_blank(index)) && first + 1 == header;
    let is_title = header > first && counts[set_apart..header].iter().all(|&count| count <= 1) && !is_indexed;
    let mut below = rows[header + 1..].iter().filter(|row| filled(row).next().is_some());
    let is_header = filled(&rows[header]).next().is_some_and(|cell| !is_number(cell))
        && below.next().is_some_and(|row| row.len() > 1);
    if is_title && is_header { header } else { 0 }
}

pub fn note_title(reading: &Reading, place: impl Display) {
    let message = "this row is taken for the header, and those above it for a title; `skip_rows=0` reads them all";
    reading.note(Note::Title, place, message);
}

/// A name that `taken` lacks, for the column at `place`.
pub fn free_name(taken: &Map, name: &str, place: usize) -> Value {
    let mut name = if is_blank(name) { format!("column_{}", place + 1) } else { format!("{name}_{}", place + 1) };
    while taken.contains_key(&name) {
        name.push('_');
    }
    name.into()
}

/// One key for each cell of the header. A name that comes again gets its column's number, so that no cell is lost.
pub fn names(header: &[String], reading: &Reading, place: impl Display) -> Vec<Value> {
    let mut taken: Map = header.iter().map(|name| (name, Value::Bool(false))).collect();
    let mut renamed = None;
    let name = |(column, name): (usize, &String)| {
        if !std::mem::replace(taken.entry(name), Value::Bool(true)).is_truthy() {
            return name.into();
        }
        let new = free_name(&taken, name, column);
        taken.push(new.clone(), Value::Bool(true));
        if !is_blank(name) {
            renamed.get_or_insert_with(|| format!("two columns are named `{name}`, so the second is read as `{new}`"));
        }
        new
    };
    let names = header.iter().enumerate().map(name).collect();
    if let Some(message) = renamed {
        reading.note(Note::Renamed, place, message);
    }
    names
}
