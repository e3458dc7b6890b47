//! What is told of the rows as they pass, to keep a record of a run.

use tamis_core::{Row, RowId, Status};

use crate::Counts;

/// The key under which a reject's details hold its card, as bytes. It is not meant for the list of rejects.
pub const CARD: &str = "__card__";

/// What an onlooker notes of a row. It travels with the row's packet, and so arrives in input order.
pub type Card = Vec<u8>;

/// Steps are named by their places in the plan. It cannot change the run or make it fail.
pub trait Onlooker: Send + Sync {
    /// Told before any row, with what earlier runs have done, and then now and then.
    fn counted(&self, counts: &Counts);

    /// Returns cards for those of the rows that are kept unless they fail from here on.
    fn enter(&self, step: usize, rows: &[Row]) -> Vec<(RowId, Card)>;

    fn leave(&self, step: usize, rows: &[Row]);

    fn rejected(&self, step: usize, status: Status, reason: &str, row: &Row) -> Option<Card>;

    /// Takes the cards that `enter` gave.
    fn kept(&self, cards: Vec<(RowId, Card)>);
}
