//! Opens the steps, streams the input through them, and closes them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use parking_lot::Mutex;
use tamis_core::{Error, Flow, Past, RejectSink, Result, Sink, Source, Split, Step, guarded};

use crate::driver::Driver;
use crate::journal::Keeper;
use crate::machine::Machine;
use crate::program::{Instruction, Program};
use crate::step::{Running, Tally};
use crate::task::{Outlet, Tasks};
use crate::{Counts, Journal, Onlooker, Progress, StepSummary, Summary, Watch};

/// Room for deeply nested records and for the interpreter.
pub const STACK_BYTES: usize = 16 << 20;

pub struct Job<'a> {
    pub source: &'a dyn Source,
    pub steps: &'a mut [Step],
    pub flow: &'a Flow,
    /// Whether steps share state in a way that their traits do not show, so that all must run record by record.
    pub serial: bool,
    /// Takes what comes out of the flow.
    pub sink: Option<&'a mut dyn Sink>,
    pub rejects: &'a mut dyn RejectSink,
    /// How many of each step's dropped rows go to `rejects`: the first.
    pub drops_to_list: u64,
    pub threads: usize,
    /// For the whole process, in bytes.
    pub memory_limit: u64,
    /// Whether the run goes on after a record that cannot be read.
    pub skip_errors: bool,
    /// Raised from outside to interrupt the run, and by the run itself when it breaks. With an open-ended source it
    /// only ends the input, and the steps finish.
    pub stop: Arc<AtomicBool>,
    pub on_progress: &'a dyn Fn(Progress),
    pub safeguards: Safeguards<'a>,
}

/// What keeps work from being lost or wasted.
#[derive(Default)]
pub struct Safeguards<'a> {
    /// The source's splits, if they are listed already.
    pub splits: Option<Vec<Split>>,
    /// Only for steps that all can go on from a checkpoint, and without a sink.
    pub journal: Option<&'a dyn Journal>,
    pub watch: Option<&'a Watch>,
    pub past: Past,
    /// Whether a long run stops if its first rows nearly all fail.
    pub stops_early: bool,
    pub onlooker: Option<Arc<dyn Onlooker>>,
}

/// What the steps have done so far.
fn counts_of(program: &Program, reading: &Tally, tallies: &[Tally]) -> Counts {
    let steps = program.steps.iter().map(|&step| (step, tallies[step].summary())).collect();
    Counts { reading: reading.summary(), steps, ..Counts::default() }
}

/// What a part of a job does with the steps of its flow.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Open,
    Stream,
    Close,
}

impl Job<'_> {
    /// Runs to the end and closes the steps, without publishing. The summary is that of the work done, even if the
    /// run broke.
    pub fn run(mut self) -> (Summary, Result<()>) {
        let (counts, result) = self.run_part(&[Phase::Open, Phase::Stream, Phase::Close]);
        (counts.summary(self.steps, self.flow), result)
    }

    pub fn run_part(&mut self, phases: &[Phase]) -> (Counts, Result<()>) {
        let program = Program::new(self.flow, self.steps, self.serial);
        let stop = if self.source.is_open_ended() { Arc::default() } else { self.stop.clone() };
        let tally =
            |(at, step): (usize, &Step)| Tally::new(at, &step.name, step.skip_errors, self.drops_to_list, &stop);
        let mut tallies: Vec<_> = self.steps.iter().enumerate().map(tally).collect();
        let mut reading = Tally::new(tallies.len(), "read", self.skip_errors, self.drops_to_list, &self.stop);
        for tally in tallies.iter_mut().chain([&mut reading]) {
            (tally.cx.past, tally.onlooker) = (self.safeguards.past.clone(), self.safeguards.onlooker.clone());
            self.safeguards.journal.and_then(Journal::earlier).iter().for_each(|earlier| earlier.restore(tally));
        }
        let takes_whole =
            |it: &Instruction| matches!(it, Instruction::Step(step) if self.steps[*step].operator.traits().takes_whole);
        reading.cx.passes_whole =
            self.sink.is_none() && self.safeguards.journal.is_none() && program.code.iter().all(takes_whole);
        reading.onlooker.iter().for_each(|it| it.counted(&counts_of(&program, &reading, &tallies)));

        let (mut load_seconds, mut counts) = (vec![0.0; tallies.len()], Counts::default());
        let result = self.safeguards.splits.take().map_or_else(|| self.source.splits(), Ok).and_then(|splits| {
            if phases.contains(&Phase::Open) {
                self.open(&program, &tallies, &mut load_seconds)?;
            }
            if phases.contains(&Phase::Stream) {
                self.stream(&program, &reading, &tallies, splits, &stop, &mut counts)?;
            }
            program.steps.iter().rev().filter(|_| phases.contains(&Phase::Close)).try_for_each(|&step| {
                let (operator, tally) = (&mut self.steps[step].operator, &tallies[step]);
                guarded(Error::run, || tally.cx.timed(|| operator.close(&tally.cx))).map_err(|it| tally.blame(it))
            })
        });
        let summary =
            |&step: &usize| (step, StepSummary { load_seconds: load_seconds[step], ..tallies[step].summary() });
        (Counts { reading: reading.summary(), steps: program.steps.iter().map(summary).collect(), ..counts }, result)
    }

    /// Not on the pool: steps that share a model wait for each other, and a waiting pool thread can deadlock.
    fn open(&mut self, program: &Program, tallies: &[Tally], seconds: &mut [f64]) -> Result<()> {
        let steps = self.steps.iter_mut().zip(tallies).zip(seconds).enumerate();
        std::thread::scope(|threads| {
            let opening =
                steps.filter(|(place, _)| program.steps.contains(place)).map(|(_, ((step, tally), seconds))| {
                    std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, move || {
                        let began = Instant::now();
                        let opened = guarded(Error::run, || step.operator.open(&tally.cx));
                        *seconds = began.elapsed().as_secs_f64();
                        opened.map_err(|error| tally.blame(error))
                    })
                });
            let opening = opening.collect::<Result<Vec<_>, _>>().map_err(Error::run)?;
            opening.into_iter().try_for_each(|thread| thread.join().expect("panics are caught"))
        })
    }

    fn stream(
        &mut self,
        program: &Program,
        reading: &Tally,
        tallies: &[Tally],
        splits: Vec<Split>,
        stop: &AtomicBool,
        counts: &mut Counts,
    ) -> Result<()> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).stack_size(STACK_BYTES);
        let pool = pool.thread_name(|index| format!("tamis-{index}")).build().map_err(Error::run)?;
        let Safeguards { journal, watch, stops_early, .. } = self.safeguards;
        let running = |(step, tally): (_, _)| {
            let Step { operator, .. }: &Step = step;
            let traits = operator.traits();
            Running { operator: &**operator, watch: watch.filter(|_| traits.heavy), traits, tally }
        };
        let steps: Vec<_> = self.steps.iter().zip(tallies).map(running).collect();
        let (operators, all) = (steps.iter().map(|step| step.operator), tallies.iter().chain([reading]));
        let earlier = journal.and_then(Journal::earlier).cloned().unwrap_or_default();
        let sink = self.sink.as_mut().map(|sink| &mut **sink as &mut dyn Sink);
        let tasks = Tasks {
            source: self.source,
            reading,
            keeper: journal.map(|journal| Keeper::new(journal, operators.collect(), all.clone().collect())),
            machine: Machine { program, steps },
            is_judging: (stops_early && earlier.records() == 0).into(),
            has_sink: sink.is_some(),
            outlet: Mutex::new(Outlet { sink, rejects: self.rejects, false_start: Default::default() }),
            progress: Progress { inputs: earlier.records() as f64, rows_out: earlier.rows_out, ..Progress::default() }
                .into(),
            unreadable: earlier.unreadable.into(),
        };
        let driver = Driver::new(tasks, splits, (self.threads, self.memory_limit), [stop, &self.stop], watch);
        let report = || {
            let rejects = all.clone().map(Tally::summary).map(|it| it.dropped + it.failed).sum();
            let progress = *driver.tasks.progress.lock();
            if let Some(onlooker) = &reading.onlooker {
                onlooker.counted(&Counts { rows_out: progress.rows_out, ..counts_of(program, reading, tallies) });
            }
            (self.on_progress)(Progress { rejects, ..progress });
        };
        report();
        let keeper = driver.tasks.keeper.as_ref();
        std::thread::scope(|threads| {
            keeper.map(|keeper| threads.spawn(|| keeper.keep_saving().map_err(|error| driver.fail(error))));
            pool.in_place_scope(|cores| driver.drive(cores, &report));
            keeper.iter().for_each(|keeper| keeper.end());
        });
        report();
        counts.rows_out = driver.tasks.progress.lock().rows_out;
        counts.unreadable_share = driver.unreadable_share();
        // What broke the run may keep this from being saved, and then the checkpoint before stands.
        driver.outcome().inspect_err(|_| _ = keeper.map(Keeper::save))
    }
}
