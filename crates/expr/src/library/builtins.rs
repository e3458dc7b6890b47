//! The built-in functions that run natively.

use std::sync::Arc;

use smallvec::SmallVec;
use tamis_core::{Map, Result, Str, Type, Value};

use super::access::{check_key, letter, set_of};
use super::arithmetic::{Operator, Sign, is_number, small};
use super::compare::Comparison;
use super::iterate::{OneShot, Range, View, Viewed, backwards, entries, exactly, iterate, list};
use super::{Function, by_position, convert, reduce, spelled};
use crate::format;
use crate::runtime::{Fault, Handled, Keyword, Native, Operand, Runtime, is_foreign, only_if, raise};

spelled!(Builtin {
    Abs = "abs", All = "all", Any = "any", Bool = "bool", Bytes = "bytes", Chr = "chr", Dict = "dict",
    Divmod = "divmod", Enumerate = "enumerate", Filter = "filter", Float = "float", Format = "format", Int = "int",
    IsInstance = "isinstance", Len = "len", List = "list", Map = "map", Max = "max", Min = "min", Next = "next",
    Ord = "ord", Range = "range", Repr = "repr", Reversed = "reversed", Round = "round", Set = "set",
    Sorted = "sorted", Str = "str", Sum = "sum", Tuple = "tuple", Zip = "zip",
});

impl Builtin {
    pub fn as_type(self) -> Option<Type> {
        Some(match self {
            Builtin::Bool => Type::Bool,
            Builtin::Bytes => Type::Bytes,
            Builtin::Dict => Type::Map,
            Builtin::Float => Type::Float,
            Builtin::Int => Type::Int,
            Builtin::List => Type::List,
            Builtin::Set => Type::Set,
            Builtin::Str => Type::Str,
            Builtin::Tuple => Type::Tuple,
            _ => return None,
        })
    }

    /// Whether it is done with the generators and functions that it is given when it returns.
    pub fn uses_up_arguments(self) -> bool {
        use Builtin::*;
        matches!(self, All | Any | Dict | List | Max | Min | Next | Set | Sorted | Sum | Tuple)
    }

    /// Whether its result goes on using them.
    pub fn is_lazy(self) -> bool {
        matches!(self, Builtin::Enumerate | Builtin::Filter | Builtin::Map | Builtin::Zip)
    }

    pub fn call(self, runtime: &Runtime, arguments: &[Operand], keywords: &[Keyword]) -> Native {
        use Builtin::*;
        let native = match (self, arguments) {
            (Min, _) => reduce::extreme(runtime, Comparison::Less, arguments, keywords),
            (Max, _) => reduce::extreme(runtime, Comparison::Greater, arguments, keywords),
            (Sorted, [items]) => reduce::sorted(runtime, items, keywords),
            (Dict, [] | [_]) => dict(runtime, arguments.first().map(|it| &**it), keywords),
            _ if keywords.is_empty() => self.by_position(runtime, arguments),
            _ => {
                let names: &[&str] = match self {
                    Enumerate | Sum => &["", "start"],
                    Int => &["", "base"],
                    Round => &["", "ndigits"],
                    _ => &[],
                };
                by_position(names, arguments, keywords).handled().and_then(|all| self.by_position(runtime, &all))
            }
        };
        match native {
            Err(Fault::Unhandled) => runtime.ask_call(self.name(), &Value::Null, arguments, keywords),
            settled => settled,
        }
    }

    fn by_position(self, runtime: &Runtime, arguments: &[Operand]) -> Native {
        use Builtin::*;
        let text = |push: &dyn Fn(&mut tamis_core::Str) -> Native<()>| {
            let mut text = tamis_core::Str::default();
            push(&mut text).map(|()| text.into())
        };
        match (self, arguments) {
            (Len, [value]) => length(value),
            (Int, [value]) => convert::int(value),
            (Int, [value, base]) => convert::int_in_base(value, base),
            (Float, [value]) => convert::float(value),
            (Bool, [value]) => runtime.truth(value).map(Value::Bool),
            (Str, [value]) if value.type_of() == Type::Str => Ok(Value::clone(value)),
            (Str | Format, [value]) => text(&|text| format::push_str(text, value)),
            (Repr, [value]) => text(&|text| format::push_repr(text, value)),
            (Format, [value, spec]) => text(&|text| format::push(text, value, &spec.as_text().handled()?)),
            (Round, [value]) => convert::round(value, &Value::Null),
            (Round, [value, digits]) => convert::round(value, digits),
            (Abs, [value]) => absolute(runtime, value),
            (Divmod, [a, b]) if is_number(a) && is_number(b) => {
                Ok(Value::tuple(vec![Operator::FloorDivide.native(a, b)?, Operator::Modulo.native(a, b)?]))
            }
            (Ord, [value]) => {
                let text = value.as_text().filter(|text| text.chars().count() == 1).handled()?;
                text.chars().next().map(|letter| Value::Int(u32::from(letter).into())).handled()
            }
            (Chr, [code]) => small(code).and_then(|code| char::from_u32(code.try_into().ok()?)).map(letter).handled(),
            (IsInstance, [value, class]) if !is_foreign(value) => is_instance(value.type_of(), class).map(Value::Bool),
            (List, []) => Ok(Vec::new().into()),
            (Tuple, []) => Ok(Value::tuple(Vec::new())),
            (Set, []) => Ok(Value::set([])),
            (List, [items]) => list(runtime, items).map(Value::from),
            (Tuple, [items]) => list(runtime, items).map(Value::tuple),
            (Set, [items]) => set_of(runtime, iterate(runtime, items)?),
            (Sum, [items]) => reduce::sum(runtime, items, &Value::Int(0)),
            (Sum, [items, start]) => reduce::sum(runtime, items, start),
            (Any | All, [items]) => {
                for item in iterate(runtime, items)? {
                    if runtime.truth(&item?)? == (self == Any) {
                        return Ok((self == Any).into());
                    }
                }
                Ok((self == All).into())
            }
            (Next, [items] | [items, _]) if items.as_object::<OneShot>().is_some() => {
                let item = iterate(runtime, items)?.next().transpose()?;
                item.or_else(|| arguments.get(1).map(|it| Value::clone(it))).map_or_else(|| raise("StopIteration"), Ok)
            }
            _ => self.iterable(runtime, arguments),
        }
    }

    fn iterable(self, runtime: &Runtime, arguments: &[Operand]) -> Native {
        let in_step = |sources: &[Operand]| {
            let mut sources = sources.iter().map(|it| iterate(runtime, it)).collect::<Native<Vec<_>>>()?;
            let row =
                move || sources.iter_mut().map(|it| it.next().transpose()).collect::<Result<Option<_>>>().transpose();
            Native::Ok(std::iter::from_fn::<Result<SmallVec<[Value; 2]>>, _>(row))
        };
        let name = self.name();
        Ok(match (self, arguments) {
            (Builtin::Range, _) => {
                let numbers = arguments.iter().map(|it| small(it)).collect::<Option<SmallVec<[_; 3]>>>().handled()?;
                let (start, stop, step) = match numbers[..] {
                    [stop] => (0, stop, 1),
                    [start, stop] => (start, stop, 1),
                    [start, stop, step] if step != 0 => (start, stop, step),
                    _ => return Err(Fault::Unhandled),
                };
                Viewed::Range(Range { start, stop, step }).value(runtime)
            }
            (Builtin::Reversed, [items]) => OneShot::value(name, backwards(runtime, items)?),
            (Builtin::Enumerate, [items] | [items, _]) => {
                let start =
                    arguments.get(1).map_or(Some(0), |it| small(it).filter(|&it| it < i64::MAX / 2)).handled()?;
                let pair = |(item, count): (Result<Value>, i64)| Ok(Value::tuple(vec![count.into(), item?]));
                OneShot::value(name, iterate(runtime, items)?.zip(start..).map(pair))
            }
            (Builtin::Zip, [_, ..]) => {
                OneShot::value(name, in_step(arguments)?.map(|row| Ok(Value::tuple(row?.into_vec()))))
            }
            (Builtin::Map, [function, sources @ ..]) if !sources.is_empty() => {
                let (rows, function, runtime) = (in_step(sources)?, Value::clone(function), runtime.clone());
                OneShot::value(name, rows.map(move |row| Ok(runtime.call(&function, &mut row?, &[])?)))
            }
            (Builtin::Filter, [test, items]) => {
                let (items, test, runtime) = (iterate(runtime, items)?, Value::clone(test), runtime.clone());
                let kept = move |item: Result<Value>| {
                    let item = item?;
                    let verdict =
                        if test.is_null() { item.clone() } else { runtime.call(&test, &mut [item.clone()], &[])? };
                    Ok(runtime.truth(&verdict)?.then_some(item))
                };
                OneShot::value(name, items.map(kept).filter_map(Result::transpose))
            }
            _ => return Err(Fault::Unhandled),
        })
    }
}

fn length(value: &Value) -> Native {
    match value.length().or_else(|| Some(value.as_object::<View>()?.kind.len())) {
        Some(length) => i64::try_from(length).ok().map(Value::Int).handled(),
        None if is_foreign(value) => Err(Fault::Unhandled),
        None => raise(format_args!("TypeError: object of type '{}' has no len()", value.type_name())),
    }
}

fn absolute(runtime: &Runtime, value: &Value) -> Native {
    only_if(is_number(value))?;
    match &*value.parsed() {
        Value::Float(number) => Ok(number.abs().into()),
        whole if whole.compare(&Value::Int(0))?.is_some_and(|order| order.is_lt()) => Sign::Minus.apply(runtime, whole),
        whole => Sign::Plus.apply(runtime, whole),
    }
}

fn is_instance(kind: Type, class: &Value) -> Native<bool> {
    if let Value::Tuple(classes) = class {
        return classes.iter().try_fold(false, |found, class| Ok(found || is_instance(kind, class)?));
    }
    let wanted = Function::builtin_of(class).and_then(Builtin::as_type).handled()?;
    Ok(kind == wanted || (kind, wanted) == (Type::Bool, Type::Int))
}

fn dict(runtime: &Runtime, source: Option<&Value>, keywords: &[(Str, Value)]) -> Native {
    let mut map = Map::new();
    match source {
        Some(source) if source.type_of() == Type::Map => map = Arc::unwrap_or_clone(entries(runtime, source)?),
        Some(pairs) => {
            only_if(
                !is_foreign(pairs) || pairs.as_object::<OneShot>().is_some() || pairs.as_object::<View>().is_some(),
            )?;
            for pair in iterate(runtime, pairs)? {
                let [key, value] = exactly(runtime, &pair?, 2)?.try_into().expect("two items");
                check_key(runtime, &key)?;
                map.insert(key, value);
            }
        }
        None => {}
    }
    map.extend(keywords.iter().cloned());
    Ok(map.into())
}
