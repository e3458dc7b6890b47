//! An entity's labels, descriptions and aliases in one language.

use tamis_core::{Build, Error, Flow, Outcome, Processor, Result, Traits, Type, Value, parameters};

use crate::step::{editing, get, need, object, on_objects};

const CHINESE_FIRST: &[&str] = &["zh-cn", "zh-hans", "zh-sg", "zh-hk", "zh-tw", "zh-mo", "en"];

parameters! {
    /// Gives an entity's `id` and `name`.
    ///
    /// A name is in the first there is of zh-cn, zh-hans, zh-sg, zh-hk, zh-tw, zh-mo and en, or else in any language.
    pub struct IdNameMap {}

    /// Keeps one language of an entity's labels, descriptions and aliases, and one site link.
    ///
    /// The language is chosen as for `wikidata.IDNameMap`, and the link is that of zhwiki or else of enwiki. The fields
    /// `type`, `title`, `ns` and `pageid` go.
    pub struct Simplify {}

    /// Gives an entity's number, names, descriptions and aliases. One without labels or descriptions is dropped.
    pub struct Entity {}
}

fn pick(by_language: &Value, languages: &[&str]) -> Value {
    let text = |entry: &Value| entry.field("value").map_or_else(|| entry.clone(), |value| value.into_owned());
    let chosen = match by_language.type_of() {
        Type::Map => languages.iter().find_map(|language| Some(by_language.field(language)?.into_owned())),
        _ => return if by_language.is_truthy() { by_language.clone() } else { Value::Null },
    };
    match chosen.or_else(|| by_language.parsed().as_map()?.values().next().cloned()) {
        Some(list) if list.type_of() == Type::List => list.parsed().items().iter().map(text).collect(),
        entry => entry.as_ref().map(text).into(),
    }
}

impl Processor for IdNameMap {
    fn build(self, build: &mut Build) -> Result<Flow> {
        on_objects(build, Traits::default(), |entity| {
            let name = pick(&get(entity, "labels"), CHINESE_FIRST);
            Ok(Outcome::Become(object([("id", need(entity, "id")?), ("name", name)]).into()))
        })
    }
}

impl Processor for Simplify {
    fn build(self, build: &mut Build) -> Result<Flow> {
        editing(build, &Value::Null, |entity| {
            entity.retain(|key, _| !matches!(key.as_str(), Some("type" | "title" | "ns" | "pageid")));
            for key in ["labels", "descriptions", "aliases"] {
                let field = entity.entry(key);
                *field = pick(field, CHINESE_FIRST);
            }
            let links = entity.remove("sitelinks").unwrap_or_default();
            let link = links.field("zhwiki").or_else(|| links.field("enwiki")).map(|link| link.into_owned());
            // It may have been simplified before.
            entity.extend(link.or(links.field("site").map(|_| links.clone())).map(|link| ("sitelinks", link)));
            Ok(())
        })
    }
}

impl Processor for Entity {
    fn build(self, build: &mut Build) -> Result<Flow> {
        on_objects(build, Traits::default(), |entity| {
            let (Ok(labels), Ok(descriptions)) = (need(entity, "labels"), need(entity, "descriptions")) else {
                return Ok(Outcome::Drop("it has no labels or no descriptions".into()));
            };
            let (id, kind) = (need(entity, "id")?, get(entity, "type"));
            let number = id.text_form().get(1..).and_then(|digits| digits.parse::<i64>().ok());
            Ok(Outcome::Become(Value::from(object([
                ("_id", number.ok_or_else(|| Error::row(format!("{} is no entity's id", id.brief())))?.into()),
                ("_type", if kind.is_truthy() { kind } else { "item".into() }),
                ("id", id),
                ("name", pick(&labels, CHINESE_FIRST)),
                ("name_en", pick(&labels, &["en"])),
                ("desc", pick(&descriptions, CHINESE_FIRST)),
                ("desc_en", pick(&descriptions, &["en"])),
                ("aliases", pick(&get(entity, "aliases"), CHINESE_FIRST)),
            ]))))
        })
    }
}
