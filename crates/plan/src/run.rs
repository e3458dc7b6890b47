//! Runs a plan, and decides whether its result is published.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use serde::Serialize;
use tamis_cluster::{Cluster, Leg};
use tamis_core::storage::Store;
use tamis_core::{
    Chunks, Context, Error, ErrorKind, Flow, Lineages, Reject, RejectSink, Result, Sink, Source, Split, Status, Step,
    Traits,
};
use tamis_engine::{Job, Progress, Safeguards, Summary};
use tamis_io::{Format, JsonlStep, WorkDir, location};
use tamis_lake::Sources;
use tamis_text::words::{ChineseWatch, UNSEGMENTED};

use crate::allowance::{Allowance, are_too_many_to_replace};
use crate::mirror::Mirror;
use crate::recording::Recorder;
use crate::resume::Keeping;
use crate::{Plan, Sampled, Supervision, recording};

/// A flow may drop most of a billion records, so it lists only each step's first.
const DROPS_THAT_A_FLOW_LISTS: u64 = 100;
const WORK_DIR_FORMAT: u32 = 1;

pub enum Ending {
    Done,
    /// The result was published, but more rows failed than were allowed to.
    RowsFailed,
    /// An open-ended input was interrupted, and the result so far was published.
    Stopped,
    /// Nothing was published.
    Broke(Error),
}

pub struct Report {
    pub ending: Ending,
    pub summary: Summary,
    /// Whether `allow_failed` covers the failed rows.
    pub allowed: bool,
    /// Whether it broke only in that too many rows failed for an earlier result to be replaced.
    pub kept_earlier: bool,
    /// Whether it broke, and the same command would go on from work that it has done.
    pub can_resume: bool,
    pub first_failures: Vec<Reject>,
    pub rejects_path: PathBuf,
    /// A recipe's result.
    pub export: Option<PathBuf>,
}

/// What a program that runs a plan wants otherwise than the command.
#[derive(Default)]
pub struct Caller {
    /// Takes the rows of a plan without an export.
    pub sink: Option<Box<dyn Sink>>,
    /// Only the first rows are wanted, so the run is interrupted once more have failed than may.
    pub takes_sample: bool,
    /// A pipeline lists every dropped row only if its steps measure them.
    pub is_pipeline: bool,
    /// An interruption gives the run up, even if its input is open-ended.
    pub stops_at_once: bool,
    pub supervision: Option<Supervision>,
    pub sampled: Option<Sampled>,
}

/// A source whose run is given up when it is interrupted.
struct Whole(Arc<dyn Source>);

impl Source for Whole {
    fn splits(&self) -> Result<Vec<Split>> {
        self.0.splits()
    }

    fn read(&self, split: Arc<Split>, cx: &Context) -> Result<Chunks> {
        self.0.read(split, cx)
    }

    fn describe(&self) -> Result<String> {
        self.0.describe()
    }
}

/// Lists rejects, and interrupts the run when more rows have failed than it has patience for.
struct Listing<'a> {
    work: &'a mut WorkDir,
    recorder: &'a Recorder,
    patience: u64,
    store: &'a dyn Store,
    sources: Option<&'a Sources>,
    /// Only if a step will ask.
    failed: Option<&'a mut Lineages>,
}

impl RejectSink for Listing<'_> {
    fn mark(&mut self) -> Result<u64> {
        self.recorder.flush();
        self.work.mark()
    }

    fn write_dropped(&mut self, step: usize, mut reject: Reject) -> Result<()> {
        self.recorder.take_card(Some(step), &mut reject);
        self.work.write(reject)
    }

    fn write(&mut self, mut reject: Reject) -> Result<()> {
        self.recorder.take_card(None, &mut reject);
        let failed = u64::from(reject.status == Status::Failed);
        if failed > 0 {
            self.store.outage()?;
            self.sources.inspect(|sources| sources.note_failure(&reject.id));
            self.failed.iter_mut().for_each(|failed| failed.add(&reject.id));
        }
        self.work.write(reject)?;
        self.patience = self.patience.checked_sub(failed).ok_or_else(Error::interrupted)?;
        Ok(())
    }
}

#[derive(Serialize)]
struct SummaryFile<'a> {
    format: u32,
    status: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    export_path: Option<String>,
    threads: usize,
    #[serde(flatten)]
    summary: &'a Summary,
}

impl Plan {
    /// An error means that the run did not start, or that its summary could not be written.
    pub fn run(self, caller: Caller, stop: Arc<AtomicBool>, on_progress: &dyn Fn(Progress)) -> Result<Report> {
        let source = self.input()?;
        let mut legs = if caller.takes_sample { None } else { self.legs_to_run()? };
        let Plan { mut steps, mut flow, serial, mut export, table, sources, options, job, portable, .. } = self;
        let recipe = job.as_ref().map(|job| job.keys.clone()).filter(|keys| keys.contains_key("process"));
        // No later run goes on from a sample.
        let job = job.filter(|_| caller.sampled.is_none());
        let source = if caller.stops_at_once { Arc::new(Whole(source)) } else { source };
        let (began, store) = (Instant::now(), &options.settings.store);
        let mut work = WorkDir::open(&options.work_dir)?;
        let mirror = Mirror::fetch(&options, &work)?;
        let file = export.as_ref().map(|export| export.path.clone());
        let result_path = file.clone().or(table);
        let has_result = result_path.is_some() || caller.sink.is_some();
        let result_at =
            has_result.then(|| recording::result_step(&mut steps, &mut flow, legs.as_deref_mut())).flatten();
        // As a step it can go on from a checkpoint.
        if let Some(export) = export.take_if(|export| export.format == Format::Jsonl) {
            flow = Flow::Chain(vec![flow, Flow::Step(steps.len())]);
            if let Some([.., Leg::Driver(last)]) = legs.as_deref_mut() {
                last.push(Flow::Step(steps.len()));
            }
            steps.push(Step::new("", JsonlStep::new(export, store.clone()), false));
        }
        let sunk = export.as_ref().map(|export| &*export.path);
        let mut keeping = Keeping::new(job, &*source, &mut steps, sunk, &mut work, &options, caller.supervision)?;
        mirror.send_state()?;
        let (identity, start) = (keeping.identity, keeping.start);
        let (settings, allow_failed, threads) = (&options.settings, options.allow_failed, options.settings.threads);
        let mut sink = export.map(|export| export.sink(&work, store)).transpose()?.or(caller.sink);
        let patience = match allow_failed {
            Allowance::Rows(rows) if caller.takes_sample => rows,
            _ => u64::MAX,
        };
        let measures = || steps.iter().map(|it| it.operator.traits()).any(|it| it.heavy || it.filter_rank.is_some());
        let lists_every_drop = if caller.is_pipeline { measures() } else { result_path.is_some() };
        let any = |has: fn(Traits) -> bool| steps.iter().any(|step| has(step.operator.traits()));
        let (mut failed, confirms) = (Lineages::default(), any(|it| it.confirms));
        failed.is_vague = any(|it| it.regroups);
        let course =
            recording::Course { steps: &steps, flow: &flow, result_at, lists_every_drop, is_spread: legs.is_some() };
        let recorder = Arc::new(course.recorder(recipe, &options, caller.sampled));
        let on_progress = &|progress: Progress| {
            recorder.progressed(progress.done);
            on_progress(progress);
        };
        // No later run would make again what a power cut took from an open-ended one.
        (!source.is_open_ended()).then(|| store.backlog().start()).transpose()?;
        let mut job = Job {
            source: &*source,
            steps: &mut steps,
            flow: &flow,
            serial,
            sink: sink.as_mut().map(|sink| &mut **sink as _),
            rejects: &mut Listing {
                work: &mut work,
                recorder: &recorder,
                patience,
                store: &**store,
                sources: sources.as_deref(),
                failed: confirms.then_some(&mut failed),
            },
            drops_to_list: if lists_every_drop { u64::MAX } else { DROPS_THAT_A_FLOW_LISTS },
            threads,
            memory_limit: settings.memory.limit,
            skip_errors: settings.skip_op_error,
            stop: stop.clone(),
            on_progress,
            safeguards: Safeguards {
                onlooker: Some(recorder.clone()),
                ..keeping.safeguards(!allow_failed.is_boundless())
            },
        };
        let cluster = legs.map(|legs| portable.connect(legs, (identity, start), &options, &job)).transpose()?;
        let (mut summary, result) = match &cluster {
            Some(cluster) => {
                let (summary, result) = cluster.run(&mut job);
                let result = result.and_then(|()| check_languages(&summary));
                (summary, result)
            }
            None => job.run(),
        };
        recorder.finish();

        let (allowed, export) = (allow_failed.covers(&summary), result_path);
        let stopped = source.is_open_ended() && stop.load(Relaxed);
        let mut kept_earlier = false;
        let published = result.and(store.outage()).and(store.backlog().wait()).and(work.flush()).and_then(|()| {
            let replacing = steps.iter().filter(|step| step.operator.replaces_result());
            let mut replaced = replacing.filter_map(|step| step.operator.traits().output);
            match file.filter(|path| location::exists(path, &**store)).or_else(|| replaced.next()) {
                Some(path) if stopped => {
                    return Err(Error::interrupted().hint(format!("the earlier result in {} was kept", path.display())));
                }
                _ if !stopped && stop.load(Relaxed) => return Err(Error::interrupted()),
                Some(path) if !allowed && are_too_many_to_replace(&summary) => {
                    kept_earlier = true;
                    let (percent, path) = (summary.failed_share * 100.0, path.display());
                    let message =
                        format!("{percent:.0}% of the input failed, so the earlier result in {path} was kept");
                    let hint =
                        format!("mend the failed rows, or replace it anyway with `--allow_failed {}`", summary.failed);
                    return Err(Error::run(message).hint(hint));
                }
                _ => {}
            }
            keeping.publish(&mut steps, &mirror)?;
            sink.map_or(Ok(()), |sink| sink.publish())?;
            steps.iter_mut().try_for_each(|step| step.operator.confirm(&failed).map_err(|error| error.at(&step.name)))
        });
        summary.seconds = began.elapsed().as_secs_f64();
        let (status, ending) = match published {
            Ok(()) if stopped => ("stopped", Ending::Stopped),
            Ok(()) if allowed => ("done", Ending::Done),
            Ok(()) => ("rows_failed", Ending::RowsFailed),
            Err(error) if error.kind == ErrorKind::Interrupted => ("interrupted", Ending::Broke(error)),
            Err(error) => ("broken", Ending::Broke(error)),
        };
        let error = if let Ending::Broke(error) = &ending { Some(error.to_string()) } else { None };
        let (export_path, broke) = (export.as_ref().map(|path| path.to_string_lossy().into_owned()), error.is_some());
        let file = SummaryFile { format: WORK_DIR_FORMAT, status, error, export_path, threads, summary: &summary };
        // What broke the run may break this too, and the first error is the one to tell.
        let written = work.write_summary(&file).and_then(|()| mirror.send_records());
        written.or_else(|error| if broke { Ok(()) } else { Err(error) })?;
        let can_resume = match &ending {
            Ending::Broke(error) if !kept_earlier => {
                let has_parts = identity.is_some() && cluster.as_ref().is_some_and(Cluster::holds_work);
                keeping.suspend(&mut steps, error)? || has_parts && error.kind != ErrorKind::Usage
            }
            _ => {
                cluster.map(Cluster::finish).transpose()?;
                keeping.finish(steps, summary.failed > 0).and_then(|()| mirror.forget_state()).map(|()| false)?
            }
        };
        let (rejects_path, first_failures) = (mirror.lasting(&work.rejects_path()), work.first_failures);
        Ok(Report { ending, summary, allowed, kept_earlier, can_resume, export, rejects_path, first_failures })
    }
}

/// No worker has seen all the texts of a step.
fn check_languages(summary: &Summary) -> Result<()> {
    summary.operators.iter().try_for_each(|step| {
        let chinese = step.counters.get(UNSEGMENTED).copied().unwrap_or(0);
        ChineseWatch::judge(chinese, step.rows_in).map_err(|error| error.at(&step.name))
    })
}
