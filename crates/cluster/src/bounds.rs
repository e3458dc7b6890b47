//! Chooses the ranges of keys into which a sort is divided.

use tamis_core::{Keyed, Result, Type};

use crate::Depot;
use crate::depot::Span;
use crate::frame::Frame;

const SAMPLED_KEYS: u64 = 1 << 14;

/// The last key of each of about `buckets` but the last. There are none unless the keys' bytes show their order.
pub fn bounds(keyed: &dyn Keyed, all: &Span, rows: u64, buckets: usize, depot: &Depot) -> Result<Vec<Vec<u8>>> {
    let (mut keys, mut key, mut kind, mut places) = (Vec::new(), Vec::new(), None, 0..);
    for block in depot.blocks(all)? {
        for (mut row, place) in Frame::read(&block?, depot)?.into_iter().zip(&mut places) {
            key.clear();
            match keyed.key(&mut row.value, &mut key) {
                // Whether lists can be compared depends on their items.
                Ok(Some(Type::Object | Type::List | Type::Tuple)) => return Ok(Vec::new()),
                Ok(Some(own)) if *kind.get_or_insert(own) != own => return Ok(Vec::new()),
                Ok(_) if place % rows.div_ceil(SAMPLED_KEYS) == 0 => keys.push(key.clone()),
                _ => {}
            }
        }
    }
    keys.sort_unstable();
    let mut bounds: Vec<_> = (1..buckets).filter_map(|at| keys.get(at * keys.len() / buckets).cloned()).collect();
    bounds.dedup();
    Ok(bounds)
}
