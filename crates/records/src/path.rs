//! Keys, paths of keys, and tables to look values up in.

use std::borrow::Cow;

use tamis_core::arguments::Param;
use tamis_core::{Effects, Error, Map, Result, Str, Type, Value};

/// SmartETL takes an empty key for none.
pub fn named(key: Option<Str>) -> Option<Str> {
    key.filter(|key| !key.is_empty())
}

/// Keys that lead through nested objects. Never empty.
pub struct Path(pub Vec<Str>);

impl Param for Path {
    fn takes() -> String {
        "keys joined by dots, or a list of keys".to_owned()
    }

    fn read(value: Value) -> Option<Self> {
        match value.as_str() {
            Some(dotted) => Some(Self::dotted(dotted)),
            None => Vec::read(value).filter(|keys: &Vec<Str>| !keys.is_empty()).map(Self),
        }
    }
}

impl Path {
    pub fn dotted(text: &str) -> Self {
        Self(text.split('.').map(Str::from).collect())
    }

    #[inline]
    pub fn find<'a>(&self, record: &'a Value) -> Option<Cow<'a, Value>> {
        match &self.0[..] {
            [key] => record.field(key),
            keys => record.at(keys),
        }
    }

    /// Null where it leads nowhere.
    #[inline]
    pub fn get(&self, record: &Value) -> Value {
        self.find(record).map_or(Value::Null, Cow::into_owned)
    }

    /// Makes the objects on the way that are absent or null.
    pub fn set(&self, record: &mut Value, value: Value) -> Result<()> {
        let mut place = record;
        for (depth, key) in self.0.iter().enumerate() {
            if place.is_null() {
                *place = Map::new().into();
            }
            let kind = place.kind();
            let blocked =
                || Error::row(format!("`{}` is {kind}, so it cannot hold `{key}`", self.0[..depth].join(".")));
            place = place.as_map_mut().ok_or_else(blocked)?.entry(key);
        }
        *place = value;
        Ok(())
    }
}

/// An object, or a look-up table.
pub struct Table(pub Value);

impl Param for Table {
    fn takes() -> String {
        "a map or a look-up table".to_owned()
    }

    fn read(value: Value) -> Option<Self> {
        matches!(value.type_of(), Type::Map | Type::Object).then(|| Self(value.resolved().into_owned()))
    }
}

impl Table {
    pub fn effects(&self) -> Effects {
        if let Value::Object(object) = &self.0 { object.effects() } else { Effects::NONE }
    }

    pub fn get(&self, key: &Value) -> Result<Option<Value>> {
        match (&self.0, key.as_text()) {
            (Value::Map(map), Some(text)) => Ok(map.get(&*text).cloned()),
            (table, _) => table.look_up(key),
        }
    }

    pub fn has(&self, key: &Value) -> Result<bool> {
        match (&self.0, key.as_text()) {
            (Value::Map(map) | Value::Set(map), Some(text)) => Ok(map.contains_key(&*text)),
            (table, _) => table.contains(key),
        }
    }
}
