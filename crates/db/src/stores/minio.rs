//! MinIO and other S3 servers: an object for each record, many at once.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use tamis_core::storage::Store;
use tamis_core::{Error, ErrorKind, Map, Result, Value};
use tamis_json::Style;
use tamis_store::{Keys, Stores};

use crate::http::Http;
use crate::link::{Emit, Encoder, Fault, Item, Kind, Link, Refusals, Reply, Target};
use crate::options::word;

const MINIO: Kind = Kind {
    table: "bucket",
    defaults: &[("username", "minioadmin"), ("password", "minioadmin")],
    ..Kind::new("MinIO", 9000, connect)
};
pub static KIND: Kind = MINIO;
pub static FILES: Kind = Kind {
    defaults: &[
        ("username", "minioadmin"),
        ("password", "minioadmin"),
        ("value_type", "file"),
        ("auto_create", "true"),
    ],
    ..MINIO
};
const AT_ONCE: usize = 16;
const REGION: &str = "us-east-1";
/// A larger file is not read into memory.
const HELD_BYTES: u64 = 1 << 20;

struct Minio {
    target: Arc<Target>,
    http: Http,
    stores: Stores,
}

fn connect(target: &Arc<Target>) -> Reply<Box<dyn Link>> {
    target.refuse_ca_file()?;
    let (mut http, mut keys) = (Http::new(target, target.port())?, Keys::default());
    http.headers.clear();
    let [user, secret] = [&target.username, &target.password].map(|it| word(it).unwrap_or_default());
    let options = [
        ("endpoint", &*http.base),
        ("access-key", user),
        ("secret-key", secret),
        ("region", REGION),
        ("path-style-access", "true"),
    ];
    keys.add(
        &options.iter().map(|(name, value)| (format!("s3.{name}"), value.to_string())).collect::<BTreeMap<_, _>>(),
    )?;
    Ok(Box::new(Minio { target: target.clone(), http, stores: Stores::new(keys, 2, target.scratch.clone()) }))
}

/// Whether a request for it reaches an object of just that name, inside the bucket.
fn is_plain(key: &str) -> bool {
    key == key.trim() && key.len() <= 1024 && key.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

fn encode(record: &Map, target: &Target) -> Result<Option<Item>> {
    let field = |key: &str| {
        record.get(key).filter(|it| !it.is_null()).ok_or_else(|| Error::row(format!("the record has no `{key}`")))
    };
    let (key, value) = (field(&target.key_key)?.to_string(), field(&target.value_key)?.parsed());
    if !is_plain(&key) {
        return Err(Error::row(format!("{} cannot name an object", Value::from(key).brief())));
    }
    let bytes = match (&*target.value_type, &*value) {
        ("file", Value::Str(path)) => {
            let unreadable = |cause| Error::row(format!("cannot read {path}: {cause}"));
            if std::fs::metadata(path).map_err(unreadable)?.len() > HELD_BYTES {
                return Ok(Some(Item { key, cells: vec![path.into()], ..Item::default() }));
            }
            let mut bytes = Vec::new();
            File::open(path).and_then(|file| file.take(2 * HELD_BYTES).read_to_end(&mut bytes)).map_err(unreadable)?;
            bytes
        }
        ("auto" | "bytes", Value::Bytes(bytes)) => bytes.to_vec(),
        ("auto" | "str", Value::Str(text)) => text.as_bytes().to_vec(),
        ("auto" | "json", value) => tamis_json::to_string(value, &Style::PYTHON)?.into_bytes(),
        (kind, value) => {
            return Err(Error::row(format!("the value is {}, and `value_type` is '{kind}'", value.kind())));
        }
    };
    Ok(Some(Item { key, bytes, ..Item::default() }))
}

impl Minio {
    fn path(&self, key: &str) -> PathBuf {
        format!("s3://{}/{key}", self.target.name()).into()
    }

    fn make_bucket(&self) -> Reply<()> {
        let [user, secret] = [&self.target.username, &self.target.password].map(|it| word(it).unwrap_or_default());
        let misnamed = |cause: String| Fault::Setup(cause, "check `host` and `bucket`");
        let endpoint = self.http.base.parse().map_err(|cause| misnamed(format!("{cause}")))?;
        let bucket = Bucket::new(endpoint, UrlStyle::Path, self.target.name().to_owned(), REGION);
        let (bucket, keys) = (bucket.map_err(|cause| misnamed(cause.to_string()))?, Credentials::new(user, secret));
        let url = bucket.create_bucket(&keys).sign(Duration::from_secs(600));
        // If it is there already, or these keys may make none, the first object shows whether that matters.
        match self.http.call("PUT", &format!("{}?{}", url.path(), url.query().unwrap_or_default()), b"") {
            Err(outage @ Fault::Outage(_)) => Err(outage),
            _ => Ok(()),
        }
    }

    fn upload(&self, key: &str, file: &str) -> Result<()> {
        let file = File::open(file).map_err(|cause| Error::row(format!("cannot read {file}: {cause}")))?;
        self.stores.upload(&self.path(key), &file)?.publish()
    }
}

impl Link for Minio {
    fn encoder(&mut self) -> Reply<Encoder> {
        self.target.auto_create.then(|| self.make_bucket()).transpose()?;
        self.stores.try_writing(&self.path("object"))?;
        let target = self.target.clone();
        Ok(Box::new(move |record, _| encode(record, &target)))
    }

    fn write(&mut self, items: &[&Item]) -> Reply<Refusals> {
        // Of several with one key the last counts, and they would race.
        let last: BTreeMap<_, _> = items.iter().enumerate().map(|(place, item)| (&item.key, place)).collect();
        let (large, small): (Vec<_>, Vec<_>) = last.into_values().partition(|&place| !items[place].cells.is_empty());
        let (operator, _) = self.stores.operator(&self.path(""))?;
        let put = async |place: usize| {
            let written = operator.write(&items[place].key, items[place].bytes.clone()).await;
            (place, written.map(drop).map_err(|cause| self.stores.blame(&self.path(&items[place].key), &cause)))
        };
        let mut outcomes =
            self.stores.block_on(stream::iter(small).map(put).buffer_unordered(AT_ONCE).collect::<Vec<_>>());
        outcomes.extend(large.into_iter().map(|at| (at, self.upload(&items[at].key, &items[at].cells[0].text_form()))));
        let refusal = |(place, outcome): (usize, Result<()>)| match outcome.err()? {
            error if error.kind == ErrorKind::Row => Some(Ok((place, Fault::Refused(error.to_string())))),
            error => Some(Err(error.into())),
        };
        outcomes.into_iter().filter_map(refusal).collect()
    }

    fn scan(&mut self, emit: Emit) -> Reply<()> {
        let (root, target) = (self.path(""), &self.target);
        let ((operator, _), blame) = (self.stores.operator(&root)?, |cause| self.stores.blame(&root, &cause));
        let listing = operator.lister_with(target.prefix.as_deref().unwrap_or_default()).recursive(target.recursive);
        let listing = self.stores.block_on(listing.into_future()).map_err(blame)?;
        let objects = listing.try_filter(|entry| std::future::ready(entry.metadata().is_file())).skip(target.skip);
        let operator = &operator;
        let records = objects.map_ok(|entry| async move {
            let size = Value::Int(entry.metadata().content_length() as i64);
            let mut record = Map::from([("name", entry.path().into()), ("size", size)]);
            if target.return_data {
                record.insert("data", operator.read(entry.path()).await?.to_bytes());
            }
            Ok(record)
        });
        let mut records = std::pin::pin!(records.try_buffered(AT_ONCE / 2));
        while self.stores.block_on(records.try_next()).map_err(blame)?.is_some_and(|record| emit(record.into())) {}
        Ok(())
    }

    fn has(&mut self, keys: &[Value]) -> Reply<Vec<bool>> {
        let (operator, _) = self.stores.operator(&self.path(""))?;
        let has = async |key: String| if is_plain(&key) { operator.exists(&key).await } else { Ok(false) };
        let all = stream::iter(keys.iter().map(Value::to_string)).map(has).buffered(AT_ONCE).try_collect();
        Ok(self.stores.block_on(all).map_err(|cause| self.stores.blame(&self.path(""), &cause))?)
    }
}
