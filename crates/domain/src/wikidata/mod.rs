//! Wikidata's dump, and the operators on its entities.

mod claims;
mod dump;
mod enrich;
mod matcher;
mod names;

use std::sync::Arc;

use tamis_core::{Registry, Value};

pub fn register(registry: &mut Registry) {
    registry.loader::<dump::Dump>("WikidataJsonDump").also(&["wikidata.WikidataJsonDump"]);
    registry.processor::<names::IdNameMap>("wikidata.IDNameMap");
    registry.processor::<names::Simplify>("wikidata.Simplify");
    registry.processor::<names::Entity>("wikidata.Entity");
    registry.processor::<claims::SimplifyProps>("wikidata.SimplifyProps");
    registry.processor::<claims::Property>("wikidata.Property");
    registry.processor::<claims::Relation>("wikidata.Relation");
    registry.processor::<enrich::PropsFilter>("wikidata.PropsFilter");
    registry.processor::<enrich::ValuesFilter>("wikidata.ValuesFilter");
    registry.processor::<enrich::ObjectNameInject>("wikidata.ObjectNameInject");
    registry.processor::<enrich::ItemAbstractInject>("wikidata.ItemAbstractInject");
    registry.processor::<enrich::ChineseSimple>("wikidata.ChineseSimple");
    registry
        .processor::<matcher::Raw>("matcher.WikidataMatch")
        .also(&["WikidataMatch", "matcher.wikidata.WikidataMatch"]);
    let simplified = registry.processor::<matcher::Simplified>("matcher.WikidataMatchNew");
    simplified.also(&["WikidataMatchNew", "matcher.wikidata.WikidataMatchNew"]);
}

/// Each property of an entity's claims or of a claim's qualifiers, with its list. Old dumps have `[]` for none.
fn by_property(map: &Value) -> impl Iterator<Item = (Value, Value)> + use<> {
    let map =
        if let Value::Map(map) = map.parsed().into_owned() { Arc::unwrap_or_clone(map) } else { Default::default() };
    map.into_iter().map(|(property, list)| (property, list.parsed().into_owned()))
}

/// The entity that a simplified claim points at.
fn pointed_at(claim: &Value) -> Option<Value> {
    let is_entity = matches!(claim.field("datatype")?.as_text()?.as_ref(), "wikibase-entityid" | "item");
    is_entity.then(|| crate::step::get(claim, "datavalue").resolved().into_owned())
}
