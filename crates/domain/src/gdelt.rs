//! GDELT's files of events, in versions 1 and 2, and of mentions.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use tamis_core::{
    Applied, Build, Context, Error, Flow, Map, Object, Pairs, Processor, Registry, Result, Served, Service, Settings,
    Str, Type, Value, Values, counted, parameters,
};

use crate::step::need;
use crate::web::Folder;
use crate::web::client::{Client, IN_MEMORY};

/// Many times the largest file that GDELT has.
const MOST_BYTES: u64 = 2 << 30;
const MOST_LINE_BYTES: u64 = 1 << 20;
const FAULTS_NAMED: usize = 10;
const ACTOR: &str =
    "Code Name CountryCode KnownGroupCode EthnicCode Religion1Code Religion2Code Type1Code Type2Code Type3Code";
const ACTION: &str = "IsRootEvent:i EventCode EventBaseCode EventRootCode QuadClass:i GoldsteinScale:f NumMentions:i \
    NumSources:i NumArticles:i AvgTone:f";
const PLACE: &str = "Type:i Fullname CountryCode ADM1Code ADM2Code Lat:f Long:f FeatureID";
const MENTION: &str = "GlobalEventID:i EventTimeDate:i MentionTimeDate:i MentionType:i MentionSourceName MentionIdentifier \
    SentenceID:i Actor1CharOffset:i Actor2CharOffset:i ActionCharOffset:i InRawText:i Confidence:i MentionDocLen:i \
    MentionDocTone:f";

pub fn register(registry: &mut Registry) {
    registry.processor::<Export>("web.gdelt.Export");
    registry.service::<Task>("gestata.gdelt.process_task");
}

parameters! {
    /// Gives the events or mentions in a GDELT file, whose address or path is the record or its `url`.
    ///
    /// The file may be zipped. Its name says whether it holds mentions, and its columns which version it is of.
    struct Export {
        /// A folder in which downloads are kept.
        save_path: Option<PathBuf>,
        /// The options of downloads in docs/web.md.
        kwargs: Pairs,
    }

    /// The records that `web.gdelt.Export` gives.
    struct Task {
        /// An address or a path, or an object with one.
        row: Value,
        /// The object's field.
        url_key: Str = "url",
        /// A folder in which downloads are kept.
        save_path: Option<PathBuf>,
        /// The options of downloads in docs/web.md.
        kwargs: Pairs,
    }
}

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

fn record(line: &[u8], is_mention: bool) -> Result<Value, String> {
    let cells: Vec<_> = str::from_utf8(line).map_err(|_| "it is not UTF-8")?.split('\t').collect();
    let columns = match (is_mention, cells.len()) {
        // The last two are for translated articles and for later use.
        (true, 14..=16) => &LAYOUTS[0],
        (false, 61) => &LAYOUTS[1],
        // Before April 2013 there is no SOURCEURL.
        (false, 57 | 58) => &LAYOUTS[2],
        (_, count) => return Err(format!("it has {}", counted(count, "column"))),
    };
    let field = |((name, kind), cell): (&(Value, Type), &str)| {
        let value = match kind {
            Type::Str => Some(cell.into()),
            _ if cell.is_empty() => Some(Value::Null),
            Type::Int => cell.parse().ok().map(Value::Int),
            _ => cell.parse().ok().map(Value::Float),
        };
        Ok((name.clone(), value.ok_or_else(|| format!("{name} is {}", Value::from(cell).brief()))?))
    };
    Ok(Map::from_distinct(columns.iter().zip(cells).map(field).collect::<Result<_, String>>()?).into())
}

/// The records of the good lines, and then one error for all others.
fn records(mut text: impl BufRead + Send + 'static, name: String) -> Values {
    let (is_mention, mut number, mut faults, mut count) = (name.to_lowercase().contains("mentions"), 0, Vec::new(), 0);
    let (mut line, mut has_ended) = (Vec::new(), false);
    Box::new(std::iter::from_fn(move || {
        while !has_ended {
            line.clear();
            number += 1;
            let read = text.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut line);
            has_ended = !matches!(read, Ok(1..)) || line.len() as u64 == MOST_LINE_BYTES;
            let cells = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&line);
            let cells = cells.strip_suffix(b"\n").map_or(cells, |it| it.strip_suffix(b"\r").unwrap_or(it));
            let fault = match read {
                Err(cause) => format!("the rest cannot be read: {cause}"),
                Ok(1..) if has_ended => "it is over 1 MiB long, and the rest was not read".to_owned(),
                Ok(_) if cells.trim_ascii().is_empty() => continue,
                Ok(_) if number == 1 && cells.to_ascii_lowercase().starts_with(b"globaleventid") => continue,
                Ok(_) => match record(cells, is_mention) {
                    Ok(record) => return Some(Ok(record)),
                    Err(fault) => fault,
                },
            };
            count += 1;
            faults.extend((count <= FAULTS_NAMED || has_ended).then(|| format!("line {number}: {fault}")));
        }
        let error = format!("{name}: {} left out ({})", counted(count, "line"), faults.join("; "));
        (std::mem::take(&mut count) > 0).then(|| Err(Error::row(error)))
    }))
}

/// The file itself, or the first member of the zip that it is.
fn unpacked(mut file: impl Read + Seek + Send + 'static, cx: &Context) -> Result<Box<dyn Read + Send>> {
    let mut head = Vec::new();
    file.by_ref().take(2).read_to_end(&mut head).and_then(|_| file.rewind()).map_err(Error::row)?;
    if head != b"PK" {
        return Ok(Box::new(file));
    }
    let feed = tamis_io::feed::spawn(&cx.stop_flag(), move |feeder| {
        let mut archive = zip::ZipArchive::new(file).map_err(Error::row)?;
        let (mut member, mut block, mut total) = (archive.by_index(0).map_err(Error::row)?, vec![0; 1 << 16], 0);
        while let length @ 1.. = member.read(&mut block).map_err(Error::row)? {
            total += length as u64;
            if total.max(member.size()) > MOST_BYTES {
                return Err(Error::row("it unpacks to over the limit of 2 GiB"));
            }
            feeder.send(block[..length].to_vec(), length)?;
        }
        Ok(())
    });
    Ok(Box::new(tamis_io::feed::Piped::new(feed?)))
}

fn read(location: &Value, folder: Option<&Folder>, web: &Client, cx: &Context) -> Result<Values> {
    let text =
        location.as_text().ok_or_else(|| Error::row(format!("the location is {}, not text", location.kind())))?;
    let name =
        text.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or_default().trim().to_owned();
    let (lower, in_file) = (name.to_lowercase(), |error: Error| error.at(&name));
    if lower.contains("gkg") {
        // GDELT's lists name these beside the others.
        cx.count("gkg_files_passed_over", 1);
        return Ok(Box::new(std::iter::empty()));
    }
    let open = |path: PathBuf| unpacked(File::open(path).map_err(Error::row)?, cx);
    let bytes = match (text.contains("://"), folder) {
        (false, _) if lower.contains("export.csv") || lower.contains("mentions.csv") => {
            Some(open(text.as_ref().into()))
        }
        (false, _) => return Err(in_file(Error::row("a GDELT file has `export.CSV` or `mentions.CSV` in its name"))),
        (true, Some(folder)) => folder.save(&name, location, web, cx)?.map(open),
        (true, None) => web.bytes(location, cx)?.map(|(_, bytes)| unpacked(Cursor::new(bytes), cx)),
    };
    let bytes = bytes.transpose().map_err(in_file)?.unwrap_or_else(|| Box::new(std::io::empty()));
    Ok(records(BufReader::new(bytes), name))
}

struct Generator(parking_lot::Mutex<Option<Values>>);

impl std::fmt::Debug for Generator {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("GDELT's records")
    }
}

impl Object for Generator {
    fn type_name(&self) -> Cow<'static, str> {
        "generator".into()
    }

    fn generate(self: Arc<Self>) -> Option<Values> {
        Some(self.0.lock().take().unwrap_or_else(|| Box::new(std::iter::empty())))
    }
}

impl Served for Task {
    fn service(mut self, _: &Settings, build: Option<&mut Build>) -> Result<(Vec<Value>, Box<dyn Service>)> {
        let folder = self.save_path.map(|path| Folder::new(&path, build.as_deref())).transpose()?;
        if self.kwargs.0.iter().all(|(name, _)| name != "concurrency") {
            self.kwargs.0.push(("concurrency".into(), 4.into()));
        }
        let service = Client::new(self.kwargs, (600.0, IN_MEMORY.1))?.service(move |web, inputs, cx| {
            let location = match &*inputs[0].resolved() {
                object @ Value::Map(_) => need(object, &self.url_key)?,
                other => other.items().first().cloned().unwrap_or_default(),
            };
            Ok(Value::object(Generator(Some(read(&location, folder.as_ref(), web, cx)?).into())))
        });
        Ok((vec![self.row], service))
    }
}

impl Processor for Export {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let task = Task { row: Value::Null, url_key: "url".into(), save_path: self.save_path, kwargs: self.kwargs };
        Applied::default().step(task.service(&build.settings.clone(), Some(build))?.1, build)
    }
}
