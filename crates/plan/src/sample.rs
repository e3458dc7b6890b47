//! A sample of a source, and how much larger the whole is.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use tamis_core::{Chunk, Chunks, Context, Error, Part, Result, RowId, Source, Split, key_of};
use tamis_io::WorkDir;

use crate::Plan;

/// The sandbox in the work folder of a sample.
pub const SAMPLE_OUTPUT: &str = ".output";

/// Records are taken from the starts of at most this many splits, and of this many bytes in all.
const MOST_SPLITS: usize = 16;
const MOST_BYTES: usize = 256 << 20;

pub struct Sample {
    source: Arc<dyn Source>,
    /// Each with how many of its chunks are read.
    splits: Vec<(Split, usize)>,
    /// The rows whose lots are at most this are in it.
    last_lot: u64,
    pub rows: usize,
    /// Of the whole input; estimated unless all of it was read.
    pub all_rows: f64,
    /// What the sample's costs are multiplied by, and what the cost of reading for it is.
    pub scale: f64,
    pub reading_scale: f64,
}

fn lot(id: &RowId) -> u64 {
    key_of(&(&id.split.name, id.ordinal)) as u64
}

/// The middle one of each of `count` equal stretches.
fn spread<T>(items: Vec<T>, count: usize) -> Vec<T> {
    let (all, count) = (items.len(), count.min(items.len()));
    let mut items: HashMap<_, _> = items.into_iter().enumerate().collect();
    (0..count).filter_map(|place| items.remove(&((2 * place + 1) * all / (2 * count)))).collect()
}

fn weight<'a>(splits: impl IntoIterator<Item = &'a Split>) -> f64 {
    splits.into_iter().map(|split| split.weight).sum::<u64>().max(1) as f64
}

impl Sample {
    /// Video files are taken from each stretch of sizes, and count by their bytes. Other rows are drawn at random.
    pub fn of(source: Arc<dyn Source>, rows: usize, cx: &Context) -> Result<Self> {
        let mut all = source.splits()?;
        if source.version().is_none() {
            return Err(Error::usage("the size of this input cannot be told, as it cannot be read twice")
                .hint("take a sample of files, objects or a table"));
        }
        let (all_weight, all_rows) = (weight(&all), all.len() as f64);
        if all.iter().all(|split| split.part == Part::Media) {
            all.sort_by_key(|split| split.weight);
            let chosen = spread(all, rows);
            let (rows, scale) = (chosen.len(), all_weight / weight(&chosen));
            let splits = chosen.into_iter().map(|split| (split, usize::MAX)).collect();
            return Ok(Self { source, splits, last_lot: u64::MAX, rows, all_rows, scale, reading_scale: scale });
        }

        let (chosen, mut splits, mut lots, mut all_rows) = (spread(all, MOST_SPLITS), Vec::new(), Vec::new(), 0.0);
        for split in &chosen {
            let (before, mut chunks, mut bytes, mut done) = (lots.len(), 0, 0, 1.0);
            for chunk in source.read(Arc::new(split.clone()), cx)? {
                cx.check_stop()?;
                let Chunk { parse, bytes: more, done: share, .. } = chunk?;
                lots.extend(parse()?.rows.iter().map(|row| lot(&row.id)));
                (chunks, bytes) = (chunks + 1, bytes + more);
                // A split that cannot tell how far it is must be counted to its end.
                if bytes > MOST_BYTES / chosen.len() && share > 0.0 {
                    done = share;
                    break;
                }
            }
            all_rows += (lots.len() - before) as f64 / done;
            splits.push((split.clone(), chunks));
        }
        let (all_rows, read, rows) = (all_rows * all_weight / weight(&chosen), lots.len(), rows.min(lots.len()));
        let last_lot = rows.checked_sub(1).map_or(0, |last| *lots.select_nth_unstable(last).1);
        let [scale, reading_scale] = [rows, read].map(|count| all_rows / count.max(1) as f64);
        Ok(Self { source, splits, last_lot, rows, all_rows, scale, reading_scale })
    }
}

impl Source for Sample {
    fn splits(&self) -> Result<Vec<Split>> {
        Ok(self.splits.iter().map(|(split, _)| split.clone()).collect())
    }

    fn read(&self, split: Arc<Split>, cx: &Context) -> Result<Chunks> {
        let count = self.splits.iter().find(|(known, _)| *known == *split).map_or(0, |(_, count)| *count);
        let last_lot = Some(self.last_lot).filter(|_| self.scale != self.reading_scale);
        let is_in = move |id: &RowId| last_lot.is_none_or(|last| lot(id) <= last);
        Ok(Box::new(self.source.read(split, cx)?.take(count).map(move |chunk| {
            let Chunk { parse, bytes, done, .. } = chunk?;
            let parse = move || {
                let mut batch = parse()?;
                batch.rows.retain(|row| is_in(&row.id));
                batch.unreadable.retain(|(id, _)| is_in(id));
                Ok(batch)
            };
            Ok(Chunk::new(parse, bytes, done))
        })))
    }

    fn describe(&self) -> Result<String> {
        self.source.describe()
    }
}

/// How a run's input was sampled.
#[derive(Clone, Copy, Serialize)]
pub struct Sampled {
    pub rows: usize,
    pub all_rows: f64,
    /// What its counts are multiplied by to stand for the whole input.
    pub scale: f64,
    pub keeps_all: bool,
}

impl Plan {
    /// The work folder of its samples, without the output of the last one.
    pub fn sample_folder(self) -> Result<PathBuf> {
        let work = &self.options.work_dir;
        let is_usual = work.extension().is_some_and(|suffix| suffix == "run");
        let folder = if is_usual { work.with_extension("sample") } else { work.with_added_extension("sample") };
        self.input()?.describe()?;
        let _taken = WorkDir::open(&folder)?;
        let _ = std::fs::remove_dir_all(folder.join(SAMPLE_OUTPUT));
        Ok(folder)
    }

    /// Has it read only about so many rows. It must have been compiled for a sandbox.
    pub fn take_sample(&mut self, rows: usize, cx: &Context) -> Result<Sampled> {
        let sample = Sample::of(self.input()?, rows, cx)?;
        let Sample { rows, all_rows, scale, .. } = sample;
        self.source = Some(Arc::new(sample));
        Ok(Sampled { rows, all_rows, scale, keeps_all: self.options.settings.keep_all })
    }
}
