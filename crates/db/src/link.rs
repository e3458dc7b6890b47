//! What each kind of store must do, and how a connection to one is kept up.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tamis_core::{Error, Map, Result, Value};
use tamis_json::{NonFinite, Style};
use tamis_net::Backoff;

use crate::options::{Options, word};

pub const CONNECT_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub enum Fault {
    /// The store does not take some of the records.
    Refused(String),
    /// One of them has the key of a record that is there.
    Duplicate(String),
    /// Another attempt may succeed.
    Outage(String),
    /// Nothing will succeed until the user has changed something.
    Setup(String, &'static str),
    Own(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Own(error)
    }
}

pub const CREDENTIALS: &str = "check `username` and `password`, and what that user may do";
pub const NAMES: &str = "check the names and any SQL; the option `setup` can make a table";
pub const CERTIFICATE: &str = "check `secure`, and name the server's certificate authority in `ca_file`";

pub type Reply<T> = std::result::Result<T, Fault>;

/// A record in a store's own form. Each store uses the fields that it needs.
#[derive(Default)]
pub struct Item {
    pub bytes: Vec<u8>,
    /// The columns that it gives, and their cells.
    pub columns: Vec<usize>,
    pub cells: Vec<Value>,
    pub key: String,
    /// Whether its id was made here, so that only an earlier attempt can have stored one like it.
    pub is_named_here: bool,
}

/// Gives the id for a record that has none, from its bytes. It is the same in every attempt at a job.
pub type Namer<'a> = &'a dyn Fn(&[u8]) -> u128;

/// Runs on many threads. It gives nothing for a record that is not meant to be stored.
pub type Encoder = Box<dyn Fn(&Map, Namer) -> Result<Option<Item>> + Send + Sync>;

/// The places of the items that were not written, and why.
pub type Refusals = Vec<(usize, Fault)>;

/// Takes each record that is read, and says whether more are wanted.
pub type Emit<'a> = &'a mut dyn FnMut(Value) -> bool;

pub trait Link: Send {
    /// Makes the target ready for writing.
    fn encoder(&mut self) -> Reply<Encoder>;

    /// If it fails as a whole, writing the items again does no harm.
    fn write(&mut self, items: &[&Item]) -> Reply<Refusals>;

    fn scan(&mut self, emit: Emit) -> Reply<()>;

    /// Whether it has a record for each key.
    fn has(&mut self, keys: &[Value]) -> Reply<Vec<bool>>;
}

pub struct Kind {
    pub name: &'static str,
    pub port: u16,
    /// What it calls a table.
    pub table: &'static str,
    /// The options that it has unless they are given.
    pub defaults: &'static [(&'static str, &'static str)],
    /// The records in a request, and how long it may wait to have them.
    pub batch: (usize, Duration),
    /// Whether a record that is written twice is there twice.
    pub only_appends: bool,
    pub connect: fn(&Arc<Target>) -> Reply<Box<dyn Link>>,
}

impl Kind {
    pub const fn new(name: &'static str, port: u16, connect: fn(&Arc<Target>) -> Reply<Box<dyn Link>>) -> Self {
        Self { name, port, table: "table", defaults: &[], batch: (1000, Duration::ZERO), only_appends: false, connect }
    }
}

/// A table of a server, with all options.
pub struct Target {
    pub kind: &'static Kind,
    pub options: Options,
    pub scratch: std::path::PathBuf,
}

impl std::ops::Deref for Target {
    type Target = Options;

    fn deref(&self) -> &Options {
        &self.options
    }
}

impl Target {
    pub fn port(&self) -> u16 {
        self.port.map_or(self.kind.port, |port| port as u16)
    }

    pub fn place(&self) -> String {
        let server = self.dbpath.as_ref().map(|path| path.display().to_string());
        let server = server.unwrap_or_else(|| format!("{}:{}", self.host, self.port()));
        format!("{} at {server}, `{}`", self.kind.name, self.name())
    }

    /// For a store whose driver takes no further authority.
    pub fn refuse_ca_file(&self) -> Reply<()> {
        let text = "name the authority in the variable SSL_CERT_FILE, not in `ca_file`";
        self.ca_file.as_ref().map_or(Ok(()), |_| Err(Fault::Setup(text.to_owned(), CERTIFICATE)))
    }

    /// The only way by which a server's words reach a message.
    pub fn error(&self, fault: Fault) -> Error {
        let secrets: Vec<_> = [&self.password, &self.api_key].into_iter().filter_map(word).map(str::to_owned).collect();
        let said = |text: &str| format!("{}: {}", self.place(), tamis_net::quote(text, &secrets));
        match fault {
            Fault::Refused(text) | Fault::Duplicate(text) => Error::row(said(&text)),
            Fault::Outage(text) => Error::run(said(&text)).hint("check that the server is up, then run again to go on"),
            Fault::Setup(text, hint) => Error::run(said(&text)).hint(hint),
            Fault::Own(error) => error,
        }
    }
}

/// A connection that is made when it is needed, and again after an outage.
pub struct Session {
    pub target: Arc<Target>,
    link: Option<Box<dyn Link>>,
    stop: Arc<AtomicBool>,
    /// A server that has never answered is more likely misnamed than busy, and gets fewer tries.
    has_answered: bool,
}

impl Session {
    pub fn new(target: Arc<Target>, stop: Arc<AtomicBool>) -> Self {
        Self { target, link: None, stop, has_answered: false }
    }

    /// `work` is told whether it has been tried before.
    pub fn patiently<T>(&mut self, mut work: impl FnMut(&mut dyn Link, bool) -> Reply<T>) -> Reply<T> {
        let retries = if self.has_answered { self.target.retries } else { self.target.retries.min(3) };
        let (mut backoff, mut is_again) = (Backoff::new(retries), false);
        loop {
            let link = self.link.take().map_or_else(|| (self.target.kind.connect)(&self.target), Ok);
            let outcome =
                link.and_then(|link| work(&mut **self.link.insert(link), std::mem::replace(&mut is_again, true)));
            if !matches!(outcome, Err(Fault::Outage(_))) {
                self.has_answered = true;
                return outcome;
            }
            self.link = None;
            let Some(pause) = backoff.pause(None) else { return outcome };
            tamis_net::sleep(pause, &self.stop)?;
        }
    }
}

const STRICT: Style = {
    let mut style = Style::COMPACT;
    style.non_finite = NonFinite::Refused;
    style
};

pub fn write_json(out: &mut Vec<u8>, value: &Value) -> Result<()> {
    tamis_json::write(out, value, &STRICT)
}

pub fn json(value: impl Into<Value>) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    write_json(&mut out, &value.into()).map(|()| out)
}

/// The JSON of a record without one of its fields.
pub fn json_without(record: &Map, key: Option<&str>) -> Result<Vec<u8>> {
    let kept = record.iter().filter(|(name, _)| key.is_none() || name.as_str() != key);
    json(Map::from_distinct(kept.cloned().collect()))
}

/// Whether each of `keys` is among `found`, by its text.
pub fn among(keys: &[Value], found: impl IntoIterator<Item = String>) -> Vec<bool> {
    let found: foldhash::HashSet<_> = found.into_iter().collect();
    keys.iter().map(|key| found.contains(&*key.text_form())).collect()
}
