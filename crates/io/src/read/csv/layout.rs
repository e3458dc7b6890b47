//! Tells from a CSV file's first lines what parts its cells and where its header is.

use tamis_core::{Error, Result};

use super::scan::Records;
use crate::ReadOptions;
use crate::read::header::{SAMPLE_ROWS, heads_numbers, is_blank, title_rows};

/// In the order of preference: commas are common inside the cells of other files, and the others rare in theirs.
const SEPARATORS: [&str; 3] = ["\t", ";", ","];

#[derive(Default)]
pub struct Layout {
    pub sep: String,
    /// Records, blank or not, before the header.
    pub skip: usize,
    /// Whether those are skipped unasked.
    pub has_title: bool,
}

impl Layout {
    /// `usual` is the separator that the file's suffix promises.
    pub fn of(head: &str, usual: Option<&str>, options: &ReadOptions) -> Result<Self> {
        let declared = declared(head);
        let skip = options.skip_rows.unwrap_or(0).max(usize::from(declared.is_some()));
        let given = options.sep.as_deref().or(declared).or(usual);
        let sep = given.unwrap_or_else(|| likeliest(head, skip)).to_owned();
        let title =
            if options.header && options.skip_rows.is_none() { title_rows(&sample(head, &sep, skip)) } else { 0 };
        if given.is_none() && sep != "," && title == 1 && may_be_one_column(&sample(head, &sep, skip)) {
            let message =
                format!("the file may have one column, or a title above columns that `{}` parts", sep.escape_debug());
            return Err(Error::row(message).hint("give `sep`: `','` reads one column"));
        }
        Ok(Self { sep, skip: skip + title, has_title: title > 0 })
    }
}

/// Whether the first row could name a column as well as be a title, and nothing shows the second to be a header.
fn may_be_one_column(rows: &[Vec<String>]) -> bool {
    matches!(&rows[0][..], [name] if !name.trim().contains(' ')) && !heads_numbers(&rows[1..])
}

/// Excel's `sep=;` on the first line.
fn declared(head: &str) -> Option<&str> {
    let line = head.split(['\n', '\r']).next()?;
    let line = line.strip_prefix('"').and_then(|line| line.strip_suffix('"')).unwrap_or(line);
    let sep = line.get(4..).filter(|sep| line[..4].eq_ignore_ascii_case("sep=") && sep.len() == 1);
    sep.filter(|sep| *sep != "\"")
}

fn sample(head: &str, sep: &str, skip: usize) -> Vec<Vec<String>> {
    let (mut records, mut cells) = (Records { text: head.as_bytes(), sep: sep.as_bytes(), at: 0, line: 0 }, Vec::new());
    let rows = std::iter::from_fn(|| {
        cells.clear();
        (!records.is_done()).then(|| records.next(&mut cells))?;
        Some(cells.iter().map(|cell| cell.text(head).into_owned()).collect())
    });
    rows.skip(skip).take(SAMPLE_ROWS).collect()
}

/// The separator that cuts the header, and the most rows into as many cells as the header.
fn likeliest(head: &str, skip: usize) -> &'static str {
    let score = |sep: &&str| {
        let rows = sample(head, sep, skip);
        let title = title_rows(&rows);
        // Below a line that lacks it, a separator with a space after it is punctuation.
        let is_prose = title > 0 && *sep != "," && rows[title].iter().skip(1).all(|cell| cell.starts_with(' '));
        let mut widths = rows[title..].iter().filter(|row| !row.iter().all(|cell| is_blank(cell))).map(Vec::len);
        let width = widths.next().filter(|&width| width > 1 && !is_prose)?;
        // What a title would leave out counts against it.
        Some((2 * widths.filter(|&other| other == width).count() + usize::from(title == 0), width))
    };
    let present = SEPARATORS.into_iter().filter(|sep| *sep == "," || head.contains(sep));
    match present.collect::<Vec<_>>()[..] {
        [only] => only,
        ref several => {
            several.iter().copied().rev().filter(|sep| score(sep).is_some()).max_by_key(score).unwrap_or(",")
        }
    }
}
