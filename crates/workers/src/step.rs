//! A Python step as an operator: divides its packets among the workers, and flushes and closes them.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tamis_core::{
    Context, Effects, Error, Flush, Object, Operator, Ordered, Part, Rejects, Result, Row, RowId, Split, Traits, Turn,
    Value,
};

use crate::call::Losses;
use crate::loan::{Loan, Terms};
use crate::pool::{Lease, Pool};
use crate::settle::Settled;
use crate::spec::{Gives, Spec, Takes};
use crate::table::column_names;
use crate::{Tag, parts};

/// A request for single rows is meant to take this long, so that slow rows are spread over the workers.
const REQUEST_NANOSECONDS: u64 = 20_000_000;

/// What the first worker said of the step.
pub struct Made {
    flushes: bool,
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
    given: Mutex<Vec<RowId>>,
}

impl Hosted {
    pub fn new(
        spec: Spec,
        source: Value,
        pool: Arc<Pool>,
        terms: Terms,
        limit: Option<Duration>,
        previous: Option<Arc<Hosted>>,
    ) -> Self {
        static STEPS: AtomicUsize = AtomicUsize::new(0);
        let most = if spec.shares_state || spec.holds_rows { 1 } else { spec.workers.unwrap_or(pool.size) };
        let (workers, terms) = (most.clamp(1, pool.size), Arc::new(terms));
        pool.most_used.fetch_max(workers, Relaxed);
        Self {
            number: STEPS.fetch_add(1, Relaxed),
            long_loan: spec.holds_rows.then(|| Arc::new(Loan::new(terms.clone(), false))),
            spec,
            source,
            pool,
            workers,
            terms,
            limit,
            previous,
            made: OnceLock::new(),
            row_nanoseconds: 0.into(),
            losses: Mutex::default(),
            given: Mutex::default(),
        }
    }

    /// Makes the step in one worker, once, so that a mistake in it stops the run before any row is read.
    pub fn made(&self, cx: &Context) -> Result<&Made> {
        let make = || {
            self.previous.iter().try_for_each(|previous| previous.made(cx).map(drop))?;
            let made = self.pool.lease(0..1).make(self.number, &self.source, cx)?;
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
        let mut lease = self.pool.lease(0..self.workers);
        if !lease.has(self.number) {
            if self.spec.holds_rows {
                return Err(Error::run("its Python worker ended, and the rows that it held are lost"));
            }
            lease.make(self.number, &self.source, cx)?;
        }
        Ok(lease)
    }

    /// The worker at `place`, if it has served the step.
    fn served_by(&self, place: usize, cx: &Context) -> Result<Option<Lease<'_>>> {
        if self.spec.holds_rows {
            return self.lease(cx).map(Some);
        }
        Ok(Some(self.pool.lease(place..place + 1)).filter(|lease| lease.has(self.number)))
    }

    fn is_in_order(&self) -> bool {
        let Spec { shares_state, holds_rows, workers, .. } = self.spec;
        shares_state || holds_rows || workers == Some(1) || self.pool.is_local()
    }

    fn rows_per_request(&self, rows: usize) -> usize {
        match self.row_nanoseconds.load(Relaxed) {
            _ if self.spec.takes != Takes::Row => self.spec.batch_size,
            _ if self.workers == 1 => rows,
            0 => rows.div_ceil(8 * self.workers),
            each => (REQUEST_NANOSECONDS / each) as usize,
        }
        .max(1)
    }

    pub fn note_given(&self, rows: &[Row], cx: &Context) -> Result<()> {
        if self.made(cx)?.flushes {
            let mut given = self.given.lock();
            if self.spec.holds_rows && self.spec.gives == Gives::Batch {
                given.extend(rows.iter().map(|row| row.id.clone()));
            } else if let Some(last) = rows.last() {
                *given = vec![last.id.clone()];
            }
        }
        Ok(())
    }

    /// The next of the records that the worker at `place` held back, of which `count` were taken.
    fn take_held(&self, place: usize, count: &mut usize, cx: &Context) -> Result<Vec<Row>> {
        let Some(mut lease) = self.served_by(place, cx)? else { return Ok(Vec::new()) };
        let loan = self.loan(false);
        let (replies, end) = lease.exchange((Tag::Flush, self.number.into()), None, Some(&loan), cx)?;
        let (_, folder, given) = (end.done()?, &self.made(cx)?.folder, self.given.lock());
        let last = given.last().cloned().unwrap_or_else(|| {
            let name = self.spec.name.clone();
            RowId::new(&Arc::new(Split { path: name.clone().into(), name, part: Part::Whole, input: 0, weight: 0 }), 0)
        });
        let row = |(_, held): (Tag, Value)| {
            let [place, record, dropped, failed] = parts(&held);
            *count += 1;
            let mut row = match place.as_f64().and_then(|place| given.get(place as usize)) {
                Some(id) => Row::new(id.clone(), Value::Null),
                None => Row::new(last.clone(), Value::Null).child(*count - 1, Value::Null),
            };
            let reject = |record, why| Value::object(Rejected { record, why });
            row.value = match (loan.take_back(record.clone(), folder), dropped.as_str(), failed.as_str()) {
                (Err(error), ..) => reject(Value::Null, Err(error)),
                (Ok(record), _, Some(failure)) => reject(record, Err(Error::row(failure))),
                (Ok(record), Some(reason), _) => reject(record, Ok(reason.to_owned())),
                (Ok(record), ..) => record,
            };
            row
        };
        Ok(replies.into_iter().map(row).collect())
    }
}

/// A flushed row on its way to `process_all`, which lists it.
#[derive(Debug)]
struct Rejected {
    record: Value,
    why: Result<String>,
}

impl Object for Rejected {
    fn type_name(&self) -> Cow<'static, str> {
        "reject".into()
    }
}

pub struct PythonStep(pub Arc<Hosted>);

impl Operator for PythonStep {
    fn traits(&self) -> Traits {
        let Hosted { spec, terms, .. } = &*self.0;
        Traits {
            heavy: spec.takes == Takes::Row && (terms.shares_frames() || terms.lender.has_splitter()),
            fans_out: spec.holds_rows || matches!(spec.gives, Gives::Records | Gives::Batch),
            effects: match () {
                () if spec.shares_state => Effects::PYTHON,
                () if self.0.is_in_order() => Effects::STATE,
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
        for row in rows.extract_if(.., |row| row.value.as_object::<Rejected>().is_some()) {
            let Rejected { record, why } = row.value.as_object().expect("picked as one");
            let row = Row::new(row.id.clone(), record.clone());
            match why {
                Ok(reason) => rejects.drop(&row, reason),
                // This has no way to return an error, so it unwinds to the executor, which stops the run.
                Err(error) => {
                    rejects.fail(&row, error.clone()).unwrap_or_else(|it| std::panic::resume_unwind(Box::new(it)))
                }
            }
        }
        true
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        let step = &*self.0;
        for place in 0..if step.made(cx)?.closes { step.workers } else { 0 } {
            step.served_by(place, cx)?.map(|mut it| it.call(Tag::Close, step.number.into(), cx)).transpose()?;
        }
        Ok(())
    }
}

impl Ordered for PythonStep {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        let step = &*self.0;
        let (count, size) = (rows.len(), step.rows_per_request(rows.len()));
        let settled: Vec<Settled> = if count <= size {
            vec![step.call(rows, None, count == 1, cx)?]
        } else {
            // How single rows are divided depends on time, and must not show.
            let fills = step.spec.fills_columns && step.spec.takes == Takes::Row;
            let columns = fills.then(|| column_names(rows.iter().map(|row| &row.value)));
            let mut rows = rows.into_iter();
            let parts: Vec<_> =
                (0..count.div_ceil(size)).map(|_| Mutex::new(Vec::from_iter(rows.by_ref().take(size)))).collect();
            let call = |part: &Mutex<Vec<Row>>| step.call(std::mem::take(&mut part.lock()), columns.clone(), false, cx);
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
        let (mut places, mut count) = (0..if step.made(cx)?.flushes { step.workers } else { 0 }, 0);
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
