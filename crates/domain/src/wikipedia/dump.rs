//! MediaWiki's XML dumps.

use std::io::{BufReader, Read, Take};
use std::path::PathBuf;
use std::sync::Arc;

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;
use tamis_core::{
    Batch, Build, Chunk, Chunks, Context, Error, Loader, Part, Result, Row, RowId, Source, Split, Value, parameters,
};
use tamis_io::{Dataset, Format, ReadOptions, Reader, failing_alone};

use super::markup;
use crate::step::object;

const CHUNK_BYTES: usize = 256 << 10;
const MOST_TEXT_BYTES: u64 = 64 << 20;
const FIELDS: [&str; 6] = ["title", "ns", "text", "url", "abstract", "model"];

parameters! {
    /// Gives each article of a Wikipedia dump as `title`, `content` (its markup), `text` (plain) and `site`.
    ///
    /// `site` is the file's name up to its first hyphen. Of several revisions, the last is given.
    pub struct Pages {
        /// The XML file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        input_file: PathBuf,
        /// The numbers of the namespaces to read; with None, all.
        namespaces: Option<Vec<i64>> = 0,
        /// Whether to give redirects too.
        redirects: bool = false,
    }

    /// Gives each entry of a Wikipedia dump of abstracts as `title`, `abstract`, `url` and `site`.
    pub struct Abstracts {
        /// The XML file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        input_file: PathBuf,
    }

    /// Gives the last revision of each entity in an incremental XML dump of Wikidata.
    pub struct Changes {
        /// The XML file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        input_file: PathBuf,
    }
}

/// The texts of a record's [`FIELDS`].
#[derive(Default)]
struct Entry {
    texts: [String; FIELDS.len()],
    is_redirect: bool,
}

/// Is given an entry and the site. It gives nothing for an entry that is passed over.
type Make = Arc<dyn Fn(Entry, &str) -> Option<Result<Value>> + Send + Sync>;

struct Dump {
    file: Dataset,
    /// The names of the root and of a record.
    tags: [&'static str; 2],
    make: Make,
}

fn dump(path: PathBuf, tags: [&'static str; 2], make: Make, build: &Build) -> Result<Arc<dyn Source>> {
    Ok(Arc::new(Dump {
        file: Dataset::of_file(path, Format::Text, ReadOptions::default().in_plan(build))?,
        tags,
        make,
    }))
}

struct Entries {
    xml: quick_xml::Reader<Take<BufReader<Reader>>>,
    tags: [&'static str; 2],
    has_begun: bool,
    has_ended: bool,
}

impl Entries {
    fn next(&mut self) -> Result<Option<Entry>> {
        let (mut entry, mut field, mut buffer) = (Entry::default(), None::<usize>, Vec::new());
        let damaged =
            |cause: String| Error::row(format!("the file is damaged or cut short ({cause})")).hint("get it again");
        loop {
            buffer.clear();
            self.xml.get_mut().set_limit(MOST_TEXT_BYTES);
            let text = match self.xml.read_event_into(&mut buffer).map_err(|cause| damaged(cause.to_string()))? {
                Event::Start(tag) if !self.has_begun && tag.local_name().as_ref() != self.tags[0] => {
                    return Err(Error::row(format!("its root is not <{}>", self.tags[0])).hint("check the loader"));
                }
                Event::Start(tag) => {
                    (field, self.has_begun, self.has_ended) =
                        (FIELDS.iter().position(|it| *it == tag.local_name().as_ref()), true, false);
                    field.into_iter().for_each(|field| entry.texts[field].clear());
                    continue;
                }
                Event::Empty(tag) => {
                    entry.is_redirect |= tag.local_name().as_ref() == "redirect";
                    entry.texts[2].retain(|_| tag.local_name().as_ref() != "text");
                    continue;
                }
                Event::End(tag) if tag.local_name().as_ref() == self.tags[1] => return Ok(Some(entry)),
                Event::End(tag) => {
                    (field, self.has_ended) = (None, tag.local_name().as_ref() == self.tags[0]);
                    continue;
                }
                Event::Eof if self.has_ended => return Ok(None),
                Event::Eof => return Err(damaged("it ends early, or holds a text of over 64 MiB".to_owned())),
                Event::Text(text) => text.xml10_content(),
                Event::CData(text) => text.xml10_content(),
                Event::GeneralRef(name) => match (name.resolve_char_ref(), resolve_predefined_entity(&name)) {
                    (Ok(Some(letter)), _) => letter.to_string().into(),
                    (_, Some(text)) => text.into(),
                    _ => format!("&{};", &*name).into(),
                },
                _ => continue,
            };
            if let Some(field) =
                field.map(|field| &mut entry.texts[field]).filter(|it| (it.len() as u64) < MOST_TEXT_BYTES)
            {
                *field += &text;
            }
        }
    }
}

impl Source for Dump {
    fn splits(&self) -> Result<Vec<Split>> {
        Ok(self.file.splits()?.into_iter().map(|split| Split { part: Part::Records, ..split }).collect())
    }

    fn read(&self, split: Arc<Split>, cx: &Context) -> Result<Chunks> {
        let path = split.path.clone();
        let fatal = move |error: Error| Error::run(error).at(format!("cannot read {}", path.display()));
        let (bytes, progress) = self.file.bytes(&split, cx).map_err(&fatal)?;
        let xml = quick_xml::Reader::from_reader(BufReader::with_capacity(CHUNK_BYTES, bytes).take(0));
        let mut entries = Entries { xml, tags: self.tags, has_begun: false, has_ended: false };
        let first = entries.next().map_err(fatal)?.map(Ok);
        let mut entries =
            (0..).zip(first.into_iter().chain(std::iter::from_fn(move || entries.next().transpose()))).peekable();
        let (make, file) = (self.make.clone(), (*split).clone());
        let chunks = std::iter::from_fn(move || {
            let (mut some, mut bytes) = (Vec::new(), 0);
            while bytes < CHUNK_BYTES
                && let Some((ordinal, Ok(entry))) = entries.next_if(|(_, it)| it.is_ok())
            {
                bytes += size_of::<Entry>() + entry.texts.iter().map(String::len).sum::<usize>();
                some.push((ordinal, entry));
            }
            if some.is_empty() {
                return entries.next()?.1.err().map(Err);
            }
            let (make, split) = (make.clone(), split.clone());
            let parse = move || {
                let (mut batch, site) = (Batch::default(), split.name.split(['-', '.']).next().unwrap_or_default());
                for (id, entry) in some.into_iter().map(|(ordinal, entry)| (RowId::new(&split, ordinal), entry)) {
                    match make(entry, site) {
                        Some(Ok(record)) => batch.rows.push(Row::new(id, record)),
                        Some(Err(error)) => batch.unreadable.push((id, error)),
                        None => {}
                    }
                }
                Ok(batch)
            };
            Some(Ok(Chunk::new(parse, 2 * bytes, progress())))
        });
        Ok(failing_alone(Ok(Box::new(chunks)), file))
    }

    fn describe(&self) -> Result<String> {
        self.file.describe()
    }

    fn version(&self) -> Option<u128> {
        self.file.version()
    }
}

impl Loader for Pages {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let Self { input_file, namespaces, redirects } = self;
        let make = move |Entry { texts: [title, namespace, content, ..], is_redirect }, site: &str| {
            let is_wanted = namespaces.as_ref().is_none_or(|it| it.contains(&namespace.trim().parse().unwrap_or(0)));
            (is_wanted && (redirects || !is_redirect)).then(|| {
                let text = markup::render(&content, false).map_err(|error| error.at(&title))?;
                let page = [
                    ("title", title.into()),
                    ("content", content.into()),
                    ("text", text.into()),
                    ("site", site.into()),
                ];
                Ok(object(page).into())
            })
        };
        dump(input_file, ["mediawiki", "page"], Arc::new(make), build)
    }
}

impl Loader for Abstracts {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let make = |Entry { texts: [title, _, _, url, text, _], .. }, site: &str| {
            // The dump puts the site's name in front, as in `Wikipedia: Paris`.
            let title = title.split_once([':', '：']).map_or(&*title, |(_, title)| title.trim_start());
            let entry =
                [("title", title.into()), ("abstract", text.into()), ("url", url.into()), ("site", site.into())];
            Some(Ok(object(entry).into()))
        };
        dump(self.input_file, ["feed", "doc"], Arc::new(make), build)
    }
}

impl Loader for Changes {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let make = |Entry { texts: [_, _, text, .., model], is_redirect }, _: &str| {
            (model.starts_with("wikibase-") && !is_redirect).then(|| tamis_json::parse_owned(text.into_bytes()))
        };
        dump(self.input_file, ["mediawiki", "page"], Arc::new(make), build)
    }
}
