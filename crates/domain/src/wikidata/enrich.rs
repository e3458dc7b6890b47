//! Choosing among a simplified entity's claims, and adding to them.

use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::{Build, Callable, Flow, Map, Outcome, Processor, Result, Str, Type, Value, parameters};
use tamis_records::simplified;

use super::{by_property, pointed_at};
use crate::step::{editing, get, looking_in, on_objects};

parameters! {
    /// Keeps an entity's claims of the listed properties.
    pub struct PropsFilter {
        /// The properties, as a set, a list or a look-up table.
        props_set: Option<Value>,
        /// A CSV file with more of them in its first column.
        props_set_file: Option<PathBuf>,
    }

    /// Keeps the simplified claims that point at listed entities, and drops an entity that has none.
    pub struct ValuesFilter {
        /// The entities' ids, as a set, a list or a look-up table.
        props_set: Option<Value>,
        /// A CSV file with more of them in its first column.
        props_set_file: Option<PathBuf>,
    }

    /// Adds `labels` to each simplified claim and qualifier that points at a known entity.
    pub struct ObjectNameInject {
        /// Names by id, as a map or a look-up table.
        cache: Value,
    }

    /// Adds the abstract of the page that a simplified entity links to.
    pub struct ItemAbstractInject {
        /// For each site, such as `zhwiki`, abstracts by title.
        cache: Value,
        /// The field for the abstract.
        target_key: Str = "abstract",
        /// The field with the link.
        source_key: Str = "sitelinks",
    }

    /// Turns traditional Chinese characters into simplified ones, in some fields and in the labels of claims.
    pub struct ChineseSimple {
        /// The fields; by default `labels`, `descriptions` and `abstract`.
        keys: Option<Vec<Str>>,
    }
}

/// The given ids, and those in the file.
struct Listed([Value; 2]);

impl Listed {
    fn new(given: Option<Value>, file: Option<PathBuf>, build: &mut Build) -> Result<Self> {
        let given = match given.unwrap_or_default() {
            table @ (Value::Object(_) | Value::Map(_) | Value::Set(_)) => table,
            list => Value::set(list.resolved().items().to_vec()),
        };
        let read = build.function(&Callable("util.sets.from_csv".into()))?;
        Ok(Self([given, file.map_or(Ok(Value::set([])), |file| read.call(&mut [file.as_path().into()], &[]))?]))
    }

    fn has(&self, id: &Value) -> Result<bool> {
        Ok(self.0[0].contains(id)? || self.0[1].contains(id)?)
    }
}

impl Processor for PropsFilter {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let listed = Listed::new(self.props_set, self.props_set_file, build)?;
        editing(build, &listed.0[0].clone(), move |entity| {
            let (claims, mut kept) = (entity.entry("claims"), Map::new());
            for (property, list) in claims.as_map_mut().into_iter().flat_map(std::mem::take) {
                kept.extend(listed.has(&property)?.then_some((property, list)));
            }
            *claims = kept.into();
            Ok(())
        })
    }
}

impl Processor for ValuesFilter {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let listed = Listed::new(self.props_set, self.props_set_file, build)?;
        on_objects(build, looking_in(&listed.0[0]), move |entity| {
            let mut kept = Map::new();
            for (property, claims) in by_property(&get(entity, "claims")) {
                let mut list = Vec::new();
                for claim in claims.items() {
                    list.extend(pointed_at(claim).map_or(Ok(false), |id| listed.has(&id))?.then(|| claim.clone()));
                }
                kept.extend((!list.is_empty()).then(|| (property, list.into())));
            }
            if kept.is_empty() {
                return Ok(Outcome::Drop("no claim points at a listed entity".into()));
            }
            entity.as_map_mut().expect("an object").insert("claims", kept);
            Ok(Outcome::Keep)
        })
    }
}

/// Edits each claim or qualifier in `lists`.
fn edit_each(lists: Option<&mut Value>, edit: &mut impl FnMut(&mut Value) -> Result<()>) -> Result<()> {
    for list in lists.and_then(Value::as_map_mut).into_iter().flat_map(Map::values_mut) {
        if let Value::List(items) = list.parse_in_place() {
            Arc::make_mut(items).iter_mut().filter(|item| item.type_of() == Type::Map).try_for_each(&mut *edit)?;
        }
    }
    Ok(())
}

fn fields(object: &mut Value) -> &mut Map {
    object.as_map_mut().expect("an object")
}

impl Processor for ObjectNameInject {
    fn build(self, build: &mut Build) -> Result<Flow> {
        editing(build, &self.cache.clone(), move |entity| {
            let name = |claim: &mut Value| {
                let name = pointed_at(claim).map_or(Ok(None), |id| self.cache.look_up(&id))?;
                name.into_iter().for_each(|name| fields(claim).insert("labels", name));
                Ok(())
            };
            edit_each(entity.get_mut("claims"), &mut |claim| {
                name(claim).and_then(|()| edit_each(fields(claim).get_mut("qualifiers"), &mut { name }))
            })
        })
    }
}

impl Processor for ItemAbstractInject {
    fn build(self, build: &mut Build) -> Result<Flow> {
        editing(build, &self.cache.clone(), move |entity| {
            let Some(link) = entity.get(&self.source_key).map(|link| link.resolved().into_owned()) else {
                return Ok(());
            };
            let site = self.cache.look_up(&get(&link, "site"))?;
            let found = site.map_or(Ok(None), |site| site.look_up(&get(&link, "title")))?;
            entity.extend(found.map(|text| (&self.target_key, text)));
            Ok(())
        })
    }
}

fn simplify(field: Option<&mut Value>) {
    match field.map(Value::parse_in_place) {
        Some(Value::List(items)) => Arc::make_mut(items).iter_mut().map(Some).for_each(simplify),
        Some(field) if let Some(text) = field.as_str().map(simplified) => *field = text,
        _ => {}
    }
}

impl Processor for ChineseSimple {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let keys = self.keys.unwrap_or_else(|| ["labels", "descriptions", "abstract"].map(Str::from).into());
        editing(build, &Value::Null, move |entity| {
            keys.iter().for_each(|key| simplify(entity.get_mut(key)));
            edit_each(entity.get_mut("claims"), &mut |claim| {
                simplify(fields(claim).get_mut("labels"));
                Ok(())
            })
        })
    }
}
