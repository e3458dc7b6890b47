//! A client as a value of a flow. It holds options, and connects to nothing.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::arguments::Param;
use tamis_core::{
    Build, Error, Flow, Keywords, Object, Pairs, Registry, Result, Settings, Str, Utility, Value, parameters,
};

use crate::link::{Kind, Target};
use crate::options::Options;
use crate::{scroll, stores, writer};

#[derive(Clone)]
pub struct Client {
    pub kind: &'static Kind,
    keywords: Keywords,
    scratch: PathBuf,
}

impl Client {
    fn value(kind: &'static Kind, given: Keywords, settings: &Settings) -> Result<Value> {
        let defaults = kind.defaults.iter().map(|&(name, value)| (name.into(), value.into()));
        let (keywords, scratch) = (defaults.chain(given).collect(), settings.memory.spill_folder.clone());
        Options::of(&keywords).map(|_| Value::object(Self { kind, keywords, scratch }))
    }

    /// `defaults` yield to the client's options, and those to `more`.
    pub fn target(&self, defaults: &[(Str, Value)], more: &[(Str, Value)]) -> Result<Arc<Target>> {
        let options = Options::of(&[defaults, &self.keywords, more].concat())?;
        if options.name().is_empty() {
            return Err(Error::usage(format!("`{}` is missing", self.kind.table)));
        }
        Ok(Arc::new(Target { kind: self.kind, options, scratch: self.scratch.clone() }))
    }
}

impl Param for Client {
    fn takes() -> String {
        "a client such as `database.mysql.MySQL(…)`".to_owned()
    }

    fn read(value: Value) -> Option<Self> {
        value.as_object().cloned()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.kind.name)
    }
}

impl Object for Client {
    fn type_name(&self) -> Cow<'static, str> {
        self.kind.name.into()
    }

    fn as_step(&self, build: &mut Build) -> Option<Result<Flow>> {
        // SmartETL's first writer for MySQL only inserts.
        let defaults = std::ptr::eq(self.kind, &stores::mysql::KIND).then(|| ("mode".into(), "insert".into()));
        Some(self.target(defaults.as_slice(), &[]).and_then(|target| writer::step(target, None, build)))
    }

    fn is_loader(&self) -> bool {
        true
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &mut [Value], keywords: &[(Str, Value)]) -> Result<Value> {
        self.target(&[], keywords).map(scroll::records)
    }
}

macro_rules! servers {
    ($($(#[doc = $doc:literal])* $name:ident: $kind:expr, $title:literal $(| $alias:literal)*;)*) => {
        $(
            parameters! {
                $(#[doc = $doc])*
                ///
                /// Where an operator stands it writes each record, and where a loader stands it reads them.
                struct $name {
                    /// The server.
                    host: Option<String> = "localhost",
                    /// Its port; by default the usual one.
                    port: Option<usize>,
                    /// The user.
                    username: Option<Value>,
                    /// The password.
                    password: Option<Value>,
                    /// The options in docs/databases.md, such as `database`, `table` and `secure`.
                    kwargs: Pairs,
                }
            }

            impl Utility for $name {
                fn call(self, settings: &Settings) -> Result<Value> {
                    let (host, port) = (("host", self.host.into()), ("port", self.port.into()));
                    let own = [host, port, ("username", self.username.into()), ("password", self.password.into())];
                    let own = own.into_iter().map(|(name, value)| (name.into(), value));
                    Client::value($kind, own.chain(self.kwargs.0).collect(), settings)
                }
            }
        )*

        pub fn register(registry: &mut Registry) {
            $(registry.utility::<$name>($title).also(&[$($alias),*]);)*
            registry.utility::<Sqlite>("database.sqlite.SQLite");
        }
    };
}

servers! {
    /// A client of MySQL or MariaDB.
    MySql: &stores::mysql::KIND, "database.mysql.MySQL";
    /// A client of PostgreSQL.
    Postgres: &stores::postgres::KIND, "database.postgres.PG" | "database.PG" | "database.postgres.PostgreSQL";
    /// A client of MongoDB.
    Mongo: &stores::mongo::KIND, "database.mongodb.MongoDB"
        | "database.Mongo"
        | "database.mongodb.Mongo"
        | "database.mongo.MongoDB"
        | "database.MongoWriter"
        | "database.mongodb.MongoWriter";
    /// A client of Elasticsearch or OpenSearch.
    Elastic: &stores::elastic::KIND, "database.elasticsearch.ES"
        | "database.ES"
        | "database.ESWriter"
        | "database.elasticsearch.ESWriter"
        | "database.opensearch.OpenSearch";
    /// A client of ClickHouse, through its HTTP port.
    ClickHouse: &stores::clickhouse::KIND, "database.clickhouse.CK"
        | "database.CK"
        | "database.CKWriter"
        | "database.clickhouse.CKWriter";
    /// A client of Qdrant, through its HTTP port.
    Qdrant: &stores::qdrant::KIND, "database.qdrant.Qdrant";
    /// A client of MinIO, with an object for each record.
    Minio: &stores::minio::KIND, "database.minio.MinIO";
    /// As `database.minio.MinIO`, but it makes its bucket, and by default a value is the path of a file.
    MinioWrite: &stores::minio::FILES, "database.minio.Write";
    /// A client of a set of keys in Redis, for `DistinctByDatabase`.
    Redis: &stores::redis::KIND, "database.redis.Redis";
}

parameters! {
    /// A client of an SQLite file.
    ///
    /// Where an operator stands it writes each record, and where a loader stands it reads them.
    struct Sqlite {
        /// The file.
        dbpath: PathBuf,
        /// The options in docs/databases.md, such as `table` and `setup`.
        kwargs: Pairs,
    }
}

impl Utility for Sqlite {
    fn call(self, settings: &Settings) -> Result<Value> {
        let path = ("dbpath".into(), self.dbpath.as_path().into());
        Client::value(&stores::sqlite::KIND, [path].into_iter().chain(self.kwargs.0).collect(), settings)
    }
}
