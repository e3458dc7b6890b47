//! Workbooks: xlsx, xlsb, xls and ods.

mod sheet;

use std::fs::File;
use std::io::BufReader;
use std::sync::Arc;

use calamine::{Data, ExcelDateTime, Reader, SheetType, Sheets};
use sheet::Sheet;
use tamis_core::{Chunk, Chunks, Error, Part, Result, Split, Value, did_you_mean};

use super::Reading;
use super::feed::{self, Feeder};
use super::input::Input;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::row(format!("not a workbook that can be read ({cause})"))
        .hint("open it in a spreadsheet program, and save it as `.xlsx` without a password")
}

pub fn chunks(mut input: Input, reading: &Arc<Reading>) -> Result<Chunks> {
    let (file, reading) = (input.seekable()?, reading.clone());
    if let Ok(zip) = zip::ZipArchive::new(BufReader::new(&file)) {
        let sizes = (0..zip.len()).filter_map(|index| Some(zip.by_index_data(index).ok()?.size()));
        input.allowance().spend_all(sizes)?;
    }
    let book = input.split(Part::Lines);
    Ok(Box::new(feed::spawn(&input.stop, move |feeder| read(&file, &book, &reading, feeder))?))
}

fn read(mut file: &File, split: &Split, reading: &Reading, feeder: &Feeder<Chunk>) -> Result<()> {
    std::io::Seek::rewind(&mut file).map_err(Error::row)?;
    let mut book = calamine::open_workbook_auto_from_rs(file).map_err(damaged)?;
    for name in chosen(&book, &reading.options.sheets)? {
        let mut sheet = Sheet::new(&name, split, reading, feeder);
        match &mut book {
            Sheets::Xlsx(book) => {
                let mut cells = book.worksheet_cells_reader(&name).map_err(damaged)?;
                sheet.width = cells.dimensions().end.1 as usize + 1;
                while let Some(cell) = cells.next_cell_with_formula().map_err(damaged)? {
                    // A program that writes a formula does not always store its result.
                    match (Data::from(cell.value), cell.formula) {
                        (Data::Empty, Some(formula)) => sheet.put(cell.pos, Data::String(format!("={formula}")))?,
                        (data, _) => sheet.put(cell.pos, data)?,
                    }
                }
            }
            Sheets::Xlsb(book) => {
                let mut cells = book.worksheet_cells_reader(&name).map_err(damaged)?;
                sheet.width = cells.dimensions().end.1 as usize + 1;
                while let Some(cell) = cells.next_cell().map_err(damaged)? {
                    sheet.put(cell.get_position(), cell.get_value().clone().into())?;
                }
            }
            other => {
                let range = other.worksheet_range(&name).map_err(damaged)?;
                let (top, left) = range.start().unwrap_or_default();
                sheet.width = left as usize + range.width();
                for (row, column, data) in range.used_cells() {
                    sheet.put((top + row as u32, left + column as u32), data.clone())?;
                }
            }
        }
        sheet.finish()?;
    }
    Ok(())
}

fn chosen(book: &Sheets<&File>, wanted: &[Value]) -> Result<Vec<String>> {
    let (sheets, names) = (book.sheets_metadata(), book.sheet_names());
    if wanted.is_empty() {
        return Ok(sheets.iter().filter(|it| it.typ == SheetType::WorkSheet).map(|it| it.name.clone()).collect());
    }
    let find = |sheet: &Value| {
        let by_place =
            |place: i64| names.get(usize::try_from(place + if place < 0 { names.len() as i64 } else { 0 }).ok()?);
        let (text, all) = (sheet.to_string(), || format!("its sheets are: {}", names.join(", ")));
        let found = if let Value::Int(place) = sheet { by_place(*place) } else { None };
        found.or(names.iter().find(|name| **name == text)).cloned().ok_or_else(|| {
            let hint = did_you_mean(&text, names.iter().map(String::as_str)).unwrap_or_else(all);
            Error::row(format!("there is no sheet `{text}`")).hint(hint)
        })
    };
    wanted.iter().map(find).collect()
}

fn value(data: Data) -> Value {
    match data {
        Data::Empty => Value::Null,
        Data::Bool(flag) => flag.into(),
        Data::Int(number) => number.into(),
        // A workbook has only one kind of number.
        Data::Float(number) if number.fract() == 0.0 && number.abs() < 1e16 => Value::Int(number as i64),
        Data::Float(number) => number.into(),
        Data::String(text) | Data::DurationIso(text) => text.into(),
        Data::DateTimeIso(text) => text.replacen('T', " ", 1).into(),
        Data::DateTime(time) => time_text(&time).into(),
        Data::Error(error) => error.to_string().into(),
    }
}

/// `2024-02-29 12:30`, with seconds where there are any; or a time of day or a duration, such as `12:30:00`.
fn time_text(time: &ExcelDateTime) -> String {
    let fraction = |milliseconds: u64| if milliseconds == 0 { String::new() } else { format!(".{milliseconds:03}") };
    if time.is_duration() || time.as_f64() < 1.0 {
        let (sign, total) = (if time.as_f64() < 0.0 { "-" } else { "" }, (time.as_f64().abs() * 864e5).round() as u64);
        let (hours, minutes, seconds) = (total / 3_600_000, total / 60_000 % 60, total / 1000 % 60);
        return format!("{sign}{hours:02}:{minutes:02}:{seconds:02}{}", fraction(total % 1000));
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let seconds =
        if (second, milli) == (0, 0) { String::new() } else { format!(":{second:02}{}", fraction(milli.into())) };
    format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}{seconds}")
}
