//! The options of a client, which each use of it may add to. `docs/databases.md` describes them.

use std::path::PathBuf;
use std::time::Duration;

use tamis_core::arguments::Parameters;
use tamis_core::{Arguments, Error, Keywords, Map, Result, Str, Value, parameters};

/// The names that single stores and revisions have for the same thing.
const ALIASES: [(&str, &str); 10] = [
    ("user", "username"),
    ("access_key", "username"),
    ("secret_key", "password"),
    ("db", "database"),
    ("index", "table"),
    ("collection", "table"),
    ("bucket", "table"),
    ("write_mode", "mode"),
    ("fetch_size", "limit"),
    ("retry_times", "retries"),
];
const WITHOUT_EFFECT: [&str; 7] = ["paging", "charset", "cluster", "ignore_error", "local_cache", "_scroll", "flat"];

/// Text, or a number that YAML took it for.
pub struct Word(pub String);

impl tamis_core::arguments::Param for Word {
    fn takes() -> String {
        "text".to_owned()
    }

    fn read(value: Value) -> Option<Self> {
        matches!(value, Value::Str(_) | Value::Int(_)).then(|| Self(value.to_string()))
    }
}

parameters! {
    pub struct Options {
        host: String = "localhost",
        port: Option<usize>,
        tcp_port: Option<usize>,
        username: Option<Word>,
        password: Option<Word>,
        api_key: Option<Word>,
        database: Option<Word>,
        auth_db: String = "admin",
        dbpath: Option<PathBuf>,
        secure: Option<bool>,
        ca_file: Option<PathBuf>,
        timeout: f64 = 300.0,
        retries: usize = 6,
        table: Option<String>,
        key_col: Option<String>,

        mode: Option<Str>,
        buffer_size: Option<usize>,
        setup: Option<String>,
        auto_create: bool = false,
        index_config: Option<Map>,
        size: Option<usize>,
        distance: String = "Cosine",
        vector_field: Str = "vector",
        key_key: Str = "_id",
        value_key: Str = "_value",
        value_type: Str = "auto",
        encoding: Str = "utf8",

        select: String = "*",
        r#where: Option<String>,
        query: Option<Map>,
        query_body: Option<Map>,
        skip: usize = 0,
        limit: Option<usize>,
        sortby: Option<String>,
        batch_size: usize = 1000,
        with_payload: bool = true,
        with_vector: bool = false,
        offset: Option<Value>,
        prefix: Option<String>,
        recursive: bool = true,
        return_data: bool = false,
    }
}

impl Options {
    /// Of two with one name, the later wins. Null stands for the default.
    pub fn of(keywords: &Keywords) -> Result<Self> {
        let name = |name: &Str| ALIASES.iter().find(|(alias, _)| alias == name).map_or(name.clone(), |it| it.1.into());
        let given = keywords.iter().filter(|(name, value)| !value.is_null() && !WITHOUT_EFFECT.contains(&&**name));
        let merged: Map = given.map(|(key, value)| (name(key), value.clone())).collect();
        let keywords = merged.into_iter().map(|(name, value)| (name.text_form().into(), value)).collect();
        let options = Self::bind(Arguments { keywords, ..Arguments::default() })?;
        for (holds, message) in [
            (options.port.is_none_or(|port| (1..=65535).contains(&port)), "`port` must be from 1 to 65535"),
            (options.timeout > 0.0 && options.timeout <= 86_400.0, "`timeout` must be above 0 and at most 86400"),
            (options.batch_size > 0 && options.buffer_size != Some(0), "a batch must have at least one row"),
            (
                options.mode.as_deref().is_none_or(|it| ["insert", "upsert", "replace", "update"].contains(&it)),
                "`write_mode` takes 'insert' or 'upsert'",
            ),
            (
                ["auto", "file", "bytes", "str", "json"].contains(&&*options.value_type),
                "`value_type` takes 'auto', 'file', 'bytes', 'str' or 'json'",
            ),
            (options.encoding.to_lowercase().replace('-', "") == "utf8", "`encoding` must be UTF-8"),
            (
                !options.host.contains(['@', '?', '#', ' ']) && !options.host.contains("://"),
                "`host` takes only a name or an address",
            ),
        ] {
            holds.then_some(()).ok_or_else(|| Error::usage(message))?;
        }
        Ok(options)
    }

    pub fn only_inserts(&self) -> bool {
        self.mode.as_deref() == Some("insert")
    }

    pub fn is_secure(&self) -> bool {
        self.secure.unwrap_or(self.ca_file.is_some())
    }

    pub fn patience(&self) -> Duration {
        Duration::from_secs_f64(self.timeout)
    }

    pub fn name(&self) -> &str {
        self.table.as_deref().unwrap_or_default()
    }

    pub fn key_column(&self) -> &str {
        self.key_col.as_deref().unwrap_or("id")
    }

    /// The most records to read. 0 means all, as it does in SmartETL.
    pub fn most(&self) -> Option<usize> {
        self.limit.filter(|&limit| limit > 0)
    }
}

pub fn word(word: &Option<Word>) -> Option<&str> {
    word.as_ref().map(|word| &*word.0).filter(|word| !word.is_empty())
}
