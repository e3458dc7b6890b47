//! The first records that go into a step, or come out of it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tamis_core::{Row, Type, Value};

use super::card::excerpt;
use crate::secrets::{holds_secret, names_secret};

const RECORDS: usize = 3;
/// Threads take packets in any order, so the first records are looked for in this many.
const PACKETS: u32 = 16;
/// Of one record.
const MOST_VALUES: usize = 120;
const MOST_ITEMS: usize = 6;
const MOST_DEPTH: usize = 8;
const TEXT_BYTES: usize = 240;
/// A larger text is not copied out of its input.
const LARGE_BYTES: usize = 1 << 20;
const HIDDEN: &str = "<left out>";

/// A short form of `value`, made without calling users' code.
fn sketch(value: &Value, depth: usize, room: &mut usize) -> Json {
    *room = room.saturating_sub(1);
    match value.type_of() {
        Type::List | Type::Tuple | Type::Set | Type::Map if depth == MOST_DEPTH || *room == 0 => "…".into(),
        Type::Map => {
            let mut fields = serde_json::Map::new();
            let shown = if let Value::Lazy(lazy) = value { &lazy.store.preview(lazy) } else { value };
            for (key, field) in shown.parsed().as_map().into_iter().flatten() {
                if *room == 0 {
                    fields.insert("…".to_owned(), "…".into());
                    break;
                }
                let key = sketch(key, depth + 1, &mut 1);
                let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
                let field = if names_secret(&key) { HIDDEN.into() } else { sketch(field, depth + 1, room) };
                fields.insert(key, field);
            }
            fields.into()
        }
        _ if matches!(value, Value::Lazy(_)) && value.size() > LARGE_BYTES => format!("<{}>", value.kind()).into(),
        _ if let Some(items) = value.elements() => {
            let each = |(place, item)| if place < MOST_ITEMS { sketch(&item, depth + 1, room) } else { "…".into() };
            items.map_while(Result::ok).take(MOST_ITEMS + 1).enumerate().map(each).collect()
        }
        _ => match &*value.parsed() {
            Value::Null => Json::Null,
            Value::Bool(flag) => (*flag).into(),
            Value::Int(number) => (*number).into(),
            Value::Float(number) if number.is_finite() => (*number).into(),
            Value::Str(text) => {
                Some(excerpt(text, TEXT_BYTES)).filter(|it| !holds_secret(it)).unwrap_or(HIDDEN.into()).into()
            }
            number @ (Value::Float(_) | Value::BigInt(_)) => excerpt(&number.to_string(), TEXT_BYTES).into(),
            Value::Bytes(bytes) => format!("<{} bytes>", bytes.len()).into(),
            Value::Media(media) => format!("<{}>", media.label().unwrap_or("media".to_owned())).into(),
            other => format!("<{}>", other.kind()).into(),
        },
    }
}

type Place = (usize, String, u64, Vec<u32>);

#[derive(Default)]
pub struct Examples {
    packets: AtomicU32,
    first: Mutex<BTreeMap<Place, Json>>,
}

impl Examples {
    #[inline]
    pub fn wants(&self, rows: &[Row]) -> bool {
        self.packets.load(Relaxed) < PACKETS && !rows.is_empty()
    }

    pub fn add(&self, rows: &[Row]) {
        self.packets.fetch_add(1, Relaxed);
        for Row { id, value, .. } in rows.iter().take(RECORDS) {
            let place = (id.split.input, id.split.name.clone(), id.ordinal, id.lineage.to_vec());
            if self.first.lock().keys().nth(RECORDS - 1).is_some_and(|last| *last <= place) {
                continue;
            }
            let example = json!({"source": id.place(), "record": sketch(value, 0, &mut { MOST_VALUES })});
            let mut first = self.first.lock();
            first.entry(place).or_insert(example);
            if first.len() > RECORDS {
                first.pop_last();
            }
        }
    }

    pub fn to_json(&self) -> Json {
        self.first.lock().values().cloned().collect()
    }
}
