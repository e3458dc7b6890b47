//! Qdrant: points over HTTP.

use std::sync::Arc;
use std::time::Duration;

use tamis_core::{Error, Map, Result, Type, Value};
use uuid::{Builder, Uuid};
use xxhash_rust::xxh3::xxh3_128;

use crate::http::{Http, at, escaped};
use crate::link::{Emit, Encoder, Fault, Item, Kind, Link, Namer, Refusals, Reply, Target, among, json};
use crate::options::word;

pub static KIND: Kind = Kind {
    table: "collection",
    defaults: &[("table", "chunks")],
    batch: (500, Duration::ZERO),
    ..Kind::new("Qdrant", 6333, connect)
};
const MISSING: &str = "check `collection`, or have it made with `auto_create=True`";

struct Qdrant {
    target: Arc<Target>,
    http: Http,
    /// The collection's path.
    path: String,
    is_there: bool,
}

fn connect(target: &Arc<Target>) -> Reply<Box<dyn Link>> {
    let mut http = Http::new(target, target.port())?;
    http.headers.extend(word(&target.api_key).map(|key| ("api-key", key.to_owned())));
    let path = format!("/collections/{}", escaped(target.name()));
    Ok(Box::new(Qdrant { target: target.clone(), http, path, is_there: false }))
}

fn fault(status: u16, text: String) -> Fault {
    match status {
        400 | 422 => Fault::Refused(text),
        500.. => Fault::Outage(text),
        _ => Fault::Setup(text, MISSING),
    }
}

fn uuid(hash: u128) -> Value {
    Builder::from_custom_bytes(hash.to_be_bytes()).into_uuid().to_string().into()
}

/// Qdrant takes whole numbers from 0 and UUIDs. Any other id stands for a UUID that is made from it.
fn point_id(id: &Value) -> Result<Value, Value> {
    match &*id.parsed() {
        Value::Int(0..) => Ok(id.clone()),
        Value::BigInt(number) if u64::try_from(&**number).is_ok() => Ok(id.clone()),
        Value::Str(text) if let Ok(known) = Uuid::try_parse(text) => Ok(known.to_string().into()),
        other => Err(uuid(xxh3_128(other.to_string().as_bytes()))),
    }
}

/// Whether it holds a whole number that Qdrant would round.
fn is_inexact(value: &Value) -> bool {
    match &*value.parsed() {
        Value::BigInt(number) => u64::try_from(&**number).is_err(),
        Value::Map(fields) => fields.values().any(is_inexact),
        Value::List(items) | Value::Tuple(items) => items.iter().any(is_inexact),
        _ => false,
    }
}

fn encode(record: &Map, name: Namer, vector_field: &str) -> Result<Option<Item>> {
    let mut payload = record.clone();
    let Some(vector) = payload.remove(vector_field).filter(Value::is_truthy) else { return Ok(None) };
    if !matches!(vector.type_of(), Type::List | Type::Tuple | Type::Map) {
        return Err(Error::row(format!("`{vector_field}` is {}, not a list of numbers", vector.kind())));
    }
    let given =
        ["_id", "id"].into_iter().find_map(|key| Some((key, point_id(record.get(key).filter(|it| !it.is_null())?))));
    if let Some((key, Ok(_))) = given {
        payload.remove(key);
    }
    if payload.values().any(is_inexact) {
        return Err(Error::row("Qdrant would round a whole number of over 64 bits").hint("make it text"));
    }
    let payload = json(payload)?;
    let id = given.map_or_else(|| uuid(name(&payload)), |(_, Ok(id) | Err(id))| id);
    let size = vector.length().filter(|_| vector.type_of() != Type::Map);
    let bytes =
        [&b"{\"id\":"[..], &json(id)?[..], b",\"vector\":", &json(vector)?, b",\"payload\":", &payload, b"}"].concat();
    Ok(Some(Item { bytes, cells: vec![size.into()], ..Item::default() }))
}

impl Qdrant {
    fn is_there(&mut self) -> Reply<bool> {
        if !self.is_there {
            let reply = self.http.json("GET", &format!("{}/exists", self.path), b"", fault)?;
            self.is_there = at(&reply, &["result", "exists"]).is_truthy();
        }
        Ok(self.is_there)
    }

    fn post(&self, path: &str, body: Map) -> Reply<Value> {
        Ok(at(&self.http.json("POST", &format!("{}{path}", self.path), &json(body)?, fault)?, &["result"]))
    }
}

impl Link for Qdrant {
    fn encoder(&mut self) -> Reply<Encoder> {
        if !self.is_there()? && !self.target.auto_create {
            return Err(Fault::Setup("there is no such collection".to_owned(), MISSING));
        }
        let field = self.target.vector_field.clone();
        Ok(Box::new(move |record, name| encode(record, name, &field)))
    }

    fn write(&mut self, items: &[&Item]) -> Reply<Refusals> {
        if !self.is_there()? && self.target.auto_create {
            let size = self.target.size.map_or_else(|| items[0].cells[0].clone(), Value::from);
            let vectors = Map::from([("size", size), ("distance", (&self.target.distance).into())]);
            let unmade = |status, text| {
                if status == 409 || status >= 500 {
                    Fault::Outage(text)
                } else {
                    Fault::Setup(text, "check `size` and `distance`")
                }
            };
            self.http.json("PUT", &self.path, &json(Map::from([("vectors", vectors.into())]))?, unmade)?;
        }
        let points = items.iter().map(|item| &item.bytes[..]).collect::<Vec<_>>().join(&b',');
        let body = [b"{\"points\":[", &points[..], b"]}"].concat();
        let reply = self.http.json("PUT", &format!("{}/points?wait=true", self.path), &body, fault)?;
        match at(&reply, &["result", "status"]).as_str() {
            Some("completed") => Ok(Vec::new()),
            _ => Err(Fault::Outage(format!("the points were not applied: {reply}"))),
        }
    }

    fn scan(&mut self, emit: Emit) -> Reply<()> {
        let (target, mut to_skip) = (&self.target, self.target.skip);
        let mut body = Map::from([
            ("limit", target.batch_size.into()),
            ("with_payload", target.with_payload.into()),
            ("with_vector", target.with_vector.into()),
            ("filter", target.query.clone().into()),
            ("offset", target.offset.clone().into()),
        ]);
        loop {
            let page = self.post("/points/scroll", body.clone())?;
            let points = at(&page, &["points"]);
            for point in points.items().iter().skip(to_skip) {
                let mut record = Map::from([("id", at(point, &["id"]))]);
                record.extend(at(point, &["payload"]).as_map().cloned().unwrap_or_default());
                record.extend(target.with_vector.then(|| (target.vector_field.clone(), at(point, &["vector"]))));
                if !emit(record.into()) {
                    return Ok(());
                }
            }
            to_skip = to_skip.saturating_sub(points.items().len());
            match at(&page, &["next_page_offset"]) {
                Value::Null => return Ok(()),
                offset => body.insert("offset", offset),
            }
        }
    }

    fn has(&mut self, keys: &[Value]) -> Reply<Vec<bool>> {
        let ids: Vec<_> = keys.iter().map(|key| point_id(key).unwrap_or_else(|made| made)).collect();
        let body = Map::from([("ids", ids.clone().into()), ("with_payload", false.into())]);
        let found = if self.is_there()? { self.post("/points", body)? } else { Value::Null };
        Ok(among(&ids, found.items().iter().map(|point| at(point, &["id"]).to_string())))
    }
}
