//! Operators that hold many rows, within a memory limit.

mod aggs;
mod buffer;
mod distinct;
mod field;
mod group;
mod join;
mod look_up;
mod packets;
mod sort;
mod store;

pub use packets::try_retain;
pub use store::{Budget, Codec, Cursor, SortKey, Sorted, Sorter, Table, Tape, hash};
use tamis_core::Registry;

pub fn register(registry: &mut Registry) {
    registry.processor::<buffer::Buffer>("Buffer").also(&["buffer.Buffer", "aggregation.Buffer"]);
    registry.processor::<distinct::Distinct>("Distinct").also(&["filter.Distinct"]);
    registry.processor::<group::Group>("Group").also(&["aggs.Group", "aggregation.Group"]);
    registry.processor::<join::Join>("Join");
    registry.processor::<sort::Collect>("Collect").also(&["collect.Collect", "sink.Collect"]);
    registry.processor::<sort::Sort>("Sort").also(&["collect.Sort", "sink.Sort"]);
    aggs::register(registry);
    look_up::register(registry);
}
