//! Runs a job leg by leg.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::{Demand, Error, Flow, Result, Sink, Source, Step, Value, counted, storage};
use tamis_engine::{Counts, FalseStart, Job, Phase, Progress, Safeguards, Summary};
use tamis_lake::Elsewhere;

use crate::bounds::bounds;
use crate::depot::Span;
use crate::fit::{self, Resources, Stage};
use crate::legs::{Leg, is_costly, steps_of};
use crate::merge::Merged;
use crate::part::Spans;
use crate::session::Session;
use crate::stage::{Duty, Token, signature};
use crate::tally::Tally;
use crate::units::{Staging, Unit};
use crate::{Assignment, Depot};

/// The depot's name in a work folder.
pub const PARTS: &str = ".parts";
/// Has the job's identity, and the number of workers for which its input is divided.
const JOB: &str = "job";
const RUNS: &str = "runs";
/// Each unit costs the engine some milliseconds and 50 KB on the driver.
const MANY_UNITS: u64 = 1 << 14;
const MOST_BUCKETS: usize = 256;

pub struct Cluster {
    session: Arc<Session>,
    legs: Vec<Leg>,
    nodes: Vec<Resources>,
    workers: u64,
    markers: Vec<PathBuf>,
    has_results: Cell<bool>,
}

fn stages_of(leg: &Leg, steps: &[Step], nodes: &[Resources]) -> Vec<Stage> {
    match leg {
        Leg::Driver(_) => Vec::new(),
        Leg::Spread(members) => Stage::all(members, steps, nodes.iter().any(|node| node.gpus > 0.0)),
        Leg::Shuffled(_, members) => vec![Stage::whole(members, steps)],
    }
}

/// Runs a leg of the driver's.
fn run_here(
    job: &mut Job,
    members: &[Flow],
    phase: Phase,
    (source, sink): (&dyn Source, Option<&mut dyn Sink>),
    on_progress: &dyn Fn(Progress),
) -> (Counts, Result<()>) {
    let (watch, past) = (job.safeguards.watch, job.safeguards.past.clone());
    let (stops_early, onlooker) = (job.safeguards.stops_early, job.safeguards.onlooker.clone());
    let splits = if phase == Phase::Stream { job.safeguards.splits.take() } else { Some(Vec::new()) };
    let mut part = Job {
        source,
        steps: job.steps,
        flow: &Flow::Chain(members.to_vec()),
        sink: sink.map(|sink| sink as _),
        rejects: job.rejects,
        stop: job.stop.clone(),
        on_progress,
        safeguards: Safeguards { splits, journal: None, watch, past, stops_early, onlooker },
        ..*job
    };
    part.run_part(&[phase])
}

impl Cluster {
    /// `engine` is connected, and the assignment says only how to build the plan. With the same `identity`, it goes on
    /// from the parts that are there. `writers` is how many may write a table's BLOBs.
    pub fn new(
        (depot, engine, assignment): (Depot, Value, Assignment),
        (legs, identity): (Vec<Leg>, Option<u128>),
        writers: Option<[usize; 2]>,
        job: &Job,
        notify: Arc<dyn Fn(&str) + Send + Sync>,
    ) -> Result<Self> {
        let own = format!("{RUNS}/{:016x}", fastrand::u64(..));
        let assignment = Assignment {
            sign: format!("{own}/running"),
            identity: identity.unwrap_or_else(|| fastrand::u128(..)),
            signatures: job.steps.iter().map(signature).collect(),
            drops_to_list: job.drops_to_list,
            ..assignment
        };
        let demand = Demand { workers: writers, cpus: Some(1.0), ..Demand::default() };
        let session = Arc::new(Session {
            depot: depot.into(),
            engine,
            assignment: assignment.into(),
            stop: job.stop.clone(),
            notify,
            own,
            writers: Stage { name: "write".to_owned(), demand, ..Stage::default() },
            tasks_of_writers: 0.into(),
        });
        let (nodes, mut workers) = (session.nodes()?, 1);
        fit::pools(std::slice::from_ref(&session.writers), &nodes)?;
        for stage in legs.iter().flat_map(|leg| stages_of(leg, job.steps, &nodes)) {
            workers = workers.max(fit::pools(&[stage], &nodes)?.map_or(1, |pools| pools[0].most as u64));
        }
        let mut cluster = Self { session, legs, nodes, workers, markers: Vec::new(), has_results: false.into() };
        cluster.take_up()?;
        cluster.session.depot.create(&cluster.session.assignment.lock().sign)?.publish(&[])?;
        cluster.mark_folders(job.steps)?;
        Ok(cluster)
    }

    /// Keeps the parts of this job's earlier runs, and divides the input as they did.
    fn take_up(&mut self) -> Result<()> {
        let (depot, identity) = (&self.session.depot, self.session.assignment.lock().identity);
        let earlier = depot.has(JOB).then(|| depot.last_block(JOB).ok()).flatten();
        depot.settings.store.outage()?;
        match earlier.and_then(|bytes| postcard::from_bytes::<(u128, u64)>(&bytes).ok()) {
            // A much larger cluster would have too few units to keep it busy.
            Some((theirs, workers)) if theirs == identity && self.workers <= 16 * workers => {
                self.workers = workers;
                depot.remove(RUNS)
            }
            _ => {
                depot.remove("")?;
                depot.create(JOB)?.publish(&postcard::to_stdvec(&(identity, self.workers)).map_err(Error::run)?)
            }
        }
    }

    /// Leaves a file in each folder that workers write to, which they must see.
    fn mark_folders(&mut self, steps: &[Step]) -> Result<()> {
        let spread = self.legs.iter().filter(|leg| !matches!(leg, Leg::Driver(_)));
        let folders = spread.flat_map(|leg| steps_of(leg.members(), steps)).flat_map(|step| &step.demand.folders);
        let mut assignment = self.session.assignment.lock();
        for folder in folders.chain([&self.session.depot.folder]).filter(|folder| !storage::is_remote(folder)) {
            let folder = folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(folder);
            let marker = folder.join(format!(".tamis-{:016x}", assignment.identity as u64));
            File::create(&marker).map_err(Error::writing(folder))?;
            assignment.shared.push(marker.clone().into());
            self.markers.push(marker);
        }
        Ok(())
    }

    /// Runs to the end and closes the driver's steps, without publishing. The summary holds even if it broke.
    pub fn run(&self, job: &mut Job) -> (Summary, Result<()>) {
        let mut tally = Tally::default();
        self.session.depot.tables.write_with(&(self.session.clone() as Arc<dyn Elsewhere>));
        let own = || self.legs.iter().step_by(2);
        let result = Self::each_here(job, own(), Phase::Open, &mut tally)
            .and_then(|()| self.stream(job, &mut tally))
            .and_then(|()| Self::each_here(job, own().rev(), Phase::Close, &mut tally));
        (tally.counts.summary(job.steps, job.flow), result)
    }

    fn each_here<'a>(
        job: &mut Job,
        mut legs: impl Iterator<Item = &'a Leg>,
        phase: Phase,
        tally: &mut Tally,
    ) -> Result<()> {
        legs.try_for_each(|leg| {
            let (counts, result) = run_here(job, leg.members(), phase, (job.source, None), &|_| ());
            tally.counts.add(&counts);
            result
        })
    }

    fn stream(&self, job: &mut Job, tally: &mut Tally) -> Result<()> {
        let mut made = None::<Box<dyn Source>>;
        for (number, pair) in self.legs.chunks(2).enumerate() {
            let file = format!("{}/input-{number}", self.session.own);
            let mut staging = pair.get(1).map(|leg| self.staging(leg, job.steps, &file)).transpose()?;
            let last = if staging.is_none() { job.sink.take() } else { None };
            let sink = staging.as_mut().map(|it| it as &mut dyn Sink).or(last.map(|it| it as _));
            let (source, on_progress) = (made.as_deref().unwrap_or(job.source), job.on_progress);
            let before = tally.progress();
            let report = |it: Progress| on_progress(Progress { rejects: before.rejects + it.rejects, ..before });
            let (counts, result) = run_here(job, pair[0].members(), Phase::Stream, (source, sink), &report);
            tally.counts.add(&counts);
            if number == 0 {
                (tally.counts.reading, tally.counts.unreadable_share) = (counts.reading, counts.unreadable_share);
            }
            tally.counts.rows_out = if staging.is_none() { counts.rows_out } else { 0 };
            result?;
            if let Some(staging) = staging {
                self.session.assignment.lock().shared.extend(staging.example.as_ref().map(OsString::from));
                made = Some(self.run_there(job, &pair[1], (&file, &staging.finish()?), tally)?);
            }
            job.safeguards.stops_early = false;
        }
        Ok(())
    }

    fn staging(&self, leg: &Leg, steps: &[Step], file: &str) -> Result<Staging<'_>> {
        let mut steps = steps_of(leg.members(), steps);
        // The last units of a leg run while workers idle, and a kill loses those that are running.
        let count = self.workers * if steps.clone().any(is_costly) { 32 } else { 4 };
        let is_heavy = steps.any(|step| step.operator.traits().heavy);
        Staging::new(&self.session.depot, file, is_heavy, count.min(MANY_UNITS.max(8 * self.workers)))
    }

    fn duties(&self, leg: &Leg, steps: &[Step], (file, units): (&str, &[Unit])) -> Result<Vec<(Stage, Duty)>> {
        let with_duty = |stage: Stage| (stage.clone(), Duty::Steps(Flow::Chain(stage.members)));
        let mut duties: Vec<_> = stages_of(leg, steps, &self.nodes).into_iter().map(with_duty).collect();
        if let (&Leg::Shuffled(step, _), Some(last)) = (leg, units.last()) {
            let buckets = (2 * self.workers as usize).max(units.len() / 8).min(MOST_BUCKETS);
            let all = Span { bytes: 0..last.span(file).bytes.end, ..last.span(file) };
            let rows = units.iter().map(|unit| unit.rows).sum();
            let sorting = steps[step].operator.keyed().filter(|keyed| keyed.sorts());
            let bounds = sorting.map(|keyed| bounds(keyed, &all, rows, buckets, &self.session.depot)).transpose()?;
            let buckets = bounds.as_ref().map_or(buckets, |bounds| bounds.len() + 1);
            duties.insert(0, (duties[0].0.clone(), Duty::Scatter { step, buckets, bounds }));
        }
        Ok(duties)
    }

    /// Runs a leg of the workers', and gives its rows.
    fn run_there(
        &self,
        job: &mut Job,
        leg: &Leg,
        input: (&str, &[Unit]),
        tally: &mut Tally,
    ) -> Result<Box<dyn Source>> {
        let ((file, units), duties, depot) = (input, self.duties(leg, job.steps, input)?, &self.session.depot);
        let scatter =
            if let (_, Duty::Scatter { buckets, bounds, .. }) = &duties[0] { Some((*buckets, bounds)) } else { None };
        let bucket = scatter.map(|_| (0, units.len()));
        let token = |(number, unit): (usize, &Unit)| Token {
            number,
            bucket,
            name: unit.name,
            span: Some(unit.span(file)),
            ..Token::default()
        };
        let mut tokens: Vec<_> = units.iter().enumerate().map(token).collect();
        // The large ones would otherwise be running alone at the end.
        tokens.sort_by_key(|token| std::cmp::Reverse(units[token.number].weight));

        let (weight, legs) = (units.iter().map(|unit| unit.weight).sum::<u64>() as f64, (self.legs.len() / 2) as f64);
        let mut judge = (job.safeguards.stops_early && scatter.is_none()).then(FalseStart::default);
        let (mut results, mut progress) = (BTreeMap::new(), tally.progress());
        let mut take = |token: Token| {
            let share = scatter.map_or_else(|| units[token.number].weight as f64 / weight, |it| 1.0 / it.0 as f64);
            tally.done += share / legs;
            let (rows_out, rejects) = (progress.rows_out + token.rows, progress.rejects + token.rejects);
            progress = Progress { rows_out, rejects, ..tally.progress() };
            (job.on_progress)(progress);
            self.has_results.set(true);
            let Token { number, rows, failed, example, .. } = results.entry(token.number).or_insert(token).clone();
            let judged =
                |it: &mut FalseStart| it.judge(units[number].rows as f64, share, [rows as _, failed as _], example);
            if judge.as_mut().map(judged).transpose()? == Some(true) {
                judge = None;
            }
            Ok(())
        };
        let passed = if units.is_empty() { Ok(()) } else { self.session.pass(&duties, tokens, &mut take) };
        if let done @ 1.. = results.values().filter(|token| token.was_done).count() {
            (self.session.notify)(&format!("an earlier run had done {done} of {}", counted(results.len(), "part")));
        }
        let listed = tally.add_parts(results.values().flat_map(|token| &token.parts), depot, job);
        passed.and(listed)?;
        let spans = Spans(depot.clone(), results.into_values().filter_map(|token| token.span).collect());
        Ok(if let Some((_, None)) = scatter { Box::new(Merged(spans)) } else { Box::new(spans) })
    }

    /// Whether a later run would find work done.
    pub fn holds_work(&self) -> bool {
        self.has_results.get()
    }

    /// No run goes on from this one.
    pub fn finish(self) -> Result<()> {
        self.session.depot.remove("")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.markers.iter().for_each(|marker| _ = fs::remove_file(marker));
    }
}
