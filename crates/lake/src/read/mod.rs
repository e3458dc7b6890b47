//! A table as a source of rows.

pub(crate) mod blobs;
mod partitions;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::{DataType, SchemaRef};
use blobs::{References, holds_blobs};
use futures::StreamExt;
use paimon::DataSplit;
use paimon::spec::{DataField, Predicate, ROW_ID_FIELD_NAME};
use parking_lot::Mutex;
use tamis_core::{
    Batch, Build, Chunk, Chunks, Context, Error, Part, Result, Source, Split, counted, did_you_mean, key_of, storage,
};
use tamis_io::{InputColumns, batch_chunks, parquet_at_once};

use crate::catalog::Found;
use crate::errors::explain;
use crate::fit::could_fit;
use crate::usage::Input;
use crate::{Catalog, Choice, Name, Usage};

/// A batch's bytes in its file and its rows, and the bytes of the row groups that are decoded at once.
const SMALL_BATCHES: (i64, i64, &str) = (1 << 20, 8192, "64mb");
const LARGE_BATCHES: (i64, i64, &str) = (64 << 20, 1 << 19, "1gb");

pub struct TableSource {
    name: Name,
    found: Found,
    /// The columns that are read.
    pub schema: SchemaRef,
    filter: Option<Predicate>,
    usage: Arc<Usage>,
    /// As they were last listed, each with the number of rows before it.
    splits: Mutex<Vec<(DataSplit, u64)>>,
}

pub(crate) fn no_column(name: &str, fields: &[DataField]) -> Error {
    let known: Vec<_> = fields.iter().map(DataField::name).collect();
    let hint = did_you_mean(name, known.iter().copied()).unwrap_or_else(|| format!("it has {}", known.join(", ")));
    Error::usage(format!("it has no column `{name}`")).hint(hint)
}

fn at_snapshot(found: Found, snapshot: &serde_json::Value) -> Result<Found> {
    let text = snapshot.as_str().map_or_else(|| snapshot.to_string(), str::to_owned);
    let key = if snapshot.is_number() { "scan.snapshot-id" } else { "scan.version" };
    let table = found.files.run(found.table.copy_with_time_travel_strict([(key.to_owned(), text)].into()));
    let newest = found.latest()?.map_or("it has none".to_owned(), |latest| format!("the newest is {}", latest.id()));
    Ok(Found { table: table.map_err(|error| Error::usage(error).hint(newest))?, ..found })
}

impl TableSource {
    /// If it has one column of BLOBs and none by the name of the plan's video column, that becomes the video column.
    pub fn open(name: Name, choice: &Choice, build: &mut Build) -> Result<Self> {
        let catalog = Catalog::of(build)?;
        let in_table = |error: Error| error.at(format!("the table `{name}`"));
        let mut found = catalog.find(&name).map_err(in_table)?.ok_or_else(|| catalog.missing(&name))?;
        if let Some(snapshot) = choice.snapshot.as_ref().filter(|snapshot| !snapshot.is_null()) {
            found = at_snapshot(found, snapshot).map_err(in_table)?;
        }
        let (all, mut chosen) = (found.table.schema().fields(), choice.columns.clone().into_vec());
        if chosen.is_empty() {
            chosen.extend(all.iter().map(|field| field.name().to_owned()));
        }
        let field =
            |name: &String| all.iter().find(|it| it.name() == name).cloned().ok_or_else(|| no_column(name, all));
        let fields: Vec<_> = chosen.iter().map(field).collect::<Result<_>>().map_err(in_table)?;
        let schema = paimon::arrow::build_target_arrow_schema(&fields).map_err(explain).map_err(in_table)?;
        let filter = partitions::filter(&choice.partitions, found.table.schema()).map_err(in_table)?;

        let (usage, video_key) = (Usage::of(build), &mut build.settings.video_key);
        let blobs: Vec<_> = schema.fields().iter().filter(|field| holds_blobs(field.data_type())).collect();
        usage.reads_blobs.fetch_or(!blobs.is_empty(), Relaxed);
        if let ([only], "videos", false) = (&blobs[..], video_key.as_str(), chosen.contains(video_key)) {
            video_key.clone_from(only.name());
        }
        let is_latest = !found.table.has_resolved_travel_snapshot();
        let binary = schema.fields().iter().filter(|field| could_fit(field.data_type(), &DataType::Binary));
        let binary = binary.map(|field| field.name().clone()).collect();
        let files = found.files.clone();
        usage.input.get_or_init(|| Input { name: name.clone(), columns: chosen, binary, is_latest, files });
        build.shared.get_or(InputColumns::default).0.get_or_init(|| schema.clone());
        Ok(Self { name, found, schema, filter, usage, splits: Mutex::default() })
    }

    fn builder<'a>(&self, table: &'a paimon::Table) -> paimon::Result<paimon::ReadBuilder<'a>> {
        let mut columns: Vec<_> = self.schema.fields().iter().map(|field| field.name().as_str()).collect();
        columns.extend(self.usage.needs_row_ids.load(Relaxed).then_some(ROW_ID_FIELD_NAME));
        let mut builder = table.new_read_builder();
        builder.with_projection(&columns)?;
        self.filter.iter().for_each(|filter| _ = builder.with_filter(filter.clone()));
        Ok(builder)
    }

    /// Paimon decodes one batch ahead in each row group, so only `large` batches keep several cores busy. Nothing is
    /// read until the first is asked for.
    fn batches(&self, data: &DataSplit, large: bool) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let rows = data.merged_row_count().unwrap_or(data.row_count()).max(1);
        let cells = data.data_files().iter().filter(|file| !file.file_name.ends_with(".blob"));
        let row_bytes = cells.map(|file| file.file_size).sum::<i64>() / rows + 1;
        let (most_bytes, most_rows, in_flight) = if large { LARGE_BATCHES } else { SMALL_BATCHES };
        let table = self.found.with(&[
            ("blob-as-descriptor", "true"),
            ("read.batch-size", &(most_bytes / row_bytes).clamp(1, most_rows).to_string()),
            ("read.parquet.row-group.max-inflight-bytes", in_flight),
        ]);
        let files = self.found.files.clone();
        let mut batches =
            files.run(async { self.builder(&table)?.new_read()?.to_arrow(std::slice::from_ref(data)) })?;
        Ok(std::iter::from_fn(move || files.run(async { batches.next().await.transpose() }).transpose()))
    }

    /// All of a split that is one local Parquet file, in which the rows stand as they are read. Whatever is wrong with
    /// it is left for Paimon to report.
    fn at_once(&self, data: &DataSplit, cx: &Context) -> Option<Vec<RecordBatch>> {
        let (schema, [file]) = (self.found.table.schema(), data.data_files()) else { return None };
        let path = storage::absolute(data.data_file_path(file).as_ref());
        let is_plain = schema.primary_keys().is_empty()
            && !schema.core_options().data_evolution_enabled()
            && !self.schema.fields().iter().any(|field| holds_blobs(field.data_type()))
            && self.filter.is_none()
            && file.schema_id == schema.id()
            && file.file_name.ends_with(".parquet")
            && data.deletion_file_for_data_file(file).is_none()
            && !storage::is_remote(&path);
        let batches = is_plain.then(|| parquet_at_once(&path, &self.schema, cx).ok())???;
        (batches.iter().map(RecordBatch::num_rows).sum::<usize>() as i64 == file.row_count).then_some(batches)
    }

    fn unreadable(&self) -> impl Fn(Error) -> Error + Clone + use<> {
        let name = self.name.clone();
        move |error| error.at(format!("cannot read the table `{name}`"))
    }
}

/// The `large` batches, and the rest in `small` ones if one fails: it may hold more text than Arrow's offsets allow.
fn falling_back<I: Iterator<Item = Result<RecordBatch>>>(large: I, mut small: I) -> impl Iterator<Item = I::Item> {
    let (mut large, mut given) = (Some(large), 0);
    std::iter::from_fn(move || {
        if let Some(batches) = &mut large {
            match batches.next()? {
                Ok(batch) => return Some(Ok(batch).inspect(|batch| given += batch.num_rows())),
                Err(_) => large = None,
            }
        }
        Some(small.next()?.map(|batch| {
            let skipped = given.min(batch.num_rows());
            given -= skipped;
            batch.slice(skipped, batch.num_rows() - skipped)
        }))
    })
}

/// The rows of `batch`. With `_ROW_ID` among its columns, that numbers them.
fn chunks(
    mut batch: RecordBatch,
    split: &Arc<Split>,
    first: u64,
    references: Option<&Arc<References>>,
    passes_whole: bool,
) -> Chunks {
    let ids = batch.schema().index_of(ROW_ID_FIELD_NAME).ok().map(|place| batch.remove_column(place));
    let (is_plain, references) = (ids.is_none() && references.is_none(), references.cloned());
    let chunks = batch_chunks(&batch, split.clone(), first, passes_whole && is_plain);
    if is_plain {
        return chunks;
    }
    Box::new(chunks.map(move |chunk| {
        let (Chunk { parse, bytes, done, .. }, ids, references) = (chunk?, ids.clone(), references.clone());
        let parse = move || {
            let mut batch = Batch::default();
            for mut row in parse()?.rows {
                if let Some(ids) = &ids {
                    row.id.ordinal = ids.as_primitive::<Int64Type>().value((row.id.ordinal - first) as usize) as u64;
                }
                match references.as_ref().map_or(Ok(()), |references| references.resolve(&mut row)) {
                    Ok(()) => batch.rows.push(row),
                    Err(error) => batch.unreadable.push((row.id, error)),
                }
            }
            Ok(batch)
        };
        Ok(Chunk::new(parse, bytes, done))
    }))
}

impl Source for TableSource {
    fn splits(&self) -> Result<Vec<Split>> {
        // Each file is a split of its own, unless it must be merged with others.
        let table = self.found.with(&[("source.split.target-size", "1b")]);
        let plan = self.found.files.run(async { self.builder(&table)?.new_scan().plan().await });
        let (mut listed, mut before) = (Vec::new(), 0);
        let split = |(input, split): (usize, DataSplit)| {
            let weight = split.data_files().iter().map(|file| file.file_size as u64).sum::<u64>() + 1;
            let rows = split.merged_row_count().unwrap_or(split.row_count()) as u64;
            listed.push((split, before));
            before += rows;
            Split { path: self.name.path(), name: self.name.to_string(), part: Part::Records, input, weight }
        };
        let splits = plan.map_err(self.unreadable())?.into_splits().into_iter().enumerate().map(split).collect();
        *self.splits.lock() = listed;
        Ok(splits)
    }

    fn read(&self, split: Arc<Split>, cx: &Context) -> Result<Chunks> {
        let (data, start) = self.splits.lock()[split.input].clone();
        let rows = data.merged_row_count().unwrap_or(data.row_count()).max(1);
        let (unreadable, is_gathered) = (self.unreadable(), self.usage.is_gathered.load(Relaxed));
        let small = self.batches(&data, false).map_err(&unreadable)?;
        let batches: Box<dyn Iterator<Item = _> + Send> = match is_gathered {
            true if let Some(batches) = self.at_once(&data, cx) => Box::new(batches.into_iter().map(Ok)),
            true => Box::new(falling_back(self.batches(&data, true).map_err(&unreadable)?, small)),
            false => Box::new(small),
        };
        let videos = self.usage.video_columns.get().map(Vec::as_slice).unwrap_or_default();
        let references = References::of(&self.schema, videos, &self.found).map(Arc::new);
        let (mut first, passes_whole) = (start, cx.passes_whole);
        Ok(Box::new(batches.flat_map(move |batch| match batch {
            Ok(batch) => {
                let count = batch.num_rows() as u64;
                first += count;
                let done = ((first - start) as f64 / rows as f64).min(1.0);
                let chunks = chunks(batch, &split, first - count, references.as_ref(), passes_whole);
                Box::new(chunks.map(move |chunk| Ok(Chunk { done, ..chunk? }))) as Chunks
            }
            Err(error) => Box::new(std::iter::once(Err(unreadable(error)))),
        })))
    }

    fn version(&self) -> Option<u128> {
        let splits = self.splits.lock();
        let files = splits.iter().flat_map(|(split, _)| split.data_files()).map(|file| &file.file_name);
        let snapshot = splits.first().map(|(split, _)| split.snapshot_id());
        Some(key_of(&(self.found.table.schema().id(), snapshot, files.collect::<Vec<_>>())))
    }

    fn describe(&self) -> Result<String> {
        let snapshot = self.found.table.travel_snapshot().map(|it| format!(" at snapshot {}", it.id()));
        let columns = counted(self.schema.fields().len(), "column");
        Ok(format!("{columns} of the table {}{}", self.name, snapshot.unwrap_or_default()))
    }
}
