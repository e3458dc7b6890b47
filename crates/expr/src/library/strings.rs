//! The methods of `str` that search, cut and join.

use bytes::Bytes;
use tamis_core::{Str, Value};

use super::access::{bound, offset};
use super::arithmetic::{MAX_LENGTH, small};
use super::iterate::list;
use super::methods::utf8_errors;
use super::{Method, letters};
use crate::runtime::{Fault, Handled, Native, Operand, Runtime, only_if, raise};
use crate::text::is_space;

pub fn call(runtime: &Runtime, method: Method, text: &str, arguments: &[Operand]) -> Native {
    use Method::*;
    match (method, arguments) {
        (Strip | LStrip | RStrip, []) => Ok(trim(method, text, is_space)),
        (Strip | LStrip | RStrip, [letters]) => {
            let letters = letters.as_text().handled()?;
            Ok(trim(method, text, |letter| letters.contains(letter)))
        }
        (StartsWith | EndsWith, [affixes, bounds @ ..]) => {
            let (_, text) = window(text, bounds)?;
            let has = |affix: &Value| {
                let affix = affix.as_text().handled()?;
                Ok(if method == StartsWith { text.starts_with(&*affix) } else { text.ends_with(&*affix) })
            };
            match &**affixes {
                Value::Tuple(affixes) => affixes.iter().try_fold(false, |found, affix| Ok(found || has(affix)?)),
                affix => has(affix),
            }
            .map(Value::Bool)
        }
        (Find | RFind | Index | RIndex | Count, [part, bounds @ ..]) => search(method, text, part, bounds),
        (Split | RSplit, [] | [_] | [_, _]) => split(method == RSplit, text, arguments),
        (SplitLines, []) => Ok(lines(text)),
        (Replace, [old, new] | [old, new, _]) => {
            let (old, new) = old.as_text().zip(new.as_text()).handled()?;
            Ok(text.replacen(&*old, &new, limit(arguments.get(2))?).into())
        }
        (Join, [items]) => join(runtime, text, items),
        (Partition | RPartition, [separator]) => {
            let separator = &*separator.as_text().filter(|it| !it.is_empty()).handled()?;
            let found = if method == Partition { text.split_once(separator) } else { text.rsplit_once(separator) };
            let absent = if method == Partition { [text, "", ""] } else { ["", "", text] };
            Ok(Value::tuple(found.map_or(absent, |(head, tail)| [head, separator, tail]).map(Value::from).into()))
        }
        (RemovePrefix, [prefix]) => Ok(text.strip_prefix(&*prefix.as_text().handled()?).unwrap_or(text).into()),
        (RemoveSuffix, [suffix]) => Ok(text.strip_suffix(&*suffix.as_text().handled()?).unwrap_or(text).into()),
        (ZFill, [width]) => pad(method, text, width, "0"),
        (LJust | RJust | Center, [width]) => pad(method, text, width, " "),
        (LJust | RJust | Center, [width, fill]) => pad(method, text, width, &fill.as_text().handled()?),
        (Encode, _) => utf8_errors(arguments).map(|_| Bytes::copy_from_slice(text.as_bytes()).into()),
        (_, []) => letters::call(method, text).handled(),
        _ => Err(Fault::Unhandled),
    }
}

fn trim(method: Method, text: &str, is_cut: impl Fn(char) -> bool) -> Value {
    let text = if method == Method::RStrip { text } else { text.trim_start_matches(&is_cut) };
    if method == Method::LStrip { text } else { text.trim_end_matches(&is_cut) }.into()
}

/// The text between the optional `start` and `end`, and the byte at which it starts. Python has rules of its own for
/// an empty one.
fn window<'a>(text: &'a str, bounds: &[Operand]) -> Native<(usize, &'a str)> {
    if bounds.is_empty() {
        return Ok((0, text));
    }
    let at = |place: usize| Native::Ok(bounds.get(place).map_or(Ok(None), |it| bound(it))?.map(|it| offset(text, it)));
    let (start, end) = (at(0)?.unwrap_or(0), at(1)?.unwrap_or(text.len()));
    only_if(bounds.len() <= 2 && start < end)?;
    Ok((start, &text[start..end]))
}

fn search(method: Method, text: &str, part: &Value, bounds: &[Operand]) -> Native {
    let (part, (start, window)) = (&*part.as_text().handled()?, window(text, bounds)?);
    let found = match method {
        Method::Count => return Ok(window.matches(part).count().into()),
        Method::Find | Method::Index => window.find(part),
        _ => window.rfind(part),
    };
    match found {
        Some(byte) => Ok(text[..start + byte].chars().count().into()),
        None if matches!(method, Method::Find | Method::RFind) => Ok(Value::Int(-1)),
        None => raise("ValueError: substring not found"),
    }
}

/// A count of which any negative one means no limit.
fn limit(count: Option<&Operand>) -> Native<usize> {
    Ok(count.map_or(Some(-1), |it| small(it)).handled()?.try_into().unwrap_or(usize::MAX))
}

fn split(from_end: bool, text: &str, arguments: &[Operand]) -> Native {
    let cuts = limit(arguments.get(1))?;
    let mut parts: Vec<Value> = match arguments.first().filter(|it| !it.is_null()) {
        None => words(from_end, text, cuts),
        Some(separator) => {
            let (separator, most) =
                (separator.as_text().filter(|it| !it.is_empty()).handled()?, cuts.saturating_add(1));
            match (from_end, separator.parse::<char>()) {
                (true, _) => text.rsplitn(most, &*separator).map(Value::from).collect(),
                (false, Ok(letter)) => text.splitn(most, letter).map(Value::from).collect(),
                (false, Err(_)) => text.splitn(most, &*separator).map(Value::from).collect(),
            }
        }
    };
    if from_end {
        parts.reverse();
    }
    Ok(parts.into())
}

/// In the order in which they are cut off. What is left after the last cut keeps the space at its far end.
fn words(from_end: bool, mut text: &str, cuts: usize) -> Vec<Value> {
    let mut words = Vec::new();
    loop {
        text = if from_end { text.trim_end_matches(is_space) } else { text.trim_start_matches(is_space) };
        if text.is_empty() {
            return words;
        }
        let cut = match from_end {
            _ if words.len() == cuts => None,
            true => text.rsplit_once(is_space).map(|(rest, word)| (word, rest)),
            false => text.split_once(is_space),
        };
        let (word, rest) = cut.unwrap_or((text, ""));
        words.push(word.into());
        text = rest;
    }
}

fn lines(mut text: &str) -> Value {
    let is_break = |letter| matches!(letter, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut lines = Vec::new();
    while !text.is_empty() {
        let (line, rest) = text.split_once(is_break).unwrap_or((text, ""));
        lines.push(line.into());
        text = text[line.len()..].strip_prefix("\r\n").unwrap_or(rest);
    }
    lines.into()
}

fn join(runtime: &Runtime, separator: &str, items: &Value) -> Native {
    let (items, mut joined) = (list(runtime, items)?, Str::default());
    for (place, item) in items.iter().enumerate() {
        let Some(text) = item.as_text() else {
            return runtime.ask("a.join(b)", &[&separator.into(), &items.clone().into()]);
        };
        joined.extend([if place == 0 { "" } else { separator }, &text]);
    }
    Ok(joined.into())
}

fn pad(method: Method, text: &str, width: &Value, fill: &str) -> Native {
    let width = small(width).handled()?.max(0) as usize;
    only_if(width <= MAX_LENGTH && fill.chars().count() == 1)?;
    let missing = width.saturating_sub(text.chars().count());
    let before = match method {
        Method::LJust => 0,
        Method::Center => missing / 2 + (missing & width & 1),
        _ => missing,
    };
    let (sign, text) = text.split_at(usize::from(method == Method::ZFill && text.starts_with(['+', '-'])));
    Ok([sign, &fill.repeat(before), text, &fill.repeat(missing - before)].concat().into())
}
