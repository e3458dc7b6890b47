//! One file for each kind of store.

pub mod clickhouse;
pub mod elastic;
pub mod minio;
pub mod mongo;
pub mod mysql;
pub mod postgres;
pub mod qdrant;
pub mod redis;
pub mod sqlite;

use crate::link::Target;

/// The field of a record that `Link::has` looks for.
pub fn key_field(target: &Target) -> &str {
    match [&mongo::KIND, &elastic::KIND].into_iter().any(|kind| std::ptr::eq(kind, target.kind)) {
        true => target.key_col.as_deref().unwrap_or("_id"),
        false => target.key_column(),
    }
}
