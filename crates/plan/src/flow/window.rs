//! `--skip` and `--limit`.

use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::{Batch, Chunk, Chunks, Context, Part, Result, Source, Split};

/// A stretch of another source's records. It reads them one chunk after another, and nothing past the last.
#[derive(Clone)]
pub struct Window {
    source: Arc<dyn Source>,
    skip: usize,
    /// Counts the skipped records too.
    limit: Option<usize>,
    /// The source's splits, as they were last listed.
    listed: Arc<Mutex<Vec<Split>>>,
}

impl Window {
    pub fn new(source: Arc<dyn Source>, skip: usize, limit: Option<usize>) -> Self {
        Self { source, skip, limit, listed: Arc::default() }
    }

    /// Cuts `batch`, before which `seen` records came. Broken records count only between those that are kept.
    fn cut(&self, batch: &mut Batch, seen: usize) {
        let (first, end) = (self.skip.saturating_sub(seen), self.limit.map_or(usize::MAX, |limit| limit - seen));
        let ordinal = |count: usize| Some(batch.rows.get(count.checked_sub(1)?)?.id.ordinal);
        let (after, before, is_skipped) = (ordinal(first), ordinal(end), first > batch.rows.len());
        let is_inside = |at: u64| after.is_none_or(|it| at > it) && before.is_none_or(|it| at < it);
        batch.unreadable.retain(|(id, _)| !is_skipped && is_inside(id.ordinal));
        batch.rows.truncate(end);
        batch.rows.drain(..first.min(batch.rows.len()));
    }
}

impl Source for Window {
    fn splits(&self) -> Result<Vec<Split>> {
        *self.listed.lock() = self.source.splits()?;
        Ok(vec![Split { path: "loader".into(), name: String::new(), part: Part::Records, input: 0, weight: 1 }])
    }

    fn read(&self, _: Arc<Split>, cx: &Context) -> Result<Chunks> {
        let (window, source, cx) = (self.clone(), self.source.clone(), Context::new(cx.stop_flag()));
        let splits = self.listed.lock().clone();
        let count = splits.len() as f64;
        let mut chunks = splits.into_iter().enumerate().flat_map(move |(place, split)| {
            let chunks = source.read(Arc::new(split), &cx).unwrap_or_else(|error| Box::new([Err(error)].into_iter()));
            chunks.map(move |chunk| chunk.map(|chunk| Chunk { done: (place as f64 + chunk.done) / count, ..chunk }))
        });
        let mut seen = 0;
        Ok(Box::new(std::iter::from_fn(move || {
            if window.limit.is_some_and(|limit| seen >= limit) {
                return None;
            }
            Some(chunks.next()?.and_then(|Chunk { parse, bytes, done, .. }| {
                let mut batch = parse()?;
                let count = batch.rows.len();
                window.cut(&mut batch, seen);
                seen += count;
                let done = window.limit.map_or(done, |limit| done.max((seen as f64 / limit as f64).min(1.0)));
                Ok(Chunk::new(|| Ok(batch), bytes, done))
            }))
        })))
    }

    fn version(&self) -> Option<u128> {
        self.source.version()
    }

    fn describe(&self) -> Result<String> {
        let end = self.limit.map_or("the end".to_owned(), |limit| limit.to_string());
        Ok(format!("{}, records {} to {end}", self.source.describe()?, self.skip + 1))
    }

    fn is_endless(&self) -> bool {
        self.limit.is_none() && self.source.is_endless()
    }

    fn is_open_ended(&self) -> bool {
        self.source.is_open_ended()
    }
}
