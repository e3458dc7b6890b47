//! MongoDB: inserts, which are much quicker than upserts, and then updates for the ids that were there.

use std::sync::Arc;

use mongodb::bson::raw::{CString, RawArrayBuf, RawBson, RawBsonRef, RawDocument, RawDocumentBuf};
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{self, Binary, Document, doc, oid::ObjectId, rawdoc};
use mongodb::error::ErrorKind;
use mongodb::options::{ClientOptions, Credential, ServerAddress, Tls, TlsOptions};
use mongodb::sync::{Client, Database};
use tamis_core::{Error, Map, Result, Value};

use super::key_field;
use crate::columns::decimal;
use crate::http::lost;
use crate::link::{CREDENTIALS, Emit, Encoder, Fault, Item, Kind, Link, Namer, Refusals, Reply, Target, among};
use crate::options::word;

pub static KIND: Kind =
    Kind { table: "collection", defaults: &[("database", "default")], ..Kind::new("MongoDB", 27017, connect) };
const MOST_BYTES: usize = 16 << 20;
/// A deeper document fails the command that holds it.
const MOST_DEPTH: usize = 100;
const DUPLICATE_KEY: i32 = 11000;
/// Codes of a lost host, a time limit, a shutdown, a conflict, or a change of primary.
const PASSING: [i32; 15] = [6, 7, 43, 50, 89, 91, 112, 189, 262, 9001, 10107, 11600, 11602, 13435, 13436];

struct Mongo {
    target: Arc<Target>,
    database: Database,
    /// Whether most of the last batch was there already.
    expects_old: bool,
}

fn fault(code: i32, text: String) -> Fault {
    match code {
        DUPLICATE_KEY => Fault::Duplicate(text),
        13 | 18 | 8000 => Fault::Setup(text, CREDENTIALS),
        73 => Fault::Setup(text, "check `database` and `collection`"),
        _ if PASSING.contains(&code) => Fault::Outage(text),
        _ => Fault::Refused(text),
    }
}

impl From<mongodb::error::Error> for Fault {
    fn from(error: mongodb::error::Error) -> Self {
        match &*error.kind {
            ErrorKind::Command(server) => fault(server.code, server.message.clone()),
            ErrorKind::Authentication { message, .. } => Self::Setup(message.clone(), CREDENTIALS),
            kind @ (ErrorKind::InvalidArgument { .. } | ErrorKind::InvalidTlsConfig { .. }) => {
                Self::Setup(kind.to_string(), "check the client's options")
            }
            kind => lost(kind),
        }
    }
}

impl From<bson::error::Error> for Fault {
    fn from(error: bson::error::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

fn connect(target: &Arc<Target>) -> Reply<Box<dyn Link>> {
    let mut options = ClientOptions::default();
    // The members of a replica set are parted by commas.
    let address = |host: &str| if host.contains(':') { host.to_owned() } else { format!("{host}:{}", target.port()) };
    options.hosts = target.host.split(',').map(|it| ServerAddress::parse(address(it))).collect::<Result<_, _>>()?;
    options.server_selection_timeout = Some(target.patience().min(crate::link::CONNECT_TIME / 2));
    options.tls =
        target.is_secure().then(|| Tls::Enabled(TlsOptions::builder().ca_file_path(target.ca_file.clone()).build()));
    options.credential = word(&target.username).map(|user| {
        let password = word(&target.password).map(str::to_owned);
        Credential::builder().username(user.to_owned()).password(password).source(target.auth_db.clone()).build()
    });
    let database = Client::with_options(options)?.database(word(&target.database).unwrap_or_default());
    Ok(Box::new(Mongo { target: target.clone(), database, expects_old: false }))
}

fn to_bson(value: &Value, depth: usize) -> Result<RawBson> {
    if depth > MOST_DEPTH {
        return Err(Error::row(format!("it is nested deeper than MongoDB's limit of {MOST_DEPTH}")));
    }
    if let Some(text) = value.as_text() {
        return Ok(RawBson::String(text.into_owned()));
    }
    Ok(match &*value.parsed() {
        Value::Null => RawBson::Null,
        Value::Bool(flag) => RawBson::Boolean(*flag),
        Value::Int(number) => i32::try_from(*number).map_or(RawBson::Int64(*number), RawBson::Int32),
        Value::BigInt(number) => RawBson::Decimal128(
            number
                .to_string()
                .parse()
                .map_err(|_| Error::row("MongoDB cannot hold a whole number of over 34 digits").hint("make it text"))?,
        ),
        Value::Float(number) => RawBson::Double(*number),
        Value::Bytes(bytes) => RawBson::Binary(Binary { subtype: BinarySubtype::Generic, bytes: bytes.to_vec() }),
        Value::Map(fields) => RawBson::Document(document(fields, depth)?),
        list if let Some(items) = list.elements() => {
            RawBson::Array(items.map(|item| to_bson(&item?, depth + 1)).collect::<Result<_>>()?)
        }
        other => RawBson::String(other.to_string()),
    })
}

fn document(fields: &Map, depth: usize) -> Result<RawDocumentBuf> {
    let mut document = RawDocumentBuf::new();
    for (key, value) in fields {
        document.append(CString::try_from(key.to_string()).map_err(Error::row)?, to_bson(value, depth + 1)?);
    }
    Ok(document)
}

fn record(document: &RawDocument) -> Reply<Value> {
    let field = |field: bson::error::Result<(&bson::raw::CStr, RawBsonRef)>| {
        field.map_err(Fault::from).and_then(|(key, value)| Ok((key.as_str().to_owned(), from_bson(value)?)))
    };
    document.iter().map(field).collect::<Reply<Map>>().map(Value::from)
}

fn from_bson(value: RawBsonRef) -> Reply<Value> {
    Ok(match value {
        RawBsonRef::Null | RawBsonRef::Undefined => Value::Null,
        RawBsonRef::Boolean(flag) => flag.into(),
        RawBsonRef::Int32(number) => number.into(),
        RawBsonRef::Int64(number) => number.into(),
        RawBsonRef::Double(number) => number.into(),
        RawBsonRef::Decimal128(number) => decimal(&number.to_string()),
        RawBsonRef::String(text) => text.into(),
        RawBsonRef::Binary(binary) => bytes::Bytes::copy_from_slice(binary.bytes).into(),
        RawBsonRef::ObjectId(id) => id.to_hex().into(),
        RawBsonRef::DateTime(time) => time.try_to_rfc3339_string().unwrap_or_else(|_| time.to_string()).into(),
        RawBsonRef::Document(document) => record(document)?,
        RawBsonRef::Array(items) => items.into_iter().map(|item| from_bson(item?)).collect::<Reply<_>>()?,
        other => bson::Bson::try_from(other)?.to_string().into(),
    })
}

fn encode(record: &Map, name: Namer) -> Result<Option<Item>> {
    let (mut document, is_named_here) = (document(record, 0)?, !record.contains_key("_id"));
    if is_named_here {
        let id = name(document.as_bytes()).to_be_bytes();
        document.append(bson::raw::cstr!("_id"), ObjectId::from_bytes(*id.first_chunk().expect("it is longer")));
    }
    if document.as_bytes().len() > MOST_BYTES {
        return Err(Error::row("it is over MongoDB's limit of 16 MiB for a document"));
    }
    Ok(Some(Item { bytes: document.into_bytes(), is_named_here, ..Item::default() }))
}

/// Sets the fields of `new` in the document with its id.
fn update(new: &RawDocument) -> Reply<RawDocumentBuf> {
    let id = RawBson::from(new.get("_id")?.expect("it has one"));
    // `$set` would take such a name for a path or an operator.
    let is_odd = new.iter().flatten().any(|(key, _)| key.as_str().is_empty() || key.as_str().contains(['.', '$']));
    let change = match is_odd {
        true => bson::rawbson!([{"$replaceWith": {"$mergeObjects": ["$$ROOT", {"$literal": new.to_owned()}]}}]),
        false => bson::rawbson!({"$set": new.to_owned()}),
    };
    Ok(rawdoc! {"q": {"_id": {"$eq": id}}, "u": change, "upsert": true})
}

impl Mongo {
    /// What a write command refuses of the items at `places`, and how many of them it finds to be new.
    fn command(&self, command: RawDocumentBuf, places: &[usize]) -> Reply<(Refusals, usize)> {
        let reply = self.database.run_raw_command(command).run()?;
        if let Ok(unsure) = reply.get_document("writeConcernError") {
            return Err(Fault::Outage(unsure.to_string()));
        }
        let errors = reply.get_array("writeErrors").into_iter().flatten().filter_map(|error| error.as_document());
        let refusal = |error: &Document| match fault(error.get_i32("code")?, error.get_str("errmsg")?.to_owned()) {
            fault @ (Fault::Refused(_) | Fault::Duplicate(_)) => Ok((places[error.get_i32("index")? as usize], fault)),
            fault => Err(fault),
        };
        Ok((errors.map(refusal).collect::<Reply<_>>()?, reply.get_array("upserted").map_or(0, Vec::len)))
    }
}

impl Link for Mongo {
    fn encoder(&mut self) -> Reply<Encoder> {
        self.database.run_command(doc! {"ping": 1}).run()?;
        Ok(Box::new(encode))
    }

    fn write(&mut self, items: &[&Item]) -> Reply<Refusals> {
        let documents = items.iter().map(|item| RawDocument::from_bytes(&item.bytes)).collect::<Result<Vec<_>, _>>()?;
        let (mut places, mut refusals, name) = ((0..items.len()).collect::<Vec<_>>(), Vec::new(), self.target.name());
        if !self.expects_old {
            let all: RawArrayBuf = documents.iter().copied().collect();
            (refusals, _) = self.command(rawdoc! {"insert": name, "documents": all, "ordered": false}, &places)?;
            let is_old =
                |(_, fault): &mut (usize, Fault)| matches!(fault, Fault::Duplicate(_)) && !self.target.only_inserts();
            places = refusals.extract_if(.., is_old).map(|(place, _)| place).collect();
        }
        if !places.is_empty() {
            let updates = places.iter().map(|&place| update(documents[place])).collect::<Reply<RawArrayBuf>>()?;
            let (more, new) = self.command(rawdoc! {"update": name, "updates": updates, "ordered": false}, &places)?;
            refusals.extend(more);
            self.expects_old = 2 * (places.len() - new) > items.len();
        }
        for (_, fault) in &mut refusals {
            // Another unique field is in the way, and not an earlier attempt.
            if let Fault::Duplicate(text) = fault
                && !text.contains("index: _id_")
            {
                *fault = Fault::Refused(std::mem::take(text));
            }
        }
        Ok(refusals)
    }

    fn scan(&mut self, emit: Emit) -> Reply<()> {
        let (target, collection) = (&self.target, self.database.collection::<RawDocumentBuf>(self.target.name()));
        let query = Document::try_from(document(&target.query.clone().unwrap_or_default(), 0)?)?;
        let find = collection.find(query).skip(target.skip as u64).batch_size(target.batch_size.min(100_000) as u32);
        let order = target.sortby.iter().map(|key| (key.clone(), (-1).into())).collect();
        for document in find.sort(order).no_cursor_timeout(true).allow_disk_use(true).run()? {
            if !emit(record(&document?)?) {
                break;
            }
        }
        Ok(())
    }

    fn has(&mut self, keys: &[Value]) -> Reply<Vec<bool>> {
        let (field, mut asked) =
            (key_field(&self.target), keys.iter().map(|key| to_bson(key, 0)).collect::<Result<RawArrayBuf>>()?);
        // The reader gives an ObjectId as text.
        keys.iter().filter_map(|key| ObjectId::parse_str(key.as_str()?).ok()).for_each(|id| asked.push(id));
        let query = doc! {field: {"$in": bson::Bson::try_from(RawBson::Array(asked))?}};
        let found = self
            .database
            .collection::<RawDocumentBuf>(self.target.name())
            .find(query)
            .projection(doc! {field: 1})
            .run()?;
        let path: Vec<_> = field.split('.').collect();
        let key = |document: mongodb::error::Result<RawDocumentBuf>| {
            Ok(crate::http::at(&record(&document?)?, &path).to_string())
        };
        Ok(among(keys, found.map(key).collect::<Reply<Vec<_>>>()?))
    }
}
