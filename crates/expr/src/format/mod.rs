//! Python's three ways to put values in text: f-strings, `str.format` and `%`.

mod spec;

use std::borrow::{Borrow, Cow};
use std::fmt::Write;

use spec::{Spec, digits};
use tamis_core::{Str, Type, Value};

use crate::library::access::{entry, find};
use crate::library::arithmetic::is_number;
use crate::library::convert::{self, MAX_DIGITS};
use crate::runtime::{Fault, Handled, Keyword, Native, is_foreign, only_if, raise};

/// Whether its text is the same here as in Python.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::List(items) | Value::Tuple(items) => items.iter().all(is_plain),
        Value::Map(map) | Value::Set(map) => map.keys().chain(map.values()).all(is_plain),
        Value::BigInt(number) => number.bits() <= 3 * MAX_DIGITS as u64,
        other => !is_foreign(other),
    }
}

/// Adds Python's `str` of a value. Like the others here, it adds nothing if it fails.
pub fn push_str(out: &mut Str, value: &Value) -> Native<()> {
    if let Some(text) = value.as_text() {
        out.push_str(&text);
        return Ok(());
    }
    only_if(is_plain(value))?;
    write!(out, "{value}").ok().handled()
}

pub fn push_repr(out: &mut Str, value: &Value) -> Native<()> {
    only_if(is_plain(value))?;
    write!(out, "{}", value.repr()).ok().handled()
}

/// Adds `format(value, spec)`.
pub fn push(out: &mut Str, value: &Value, spec: &str) -> Native<()> {
    match value {
        _ if spec.is_empty() => push_str(out, value),
        Value::Null => raise("TypeError: unsupported format string passed to NoneType.__format__"),
        _ => only_if(is_plain(value)).and_then(|()| Spec::parse(spec).handled()?.push(out, value)),
    }
}

/// What `!s` or `!r` makes of a value.
fn converted(value: &Value, conversion: char) -> Native {
    let mut text = Str::default();
    match conversion {
        's' => push_str(&mut text, value)?,
        'r' => push_repr(&mut text, value)?,
        _ => return Err(Fault::Unhandled),
    }
    Ok(text.into())
}

fn as_number(text: &str) -> Option<usize> {
    let mut rest = text;
    digits(&mut rest).filter(|_| rest.is_empty())
}

/// `template.format(*positional, **keywords)`.
pub fn template(mut template: &str, positional: &[impl Borrow<Value>], keywords: &[Keyword]) -> Native {
    let (mut out, mut automatic, mut is_numbered) = (Str::with_capacity(template.len()), 0, false);
    while let Some(brace) = template.find(['{', '}']) {
        let (text, rest) = template.split_at(brace);
        out.push_str(text);
        if rest.starts_with("{{") || rest.starts_with("}}") {
            out.push_str(&rest[..1]);
            template = &rest[2..];
            continue;
        }
        let field;
        (field, template) = rest.strip_prefix('{').and_then(|it| it.split_once('}')).handled()?;
        let (path, spec) = field.split_once(':').unwrap_or((field, ""));
        let (path, conversion) = path.split_once('!').map_or((path, None), |(path, it)| (path, Some(it)));
        let (name, mut keys) = path.split_at(path.find('[').unwrap_or(path.len()));
        only_if(!field.contains('{') && !name.contains('.') && keys.is_empty() != path.ends_with(']'))?;
        only_if(name.is_ascii() || !name.chars().all(char::is_numeric))?;
        let place = if name.is_empty() { Some(automatic) } else { as_number(name) };
        automatic += usize::from(name.is_empty());
        is_numbered |= !name.is_empty() && place.is_some();
        only_if(automatic == 0 || !is_numbered)?;
        let conversion = conversion.map(|it| it.parse::<char>().ok().handled()).transpose()?;
        let mut value = match place {
            Some(place) => Cow::Borrowed(positional.get(place).handled()?.borrow()),
            None => match keywords.iter().find(|(known, _)| known == name) {
                Some((_, value)) => Cow::Borrowed(value),
                None => return raise(format_args!("KeyError: {}", Value::from(name).repr())),
            },
        };
        while !keys.is_empty() {
            let key;
            (key, keys) = keys.strip_prefix('[').and_then(|it| it.split_once(']')).handled()?;
            let key = as_number(key).map_or_else(|| key.into(), Value::from);
            let whole = if matches!(key, Value::Int(_)) { value.parsed() } else { Cow::Borrowed(&*value) };
            value = Cow::Owned(find(&whole, &key).handled()?.into_owned());
        }
        match conversion {
            Some(conversion) => push(&mut out, &converted(&value, conversion)?, spec)?,
            None => push(&mut out, &value, spec)?,
        }
    }
    out.push_str(template);
    Ok(out.into())
}

/// `template % values`.
pub fn percent(mut template: &str, values: &Value) -> Native {
    let by_name = values.type_of() == Type::Map && template.contains("%(");
    let mut unused = if let Value::Tuple(items) = values { items.iter() } else { std::slice::from_ref(values).iter() };
    let mut out = Str::with_capacity(template.len());
    while let Some((text, mut rest)) = template.split_once('%') {
        out.push_str(text);
        if let Some(after) = rest.strip_prefix('%') {
            out.push('%');
            template = after;
            continue;
        }
        let value = if by_name {
            let name;
            (name, rest) = rest.strip_prefix('(').and_then(|it| it.split_once(')')).handled()?;
            only_if(!name.contains('('))?;
            entry(values, &name.into())?.handled()?
        } else {
            unused.next().handled()?.clone()
        };
        let spec;
        (spec, template) = Spec::parse_percent(rest).handled()?;
        let value = match spec.kind {
            Some(conversion @ ('s' | 'r')) => converted(&value, conversion)?,
            _ if !is_number(&value) || !is_plain(&value) => return Err(Fault::Unhandled),
            Some('d') => convert::int(&value)?,
            _ => value,
        };
        Spec { kind: spec.kind.map(|kind| if kind == 'r' { 's' } else { kind }), ..spec }.push(&mut out, &value)?;
    }
    only_if(by_name || unused.len() == 0)?;
    out.push_str(template);
    Ok(out.into())
}
