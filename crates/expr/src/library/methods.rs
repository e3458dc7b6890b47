//! The methods that edit nothing, and how those of containers run natively.

use std::fmt::Write;

use tamis_core::{Str, Type, Value};

use super::access::{entry, set_of};
use super::arithmetic::Operator;
use super::iterate::{Viewed, entries, iterate};
use super::{by_position, spelled, strings};
use crate::format;
use crate::runtime::{Fault, Handled, Keyword, Native, Operand, Runtime, is_foreign, is_python, only_if, raise};

spelled!(Method {
    Capitalize = "capitalize", Casefold = "casefold", Center = "center", Copy = "copy", Count = "count",
    Decode = "decode", Difference = "difference", Encode = "encode", EndsWith = "endswith", Find = "find",
    Format = "format", Get = "get", Hex = "hex", Index = "index", Intersection = "intersection", IsAlnum = "isalnum",
    IsAlpha = "isalpha", IsAscii = "isascii", IsDecimal = "isdecimal", IsDigit = "isdigit", IsDisjoint = "isdisjoint",
    IsLower = "islower", IsNumeric = "isnumeric", IsSpace = "isspace", IsSubset = "issubset",
    IsSuperset = "issuperset", IsUpper = "isupper", Items = "items", Join = "join", Keys = "keys", LJust = "ljust",
    Lower = "lower", LStrip = "lstrip", Partition = "partition", RemovePrefix = "removeprefix",
    RemoveSuffix = "removesuffix", Replace = "replace", RFind = "rfind", RIndex = "rindex", RJust = "rjust",
    RPartition = "rpartition", RSplit = "rsplit", RStrip = "rstrip", Split = "split", SplitLines = "splitlines",
    StartsWith = "startswith", Strip = "strip", SwapCase = "swapcase", Title = "title", Union = "union",
    Upper = "upper", Values = "values", ZFill = "zfill",
});

/// A method that is not known to be native: the object's own, or else Python's.
pub fn call_method_by_name(
    runtime: &Runtime,
    subject: &Value,
    name: &str,
    arguments: &[Operand],
    keywords: &[Keyword],
) -> Native {
    if let Value::Object(object) = subject
        && !is_python(subject)
    {
        let arguments: Vec<_> = arguments.iter().map(|it| Value::clone(it)).collect();
        if let Some(result) = object.clone().call_method(name, &arguments, keywords) {
            return Ok(result?);
        }
    }
    runtime.ask_call(&format!("a.{name}"), subject, arguments, keywords)
}

impl Method {
    /// Python looks a method up before it evaluates the arguments.
    #[inline]
    pub fn exists_on(self, subject: &Value) -> Native<()> {
        use Method::*;
        let kind = subject.type_of();
        let exists = match self {
            _ if is_foreign(subject) => true,
            Get | Items | Keys | Values => kind == Type::Map,
            Copy => matches!(kind, Type::List | Type::Map | Type::Set),
            Count | Index => matches!(kind, Type::Str | Type::Bytes | Type::List | Type::Tuple),
            Difference | Intersection | IsDisjoint | IsSubset | IsSuperset | Union => kind == Type::Set,
            Decode => kind == Type::Bytes,
            Hex => matches!(kind, Type::Bytes | Type::Float),
            Casefold | Encode | Format | IsDecimal | IsNumeric => kind == Type::Str,
            _ => matches!(kind, Type::Str | Type::Bytes),
        };
        if exists {
            return Ok(());
        }
        raise(format_args!("AttributeError: '{}' object has no attribute '{}'", subject.type_name(), self.name()))
    }

    pub fn call(self, runtime: &Runtime, subject: &Value, arguments: &[Operand], keywords: &[Keyword]) -> Native {
        let native = |arguments: &[Operand]| match subject.as_text() {
            Some(text) => strings::call(runtime, self, &text, arguments),
            None => self.on_container(runtime, subject, arguments),
        };
        let with_names = |names| by_position(names, arguments, keywords).handled().and_then(|all| native(&all));
        let result = match self {
            Method::Format => subject.as_text().handled().and_then(|text| format::template(&text, arguments, keywords)),
            _ if keywords.is_empty() => native(arguments),
            Method::Split | Method::RSplit => with_names(&["sep", "maxsplit"]),
            Method::Decode | Method::Encode => with_names(&["encoding", "errors"]),
            _ => Err(Fault::Unhandled),
        };
        match result {
            Err(Fault::Unhandled) => call_method_by_name(runtime, subject, self.name(), arguments, keywords),
            settled => settled,
        }
    }

    fn on_container(self, runtime: &Runtime, subject: &Value, arguments: &[Operand]) -> Native {
        use Method::*;
        match (subject.type_of(), self, arguments) {
            (Type::Map | Type::Object, Get, [key] | [key, _]) => {
                Ok(entry(subject, key)?.or_else(|| arguments.get(1).map(|it| Value::clone(it))).into())
            }
            (Type::Map, Keys, []) => Ok(Viewed::Keys(entries(runtime, subject)?).value(runtime)),
            (Type::Map, Values, []) => Ok(Viewed::Values(entries(runtime, subject)?).value(runtime)),
            (Type::Map, Items, []) => Ok(Viewed::Items(entries(runtime, subject)?).value(runtime)),
            (Type::Map, Copy, []) => Ok(tamis_core::Map::clone(&*entries(runtime, subject)?).into()),
            (Type::List, Copy, []) => Ok(subject.parsed().items().to_vec().into()),
            (Type::List | Type::Tuple, Count | Index, [wanted]) if !is_foreign(wanted) => {
                let list = subject.parsed();
                let mut found = list.items().iter().map(|item| item.matches(wanted));
                if self == Count {
                    return Ok(found.filter(|&is_it| is_it).count().into());
                }
                let absent = || raise(format_args!("ValueError: {} is not in list", wanted.brief()));
                found.position(|is_it| is_it).map_or_else(absent, |place| Ok(place.into()))
            }
            (Type::Set, _, [other]) if !is_foreign(other) => self.on_sets(runtime, subject, other),
            (Type::Bytes, ..) => match (&*subject.parsed(), self) {
                (Value::Bytes(bytes), Decode) => decode(bytes, arguments),
                (Value::Bytes(bytes), Hex) if arguments.is_empty() => {
                    let mut text = Str::with_capacity(bytes.len() * 2);
                    bytes.iter().try_for_each(|byte| write!(text, "{byte:02x}")).ok().handled()?;
                    Ok(text.into())
                }
                _ => Err(Fault::Unhandled),
            },
            _ => Err(Fault::Unhandled),
        }
    }

    fn on_sets(self, runtime: &Runtime, set: &Value, items: &Value) -> Native {
        // Python may stop before it reaches an item that cannot be a member.
        let other = match items {
            Value::Set(_) => items.clone(),
            _ => set_of(runtime, iterate(runtime, items)?).ok().handled()?,
        };
        let order = || Native::Ok(set.compare(&other)?);
        match self {
            Method::Union => Operator::Or.native(set, &other),
            Method::Difference => Operator::Subtract.native(set, &other),
            Method::Intersection if items.type_of() == Type::Set => Operator::And.native(set, &other),
            Method::Intersection => Operator::Subtract.native(&other, &Operator::Subtract.native(&other, set)?),
            Method::IsDisjoint => Ok((!Operator::And.native(set, &other)?.is_truthy()).into()),
            Method::IsSubset => Ok(order()?.is_some_and(|order| order.is_le()).into()),
            Method::IsSuperset => Ok(order()?.is_some_and(|order| order.is_ge()).into()),
            _ => Err(Fault::Unhandled),
        }
    }
}

/// What `encode` or `decode` is told to do about errors, if the encoding is UTF-8.
pub fn utf8_errors(arguments: &[Operand]) -> Native<Str> {
    let text = |place: usize, default: &str| {
        arguments.get(place).map_or(Some(default.into()), |it| it.as_text().map(Str::from))
    };
    let encoding = text(0, "utf8").handled()?;
    only_if(arguments.len() <= 2 && ["utf8", "utf-8", "utf_8"].iter().any(|it| encoding.eq_ignore_ascii_case(it)))?;
    text(1, "strict").handled()
}

fn decode(bytes: &[u8], arguments: &[Operand]) -> Native {
    match (str::from_utf8(bytes), utf8_errors(arguments)?.as_str()) {
        (Ok(text), _) => Ok(text.into()),
        (_, "replace") => Ok(String::from_utf8_lossy(bytes).into()),
        (_, "ignore") => Ok(bytes.utf8_chunks().map(|chunk| chunk.valid()).collect::<Str>().into()),
        _ => Err(Fault::Unhandled),
    }
}
