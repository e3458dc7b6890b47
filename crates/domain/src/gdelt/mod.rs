//! Fetches and unpacks GDELT's files.

mod lines;

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::{
    Applied, Build, Context, Error, Flow, Object, Pairs, Processor, Registry, Result, Served, Service, Settings, Str,
    Value, Values, parameters,
};

use crate::step::need;
use crate::web::Folder;
use crate::web::client::{Client, IN_MEMORY};

/// Many times the largest file that GDELT has.
const MOST_BYTES: u64 = 2 << 30;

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
    Ok(lines::records(BufReader::new(bytes), name))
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
