//! Takes up what earlier runs of a job have done, and leaves what a later one needs.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use tamis_core::{Error, ErrorKind, Past, Result, Source, Split, Step, counted, key_of};
use tamis_engine::{Journal, Safeguards, Watch};
use tamis_io::{WorkDir, location};
use tamis_state::{Database, Start, Unfinished};

use crate::job::Job;
use crate::mirror::Mirror;
use crate::options::{Checked, Executor};

pub const REMEMBERED: &str = ".remembered.db";

/// What the process that starts a run again after a crash gives it.
pub struct Supervision {
    /// It outlasts the run's process.
    pub file: File,
    /// How the last process ended, if there was one.
    pub crash: Option<String>,
}

pub struct Keeping {
    results: Arc<Database>,
    splits: Option<Vec<Split>>,
    state: Option<Unfinished>,
    takes_checkpoints: bool,
    watch: Option<Watch>,
    /// A hash of all that the job does, if a later run can go on from this one.
    pub identity: Option<u128>,
    pub start: Start,
}

fn appending(steps: &[Step]) -> impl Iterator<Item = (usize, &Step)> {
    steps.iter().enumerate().filter(|(_, step)| step.operator.traits().appends)
}

/// Restores the steps to the checkpoint, or gives it up if one of them cannot be.
fn restore(state: &mut Unfinished, steps: &mut [Step], work: &WorkDir) -> Result<()> {
    let Some(checkpoint) = state.earlier() else { return Ok(()) };
    let has_rejects = work.rejects_path().metadata().is_ok_and(|file| file.len() >= checkpoint.rejects);
    if has_rejects && checkpoint.states.iter().all(|(&place, secured)| steps[place].operator.restore(Some(secured))) {
        return Ok(());
    }
    checkpoint.states.keys().for_each(|&place| _ = steps[place].operator.restore(None));
    state.obstacle = Some("its unpublished output is gone".to_owned());
    state.drop_checkpoint()
}

fn identity_of(job: &Job, steps: &[Step]) -> Result<u128> {
    let versions = steps.iter().map(|step| step.operator.version().map_err(|error| error.at(&step.name)));
    Ok(key_of(&(job.identity, versions.collect::<Result<Vec<_>>>()?)))
}

/// `input` is the source's version.
fn take_up(
    job: &Job,
    (identity, input): (u128, Option<u128>),
    start: Start,
    steps: &mut [Step],
    work: &WorkDir,
    options: &Checked,
) -> Result<Unfinished> {
    if let Some((_, step)) = appending(steps).next().filter(|_| start == Start::RetryFailed) {
        return Err(Error::usage(format!("`{}` appends, so it would add the other rows again", step.name))
            .hint("leave out `--retry_failed`, and give the failed rows as the input"));
    }
    // No run has the same input as one whose source cannot be read twice.
    let hashes = [identity, input.unwrap_or_else(|| fastrand::u128(..))];
    let mut state =
        Unfinished::open(&work.state(), hashes, start, options.settings.store.clone(), work.rejects_file()?)?;
    // Failed rows may lie before it.
    (start == Start::RetryFailed).then(|| state.drop_checkpoint()).transpose()?;
    restore(&mut state, steps, work)?;
    if job.takes_notes {
        state.lend_notes(&job.notes);
    }
    // Such a step may name its files or rows after the job's beginning, which must therefore be kept.
    if steps.iter().map(|step| step.operator.traits()).any(|it| it.appends || it.sends_to.is_some()) {
        state.add_receipts(Vec::new())?;
    }
    match (&state.obstacle, state.earlier()) {
        (Some(obstacle), _) => {
            (job.host.notify)(&format!("starting from the first row: since the last run, {obstacle}"))
        }
        (_, Some(earlier)) => {
            (job.host.notify)(&format!("going on after {}", counted(earlier.records() as usize, "row")))
        }
        _ => {}
    }
    Ok(state)
}

impl Keeping {
    /// `sunk` is the export, if no step writes it.
    pub fn new(
        job: Option<Job>,
        source: &dyn Source,
        steps: &mut [Step],
        sunk: Option<&Path>,
        work: &mut WorkDir,
        options: &Checked,
        supervision: Option<Supervision>,
    ) -> Result<Self> {
        let results = options.cache_dir.as_ref().unwrap_or(&options.work_dir).join(REMEMBERED);
        let results = Arc::new(Database::new(results, options.cache_dir.is_some(), options.start != Start::Afresh));
        // A fault in the listing is met again by the engine, which has it in the summary.
        let splits = job.as_ref().and_then(|_| source.splits().ok());
        let (job, input) = (job.filter(|_| splits.is_some()), splits.as_ref().and_then(|_| source.version()));
        // On a cluster, the parts that the workers leave stand for them.
        let takes_checkpoints = input.is_some()
            && sunk.is_none()
            && options.executor == Executor::Default
            && job.as_ref().is_some_and(|it| it.takes_checkpoints(steps));
        let takes_notes = job.as_ref().is_some_and(|job| job.takes_notes) && !source.is_open_ended();
        options.list_files(takes_checkpoints, takes_checkpoints || takes_notes);
        let start =
            if supervision.as_ref().is_some_and(|it| it.crash.is_some()) { Start::Resume } else { options.start };
        let job = job.filter(|_| !source.is_open_ended());
        let identity = job.as_ref().map(|job| identity_of(job, steps)).transpose()?;
        let state =
            job.zip(identity).map(|(job, it)| take_up(&job, (it, input), start, steps, work, options)).transpose()?;
        work.keep_rejects(state.as_ref().and_then(Journal::earlier).map_or(0, |earlier| earlier.rejects))?;

        // A second run would send again what the first has sent down a pipe.
        let mut outputs = steps.iter().filter_map(|step| step.operator.traits().output).chain(sunk.map(Path::to_owned));
        let can_repeat = input.is_some() && outputs.all(|path| path.is_dir() || location::is_repeatable(&path));
        let watch = |it: Supervision| Watch::new(it.file, it.crash.as_deref(), options.media_timeout);
        let watch = supervision.filter(|_| can_repeat).map(watch).transpose()?;
        Ok(Self { results, splits, state, takes_checkpoints, watch, identity, start })
    }

    pub fn safeguards(&mut self, stops_early: bool) -> Safeguards<'_> {
        Safeguards {
            splits: self.splits.take(),
            journal: self.state.as_ref().filter(|_| self.takes_checkpoints).map(|state| state as _),
            watch: self.watch.as_ref(),
            past: Past {
                results: Some(self.results.clone()),
                began: self.state.as_ref().map(Unfinished::began),
                is_taken_up: self.state.as_ref().is_some_and(|state| state.is_taken_up),
                rows: 0,
            },
            stops_early,
            onlooker: None,
        }
    }

    /// Nothing is appended twice, although an earlier run may have been killed while it published.
    pub fn publish(&self, steps: &mut [Step], mirror: &Mirror) -> Result<()> {
        for (place, Step { operator, .. }) in steps.iter_mut().enumerate() {
            let mut earlier = Vec::new();
            // Only now, since the step before may have added to the same file.
            if let Some(state) = self.state.as_ref().filter(|_| operator.traits().appends) {
                earlier = state.add_receipts(vec![(place, operator.receipt())])?.remove(&place).unwrap_or_default();
                mirror.send_state()?;
            }
            operator.publish_again(&earlier)?;
        }
        Ok(())
    }

    /// For a run that `error` has broken. Returns whether the next would find work done.
    pub fn suspend(self, steps: &mut [Step], error: &Error) -> Result<bool> {
        let (Some(mut state), is_mistake) = (self.state, error.kind == ErrorKind::Usage) else { return Ok(false) };
        is_mistake.then(|| state.drop_checkpoint()).transpose()?;
        steps.iter_mut().filter(|_| state.has_checkpoint()).for_each(|step| step.operator.suspend());
        Ok(state.holds_work() && !is_mistake)
    }

    pub fn finish(self, steps: Vec<Step>, has_failed_rows: bool) -> Result<()> {
        // So that the process ends soon after the job is known to have finished.
        drop((steps, self.results));
        self.state.map_or(Ok(()), |state| state.finish(has_failed_rows))
    }
}
