//! A Python step as an operator: divides its packets among the workers, and flushes and closes them.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tamis_core::{Context, Effects, Error, Flush, Operator, Ordered, Rejects, Result, Row, RowId, Traits, Turn, Value};
use tamis_state::Notes;

use crate::call::Losses;
use crate::loan::{Loan, Terms};
use crate::pool::{Lease, Pool};
use crate::settle::Settled;
use crate::spec::{Gives, Spec, Takes};
use crate::survey::Surveyed;
use crate::{Tag, held, parts};

/// A request for single rows is meant to take this long, so that slow rows are spread over the workers.
const REQUEST_NANOSECONDS: u64 = 20_000_000;

/// What the first worker said of the step.
pub struct Made {
    pub flushes: bool,
    closes: bool,
    /// Where the relative paths that it returns start.
    pub folder: PathBuf,
    /// The only fields that it reads, if they are known.
    pub reads: Option<Vec<Value>>,
}

pub struct Hosted {
    pub number: usize,
    pub spec: Spec,
    source: Value,
    pool: Arc<Pool>,
    workers: usize,
    /// Whether one worker gets every row in order.
    pub is_in_order: bool,
    /// Its number among the pool's steps that keep apart.
    apart: Option<usize>,
    pub surveyed: Mutex<Surveyed>,
    terms: Arc<Terms>,
    pub limit: Option<Duration>,
    /// The step that is made before this one.
    previous: Option<Arc<Hosted>>,
    made: OnceLock<Result<Made>>,
    /// What one row took lately; 0 at first.
    pub row_nanoseconds: AtomicU64,
    pub losses: Mutex<Losses>,
    /// What is lent for the whole run, to a step that holds rows.
    long_loan: Option<Arc<Loan>>,
    /// Every row that it was given if it may name them later, and else the latest.
    pub given: Mutex<Vec<RowId>>,
    pub notes: Arc<Notes>,
}

impl Hosted {
    pub fn new(
        spec: Spec,
        source: Value,
        pool: Arc<Pool>,
        terms: Terms,
        limit: Option<Duration>,
        previous: Option<Arc<Hosted>>,
        notes: Arc<Notes>,
    ) -> Self {
        static STEPS: AtomicUsize = AtomicUsize::new(0);
        let is_in_order = spec.shares_state || spec.holds_rows || spec.workers == Some(1) || pool.is_local();
        let workers = if is_in_order { 1 } else { spec.workers.unwrap_or(pool.size).clamp(1, pool.size) };
        let terms = Arc::new(terms);
        pool.most_used.fetch_max(workers, Relaxed);
        pool.has_unordered_steps.fetch_or(!is_in_order, Relaxed);
        Self {
            apart: (is_in_order && !pool.is_local() && !spec.single).then(|| pool.add_place()),
            surveyed: Mutex::default(),
            number: STEPS.fetch_add(1, Relaxed),
            long_loan: spec.holds_rows.then(|| Arc::new(Loan::new(terms.clone(), false))),
            spec,
            source,
            pool,
            workers,
            is_in_order,
            terms,
            limit,
            previous,
            made: OnceLock::new(),
            row_nanoseconds: 0.into(),
            losses: Mutex::default(),
            given: Mutex::default(),
            notes,
        }
    }

    /// Makes the step in one worker, once, so that a mistake in it stops the run before any row is read.
    pub fn made(&self, cx: &Context) -> Result<&Made> {
        let make = || {
            self.previous.iter().try_for_each(|previous| previous.made(cx).map(drop))?;
            let first = self.places().start;
            let made = self.pool.lease(first..first + 1).make(self.number, &self.source, cx)?;
            let [flushes, closes, folder, reads] = parts(&made);
            let reads = (!reads.is_null()).then(|| reads.items().to_vec());
            Ok(Made {
                flushes: flushes.is_truthy(),
                closes: closes.is_truthy(),
                folder: folder.to_string().into(),
                reads,
            })
        };
        self.made.get_or_init(make).as_ref().map_err(Clone::clone)
    }

    pub fn loan(&self, is_for_one: bool) -> Arc<Loan> {
        self.long_loan.clone().unwrap_or_else(|| Arc::new(Loan::new(self.terms.clone(), is_for_one)))
    }

    /// A worker in which the step is made.
    pub fn lease(&self, cx: &Context) -> Result<Lease<'_>> {
        let mut lease = self.pool.lease(self.places());
        if !lease.has(self.number) {
            if self.spec.holds_rows {
                return Err(Error::run("its Python worker ended, and the rows that it held are lost"));
            }
            lease.make(self.number, &self.source, cx)?;
        }
        Ok(lease)
    }

    /// The worker at `place`, if it has served the step.
    pub fn served_by(&self, place: usize, cx: &Context) -> Result<Option<Lease<'_>>> {
        if self.spec.holds_rows {
            return self.lease(cx).map(Some);
        }
        Ok(Some(self.pool.lease(place..place + 1)).filter(|lease| lease.has(self.number)))
    }

    /// Its workers' places in the pool. One with state keeps apart, where the crash of another step cannot reset it.
    fn places(&self) -> Range<usize> {
        let apart = self.apart.filter(|&number| number > 0 || self.pool.has_unordered_steps.load(Relaxed));
        let first = apart.map_or(0, |number| self.pool.size + number);
        first..first + self.workers
    }

    pub fn is_heavy(&self) -> bool {
        self.spec.takes == Takes::Row && (self.terms.shares_frames() || self.terms.lender.has_splitter())
    }

    /// Whether what it gives for a row does not depend on the rows that it had before.
    pub fn is_forgetful(&self) -> bool {
        !self.is_in_order || self.spec.keeps_nothing
    }

    pub fn is_surveyed(&self) -> bool {
        self.spec.fills_columns || self.spec.takes == Takes::Arrow
    }

    fn rows_per_request(&self, rows: usize) -> usize {
        match self.row_nanoseconds.load(Relaxed) {
            _ if self.spec.takes != Takes::Row => self.spec.batch_size,
            _ if !self.is_forgetful() => rows,
            0 => rows.div_ceil(8 * self.workers),
            each => (REQUEST_NANOSECONDS / each) as usize,
        }
        .max(1)
    }
}

pub struct PythonStep(pub Arc<Hosted>);

impl Operator for PythonStep {
    fn traits(&self) -> Traits {
        let spec = &self.0.spec;
        Traits {
            heavy: self.0.is_heavy(),
            fans_out: spec.holds_rows || matches!(spec.gives, Gives::Records | Gives::Batch),
            resumes: self.0.is_forgetful(),
            regroups: spec.holds_rows || spec.gives == Gives::Batch,
            effects: match () {
                () if spec.shares_state => Effects::PYTHON,
                () if self.0.is_in_order => Effects::STATE,
                () => Effects::NONE,
            },
            note: Some(spec.note.clone()),
            ..Traits::default()
        }
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        self.0.made(cx).map(drop)
    }

    /// Only flushed rows come here.
    fn process_all(&self, rows: &mut Vec<Row>, rejects: &mut dyn Rejects) -> bool {
        held::list_rejects(rows, rejects);
        true
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        let step = &*self.0;
        for place in if step.made(cx)?.closes { step.places() } else { 0..0 } {
            step.served_by(place, cx)?.map(|mut it| it.call(Tag::Close, step.number.into(), cx)).transpose()?;
        }
        Ok(())
    }
}

impl Ordered for PythonStep {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        let step = &*self.0;
        let (count, size) = (rows.len(), step.rows_per_request(rows.len()));
        let known = step.is_surveyed().then(|| step.surveyed.lock().take(&rows));
        let settled: Vec<Settled> = if count <= size {
            vec![step.call_for_new(rows, known.as_ref(), count == 1, cx)?]
        } else {
            let mut rows = rows.into_iter();
            let parts: Vec<_> =
                (0..count.div_ceil(size)).map(|_| Mutex::new(Vec::from_iter(rows.by_ref().take(size)))).collect();
            let call =
                |part: &Mutex<Vec<Row>>| step.call_for_new(std::mem::take(&mut part.lock()), known.as_ref(), false, cx);
            if step.workers == 1 { parts.iter().map(call).collect::<Result<_>>()? } else { cx.map(&parts, call)? }
        };
        let mut kept = Vec::with_capacity(count);
        for Settled { rows, rejected, edited } in settled {
            edited.iter().for_each(|row| rejects.edited(row));
            kept.extend(rows);
            for (row, why) in rejected {
                match why {
                    Ok(reason) => rejects.drop(&row, &reason),
                    Err(error) => rejects.fail(&row, error)?,
                }
            }
        }
        Ok(Box::new(|_| Ok(kept)))
    }

    fn flush<'a>(&'a self, cx: &'a Context) -> Result<Flush<'a>> {
        let step = &*self.0;
        let (mut places, mut count) = (if step.made(cx)?.flushes { step.places() } else { 0..0 }, 0);
        Ok(Box::new(std::iter::from_fn(move || {
            loop {
                match step.take_held(places.clone().next()?, &mut count, cx) {
                    Ok(rows) if rows.is_empty() => places.start += 1,
                    other => return Some(other),
                }
            }
        })))
    }
}
