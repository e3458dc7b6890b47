//! Does one stage's duty for token after token, with its steps open throughout.

use std::cell::Cell;
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tamis_core::stamp::Stamp;
use tamis_core::{Error, Flow, Past, Result, Row, Sink, Source, Step, key_of};
use tamis_engine::{Counts, Job, Phase, Safeguards, Watch};
use xxhash_rust::xxh3::xxh3_64;

use crate::depot::{Span, of_run};
use crate::frame::Frame;
use crate::part::{Rejected, Rows, Spans, Trailer, file_of};
use crate::stage::{Duty, Token, signature};
use crate::{Assignment, Depot, Halved};

/// How soon a worker notices that the driver has given up.
const LOOK_EVERY: Duration = Duration::from_secs(3);

pub struct Worker {
    assignment: Assignment,
    /// An error is the answer to every later token, since a step may hold what the broken work left.
    runner: Result<Runner>,
}

struct Runner {
    depot: Arc<Depot>,
    steps: Vec<Step>,
    past: Past,
    watch: Watch,
    is_open: bool,
    /// The buckets whose keys its step has seen.
    buckets: HashSet<usize>,
    /// What functions have read, perhaps for an earlier unit.
    looked_up: Vec<(OsString, Stamp)>,
}

impl Worker {
    /// Fails if this machine does not see what the driver does. To be asked before the plan is built.
    pub fn check_files(assignment: &Assignment) -> Result<()> {
        let Some(path) = assignment.shared.iter().map(Path::new).find(|path| !path.exists()) else { return Ok(()) };
        let is_marker = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tamis-"));
        let path = if is_marker { path.parent().unwrap_or(path) } else { path };
        Err(Error::usage(format!("a worker does not see the driver's {}", path.display()))
            .hint("put media, output and `work_dir` on `s3://` or `oss://`, or on a mount that every node has"))
    }

    /// `built` is the plan as this process has built it.
    pub fn new(assignment: Assignment, built: Result<(Depot, Vec<Step>, Past, Watch)>) -> Self {
        let runner = built.and_then(|(depot, steps, past, watch)| {
            let depot = Arc::new(depot);
            if !depot.has(&assignment.sign) {
                depot.settings.store.outage()?;
                return Err(Error::usage(format!("a worker does not see {}", depot.folder.display()))
                    .hint("put `work_dir` on `s3://` or `oss://`, or on a mount that every node has"));
            }
            let differs = |(step, wanted): (&Step, &u128)| (signature(step) != *wanted).then(|| step.name.clone());
            if let Some(name) = steps.iter().zip(&assignment.signatures).find_map(differs) {
                return Err(Error::usage(format!(
                    "a worker has built the plan otherwise than the driver, from `{name}`"
                ))
                .hint("give its paths in full, and install the same packages on every node"));
            }
            depot.settings.store.backlog().start()?;
            Ok(Runner { depot, steps, past, watch, is_open: false, buckets: HashSet::new(), looked_up: Vec::new() })
        });
        Self { assignment, runner }
    }

    /// Takes a token, or all of one bucket. Gives tokens with their buckets.
    pub fn perform(&mut self, tokens: &[Vec<u8>]) -> Result<Vec<(usize, Vec<u8>)>> {
        let mut tokens = tokens.iter().map(|it| Token::read(it)).collect::<Result<Vec<_>>>()?;
        tokens.sort_by_key(|token| token.number);
        tokens.dedup_by_key(|token| token.number);
        let (assignment, scatters) = (&self.assignment, matches!(self.assignment.duty, Some(Duty::Scatter { .. })));
        let number = tokens[0].bucket.filter(|_| !scatters).map_or(tokens[0].number, |it| it.0);
        let done = match (tokens.iter().find_map(|token| token.error.clone()), &mut self.runner) {
            (Some(error), _) => Err(error),
            (_, Err(error)) => Err(error.clone()),
            (_, Ok(runner)) => runner.perform(assignment, number, tokens),
        };
        let tokens = done.map_err(of_run).unwrap_or_else(|error| {
            self.runner = Err(error.clone());
            let broken = |bucket| Token { number, bucket, error: Some(error.clone()), ..Token::default() };
            match assignment.duty {
                Some(Duty::Scatter { buckets, .. }) => (0..buckets).map(|bucket| broken(Some((bucket, 0)))).collect(),
                _ => vec![broken(None)],
            }
        });
        Ok(tokens.iter().map(|token| (token.bucket.map_or(0, |it| it.0), token.to_bytes())).collect())
    }
}

impl Runner {
    fn perform(&mut self, assignment: &Assignment, number: usize, tokens: Vec<Token>) -> Result<Vec<Token>> {
        let spans: Vec<_> = tokens.iter().filter_map(|token| token.span.clone()).collect();
        let (depot, duty) = (self.depot.clone(), assignment.duty.as_ref().expect("the driver has filled it in"));
        let units = tokens[0].bucket.map_or(1, |it| it.1);
        if let Duty::Write = duty {
            let written = depot.tables.write_for_another(&depot.last_block(&spans[0].file)?, &*depot.settings.store)?;
            return Ok(vec![Token { number, written, ..Token::default() }]);
        } else if !matches!(duty, Duty::Scatter { .. }) && tokens.len() != units {
            return Err(Error::run(format!("the shuffle brought {} of a bucket's {units} pieces", tokens.len())));
        }
        let name = key_of(&(assignment.identity, duty, tokens.iter().map(|token| token.name).collect::<Vec<_>>()));
        let earlier = Trailer::of_valid(name, &depot);
        let was_done = earlier.is_some();
        if !was_done && matches!(duty, Duty::Steps(_)) && tokens[0].bucket.is_some() && !self.buckets.insert(number) {
            return Err(Error::run("a file has changed during a shuffle").hint("run it again"));
        }
        let trailer = earlier.map_or_else(|| self.make(assignment, name, Spans(depot.clone(), spans)), Ok)?;

        let (counts, before) = (trailer.counts(), tokens.into_iter().next().expect("there is one"));
        let token = |(place, &end): (usize, &u64)| Token {
            number,
            bucket: matches!(duty, Duty::Scatter { .. }).then_some((place, units)),
            name: key_of(&(name, trailer.nonce, place)),
            span: Some(Span { file: file_of(name), bytes: place.checked_sub(1).map_or(0, |it| trailer.ends[it])..end }),
            parts: before.parts.iter().copied().chain(matches!(duty, Duty::Steps(_)).then_some(name)).collect(),
            rows: counts.rows_out,
            rejects: before.rejects + counts.rejects(),
            failed: before.failed + counts.steps.values().map(|step| step.failed).sum::<u64>(),
            example: before.example.clone().or(trailer.example.clone()),
            was_done,
            ..Token::default()
        };
        Ok(trailer.ends.iter().enumerate().map(token).collect())
    }

    fn make(&mut self, assignment: &Assignment, name: u128, source: Spans) -> Result<Trailer> {
        let (depot, mut trailer) = (self.depot.clone(), Trailer { nonce: fastrand::u128(..), ..Trailer::default() });
        let mut rows = Rows { depot: &depot, file: depot.create(&file_of(name))?, frame: Frame::default() };
        match &assignment.duty {
            Some(Duty::Steps(flow)) => {
                let mut rejected = Rejected::default();
                let counts = self.run(assignment, flow, &source, &mut rows, &mut rejected)?;
                (trailer.ends, trailer.example) = (vec![rows.flush()?], rejected.example);
                trailer.counts = serde_json::to_string(&counts).map_err(Error::run)?;
                trailer.rejects = rejected.frame.take(&depot)?;
            }
            Some(Duty::Scatter { step, buckets, bounds }) => {
                for bucket in self.scatter(&source, *step, *buckets, bounds.as_deref())? {
                    rows.write(bucket)?;
                    trailer.ends.push(rows.flush()?);
                }
            }
            _ => unreachable!("it leaves no part"),
        }
        self.looked_up.extend(depot.settings.store.looked_up().take().into_iter().map(|it| (it.0.into(), it.1)));
        trailer.relied = [depot.relied(), self.looked_up.clone()].concat();
        rows.file.publish(&postcard::to_stdvec(&trailer).map_err(Error::run)?).map(|()| trailer)
    }

    fn run(
        &mut self,
        assignment: &Assignment,
        flow: &Flow,
        source: &Spans,
        rows: &mut Rows,
        rejects: &mut Rejected,
    ) -> Result<Counts> {
        let (was_open, stop) = (std::mem::replace(&mut self.is_open, true), Arc::<AtomicBool>::default());
        let looked = Cell::new(Instant::now());
        let heed_driver = |_| {
            if looked.get().elapsed() >= LOOK_EVERY {
                stop.fetch_or(!self.depot.has(&assignment.sign), Relaxed);
                looked.set(Instant::now());
            }
        };
        let mut job = Job {
            source: source as &dyn Source,
            steps: &mut self.steps,
            flow,
            serial: false,
            sink: Some(rows),
            rejects,
            drops_to_list: assignment.drops_to_list,
            threads: self.depot.settings.threads,
            memory_limit: self.depot.settings.memory.limit,
            skip_errors: true,
            stop: stop.clone(),
            on_progress: &heed_driver,
            safeguards: Safeguards { watch: Some(&self.watch), past: self.past.clone(), ..Safeguards::default() },
        };
        let (mut counts, result) = job.run_part(&[Phase::Open, Phase::Stream][usize::from(was_open)..]);
        // The driver's half counts the rows that reach it.
        for (_, step) in counts.steps.iter_mut().filter(|(place, _)| Halved::of(&self.steps[**place]).is_some()) {
            step.rows_in -= std::mem::take(&mut step.rows_out);
        }
        // FFmpeg and Python may have passed an outage off as the fault of rows.
        let store = &self.depot.settings.store;
        store.outage().and(result).and(store.backlog().wait()).map(|()| counts)
    }

    fn scatter(&self, source: &Spans, step: usize, count: usize, bounds: Option<&[Vec<u8>]>) -> Result<Vec<Vec<Row>>> {
        let keyed = self.steps[step].operator.keyed().expect("the driver has the same step");
        let (mut buckets, mut key) = (vec![Vec::new(); count], Vec::new());
        for block in self.depot.blocks(&source.1[0])? {
            for row in Frame::read(&block?, &self.depot)? {
                key.clear();
                let bucket = match (keyed.key(&mut row.value.clone(), &mut key), bounds) {
                    // The step itself then fails the row.
                    (Err(_), _) => 0,
                    (_, Some(bounds)) => bounds.partition_point(|bound| *bound < key),
                    _ => (xxh3_64(&key) >> 32) as usize % count,
                };
                buckets[bucket].push(row);
            }
        }
        Ok(buckets)
    }
}
