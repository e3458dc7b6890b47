//! The values that are more than plain data and still cross between processes.

use std::borrow::Cow;

use tamis_core::{Error, Key, Object, Result, Value};

use crate::parts;

/// Stands for media that the engine has lent.
#[derive(Debug)]
pub struct Reference {
    pub number: Value,
    /// The name of its class in `tamis.clip`.
    pub class: Value,
    pub label: Value,
}

impl Object for Reference {
    fn type_name(&self) -> Cow<'static, str> {
        self.class.to_string().into()
    }

    fn equals(&self, other: &Value) -> bool {
        other.as_object::<Self>().is_some_and(|other| other.number == self.number)
    }
}

/// A Python value such as a date, which the next Python code gets as it was.
#[derive(Debug)]
pub struct Pickled {
    pub pickle: Value,
    class: Value,
    /// What a writer writes for it.
    plain: Value,
}

impl Object for Pickled {
    fn type_name(&self) -> Cow<'static, str> {
        self.class.to_string().into()
    }

    fn repr(&self) -> String {
        self.plain.to_string()
    }

    fn contents(&self) -> Option<Result<Value>> {
        Some(Ok(self.plain.clone()))
    }

    fn equals(&self, other: &Value) -> bool {
        other.as_object::<Self>().is_some_and(|other| other.class == self.class && other.plain == self.plain)
    }

    fn hashed(&self) -> u64 {
        self.plain.hashed()
    }

    fn compare(&self, other: &Value) -> Option<Result<Option<std::cmp::Ordering>>> {
        other.as_object::<Self>().map(|other| self.plain.compare(&other.plain))
    }
}

impl Pickled {
    /// From what `tamis._worker.values.pickled` gives.
    pub fn value(described: &Value) -> Value {
        let [pickle, class, plain] = parts(described).clone();
        Value::object(Self { pickle, class, plain })
    }
}

pub fn describe(object: &Value) -> Result<Value> {
    let described = match (object.as_object(), object.as_object()) {
        (Some(Reference { number, class, label }), _) => [number, class, label],
        (_, Some(Pickled { pickle, class, plain })) => [pickle, class, plain],
        _ => return Err(Error::run(format!("a value of type `{}` cannot go to a worker", object.type_name()))),
    };
    Ok(described.into_iter().cloned().collect())
}

pub fn described(description: &Value) -> Value {
    match parts(description).clone() {
        [number @ Value::Int(_), class, label] => Value::object(Reference { number, class, label }),
        _ => Pickled::value(description),
    }
}
