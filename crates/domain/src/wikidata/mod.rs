//! Wikidata's dump, and the operators on its entities.

mod claims;
mod enrich;
mod matcher;
mod names;

use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::{Build, Loader, Registry, Result, Source, Value, parameters};
use tamis_io::{Dataset, Format, ReadOptions};

pub fn register(registry: &mut Registry) {
    registry.loader::<Dump>("WikidataJsonDump").also(&["wikidata.WikidataJsonDump"]);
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

parameters! {
    /// Gives each entity of a Wikidata JSON dump, or of any part of its lines.
    struct Dump {
        /// The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        input_file: PathBuf,
    }
}

impl Loader for Dump {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let options = ReadOptions { lines_are_array: true, ..ReadOptions::default().in_plan(build) };
        Ok(Arc::new(Dataset::of_file(self.input_file, Format::Jsonl, options)?))
    }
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
