//! Looks for what a pattern describes, and stops at the first find.

use std::cmp::Ordering;

use tamis_core::{Type, Value};

use super::{Comparison, Condition, JsonPath, Operand, Query, Selector, Step};

/// Is given each value that is found, and says whether that ends the search.
type Found<'a> = &'a dyn Fn(&Value) -> bool;

impl JsonPath {
    pub fn finds_in(&self, record: &Value) -> bool {
        Place { root: record, value: record }.query(&self.0, &|_| true)
    }
}

#[derive(Clone, Copy)]
struct Place<'a> {
    root: &'a Value,
    value: &'a Value,
}

impl Place<'_> {
    fn query(self, query: &Query, found: Found) -> bool {
        Place { value: if query.from_root { self.root } else { self.value }, ..self }.follow(&query.steps, found)
    }

    fn operand(self, operand: &Operand, found: Found) -> bool {
        match operand {
            Operand::Constant(value) => found(value),
            Operand::Query(query) => self.query(query, found),
        }
    }

    fn follow(self, steps: &[Step], found: Found) -> bool {
        let Some((step, rest)) = steps.split_first() else { return found(self.value) };
        let on = |steps| move |value: &Value| Place { root: self.root, value }.follow(steps, found);
        step.selectors.iter().any(|selector| self.select(selector, &on(rest)))
            || step.descends && self.select(&Selector::Every, &on(steps))
    }

    fn select(self, selector: &Selector, found: Found) -> bool {
        let value = self.value;
        match selector {
            Selector::Child(key) => self.operand(key, &|key| match (key.as_text(), whole(key)) {
                (Some(key), _) => value.field(&key).is_some_and(|field| found(&field)),
                (_, Some(index)) => in_list(value, |items| element(items, index).is_some_and(found)),
                _ => false,
            }),
            Selector::Slice { start, end, step } => in_list(value, |items| {
                slice(items.len(), *start, *end, *step).filter_map(|index| element(items, index)).any(found)
            }),
            Selector::Every if value.type_of() == Type::Map => {
                value.parsed().as_map().is_some_and(|fields| fields.values().any(found))
            }
            Selector::Every => in_list(value, |items| items.iter().any(found)),
            Selector::Where(condition) => self.passes(condition) && found(value),
            Selector::Call(name, arguments) => {
                let gives = |numbers: &[i64]| call(name, value, numbers).is_some_and(|result| found(&result));
                let number =
                    |operand, then: &dyn Fn(i64) -> bool| self.operand(operand, &|it| whole(it).is_some_and(then));
                match &arguments[..] {
                    [] => gives(&[]),
                    [only] => number(only, &|only| gives(&[only])),
                    [first, second] => number(first, &|first| number(second, &|second| gives(&[first, second]))),
                    _ => false,
                }
            }
        }
    }

    fn passes(self, condition: &Condition) -> bool {
        match condition {
            Condition::All(conditions) => conditions.iter().all(|it| self.passes(it)),
            Condition::Any(conditions) => conditions.iter().any(|it| self.passes(it)),
            Condition::Not(condition) => !self.passes(condition),
            Condition::Holds(Operand::Constant(value)) => value.is_truthy(),
            Condition::Holds(query) => self.operand(query, &|_| true),
            Condition::Compare(left, comparison, right) => self.operand(left, &|left| {
                self.operand(right, &|right| match *comparison {
                    Comparison::Equal(wanted) => (left == right) == wanted,
                    Comparison::Order(wanted) => order(left, right).is_some_and(wanted),
                })
            }),
        }
    }
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    matches!(left.type_of(), Type::Bool | Type::Int | Type::Float).then(|| left.compare(right).ok()?)?
}

fn whole(value: &Value) -> Option<i64> {
    match *value {
        Value::Int(number) => Some(number),
        Value::Bool(flag) => Some(flag.into()),
        _ => None,
    }
}

fn in_list(value: &Value, look: impl FnOnce(&[Value]) -> bool) -> bool {
    matches!(value.type_of(), Type::List | Type::Tuple) && look(value.parsed().items())
}

/// A negative index counts from the end.
fn from_start(index: i64, length: usize) -> i64 {
    if index < 0 { index + length as i64 } else { index }
}

fn element<T>(items: &[T], index: i64) -> Option<&T> {
    items.get(usize::try_from(from_start(index, items.len())).ok()?)
}

/// The indexes in Python's `range(start, end, step)` that a list has, in any order. Unlike in Python's slices, a
/// negative step does not swap the defaults of the ends.
fn slice(length: usize, start: Option<i64>, end: Option<i64>, step: i64) -> impl Iterator<Item = i64> {
    let start = from_start(start.unwrap_or(0), length).max(0);
    let end = from_start(end.unwrap_or(length as i64), length);
    (-(length as i64)..length as i64).filter(move |&index| {
        let between = if step > 0 { start <= index && index < end } else { end < index && index <= start };
        between && index.abs_diff(start) % step.unsigned_abs() == 0
    })
}

fn call(name: &str, value: &Value, numbers: &[i64]) -> Option<Value> {
    if let Some(text) = value.as_text() {
        let letters: Vec<char> = text.chars().collect();
        let cut = |index| from_start(index, letters.len()).clamp(0, letters.len() as i64) as usize;
        let part = |start, end| String::from_iter(letters.get(cut(start)..cut(end)).unwrap_or_default()).into();
        return match (name, numbers) {
            ("length", []) => Some(letters.len().into()),
            ("charAt", &[index]) => Some(element(&letters, index)?.to_string().into()),
            ("substring", &[start]) => Some(part(start, i64::MAX)),
            ("substring", &[start, end]) => Some(part(start, end)),
            _ => None,
        };
    }
    let entries: Vec<(Value, Value)> = match (&*value.parsed(), name, numbers) {
        (Value::List(items) | Value::Tuple(items), "length", []) => return Some(items.len().into()),
        (Value::List(items) | Value::Tuple(items), _, []) => (0usize..).map(Value::from).zip(items.to_vec()).collect(),
        (Value::Map(fields), _, []) => fields.entries().to_vec(),
        _ => return None,
    };
    match name {
        "keys" => Some(entries.into_iter().map(|(key, _)| key).collect()),
        "values" => Some(entries.into_iter().map(|(_, value)| value).collect()),
        "entries" => Some(entries.into_iter().map(|(key, value)| vec![key, value]).collect()),
        _ => None,
    }
}
