//! Databases: clients that flows name, and the steps and the loader that use them.

mod client;
mod columns;
mod distinct;
mod http;
mod link;
mod options;
mod queue;
mod scroll;
mod stores;
mod witness;
mod writer;

use tamis_core::Registry;
pub use witness::witness;

pub fn register(registry: &mut Registry) {
    client::register(registry);
    registry.processor::<writer::DatabaseWriter>("DatabaseWriter").also(&["buffer.DatabaseWriter"]);
    registry.processor::<distinct::DistinctByDatabase>("DistinctByDatabase").also(&["filter.DistinctByDatabase"]);
    let upsert = registry.utility::<writer::Upsert>("gestata.dbops.upsert");
    upsert.step = Some(writer::Upsert::step);
    upsert.also(&["database.upsert", "database.dbops.upsert"]);
    let scroll = registry.utility::<scroll::Scroll>("gestata.dbops.scroll");
    scroll.also(&["database.scroll", "database.dbops.scroll"]);
    registry.service::<distinct::Exists>("gestata.dbops.exists").also(&["database.exists", "database.dbops.exists"]);
}
