//! What a step knows of the columns of the rows before a packet, so that they look like the rows of one table.
//!
//! Packets come to a Python step in any order. A hidden step ahead of it sees them in input order, and leaves for each
//! what was known by then.

use std::collections::HashMap;
use std::sync::Arc;

use tamis_core::{Context, Map, Operator, Ordered, Rejects, Result, Row, Traits, Turn, Type, Value};
use tamis_spill::Codec;

use crate::step::Hosted;

/// Records with more different keys than this are free-form, and the further ones are known only in their packet.
const MOST_COLUMNS: usize = 1000;

/// Each column, with a value that shows its type.
pub type Known = Arc<Map>;

#[derive(Default)]
pub struct Surveyed {
    so_far: Known,
    /// By the id of each packet's first row.
    waiting: HashMap<String, Known>,
}

impl Surveyed {
    /// The columns of `rows` and of all before them.
    pub fn take(&mut self, rows: &[Row]) -> Known {
        rows.first().and_then(|row| self.waiting.remove(&row.id.stable())).unwrap_or_else(|| self.so_far.clone())
    }
}

/// Whether `value` says more of its column's type than `example` does.
pub fn says_more(value: &Value, example: &Value) -> bool {
    match (example, value) {
        (_, Value::Null) => false,
        (Value::Null, _) => true,
        (Value::Int(_), _) => value.type_of() == Type::Float,
        (Value::List(items), _) => items.is_empty() && value.type_of() == Type::List && value.is_truthy(),
        _ => false,
    }
}

/// Adds the keys of `fields` in the order in which they first come, until there are `most`.
fn add(known: &mut Map, fields: &[(Value, Value)], most: usize) {
    let mut next = 0;
    for (key, value) in fields {
        // Most records have their keys in the same order.
        if known.entries().get(next).is_none_or(|(expected, _)| expected != key) {
            next = known.place_of(key).unwrap_or(known.len());
        }
        if next == known.len() && next < most {
            known.push(key.clone(), Value::Null);
        }
        if known.entries().get(next).is_some_and(|(_, example)| says_more(value, example)) {
            // An example keeps neither input nor a clip alive.
            let is_plain = value.first_media().is_none() && value.type_of() != Type::Object;
            known.insert(key.clone(), if is_plain { value.resolved().into_owned() } else { "".into() });
        }
        next += 1;
    }
}

/// The hidden step, which has the traits of the step that follows only as far as they divide packets.
pub struct Survey(pub Arc<Hosted>);

impl Operator for Survey {
    fn traits(&self) -> Traits {
        Traits { heavy: self.0.is_heavy(), resumes: true, ..Traits::default() }
    }

    fn saved(&self) -> Option<Value> {
        Some(Value::Map(self.0.surveyed.lock().so_far.clone()))
    }

    fn secure(&self, saved: &Value) -> Result<Vec<u8>> {
        // Only the types matter, and whatever is not plain is like text.
        let (codec, mut bytes) = (Codec::default(), Vec::new());
        codec.encode(saved, &mut bytes)?;
        Ok([&(codec.into_aside().len() as u32).to_le_bytes(), &bytes[..]].concat())
    }

    fn restore(&mut self, secured: Option<&[u8]>) -> bool {
        let decode = |(aside, mut bytes): (&[u8; 4], &[u8])| {
            Codec::holding(vec!["".into(); u32::from_le_bytes(*aside) as usize]).decode(&mut bytes).ok()
        };
        let known = secured.and_then(<[u8]>::split_first_chunk).and_then(decode);
        self.0.surveyed.lock().so_far = known.as_ref().and_then(Value::as_map).cloned().unwrap_or_default().into();
        known.is_some()
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }
}

impl Ordered for Survey {
    fn prepare<'a>(&'a self, rows: Vec<Row>, _: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        let (mut own, reads) = (Map::new(), self.0.made(cx)?.reads.as_deref());
        for Row { value, .. } in &rows {
            match reads {
                Some(keys) => {
                    let field = |key: &Value| Some((key.clone(), value.field(key.as_str()?)?.into_owned()));
                    keys.iter().filter_map(field).for_each(|field| add(&mut own, &[field], usize::MAX));
                }
                None => add(&mut own, value.parsed().as_map().map_or(&[], Map::entries), usize::MAX),
            }
        }
        Ok(Box::new(move |_| {
            let Surveyed { so_far, waiting } = &mut *self.0.surveyed.lock();
            let mut known = Map::clone(so_far);
            add(&mut known, own.entries(), MOST_COLUMNS);
            *so_far = Arc::new(known.clone());
            add(&mut known, own.entries(), usize::MAX);
            waiting.extend(rows.first().map(|row| (row.id.stable(), known.into())));
            Ok(rows)
        }))
    }
}
