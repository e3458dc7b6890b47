//! Parts of web addresses, cut at slashes only, as SmartETL cuts them.

use tamis_core::{Error, Registry, Result, Settings, Str, Utility, Value, parameters};

use super::text_of;

pub fn register(registry: &mut Registry) {
    registry.utility::<HostOf>("util.urls.host_from_url");
    registry.utility::<PathOf>("util.urls.path_from_url");
}

parameters! {
    /// The part of a web address before its path.
    struct HostOf {
        /// The address.
        url: Value,
        /// Starts with `https://` if the address does, and otherwise with `http://`.
        with_proto: bool = true,
    }

    /// The path of a web address, with its query.
    struct PathOf {
        /// The address.
        url: Value,
        /// 'all' of it, or only its 'first' or 'last' part.
        result: Str = "all",
    }
}

impl Utility for HostOf {
    fn call(self, _: &Settings) -> Result<Value> {
        let url = text_of(&self.url)?;
        let scheme = if url.starts_with("https://") { "https://" } else { "http://" };
        let rest = url.strip_prefix(scheme).unwrap_or(&url);
        let host = rest.split('/').next().filter(|host| !host.is_empty()).unwrap_or(rest);
        Ok(if self.with_proto { format!("{scheme}{host}").into() } else { host.into() })
    }
}

impl Utility for PathOf {
    fn call(self, _: &Settings) -> Result<Value> {
        let url = text_of(&self.url)?;
        let rest = url.split_once("://").map_or(&*url, |(_, rest)| rest);
        let path = rest.split_once('/').map_or("", |(_, path)| path);
        let mut parts = path.strip_suffix('/').unwrap_or(path).split('/');
        match &*self.result {
            "all" => Ok(format!("/{path}").into()),
            "first" => Ok(parts.next().into()),
            "last" => Ok(parts.next_back().into()),
            other => Err(Error::usage(format!("`result` takes 'all', 'first' or 'last', not '{other}'"))),
        }
    }
}
