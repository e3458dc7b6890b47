//! The executor on made-up steps: order, accounting, memory and failures, with any number of threads.

mod common;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use common::{number, step};
use tamis_core::{Error, ErrorKind, Flow, Outcome, Result, Row, Step, Traits, Value};
use tamis_engine::Summary;

fn heavy() -> Traits {
    Traits { heavy: true, ..Traits::default() }
}

fn run(
    rows: u64,
    steps: Vec<Step>,
    threads: usize,
    take: impl FnMut(Row) + Send,
) -> (Summary, Result<()>, Vec<String>) {
    common::run(rows, &Flow::Chain((0..steps.len()).map(Flow::Step).collect()), steps, threads, take)
}

/// What a seeded step makes of `n`: its children, or `None` for a failure.
fn fate(seed: u64, fans_out: bool, n: i64) -> Option<Vec<i64>> {
    let mut random = fastrand::Rng::with_seed(seed ^ n as u64);
    let count = if fans_out { random.i64(0..4) } else { i64::from(random.u8(..8) > 0) };
    (random.u8(..10) > 0).then(|| (0..count).map(|child| if fans_out { n * 4 + child } else { n }).collect())
}

fn seeded_step(seed: u64, traits: Traits) -> Step {
    let fans_out = traits.fans_out;
    step(traits, move |row| {
        std::thread::sleep(Duration::from_micros(fastrand::u64(..60)));
        let children =
            fate(seed, fans_out, number(row)).ok_or_else(|| Error::row(format!("failed {}", number(row))))?;
        Ok(match children[..] {
            [] => Outcome::Drop(format!("dropped {}", number(row)).into()),
            _ if !fans_out => Outcome::Keep,
            _ => Outcome::Replace(children.iter().map(|&n| Ok(Row { value: n.into(), ..row.clone() })).collect()),
        })
    })
}

#[test]
fn any_plan_gives_what_a_plain_loop_does_on_any_number_of_threads() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut traits = || {
            let concurrency = (random.u8(..4) == 0).then_some(3);
            Traits { heavy: random.bool(), fans_out: random.bool(), concurrency, ..Traits::default() }
        };
        let plan: Vec<_> = (seed * 8..).take(seed as usize % 5).map(|seed| (seed, traits())).collect();
        let through = |rows: Vec<i64>, (seed, traits): &(u64, Traits)| {
            rows.into_iter().filter_map(|n| fate(*seed, traits.fans_out, n)).flatten().collect()
        };
        let wanted = plan.iter().fold((0..47).collect(), through);

        let [one, many] = [1, 5].map(|threads| {
            let (steps, mut rows) =
                (plan.iter().cloned().map(|(seed, it)| seeded_step(seed, it)).collect(), Vec::new());
            let (summary, result, reasons) = run(47, steps, threads, |row| rows.push((number(&row), row.id.stable())));
            result.unwrap();
            assert!(rows.iter().map(|row| &row.0).eq(&wanted));
            assert_eq!(
                (summary.rows_out, summary.dropped + summary.failed),
                (wanted.len() as u64, reasons.len() as u64)
            );
            (rows, reasons)
        });
        assert_eq!(one, many);
    }
}

#[test]
fn a_slow_row_or_a_slow_server_holds_the_input_back() {
    for concurrency in [None, Some(2)] {
        let made = Arc::new(AtomicI64::new(0));
        let counted = made.clone();
        let grow = step(heavy(), move |row| {
            counted.fetch_add(1, SeqCst);
            row.value = Value::Bytes(Arc::new(vec![0; 8 << 20].into()));
            Ok(Outcome::Keep)
        });
        let wait = step(Traits { concurrency, ..heavy() }, |row| {
            std::thread::sleep(Duration::from_millis(if row.id.ordinal == 0 { 300 } else { 1 }));
            Ok(Outcome::Keep)
        });
        let mut most = 0;
        run(300, vec![grow, wait], 2, |_| most = most.max(made.fetch_sub(1, SeqCst))).1.unwrap();
        assert!(most < 40, "{most} rows of 8 MB were in flight");
    }
}

#[test]
fn a_panic_costs_its_row_and_a_run_error_stops_the_run() {
    let panics = step(heavy(), |row| if number(row) == 3 { panic!("three") } else { Ok(Outcome::Keep) });
    let (summary, result, reasons) = run(10, vec![panics], 2, drop);
    assert!(result.is_ok() && summary.rows_out == 9 && reasons[0].starts_with("internal error: three"));

    let breaks = step(heavy(), |row| if number(row) == 3 { Err(Error::run("outage")) } else { Ok(Outcome::Keep) });
    let (summary, result, _) = run(1_000_000, vec![breaks], 2, drop);
    let error = result.unwrap_err();
    assert!(error.kind == ErrorKind::Run && error.message == "step: outage" && summary.rows_in < 1_000_000);
}

#[test]
fn a_failed_part_counts_as_its_share_of_an_input_row() {
    let split = step(Traits { fans_out: true, ..heavy() }, |row| match number(row) {
        0 => Err(Error::row("whole")),
        _ => Ok(Outcome::Replace(vec![Ok(row.clone()); 5])),
    });
    let first_parts =
        step(heavy(), |row| if row.id.lineage[..] == [0] { Err(Error::row("part")) } else { Ok(Outcome::Keep) });
    let (summary, ..) = run(10, vec![split, first_parts], 2, drop);
    assert!((summary.failed_share - (1.0 + 9.0 / 5.0) / 10.0).abs() < 1e-9);
}
