//! Arrow data in memory, as an input and as a result.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, RecordBatchReader, UInt64Array, new_null_array};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use indexmap::IndexMap;
use parking_lot::Mutex;
use tamis_core::{Chunk, Chunks, Context, Error, Part, Result, Source, Split, Whole, counted};

use crate::arrow::cell::is_plain;
use crate::arrow::shape::Shape;
use crate::parquet::read::{Heading, Rows};
use crate::parquet::write::MAX_COLUMNS;
use crate::read::in_turn;
use crate::{Expected, Piece};

/// The most bytes and rows of a chunk, and of one that is likely to pass whole.
const CHUNK: (usize, usize) = (512 << 10, 1024);
const WHOLE_CHUNK: (usize, usize) = (2 << 20, 16 << 10);

/// A stream of batches, whose rows stay in their columns. It can be read once.
pub struct ArrowInput {
    pub schema: SchemaRef,
    stream: Mutex<Option<Box<dyn RecordBatchReader + Send>>>,
}

impl ArrowInput {
    pub fn new(stream: impl RecordBatchReader + Send + 'static) -> Self {
        Self { schema: stream.schema(), stream: Mutex::new(Some(Box::new(stream))) }
    }
}

/// Whether it is a small part of the arrays that it refers to.
fn is_slice(array: &dyn Array) -> bool {
    let of_items = |used: usize, items: &dyn Array| used < items.len() / 2 || is_slice(items);
    let used = |offsets: &[i32]| (offsets[offsets.len() - 1] - offsets[0]) as usize;
    match array.data_type() {
        DataType::List(_) => of_items(used(array.as_list().offsets()), array.as_list::<i32>().values()),
        DataType::Map(..) => of_items(used(array.as_map().offsets()), array.as_map().entries()),
        DataType::LargeList(_) => {
            let list = array.as_list::<i64>();
            of_items((list.offsets()[list.len()] - list.offsets()[0]) as usize, list.values())
        }
        DataType::Struct(_) => array.as_struct().columns().iter().any(|column| is_slice(column)),
        _ => array.to_data().get_slice_memory_size().is_ok_and(|used| used < array.get_buffer_memory_size() / 2),
    }
}

/// Copies a batch that is a slice, or each of many would be sized and converted as if it were the whole.
fn compact(batch: RecordBatch) -> Result<RecordBatch, ArrowError> {
    if !batch.columns().iter().any(|column| !is_plain(column) && is_slice(column)) {
        return Ok(batch);
    }
    arrow_select::take::take_record_batch(&batch, &UInt64Array::from_iter_values(0..batch.num_rows() as u64))
}

pub fn chunk_rows(row_bytes: usize, passes_whole: bool) -> usize {
    let (most_bytes, most_rows) = if passes_whole { WHOLE_CHUNK } else { CHUNK };
    (most_bytes / row_bytes).clamp(1, most_rows)
}

/// The rows of `batch`, the first of which is row `first` of the stream.
pub fn batch_chunks(batch: &RecordBatch, split: Arc<Split>, first: u64, passes_whole: bool) -> Chunks {
    let bytes = batch.columns().iter().filter_map(|column| column.to_data().get_slice_memory_size().ok());
    let (count, bytes) = (batch.num_rows(), bytes.sum::<usize>());
    let row_bytes = (bytes / count.max(1)).max(1);
    let (heading, batch) = (Heading::new(batch.schema_ref(), row_bytes), batch.clone());
    // Where that is cheap, each chunk has a store of its own, so that threads do not count references to the same one.
    let shared = (!batch.columns().iter().all(|column| is_plain(column))).then(|| Rows::of(&heading, &batch));
    let most = chunk_rows(row_bytes, passes_whole);
    let length = if passes_whole && count <= 2 * most { count.max(1) } else { most };
    Box::new((0..count).step_by(length).map(move |start| {
        let length = length.min(count - start);
        let (store, offset) = match &shared {
            Some(shared) => (shared.clone(), start as u64),
            None => (Rows::of(&heading, &batch.slice(start, length)), 0),
        };
        let whole = Whole { store, places: offset..offset + length as u64, split: Arc::new((*split).clone()) };
        Ok(Chunk::of_whole(whole, first + start as u64, row_bytes, 0.0))
    }))
}

impl Source for ArrowInput {
    fn splits(&self) -> Result<Vec<Split>> {
        Ok(vec![Split { path: "table".into(), name: "table".to_owned(), part: Part::Records, input: 0, weight: 1 }])
    }

    fn read(&self, split: Arc<Split>, cx: &Context) -> Result<Chunks> {
        let (stream, mut first, passes_whole) = (self.stream.lock().take().expect("read once"), 0, cx.passes_whole);
        Ok(in_turn(stream.map(move |batch| {
            let batch =
                batch.and_then(compact).map_err(|cause| Error::run(format!("cannot read the Arrow data: {cause}")))?;
            first += batch.num_rows() as u64;
            Ok(batch_chunks(&batch, split.clone(), first - batch.num_rows() as u64, passes_whole))
        })))
    }

    fn describe(&self) -> Result<String> {
        Ok(format!("a table of {}", counted(self.schema.fields().len(), "column")))
    }
}

/// Gathers pieces, and finds each column's type as the Parquet writer does.
#[derive(Default)]
pub struct Table(Mutex<Gathered>);

#[derive(Default)]
struct Gathered {
    expected: Expected,
    /// Each column's shape over all rows, and its cells in the pieces that have it.
    columns: IndexMap<String, (Shape, Vec<Option<ArrayRef>>)>,
    /// The rows of each piece.
    lengths: Vec<usize>,
}

impl Table {
    pub fn expect(&self, expected: Expected) {
        self.0.lock().expected = expected;
    }

    pub fn add(&self, piece: Piece) -> Result<()> {
        let Gathered { expected, columns, lengths } = &mut *self.0.lock();
        lengths.push(piece.rows);
        for (name, built) in expected.columns(piece) {
            let (shape, parts) = columns.entry(name).or_default();
            shape.admit(built.shape);
            parts.resize(lengths.len() - 1, None);
            parts.push(Some(built.array));
        }
        if columns.len() > MAX_COLUMNS {
            return Err(Error::run(format!("the rows have over {MAX_COLUMNS} different keys"))
                .hint("choose the columns with `export_columns`, or take the rows as a list"));
        }
        Ok(())
    }

    /// Takes what was gathered, as a batch for each piece.
    pub fn finish(&self) -> Result<(SchemaRef, Vec<RecordBatch>)> {
        let Gathered { expected, mut columns, lengths } = std::mem::take(&mut *self.0.lock());
        if lengths.is_empty() {
            columns.extend(expected.without_rows().map(|(name, shape)| (name, (shape, Vec::new()))));
        }
        let fields = columns.iter().map(|(name, (shape, _))| Field::new(name, shape.data_type.clone(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let batch = |(piece, rows): (usize, usize)| {
            let arrays = columns.values_mut().map(|(shape, parts)| match parts.get_mut(piece).and_then(Option::take) {
                Some(array) => shape.convert(&array),
                None => Ok(new_null_array(&shape.data_type, rows)),
            });
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            RecordBatch::try_new_with_options(schema.clone(), arrays.collect::<Result<_, _>>()?, &options)
        };
        let batches = lengths.into_iter().enumerate().map(batch).collect::<Result<_, _>>().map_err(Error::run)?;
        Ok((schema, batches))
    }
}
