//! Keeps entities by their claims.

use std::borrow::Cow;
use std::sync::Arc;

use tamis_core::{
    Build, Context, Error, Flow, Function, Map, Object, Operator, Outcome, Pairs, Processor, Result, Row, Str, Value,
    parameters,
};

use super::pointed_at;
use crate::step::{get, looking_in};

parameters! {
    /// Keeps the raw entities that meet every rule.
    ///
    /// `P31=['Q5']` needs a claim of that property which points at a listed item. `True` needs any claim of it, and
    /// `False` none.
    pub struct Raw {
        /// Rules as a map.
        reference: Option<Map>,
        /// Rules by name.
        rules: Pairs,
    }

    /// As `matcher.WikidataMatch`, after `wikidata.SimplifyProps`.
    pub struct Simplified {
        /// Rules as a map.
        reference: Option<Map>,
        /// Rules by name.
        rules: Pairs,
    }
}

#[derive(Clone, Debug)]
struct Rules {
    /// For each property, a flag or a set.
    all: Vec<(String, Value)>,
    target: fn(&Value) -> Option<Value>,
}

fn step(reference: Option<Map>, rules: Pairs, target: fn(&Value) -> Option<Value>, build: &mut Build) -> Result<Flow> {
    let mut all = reference.unwrap_or_default();
    all.extend(rules.0);
    let rule = |(property, rule): (Value, Value)| match rule {
        Value::Bool(_) | Value::Object(_) | Value::Set(_) | Value::Map(_) => (property.to_string(), rule),
        list => (property.to_string(), Value::set(list.resolved().items().to_vec())),
    };
    build.step(Rules { all: all.into_iter().map(rule).collect(), target })
}

impl Rules {
    fn hold(&self, entity: &Value) -> Result<bool> {
        let claims = get(entity, "claims");
        for (property, rule) in &self.all {
            let (list, mut holds) = (get(&claims, property), false);
            match rule {
                Value::Bool(is_wanted) => holds = *is_wanted != list.is_null(),
                _ if !rule.is_truthy() => continue,
                _ => {
                    for id in list.parsed().items().iter().filter_map(self.target) {
                        holds = holds || rule.contains(&id)?;
                    }
                }
            }
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Object for Rules {
    fn type_name(&self) -> Cow<'static, str> {
        "WikidataMatch".into()
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, arguments: &mut [Value], _: &[(Str, Value)]) -> Result<Value> {
        self.hold(arguments.first().ok_or_else(|| Error::row("TypeError: it takes an entity"))?).map(Value::from)
    }
}

impl Operator for Rules {
    fn traits(&self) -> tamis_core::Traits {
        self.all
            .iter()
            .map(|(_, rule)| looking_in(rule))
            .find(|it| it.effects != Default::default())
            .unwrap_or_default()
    }

    fn process(&self, row: &mut Row, _: &Context) -> Result<Outcome> {
        Ok(if self.hold(&row.value)? { Outcome::Keep } else { Outcome::Drop("its claims do not match".into()) })
    }

    fn predicate(&self) -> Option<Function> {
        Some(Arc::new(self.clone()))
    }
}

impl Processor for Raw {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let target = |claim: &Value| Some(claim.at(&["mainsnak", "datavalue", "value", "id"])?.resolved().into_owned());
        step(self.reference, self.rules, target, build)
    }
}

impl Processor for Simplified {
    fn build(self, build: &mut Build) -> Result<Flow> {
        step(self.reference, self.rules, pointed_at, build)
    }
}
