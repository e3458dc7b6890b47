//! Operators for particular sources: the web, GDELT, polls, Wikidata and Wikipedia.

mod gdelt;
mod polls;
mod step;
mod web;
mod wikidata;
mod wikipedia;

use tamis_core::Registry;

pub fn register(registry: &mut Registry) {
    gdelt::register(registry);
    polls::register(registry);
    web::register(registry);
    wikidata::register(registry);
    wikipedia::register(registry);
}
