//! Puts the buckets of a shuffle back in the order of the input.

use std::collections::BTreeMap;
use std::sync::Arc;

use tamis_core::{Batch, Chunks, Context, Result, Row, RowId, Source, Split};

use crate::Depot;
use crate::depot::Span;
use crate::frame::{FRAME_BYTES, FRAME_ROWS, Frame};
use crate::part::{Spans, stand_in};

pub struct Merged(pub Spans);

type Bucket = Box<dyn Iterator<Item = Result<Row>> + Send>;

/// The first row of each bucket that has any left, with the rest, by its place in the input and then by bucket.
type Heads = BTreeMap<(Place, usize), (Row, Bucket)>;

type Place = (usize, u64, Vec<u32>);

/// Orders rows as they came to the leg.
pub fn place_of(id: &RowId) -> Place {
    (id.split.input, id.ordinal, id.lineage.to_vec())
}

fn rows_of(span: &Span, depot: Arc<Depot>) -> Result<Bucket> {
    Ok(Box::new(depot.blocks(span)?.flat_map(move |block| match block.and_then(|it| Frame::read(&it, &depot)) {
        Ok(rows) => rows.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    })))
}

fn advance(heads: &mut Heads, number: usize, mut bucket: Bucket) -> Result<()> {
    if let Some(row) = bucket.next().transpose()? {
        heads.insert((place_of(&row.id), number), (row, bucket));
    }
    Ok(())
}

impl Source for Merged {
    fn splits(&self) -> Result<Vec<Split>> {
        Ok(vec![stand_in(0, 1)])
    }

    fn read(&self, _: Arc<Split>, _: &Context) -> Result<Chunks> {
        let (Spans(depot, spans), mut heads) = (&self.0, Heads::new());
        for (number, span) in spans.iter().enumerate() {
            advance(&mut heads, number, rows_of(span, depot.clone())?)?;
        }
        let mut next = move || {
            let (mut batch, mut bytes) = (Batch::default(), 0);
            while batch.rows.len() < FRAME_ROWS && bytes < 2 * FRAME_BYTES {
                let Some(((.., number), (row, rest))) = heads.pop_first() else { break };
                bytes += row.value.size();
                batch.rows.push(row);
                advance(&mut heads, number, rest)?;
            }
            Ok((!batch.rows.is_empty()).then(|| batch.into()))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }

    fn describe(&self) -> Result<String> {
        self.0.describe()
    }
}
