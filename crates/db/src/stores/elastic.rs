//! Elasticsearch and OpenSearch: the bulk and scroll APIs, which report failures inside a reply of 200.

use std::sync::Arc;

use tamis_core::{Error, Map, Result, Type, Value};

use crate::http::{Http, at, escaped};
use crate::link::{
    CREDENTIALS, Emit, Encoder, Fault, Item, Kind, Link, Namer, Refusals, Reply, Target, json, json_without,
};
use crate::options::word;

pub static KIND: Kind = Kind { table: "index", ..Kind::new("Elasticsearch", 9200, connect) };
const ID_KEYS: [&str; 3] = ["_id", "id", "mongo_id"];
const MOST_ID_BYTES: usize = 512;
/// A page's rows may go through slow steps.
const KEEP_ALIVE: &str = "1h";
const INDEX: &str = "check `index`, and the options that go with it";

struct Elastic {
    target: Arc<Target>,
    http: Http,
    /// The index's path.
    path: String,
}

fn connect(target: &Arc<Target>) -> Reply<Box<dyn Link>> {
    let mut http = Http::new(target, target.port())?;
    http.headers.extend(word(&target.api_key).map(|key| ("authorization", format!("ApiKey {key}"))));
    Ok(Box::new(Elastic { target: target.clone(), http, path: format!("/{}", escaped(target.name())) }))
}

fn fault(status: u16, text: String) -> Fault {
    if status >= 500 { Fault::Outage(text) } else { Fault::Setup(text, INDEX) }
}

fn encode(record: &Map, name: Namer, action: &str) -> Result<Option<Item>> {
    let given = ID_KEYS.into_iter().find_map(|key| Some((key, record.get(key)?)));
    let source = json_without(record, given.map(|(key, _)| key))?;
    let (id, is_named_here) = match given.filter(|(_, id)| !id.is_null()) {
        Some((_, id)) if matches!(id.type_of(), Type::Str | Type::Int) => (id.to_string(), false),
        Some((key, id)) => return Err(Error::row(format!("`{key}` is {}, not text or a whole number", id.brief()))),
        None => (format!("{:032x}", name(&source)), true),
    };
    // Such an id would fail the whole request.
    if !(1..=MOST_ID_BYTES).contains(&id.len()) {
        return Err(Error::row(format!("an id must have from 1 to {MOST_ID_BYTES} bytes")));
    }
    let bytes = [&b"{\""[..], action.as_bytes(), b"\":{\"_id\":", &json(id)?, b"}}\n", &source, b"\n"].concat();
    Ok(Some(Item { bytes, is_named_here, ..Item::default() }))
}

/// What became of one item of a bulk request, unless it was written.
fn refusal(outcome: &Value) -> Reply<Option<Fault>> {
    let outcome = outcome.as_map().and_then(|it| it.values().next()).unwrap_or(outcome);
    let causes = [at(outcome, &["error"]), at(outcome, &["error", "caused_by"])];
    let causes = causes.iter().filter(|cause| !cause.is_null());
    let text =
        causes.map(|it| format!("{}: {}", at(it, &["type"]), at(it, &["reason"]))).collect::<Vec<_>>().join("; ");
    match at(outcome, &["status"]).as_f64().unwrap_or_default() as u16 {
        200..300 => Ok(None),
        409 => Ok(Some(Fault::Duplicate(text))),
        400 if !text.starts_with("invalid_index_name") && !text.starts_with("index_closed") => {
            Ok(Some(Fault::Refused(text)))
        }
        401 | 403 => Err(Fault::Setup(text, CREDENTIALS)),
        429 => Err(Fault::Outage(text)),
        status => Err(fault(status, text)),
    }
}

impl Link for Elastic {
    fn encoder(&mut self) -> Reply<Encoder> {
        let is_missing = self.http.call("GET", &format!("{}/_mapping?filter_path=error", self.path), b"")?.0 == 404;
        if let Some(config) = self.target.index_config.clone().filter(|_| is_missing) {
            match self.http.json("PUT", &self.path, &json(config)?, fault) {
                Err(Fault::Setup(text, _)) if text.contains("resource_already_exists") => {}
                made => _ = made?,
            }
        }
        let action = if self.target.only_inserts() { "create" } else { "index" };
        Ok(Box::new(move |record, name| encode(record, name, action)))
    }

    fn write(&mut self, items: &[&Item]) -> Reply<Refusals> {
        let body = items.iter().map(|item| &item.bytes[..]).collect::<Vec<_>>().concat();
        let path = format!("{}/_bulk?filter_path=errors,items.*.status,items.*.error", self.path);
        let outcomes = at(&self.http.json("POST", &path, &body, fault)?, &["items"]);
        if outcomes.items().len() != items.len() {
            return Err(Fault::Setup("the reply does not tell what was written".to_owned(), "check `host` and `port`"));
        }
        let refusals = outcomes.items().iter().map(refusal).enumerate();
        refusals.filter_map(|(place, it)| Some(it.transpose()?.map(|fault| (place, fault)))).collect()
    }

    fn scan(&mut self, emit: Emit) -> Reply<()> {
        let mut body = Map::from([("size", self.target.batch_size.into()), ("sort", Value::from_iter(["_doc"]))]);
        body.extend(self.target.query_body.clone().unwrap_or_default());
        body.extend(self.target.query.clone().filter(|it| !it.is_empty()).map(|query| ("query", query.into())));
        body.extend(self.target.sortby.clone().map(|key| ("sort", Map::from([(key, "desc".into())]).into())));
        let first = format!("{}/_search?scroll={KEEP_ALIVE}", self.path);
        let (mut page, mut to_skip) = (self.http.json("POST", &first, &json(body)?, fault)?, self.target.skip);
        loop {
            if at(&page, &["timed_out"]).is_truthy() || at(&page, &["_shards", "failed"]).is_truthy() {
                return Err(Fault::Outage(format!("some shards did not answer: {}", at(&page, &["_shards"]))));
            }
            let hits = page.at(&["hits", "hits"]).and_then(|hits| hits.elements()).into_iter().flatten();
            let mut hits = hits.collect::<Result<Vec<_>>>()?;
            let (is_last, skipped) = (hits.is_empty(), to_skip.min(hits.len()));
            to_skip -= skipped;
            let wants_more = hits.drain(skipped..).all(|hit| {
                let mut record = hit.field("_source").map_or_else(|| Map::new().into(), |it| it.into_owned());
                record.as_map_mut().into_iter().for_each(|fields| fields.insert("_id", at(&hit, &["_id"])));
                emit(record)
            });
            let id = ("scroll_id", at(&page, &["_scroll_id"]));
            if is_last || !wants_more {
                // It would also go by itself.
                let _ = self.http.call("DELETE", "/_search/scroll", &json(Map::from([id]))?);
                return Ok(());
            }
            page = self.http.json(
                "POST",
                "/_search/scroll",
                &json(Map::from([id, ("scroll", KEEP_ALIVE.into())]))?,
                fault,
            )?;
        }
    }

    fn has(&mut self, keys: &[Value]) -> Reply<Vec<bool>> {
        let body = json(Map::from([("ids", keys.iter().map(Value::to_string).collect())]))?;
        let found = self.http.json("POST", &format!("{}/_mget?_source=false", self.path), &body, fault)?;
        let has = |document: &Value| match at(document, &["error"]) {
            Value::Null => Ok(at(document, &["found"]).is_truthy()),
            error if at(&error, &["type"]).as_str() == Some("index_not_found_exception") => Ok(false),
            error => Err(Fault::Outage(error.to_string())),
        };
        at(&found, &["docs"]).items().iter().map(has).collect()
    }
}
