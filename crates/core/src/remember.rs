//! Results that outlast a run, each under a hash of all that it depends on.

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

use crate::{Context, Error, Result};

pub trait Results: Send + Sync {
    fn get(&self, key: u128) -> Result<Option<Vec<u8>>>;

    fn put(&self, results: &[(u128, Vec<u8>)]) -> Result<()>;
}

/// Another version of Tamis may compute otherwise, so it has other keys.
pub fn key_of(parts: &impl Serialize) -> u128 {
    xxh3_128(&postcard::to_stdvec(&(env!("CARGO_PKG_VERSION"), parts)).expect("keys are plain data"))
}

impl Context {
    pub fn recall<T: DeserializeOwned>(&self, key: u128) -> Result<Option<T>> {
        let bytes = self.past.results.as_ref().map(|results| results.get(key)).transpose()?.flatten();
        Ok(bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()))
    }

    pub fn remember(&self, key: u128, result: &impl Serialize) -> Result<()> {
        let Some(results) = &self.past.results else { return Ok(()) };
        results.put(&[(key, postcard::to_stdvec(result).map_err(Error::run)?)])
    }

    /// What `compute` gave for `key` before, or else gives now. A failure is not remembered.
    pub fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        key: Option<u128>,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some(key) = key else { return compute() };
        if let Some(result) = self.recall(key)? {
            self.count("results_remembered", 1);
            return Ok(result);
        }
        let result = compute()?;
        self.remember(key, &result).map(|()| result)
    }
}
