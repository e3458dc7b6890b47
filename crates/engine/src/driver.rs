//! The loop that feeds the pool and the sink.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use tamis_core::{Batches, Error, Reject, RejectSink, Result, Row, Sink, Source, Split, Step, Value};

use crate::Summary;
use crate::queues::{Key, Queues};
use crate::stage::{Running, Stage, Tally, guarded};

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The finished part of the input, from 0 to 1.
    pub done: f64,
    pub rows_total: u64,
    pub rows_out: u64,
    pub rejects: u64,
}

pub struct Job<'a> {
    pub source: &'a dyn Source,
    pub steps: Vec<Step>,
    pub sink: &'a mut dyn Sink,
    pub rejects: &'a mut dyn RejectSink,
    pub threads: usize,
    /// Whether the run goes on after a record that cannot be read.
    pub skip_errors: bool,
    /// Raised from outside to interrupt the run, and by the run itself when it breaks.
    pub stop: Arc<AtomicBool>,
    pub on_progress: &'a dyn Fn(Progress),
}

enum Input {
    Split(Arc<Split>, Option<Batches>),
    Rows(Vec<Row>),
}

struct Work {
    input: Input,
    /// Its part of the whole job.
    share: f64,
}

#[derive(Default)]
struct Output {
    rows: Vec<Row>,
    rejects: Vec<Reject>,
    share: f64,
    /// The unread part of a split.
    rest: Option<Work>,
}

/// Everything that tasks share.
struct Tasks<'a> {
    source: &'a dyn Source,
    reading: &'a Tally,
    stages: Vec<Stage<'a>>,
}

impl Tasks<'_> {
    /// Lane 0 reads; lane `n` is the `n`th stage.
    fn run(&self, lane: usize, Work { input, share }: Work) -> Result<Output> {
        match input {
            Input::Split(split, batches) => self.reading.cx.timed(|| self.read(split, batches, share)),
            Input::Rows(rows) => {
                let mut rejects = Vec::new();
                let rows = self.stages[lane - 1].apply(rows, &mut rejects)?;
                Ok(Output { rows, rejects, share, rest: None })
            }
        }
    }

    fn read(&self, split: Arc<Split>, batches: Option<Batches>, share: f64) -> Result<Output> {
        let mut batches = batches.map_or_else(|| self.source.read(split.clone()), Ok)?;
        let Some(batch) = batches.next().transpose()? else { return Ok(Output { share, ..Output::default() }) };
        let count = batch.rows.len() + batch.unreadable.len();
        self.reading.rows_in.fetch_add(count as u64, Relaxed);
        self.reading.rows_out.fetch_add(batch.rows.len() as u64, Relaxed);

        let ids = || batch.rows.iter().map(|row| &row.id).chain(batch.unreadable.iter().map(|(id, _)| id));
        let first = ids().map(|id| id.ordinal).min().unwrap_or(split.rows.start);
        let taken = share * (count as f64 / split.rows.end.saturating_sub(first).max(1) as f64).min(1.0);
        let unreadable = batch.unreadable.into_iter();
        let rejects = unreadable.map(|(id, error)| self.reading.fail(&Row { id, value: Value::Null }, error));
        let rest = Work { input: Input::Split(split, Some(batches)), share: share - taken };
        Ok(Output { rejects: rejects.collect::<Result<_>>()?, rows: batch.rows, share: taken, rest: Some(rest) })
    }

    /// Queues what a task gave, and returns the share of the job that is now finished.
    fn route(&self, queues: &mut Queues<Work>, lane: usize, key: &Key, output: Output) -> f64 {
        let child = |place: usize| [key.as_slice(), &[place as u32]].concat();
        if let Some(rest) = output.rest {
            queues.push(0, vec![key[0], key[1] + 1], rest);
        }
        let Some(next) = self.stages.get(lane).filter(|_| !output.rows.is_empty()) else {
            queues.finish(child(0), output.rows, output.rejects);
            return output.share;
        };
        queues.finish(child(0), Vec::new(), output.rejects);
        let share_of_row = output.share / output.rows.len() as f64;
        let mut rows = output.rows.into_iter();
        for place in 1..=rows.len().div_ceil(next.packet_rows()) {
            let packet: Vec<_> = rows.by_ref().take(next.packet_rows()).collect();
            let share = share_of_row * packet.len() as f64;
            queues.push(lane + 1, child(place), Work { input: Input::Rows(packet), share });
        }
        0.0
    }
}

impl Job<'_> {
    /// Runs to the end without publishing. The summary is that of the work done, even if the run broke.
    pub fn run(mut self) -> (Summary, Result<()>) {
        let reading = Tally::new("read", self.skip_errors, &self.stop);
        let mut steps: Vec<_> = self.steps.drain(..).map(|step| Running::new(step, &self.stop)).collect();
        let result = self.prepare_and_drive(&reading, &mut steps);
        let operators = [reading.summary()].into_iter().chain(steps.iter().map(Running::summary)).collect();
        (Summary::new(operators), result)
    }

    fn prepare_and_drive(&mut self, reading: &Tally, steps: &mut [Running]) -> Result<()> {
        let splits = self.source.splits()?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).stack_size(16 << 20);
        let pool = pool.thread_name(|index| format!("tamis-{index}")).build().map_err(Error::run)?;
        // Not on the pool: steps that share a model wait for each other, and a waiting pool thread can deadlock.
        let mut opened = Vec::new();
        std::thread::scope(|threads| {
            let opening: Vec<_> = steps.iter_mut().map(|step| threads.spawn(|| step.open())).collect();
            opened.extend(opening.into_iter().map(|thread| thread.join().expect("`open` catches panics")));
        });
        opened.into_iter().collect::<Result<()>>()?;

        let tasks = Tasks { source: self.source, reading, stages: Stage::fuse(steps) };
        let (results, received) = mpsc::channel();
        std::thread::scope(|threads| {
            pool.in_place_scope_fifo(|cores| {
                let spawn = |lane: usize, key: Key, work: Work| {
                    let (tasks, results) = (&tasks, results.clone());
                    let task = move || drop(results.send((lane, key, guarded(Error::run, || tasks.run(lane, work)))));
                    if lane > 0 && tasks.stages[lane - 1].concurrency().is_some() {
                        threads.spawn(task);
                    } else {
                        cores.spawn_fifo(|_| task());
                    }
                };
                let result = self.drive(&tasks, splits, spawn, &received);
                self.stop.fetch_or(result.is_err(), Relaxed);
                result
            })
        })
    }

    fn drive(
        &mut self,
        tasks: &Tasks,
        splits: Vec<Split>,
        spawn: impl Fn(usize, Key, Work),
        results: &mpsc::Receiver<(usize, Key, Result<Output>)>,
    ) -> Result<()> {
        let weight = splits.iter().map(|split| split.weight).sum::<u64>().max(1) as f64;
        let rows_total = splits.iter().map(|split| split.rows.end - split.rows.start).sum();
        let mut progress = Progress { rows_total, ..Progress::default() };
        // Twice the threads, so that a thread never waits for this loop.
        let lanes = [None].into_iter().chain(tasks.stages.iter().map(Stage::concurrency));
        let mut queues = Queues::new(lanes, 2 * self.threads);
        let mut splits = (0..).zip(splits);
        loop {
            (self.on_progress)(progress);
            tasks.reading.cx.check_stop()?;
            loop {
                if queues.waiting(0) == 0
                    && let Some((index, split)) = splits.next()
                {
                    let share = split.weight as f64 / weight;
                    queues.push(0, vec![index, 0], Work { input: Input::Split(Arc::new(split), None), share });
                }
                let Some((lane, key, work)) = queues.start() else { break };
                spawn(lane, key, work);
            }
            if queues.running() == 0 {
                return Ok(());
            }
            let (lane, key, output) = results.recv().map_err(Error::run)?;
            queues.end(lane, &key);
            progress.done += tasks.route(&mut queues, lane, &key, output?);
            while let Some(finished) = queues.next_in_order() {
                progress.rows_out += finished.rows.len() as u64;
                progress.rejects += finished.rejects.len() as u64;
                finished.rejects.into_iter().try_for_each(|reject| self.rejects.write(reject))?;
                self.sink.write(finished.rows)?;
            }
        }
    }
}
