//! An entity's claims, in plain form or as records of their own.

use tamis_core::{Build, Flow, Map, Outcome, Processor, Result, Traits, Value, parameters};

use super::by_property;
use crate::step::{editing, get, need, object, on_objects};

parameters! {
    /// Reduces each claim to its `id`, `datatype`, `datavalue` and `qualifiers`. Claims without a value go.
    ///
    /// A value is an entity's id, a string, a time, an amount, `language:text` or `[latitude, longitude]`.
    pub struct SimplifyProps {}

    /// Gives a record for each claim of a raw item, and then one for each of its qualifiers.
    pub struct Property {}

    /// Gives the subject, the relation and the object of each claim, after `wikidata.SimplifyProps`.
    pub struct Relation {}
}

/// The type and the value of a snak that has one. Unless `is_plain`, only an entity is reduced.
fn value_of(snak: &Value, is_plain: bool) -> Option<(Value, Value)> {
    let typed = snak.field("datavalue")?;
    let (kind, value) = (get(&typed, "type"), get(&typed, "value"));
    let value = match &*kind.as_text()? {
        "wikibase-entityid" => value.field("id").map(|id| id.into_owned()).or_else(|| {
            let letter = if get(&value, "entity-type").text_form() == "property" { 'P' } else { 'Q' };
            Some(format!("{letter}{}", *value.field("numeric-id")?).into())
        })?,
        "time" if is_plain => get(&value, "time"),
        "quantity" if is_plain => get(&value, "amount"),
        "monolingualtext" if is_plain => format!("{}:{}", get(&value, "language"), get(&value, "text")).into(),
        "globecoordinate" if is_plain => vec![get(&value, "latitude"), get(&value, "longitude")].into(),
        _ => value,
    };
    Some((kind, value))
}

/// Each property with what `simplify` makes of its list, unless that is nothing.
fn simplified(map: &Value, simplify: impl Fn(&Value) -> Option<Map>) -> Map {
    let lists = by_property(map).filter_map(|(property, list)| {
        let list: Vec<Value> = list.items().iter().filter_map(&simplify).map(Value::from).collect();
        (!list.is_empty()).then(|| (property, list.into()))
    });
    Map::from_distinct(lists.collect())
}

fn plain_claim(claim: &Value) -> Option<Map> {
    let Some(snak) = claim.field("mainsnak") else {
        // It is simplified already.
        return claim.field("datavalue").and_then(|_| claim.parsed().as_map().cloned());
    };
    let (kind, value) = value_of(&snak, true)?;
    let mut plain = object([("id", get(claim, "id")), ("datatype", kind), ("datavalue", value)]);
    if let Some(qualifiers) = claim.field("qualifiers") {
        let qualifiers = simplified(&qualifiers, |snak| {
            let (kind, value) = value_of(snak, true)?;
            Some(object([("hash", get(snak, "hash")), ("datatype", kind), ("datavalue", value)]))
        });
        plain.extend((!qualifiers.is_empty()).then(|| ("qualifiers", qualifiers.into())));
    }
    Some(plain)
}

impl Processor for SimplifyProps {
    fn build(self, build: &mut Build) -> Result<Flow> {
        editing(build, &Value::Null, |entity| {
            let claims = entity.entry("claims");
            *claims = simplified(claims, plain_claim).into();
            Ok(())
        })
    }
}

fn each_claim(
    build: &mut Build,
    add: impl Fn(&Value, &Value, &Value, &mut Vec<Value>) -> Result<()> + Send + Sync + 'static,
) -> Result<Flow> {
    on_objects(build, Traits { fans_out: true, ..Traits::default() }, move |entity| {
        let mut records = Vec::new();
        for (property, claims) in by_property(&get(entity, "claims")) {
            claims.items().iter().try_for_each(|claim| add(entity, &property, claim, &mut records))?;
        }
        Ok(Outcome::Expand(records))
    })
}

impl Processor for Property {
    fn build(self, build: &mut Build) -> Result<Flow> {
        each_claim(build, |entity, property, claim, records| {
            let is_item = entity.field("type").is_none_or(|kind| kind.text_form() == "item");
            let Some((kind, value)) = value_of(&need(claim, "mainsnak")?, false).filter(|_| is_item) else {
                return Ok(());
            };
            let (id, pid) = (("id", get(claim, "id")), ("pid", property.clone()));
            let own = [
                id.clone(),
                ("qid", need(entity, "id")?),
                pid.clone(),
                ("datatype", kind),
                ("datavalue", value),
                ("_type", "item_property".into()),
            ];
            records.push(object(own).into());
            for (qualifier, snaks) in by_property(&get(claim, "qualifiers")) {
                for (snak, (kind, value)) in
                    snaks.items().iter().filter_map(|snak| Some((snak, value_of(snak, false)?)))
                {
                    records.push(Value::from(object([
                        id.clone(),
                        ("hash", get(snak, "hash")),
                        pid.clone(),
                        ("ppid", qualifier.clone()),
                        ("datatype", kind),
                        ("datavalue", value),
                        ("_type", "property_property".into()),
                    ])));
                }
            }
            Ok(())
        })
    }
}

impl Processor for Relation {
    fn build(self, build: &mut Build) -> Result<Flow> {
        each_claim(build, |entity, property, claim, records| {
            let value =
                need(claim, "datavalue").map_err(|it| it.hint("put `wikidata.SimplifyProps` before this step"))?;
            records.push(Value::from(object([
                ("_id", get(claim, "id")),
                ("subject_id", need(entity, "id")?),
                ("subject_name", get(entity, "labels")),
                ("relation", property.clone()),
                ("object_id", value),
                ("object_name", get(claim, "labels")),
            ])));
            Ok(())
        })
    }
}
