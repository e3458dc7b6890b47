//! The lines of GDELT's files of events, in versions 1 and 2, and of mentions; also as a spreadsheet saves them.

use std::borrow::Cow;
use std::io::{BufRead, Read};
use std::sync::LazyLock;

use tamis_core::{Error, Map, Type, Value, Values, counted};

const MOST_LINE_BYTES: u64 = 1 << 20;
/// The lines in which a title or a header may stand.
const HEAD_LINES: usize = 10;
const MOST_TITLE_CELLS: usize = 5;
const SEPARATORS: [char; 3] = ['\t', ',', ';'];
const FAULTS_NAMED: usize = 10;
const ACTOR: &str =
    "Code Name CountryCode KnownGroupCode EthnicCode Religion1Code Religion2Code Type1Code Type2Code Type3Code";
const ACTION: &str = "IsRootEvent:i EventCode EventBaseCode EventRootCode QuadClass:i GoldsteinScale:f NumMentions:i \
    NumSources:i NumArticles:i AvgTone:f";
const PLACE: &str = "Type:i Fullname CountryCode ADM1Code ADM2Code Lat:f Long:f FeatureID";
const MENTION: &str = "GlobalEventID:i EventTimeDate:i MentionTimeDate:i MentionType:i MentionSourceName MentionIdentifier \
    SentenceID:i Actor1CharOffset:i Actor2CharOffset:i ActionCharOffset:i InRawText:i Confidence:i MentionDocLen:i \
    MentionDocTone:f";

type Columns = Vec<(Value, Type)>;

fn columns(groups: &[(&str, &str)]) -> Columns {
    let column = |prefix: &str, word: &str| match word.split_once(':') {
        Some((name, kind)) => (format!("{prefix}{name}").into(), if kind == "i" { Type::Int } else { Type::Float }),
        None => (format!("{prefix}{word}").into(), Type::Str),
    };
    groups.iter().flat_map(|(prefix, words)| words.split(' ').map(|word| column(prefix, word))).collect()
}

/// Those of mentions, of GDELT 2's events, and of GDELT 1's.
static LAYOUTS: LazyLock<[Columns; 3]> = LazyLock::new(|| {
    let second = columns(&[
        ("", "GlobalEventID:i Day:i MonthYear:i Year:i FractionDate:f"),
        ("Actor1", ACTOR),
        ("Actor2", ACTOR),
        ("", ACTION),
        ("Actor1Geo_", PLACE),
        ("Actor2Geo_", PLACE),
        ("ActionGeo_", PLACE),
        ("", "DATEADDED:i SOURCEURL"),
    ]);
    let first = second.iter().filter(|(name, _)| !name.text_form().ends_with("ADM2Code")).cloned().collect();
    [columns(&[("", MENTION)]), second, first]
});

/// What follows the event's id, with which every record starts.
fn separator(line: &str) -> Option<char> {
    let id = line.trim_start_matches('"');
    let rest = id.trim_start_matches(|it: char| it.is_ascii_digit());
    rest.trim_start_matches('"').chars().next().filter(|it| SEPARATORS.contains(it) && rest.len() < id.len())
}

/// GDELT itself quotes nothing, so between tabs a quote is text unless a spreadsheet evidently put it there.
fn cells(line: &str, separator: char) -> Result<Vec<Cow<'_, str>>, String> {
    let is_quoted =
        |cell: &str| cell.starts_with('"') && cell.ends_with('"') && (cell.contains(',') || cell.contains("\"\""));
    if !line.contains('"') || separator == '\t' && !line.starts_with('"') && !line.split('\t').any(is_quoted) {
        return Ok(line.split(separator).map(Cow::from).collect());
    }
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).delimiter(separator as u8).from_reader(line.as_bytes());
    let row = reader.records().next().transpose().map_err(|cause| cause.to_string())?.unwrap_or_default();
    Ok(row.iter().map(|cell| cell.to_owned().into()).collect())
}

fn record(line: &str, is_mention: bool) -> Result<Value, String> {
    let separator = separator(line).unwrap_or('\t');
    let cells = cells(line, separator)?;
    let layout = |count| match (is_mention, count) {
        // The last two are for translated articles and for later use.
        (true, 14..=16) => Some(&LAYOUTS[0]),
        (false, 61) => Some(&LAYOUTS[1]),
        // Before April 2013 there is no SOURCEURL.
        (false, 57 | 58) => Some(&LAYOUTS[2]),
        _ => None,
    };
    // Empty cells at the end may be surplus.
    let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    let columns = (filled..=cells.len()).rev().find_map(layout);
    let columns = columns.ok_or_else(|| format!("it has {}", counted(cells.len(), "column")))?;
    let field = |((name, kind), cell): (&(Value, Type), Cow<str>)| {
        let value = match kind {
            Type::Str => Some((&*cell).into()),
            _ if cell.is_empty() => Some(Value::Null),
            Type::Int => cell.parse().ok().map(Value::Int),
            _ if separator == ';' => cell.replace(',', ".").parse().ok().map(Value::Float),
            _ => cell.parse().ok().map(Value::Float),
        };
        Ok((name.clone(), value.ok_or_else(|| format!("{name} is {}", Value::from(&*cell).brief()))?))
    };
    Ok(Map::from_distinct(columns.iter().zip(cells).map(field).collect::<Result<_, String>>()?).into())
}

fn is_blank(line: &str) -> bool {
    line.chars().all(|it| it.is_whitespace() || it == '"' || SEPARATORS.contains(&it))
}

/// The records of the good lines, and then one error for all others.
pub fn records(mut text: impl BufRead + Send + 'static, name: String) -> Values {
    let (is_mention, mut number, mut faults, mut count) = (name.to_lowercase().contains("mentions"), 0, Vec::new(), 0);
    // While every line so far may be a title, the faults are taken back if a header or a record follows.
    let (mut bytes, mut has_ended, mut is_in_head) = (Vec::new(), false, true);
    Box::new(std::iter::from_fn(move || {
        while !has_ended {
            bytes.clear();
            number += 1;
            let read = text.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut bytes);
            has_ended = !matches!(read, Ok(1..)) || bytes.len() as u64 == MOST_LINE_BYTES;
            let line =
                str::from_utf8(&bytes).map(|it| it.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']));
            let fault = match (read, line) {
                (Err(cause), _) => format!("the rest cannot be read: {cause}"),
                (Ok(1..), _) if has_ended => "it is over 1 MiB long, and the rest was not read".to_owned(),
                (_, Err(_)) => {
                    is_in_head = false;
                    "it is not UTF-8".to_owned()
                }
                (_, Ok(line)) if is_blank(line) => continue,
                (_, Ok(line)) => {
                    let is_header =
                        is_in_head && line.trim_start_matches('"').to_lowercase().starts_with("globaleventid");
                    if is_in_head && (is_header || separator(line).is_some()) {
                        (faults, count, is_in_head) = (Vec::new(), 0, false);
                    }
                    // A record whose id is damaged is no title.
                    let filled = || line.split(SEPARATORS).filter(|cell| !cell.is_empty()).count();
                    is_in_head = is_in_head && number < HEAD_LINES && filled() <= MOST_TITLE_CELLS;
                    match record(line, is_mention) {
                        _ if is_header => continue,
                        Ok(record) => return Some(Ok(record)),
                        Err(fault) => fault,
                    }
                }
            };
            count += 1;
            faults.extend((count <= FAULTS_NAMED || has_ended).then(|| format!("line {number}: {fault}")));
        }
        let error = format!("{name}: {} left out ({})", counted(count, "line"), faults.join("; "));
        (std::mem::take(&mut count) > 0).then(|| Err(Error::row(error)))
    }))
}
