//! Binds Python-style arguments to a struct, whose declaration is also its manual.

use std::path::PathBuf;

use serde_json::{Value as Json, json};

use crate::params::Schema;
use crate::{Error, Keywords, Map, Result, Str, Type, Value, did_you_mean};

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub keywords: Keywords,
    /// From `._set(…)`: keywords that win over the others, and over positions.
    pub overrides: Keywords,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arity {
    One,
    /// `*args`. Parameters after it go by keyword only.
    Rest,
    /// `**kwargs`.
    Pairs,
}

/// A type that a parameter may have.
pub trait Param: Sized {
    const ARITY: Arity = Arity::One;

    /// The values that it takes, in words.
    fn takes() -> String;

    /// `None` refuses the value, which is not lazy itself.
    fn read(value: Value) -> Option<Self>;

    /// What it is when it has no default and is not given; `None` makes it required.
    fn absent() -> Option<Self> {
        None
    }
}

/// `*args`. Without `**kwargs` beside it, it may also be given by name, as a list.
#[derive(Clone, Debug)]
pub struct Rest<T>(pub Vec<T>);

/// `**kwargs`.
#[derive(Clone, Debug)]
pub struct Pairs(pub Keywords);

/// A parameter for which `None` differs from leaving it out.
#[derive(Clone, Debug)]
pub struct Given<T>(pub Option<T>);

/// What [`crate::Build::function`] turns into a function.
#[derive(Clone, Debug)]
pub struct Callable(pub Value);

/// What [`crate::Build::flow`] or [`crate::Build::source`] builds.
#[derive(Clone, Debug)]
pub struct NodeRef(pub Value);

macro_rules! param {
    ($($type:ty, $takes:literal, $read:expr;)*) => {$(
        impl Param for $type {
            fn takes() -> String {
                $takes.to_owned()
            }

            fn read(value: Value) -> Option<Self> {
                $read(value)
            }
        }
    )*};
}

// Arguments from the command line are text, so a number may be given as text.
param! {
    Value, "anything", Some;
    Str, "text", |value| if let Value::Str(text) = value { Some(text) } else { None };
    String, "text", |value| Str::read(value).map(String::from);
    PathBuf, "a path", |value: Value| match value {
        Value::Object(path) if path.type_name().ends_with("Path") => Some(path.text().into()),
        text => String::read(text).filter(|text| !text.is_empty()).map(PathBuf::from),
    };
    bool, "true or false", |value: Value| match value.as_str().map(str::to_lowercase) {
        Some(text) => text.parse().ok(),
        None => matches!(value, Value::Null | Value::Bool(_) | Value::Int(_)).then(|| value.is_truthy()),
    };
    i64, "a whole number", |value: Value| match value {
        Value::Int(number) => Some(number),
        Value::Float(number) if number.fract() == 0.0 => Some(number as i64),
        text => text.as_str()?.trim().parse().ok(),
    };
    usize, "a whole number from 0", |value| i64::read(value)?.try_into().ok();
    f64, "a number", |value: Value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    Map, "a map", |value: Value| match value {
        Value::Object(object) => object.contents()?.ok()?.as_map().cloned(),
        other => other.resolved().as_map().cloned(),
    };
    Callable, "a function, or its name", |value: Value| {
        matches!(value.type_of(), Type::Str | Type::Object).then_some(Callable(value))
    };
    NodeRef, "a node, or its expression as text", |value: Value| matches!(value.type_of(), Type::Str | Type::Object).then_some(NodeRef(value));
}

impl<T: Param> Param for Option<T> {
    fn takes() -> String {
        T::takes()
    }

    fn read(value: Value) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::read(value).map(Some) }
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: Param> Param for Given<T> {
    fn takes() -> String {
        T::takes()
    }

    fn read(value: Value) -> Option<Self> {
        T::read(value).map(|value| Given(Some(value)))
    }

    fn absent() -> Option<Self> {
        Some(Given(None))
    }
}

/// A list, a tuple or a set; or one item alone.
impl<T: Param> Param for Vec<T> {
    fn takes() -> String {
        format!("{}, or a list of them", T::takes())
    }

    fn read(value: Value) -> Option<Self> {
        let contents = if let Value::Object(object) = &value { object.contents().and_then(Result::ok) } else { None };
        match contents.as_ref().unwrap_or(&value).elements() {
            Some(items) => items.map(|item| T::read(item.ok()?.parsed().into_owned())).collect(),
            None => T::read(value).map(|item| vec![item]),
        }
    }
}

impl<T: Param> Param for Rest<T> {
    const ARITY: Arity = Arity::Rest;

    fn takes() -> String {
        T::takes()
    }

    fn read(value: Value) -> Option<Self> {
        Vec::read(value).map(Rest)
    }
}

impl Param for Pairs {
    const ARITY: Arity = Arity::Pairs;

    fn takes() -> String {
        "any names".to_owned()
    }

    fn read(value: Value) -> Option<Self> {
        let pairs = value.as_map()?.iter().map(|(name, value)| (name.text_form().into(), value.clone()));
        Some(Pairs(pairs.collect()))
    }
}

/// Hands each parameter its argument, in the order of their declaration.
pub struct Binder<'a> {
    names: &'a [(&'static str, Arity)],
    positional: std::vec::IntoIter<Value>,
    keywords: Keywords,
    overrides: Keywords,
}

impl<'a> Binder<'a> {
    pub fn new(arguments: Arguments, names: &'a [(&'static str, Arity)]) -> Result<Self> {
        let Arguments { positional, keywords, overrides } = arguments;
        let has = |wanted| names.iter().any(|&(_, arity)| arity == wanted);
        let places = names.iter().take_while(|(_, arity)| *arity == Arity::One).count();
        if positional.len() > places && !has(Arity::Rest) {
            return Err(Error::usage(format!("at most {places} arguments go by position, not {}", positional.len())));
        }
        let known = || names.iter().map(|(name, _)| *name);
        let mut given = keywords.iter().chain(&overrides).map(|(name, _)| name).filter(|_| !has(Arity::Pairs));
        if let Some(name) = given.find(|name| !known().any(|known| known == *name)) {
            let all = || format!("its options are: {}", known().collect::<Vec<_>>().join(", "));
            let hint = did_you_mean(name, known()).unwrap_or_else(all);
            return Err(Error::usage(format!("there is no option `{name}`")).hint(hint));
        }
        Ok(Self { names, positional: positional.into_iter(), keywords, overrides })
    }

    /// The argument for `name`, from `._set`, its position or its keyword.
    fn find(&mut self, name: &str, by_position: Option<Value>) -> Result<Option<Value>> {
        let by_name = |pairs: &mut Keywords| Some(pairs.remove(pairs.iter().position(|pair| pair.0 == name)?).1);
        match (by_name(&mut self.overrides), by_position, by_name(&mut self.keywords)) {
            (None, Some(_), Some(_)) => Err(Error::usage(format!("`{name}` is given twice"))),
            (set, position, keyword) => Ok(set.or(position).or(keyword)),
        }
    }

    pub fn take<T: Param>(&mut self, name: &'static str, default: Option<Value>) -> Result<T> {
        let name = name.trim_start_matches("r#");
        let given = match T::ARITY {
            Arity::One => {
                let by_position = self.positional.next();
                self.find(name, by_position)?
            }
            Arity::Rest => {
                let rest = Some(Value::from_iter(self.positional.by_ref()));
                let by_name = self.names.iter().all(|(_, arity)| *arity != Arity::Pairs);
                let named = if by_name { self.find(name, rest.clone().filter(Value::is_truthy))? } else { None };
                named.or(rest)
            }
            Arity::Pairs => Some(self.keywords.drain(..).chain(self.overrides.drain(..)).collect::<Map>().into()),
        };
        let Some(mut value) = given.or(default) else {
            return T::absent().ok_or_else(|| Error::usage(format!("`{name}` is missing")));
        };
        T::read(value.parse_in_place().clone())
            .ok_or_else(|| Error::usage(format!("`{name}` takes {}, not {}", T::takes(), value.brief())))
    }
}

/// A struct declared with [`crate::parameters!`].
pub trait Parameters: Sized {
    fn bind(arguments: Arguments) -> Result<Self>;

    fn schema() -> Schema;
}

fn prose(lines: &[&str]) -> String {
    lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join("\n")
}

/// One parameter's part of a [`Schema`].
pub fn describe<T: Param>(name: &str, doc: &[&str], default: Option<Value>) -> (String, Json) {
    let stars = match T::ARITY {
        Arity::One => "",
        Arity::Rest => "*",
        Arity::Pairs => "**",
    };
    let default = default.map(|value| value.repr().to_string());
    let needed = T::ARITY == Arity::One && default.is_none() && T::absent().is_none();
    let schema = json!({"description": prose(doc), "takes": T::takes(), "default": default, "needed": needed});
    (format!("{stars}{}", name.trim_start_matches("r#")), schema)
}

pub fn schema(doc: &[&str], parameters: Vec<(String, Json)>) -> Schema {
    let properties: serde_json::Map<_, _> = parameters.into_iter().collect();
    Schema(json!({"description": prose(doc), "properties": properties}))
}

/// Declares the parameters of an operator, a loader or a function, in their Python order.
///
/// A field's type is a [`Param`], and may be followed by `= default`. [`Pairs`] comes last. The comments are the
/// manual; a field without one is shown as accepted without effect.
#[macro_export]
macro_rules! parameters {
    (@default) => { None };
    (@default $value:expr) => { Some($crate::Value::from($value)) };
    ($(
        $(#[doc = $doc:literal])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $field_doc:literal])* $field:ident: $type:ty $(= $default:expr)?),* $(,)?
        }
    )*) => {$(
        $(#[doc = $doc])*
        $visibility struct $name {
            $($(#[doc = $field_doc])* #[allow(dead_code)] $visibility $field: $type),*
        }

        impl $crate::arguments::Parameters for $name {
            fn bind(arguments: $crate::Arguments) -> $crate::Result<Self> {
                let names = [$((stringify!($field).trim_start_matches("r#"), <$type as $crate::arguments::Param>::ARITY)),*];
                #[allow(unused_mut, unused_variables)]
                let mut binder = $crate::arguments::Binder::new(arguments, &names)?;
                Ok(Self { $($field: binder.take(stringify!($field), $crate::parameters!(@default $($default)?))?),* })
            }

            fn schema() -> $crate::params::Schema {
                $crate::arguments::schema(&[$($doc),*], vec![$($crate::arguments::describe::<$type>(
                    stringify!($field),
                    &[$($field_doc),*],
                    $crate::parameters!(@default $($default)?),
                )),*])
            }
        }
    )*};
}
