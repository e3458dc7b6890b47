//! The JSON files of a model. They leave out whatever equals transformers' default, so readers supply defaults.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tamis_core::{Error, Result};

use super::reading;

#[derive(Clone, Default)]
pub(crate) struct Settings(Map<String, Value>);

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read(path).map_err(reading(path))?;
        serde_json::from_slice(&text).map(Self).map_err(reading(path))
    }

    /// `None` if the key is absent or null.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.0.get(key).filter(|value| !value.is_null());
        value.map(T::deserialize).transpose().map_err(|cause| Error::run(format!("bad setting `{key}`: {cause}")))
    }

    pub fn get_or<T: DeserializeOwned>(&self, key: &str, default: T) -> Result<T> {
        Ok(self.get(key)?.unwrap_or(default))
    }

    pub fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| Error::run(format!("the setting `{key}` is missing")))
    }

    /// A size or a count, which cannot be zero.
    pub fn size(&self, key: &str, default: usize) -> Result<usize> {
        Ok(self.get(key)?.map_or(default, |size: std::num::NonZeroU32| size.get() as usize))
    }

    /// A setting that is written as one value or as a list. Empty if it is absent.
    pub fn list<T: DeserializeOwned>(&self, key: &str) -> Result<Vec<T>> {
        match self.0.get(key) {
            Some(Value::Array(_)) => self.require(key),
            _ => Ok(self.get(key)?.into_iter().collect()),
        }
    }

    /// The settings under `key`, if it holds an object.
    pub fn section(&self, key: &str) -> Option<Self> {
        self.0.get(key)?.as_object().cloned().map(Self)
    }
}
