//! A source of numbers, scripted steps, and a way to run them.

use std::sync::Arc;

use tamis_core::{
    Batch, Chunk, Chunks, Context, Flow, Operator, Outcome, Part, Reject, RejectSink, Result, Row, RowId, Sink, Source,
    Split, Step, Traits, Value,
};
use tamis_engine::{Job, Summary};

/// The numbers from 0, in splits of ten rows that are read three at a time.
struct Numbers(u64);

impl Source for Numbers {
    fn splits(&self) -> Result<Vec<Split>> {
        let split =
            |input| Split { path: "numbers".into(), name: "numbers".into(), part: Part::Records, input, weight: 1 };
        Ok((0..self.0 as usize).step_by(10).map(split).collect())
    }

    fn read(&self, split: Arc<Split>, _: &Context) -> Result<Chunks> {
        let numbers = (split.input as u64..self.0).take(10);
        let rows: Vec<_> = numbers.map(|n| Row::new(RowId::new(&split, n), Value::Int(n as i64))).collect();
        let chunk = |rows: &[Row]| Ok(Chunk::from(Batch { rows: rows.to_vec(), ..Batch::default() }));
        Ok(Box::new(rows.chunks(3).map(chunk).collect::<Vec<_>>().into_iter()))
    }

    fn describe(&self) -> Result<String> {
        Ok("numbers".to_owned())
    }
}

struct Scripted<F>(Traits, F);

impl<F: Fn(&mut Row) -> Result<Outcome> + Send + Sync> Operator for Scripted<F> {
    fn traits(&self) -> Traits {
        self.0.clone()
    }

    fn process(&self, row: &mut Row, _: &Context) -> Result<Outcome> {
        self.1(row)
    }
}

pub fn step(traits: Traits, process: impl Fn(&mut Row) -> Result<Outcome> + Send + Sync + 'static) -> Step {
    Step::new("step", Scripted(traits, process), true)
}

pub fn number(row: &Row) -> i64 {
    row.value.as_f64().unwrap() as i64
}

struct Each<F>(F);

impl<F: FnMut(Row) + Send> Sink for Each<F> {
    fn write(&mut self, rows: Vec<Row>) -> Result<()> {
        rows.into_iter().for_each(&mut self.0);
        Ok(())
    }

    fn publish(self: Box<Self>) -> Result<()> {
        unreachable!("the executor does not publish")
    }
}

struct Reasons(Vec<String>);

impl RejectSink for Reasons {
    fn write(&mut self, reject: Reject) -> Result<()> {
        self.0.push(reject.reason);
        Ok(())
    }
}

pub fn run(
    rows: u64,
    flow: &Flow,
    mut steps: Vec<Step>,
    threads: usize,
    take: impl FnMut(Row) + Send,
) -> (Summary, Result<()>, Vec<String>) {
    let (mut reasons, done) = (Reasons(Vec::new()), std::cell::Cell::new(0.0));
    let job = Job {
        source: &Numbers(rows),
        steps: &mut steps,
        flow,
        serial: false,
        sink: Some(&mut Each(take)),
        drops_to_list: u64::MAX,
        memory_limit: 1 << 30,
        rejects: &mut reasons,
        threads,
        skip_errors: true,
        stop: Arc::default(),
        safeguards: Default::default(),
        on_progress: &|progress| assert!(progress.done >= done.replace(progress.done)),
    };
    let (summary, result) = job.run();
    assert!(result.is_err() || (done.get() - 1.0).abs() < 1e-9);
    (summary, result, reasons.0)
}
