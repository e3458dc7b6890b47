//! Filters that look at what a record holds.

use std::sync::Arc;

use aho_corasick::AhoCorasick;
use tamis_core::{
    Build, Error, Flow, Glance, Map, Pairs, Processor, Records, Registry, Rest, Result, Str, Type, Value, parameters,
};

use super::{Test, first_of};
use crate::jsonpath::JsonPath;
use crate::object::edit::pairs;
use crate::path::{Path, Table};
use crate::util::{text_of, timestamp};

const DAY_MILLIS: f64 = 86_400_000.0;

pub fn register(registry: &mut Registry) {
    crate::processors!(registry, ["filter"]: WhiteList, BlackList, FieldsExist, FieldsNonEmpty);
    crate::processors!(registry, ["filter"]: KeywordFilter, KeywordFilterV2, LengthFilter, FilterByTime);
    registry.processor::<SimpleMatch>("matcher.SimpleMatch").also(&["matcher.base.SimpleMatch"]);
    registry.processor::<JsonPathMatch>("matcher.JsonPathMatch").also(&["matcher.base.JsonPathMatch"]);
}

parameters! {
    /// Keeps the records that are on a list.
    struct WhiteList {
        /// A list, a set, a look-up table, or a map, whose keys count.
        cache: Value,
        /// The field to look for, null if it is absent; by default the whole record.
        key: Option<Str>,
    }

    /// Drops the records that are on a list.
    struct BlackList {
        /// A list, a set, a look-up table, or a map, whose keys count.
        cache: Value,
        /// The field to look for, null if it is absent; by default the whole record.
        key: Option<Str>,
    }

    /// Keeps the records that have all of these fields, even if they are null.
    struct FieldsExist {
        /// The fields.
        keys: Rest<Vec<Str>>,
    }

    /// Keeps the records in which none of these fields is absent, null, empty, zero or false.
    struct FieldsNonEmpty {
        /// The fields.
        keys: Rest<Vec<Str>>,
    }

    /// Drops or keeps the records whose text holds a keyword, in upper or lower case.
    struct KeywordFilter {
        /// The field with the text; by default the whole record. A record that lacks it is dropped.
        key: Option<Str>,
        /// The keywords. Spaces around them do not count.
        keywords: Vec<Str>,
        /// What happens to a record with a keyword: 'drop', or 'keep', which drops the others.
        action: Str = "drop",
    }

    /// Drops or keeps the records whose text holds a keyword, in exactly that case.
    struct KeywordFilterV2 {
        /// The field with the text; by default the whole record. A record that lacks it is dropped.
        key: Option<Str>,
        /// The keywords. Spaces around them do not count.
        keywords: Vec<Str>,
        /// What happens to a record with a keyword: 'drop', or 'keep', which drops the others.
        action: Str = "drop",
    }

    /// Keeps the records by the length of a text, a list or an object.
    struct LengthFilter {
        /// The field to measure; by default the whole record. A record that lacks it is dropped.
        key: Option<Str>,
        /// The least length. Text is counted in characters.
        min_length: f64 = 1,
        /// The greatest length.
        max_length: Option<f64>,
    }

    /// Keeps the records whose time is not in the future.
    struct FilterByTime {
        /// The field with the time, in whole milliseconds from 1970. A record with anything else there is dropped.
        key: Option<Str>,
        /// Moves the present by this many days: -7 keeps what is at least a week old.
        offset_days: f64 = 0,
    }

    /// Keeps the records in which fields have given values.
    struct SimpleMatch {
        /// A map from fields to their values. Dots lead into nested objects.
        reference: Option<Map>,
        /// More of them, as `field=value`.
        kwargs: Pairs,
    }

    /// Keeps the records in which a JSONPath finds something, even a null.
    struct JsonPathMatch {
        /// A path as `jsonpath2` reads it, such as `$.items[*][?(@.price > 10 and @.kind = "book")]`. A test in
        /// `[?(…)]` is of the value itself, not of its elements. Only numbers have an order, and `or` binds more
        /// tightly than `and`. At most 200 parts.
        pattern: Str,
    }
}

fn listed(build: &mut Build, cache: Value, key: Option<Str>, wanted: bool, reason: &'static str) -> Result<Flow> {
    let table = Table(match cache.resolved().into_owned() {
        Value::List(items) | Value::Tuple(items) => Value::set(items.iter().cloned()),
        other @ (Value::Set(_) | Value::Map(_) | Value::Object(_) | Value::Str(_)) => other,
        other => return Err(Error::usage(format!("`cache` takes a list, a set or a map, not {}", other.brief()))),
    });
    let effects = table.effects();
    let test = Test::reading(reason, move |value| Ok(table.has(value)? == wanted));
    Test { effects, absent_is_null: true, ..test }.step(key, build)
}

impl Processor for WhiteList {
    fn build(self, build: &mut Build) -> Result<Flow> {
        listed(build, self.cache, self.key, true, "it is not on the list")
    }
}

impl Processor for BlackList {
    fn build(self, build: &mut Build) -> Result<Flow> {
        listed(build, self.cache, self.key, false, "it is on the list")
    }
}

impl Processor for FieldsExist {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let keys = self.keys.0.concat();
        build.step(Test::reading("a field is absent", move |record| {
            Ok(keys.iter().all(|key| record.field(key).is_some()))
        }))
    }
}

impl Processor for FieldsNonEmpty {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let keys = self.keys.0.concat();
        let sifted = keys.clone();
        let sifts = move |records: &Records| {
            let answers = |key| Some(records.field(key, Glance::Null).into_iter().map(Glance::is_truthy).collect());
            first_of(records, false, sifted.iter().map(answers))
        };
        let test = Test::reading("a field is absent or empty", move |record| {
            Ok(keys.iter().all(|key| record.field(key).is_some_and(|field| field.is_truthy())))
        });
        build.step(Test { sifts: Some(Arc::new(sifts)), ..test })
    }
}

fn by_keywords(keywords: &[Str], action: &str, any_case: bool) -> Result<Test> {
    let (keep, reason) = match action {
        "keep" => (true, "it holds none of the keywords"),
        "drop" => (false, "it holds a keyword"),
        other => return Err(Error::usage(format!("`action` takes 'drop' or 'keep', not '{other}'"))),
    };
    // An empty keyword, such as a blank line in a file of them, would be found in every text.
    let keywords = keywords.iter().map(|word| tamis_expr::strip(word)).filter(|word| !word.is_empty());
    let keywords = AhoCorasick::new(keywords.map(|word| if any_case { word.to_lowercase() } else { word.to_owned() }))
        .map_err(|error| Error::usage(format!("there are too many keywords: {error}")))?;
    Ok(Test::reading(reason, move |value| {
        let text = text_of(value)?;
        Ok(keep == if any_case { keywords.is_match(&text.to_lowercase()) } else { keywords.is_match(&*text) })
    }))
}

impl Processor for KeywordFilter {
    fn build(self, build: &mut Build) -> Result<Flow> {
        by_keywords(&self.keywords, &self.action, true)?.step(self.key, build)
    }
}

impl Processor for KeywordFilterV2 {
    fn build(self, build: &mut Build) -> Result<Flow> {
        by_keywords(&self.keywords, &self.action, false)?.step(self.key, build)
    }
}

impl Processor for LengthFilter {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let allowed = self.min_length..=self.max_length.unwrap_or(f64::INFINITY);
        let check = move |value: &Value| match value.length() {
            Some(length) => Ok(allowed.contains(&(length as f64))),
            None => Err(Error::row(format!("the value is {}, which has no length", value.kind()))),
        };
        Test::reading("it is too short or too long", check).step(self.key, build)
    }
}

impl Processor for FilterByTime {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let offset = (self.offset_days * DAY_MILLIS) as i64;
        let check = move |value: &Value| {
            let latest = Value::Int(timestamp(true).saturating_add(offset));
            Ok(matches!(value.type_of(), Type::Int | Type::Bool)
                && value.compare(&latest)?.is_some_and(|it| it.is_le()))
        };
        Test::reading("its time is too late, or not a whole number", check).step(self.key, build)
    }
}

impl Processor for SimpleMatch {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let rule = |(key, value): (Value, Value)| (key.to_string(), Path::dotted(&key.text_form()), value);
        let rules: Vec<_> = pairs(self.reference, self.kwargs).into_iter().map(rule).collect();
        build.step(Test::reading("a field is absent or differs", move |record| {
            Ok(rules.iter().all(|(key, path, wanted)| {
                // `Select` leaves dots in the names of fields.
                path.find(record).or_else(|| record.field(key)).is_some_and(|field| *field == *wanted)
            }))
        }))
    }
}

impl Processor for JsonPathMatch {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let path = JsonPath::parse(&self.pattern)?;
        build.step(Test::reading("the path finds nothing", move |record| Ok(path.finds_in(record))))
    }
}
