//! `sum`, `min`, `max` and `sorted`.

use std::cmp::Ordering;

use tamis_core::{Result, Type, Value, Values};

use super::arithmetic::{Operator, is_number, small};
use super::compare::Comparison;
use super::iterate::{iterate, list};
use crate::runtime::{Handled, Keyword, Native, Operand, Runtime, is_foreign, only_if, raise};

/// The values of the keywords `names`, if there are no others.
fn options<'a, const N: usize>(keywords: &'a [Keyword], names: [&str; N]) -> Native<[Option<&'a Value>; N]> {
    only_if(keywords.iter().all(|(name, _)| names.contains(&name.as_str())))?;
    Ok(names.map(|wanted| keywords.iter().find(|(name, _)| name == wanted).map(|(_, value)| value)))
}

fn key_of(runtime: &Runtime, key: Option<&Value>, item: &Value) -> Native {
    match key {
        None | Some(Value::Null) => Ok(item.clone()),
        Some(key) => runtime.call(key, &mut [item.clone()], &[]),
    }
}

pub fn sum(runtime: &Runtime, items: &Value, start: &Value) -> Native {
    only_if(!matches!(start.type_of(), Type::Str | Type::Bytes) && !is_foreign(start))?;
    let (mut total, mut items) = (start.clone(), iterate(runtime, items)?);
    while let Some(item) = items.next().transpose()? {
        if [&total, &item].iter().any(|it| it.type_of() == Type::Float) && !runtime.sums_floats_plainly() {
            let rest = [Ok(item)].into_iter().chain(items).collect::<Result<Value>>()?;
            return runtime.ask("sum(a, b)", &[&rest, &total]);
        }
        total = Operator::Add.apply(runtime, &total, &item)?;
    }
    Ok(total)
}

/// The first item that no later one `beats`.
pub fn extreme(runtime: &Runtime, beats: Comparison, arguments: &[Operand], keywords: &[Keyword]) -> Native {
    let [key, default] = options(keywords, ["key", "default"])?;
    let items: Values = match arguments {
        [items] => iterate(runtime, items)?,
        _ => {
            only_if(!arguments.is_empty() && default.is_none())?;
            Box::new(arguments.iter().map(|it| Ok(Value::clone(it))).collect::<Vec<_>>().into_iter())
        }
    };
    let mut best: Option<(Value, Value)> = None;
    for item in items {
        let item = item?;
        let rank = key_of(runtime, key, &item)?;
        if best.as_ref().map_or(Ok(true), |(_, best)| runtime.truth(&beats.apply(runtime, &rank, best)?))? {
            best = Some((item, rank));
        }
    }
    let name = if beats == Comparison::Less { "min" } else { "max" };
    let found = best.map(|(item, _)| item).or_else(|| default.cloned());
    found.map_or_else(|| raise(format_args!("ValueError: {name}() arg is an empty sequence")), Ok)
}

/// Whether any two of `keys` can be compared. If not, the result depends on which pairs Python's own sort tries.
fn have_total_order(keys: &[&Value]) -> bool {
    let all = |kind| keys.iter().all(|key| key.type_of() == kind);
    if keys.len() < 2 || all(Type::Str) || all(Type::Bytes) {
        return true;
    }
    if all(Type::Tuple) || all(Type::List) {
        let mut columns: Vec<Vec<&Value>> = Vec::new();
        for (place, item) in keys.iter().flat_map(|key| key.items().iter().enumerate()) {
            columns.resize_with(columns.len().max(place + 1), Vec::new);
            columns[place].push(item);
        }
        return columns.iter().all(|column| have_total_order(column));
    }
    keys.iter().all(|key| is_number(key) && !key.as_f64().is_some_and(f64::is_nan))
}

pub fn sorted(runtime: &Runtime, items: &Value, keywords: &[Keyword]) -> Native {
    let [key, reverse] = options(keywords, ["key", "reverse"])?;
    let reverse = reverse.map_or(Some(0), small).handled()? != 0;
    let items = list(runtime, items)?;
    let resolved = |item| Ok(key_of(runtime, key, item)?.resolved().into_owned());
    let keys = items.iter().map(resolved).collect::<Native<Vec<_>>>()?;
    if !have_total_order(&keys.iter().collect::<Vec<_>>()) {
        let places =
            runtime.ask("sorted(range(len(a)), key=a.__getitem__, reverse=b)", &[&keys.into(), &reverse.into()])?;
        return places.items().iter().map(|place| Ok(items[small(place).handled()? as usize].clone())).collect();
    }
    let mut pairs: Vec<_> = keys.into_iter().zip(items).collect();
    let order = |a: &Value, b: &Value| a.compare(b).ok().flatten().unwrap_or(Ordering::Equal);
    pairs.sort_by(|(a, _), (b, _)| if reverse { order(b, a) } else { order(a, b) });
    Ok(pairs.into_iter().map(|(_, item)| item).collect())
}
