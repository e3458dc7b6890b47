//! `tamis estimate`.

use std::time::Duration;

use bytesize::ByteSize;
use console::{Alignment, measure_text_width, pad_str};
use tamis_core::counted;
use tamis_plan::Estimate;

use crate::show;

fn time(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// Of this process, and of a worker for each thread.
fn peak_bytes(threads: usize) -> u64 {
    let [own, worker] = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(|who| {
        // SAFETY: the struct is plain numbers, and the call only fills it.
        unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage.ru_maxrss as u64 * 1024
        }
    });
    own + worker * threads as u64
}

pub fn show(estimate: &Estimate, deadline: Option<Duration>) {
    let Estimate { steps, seconds, start_seconds, threads, .. } = estimate;
    let width = steps.iter().map(|step| measure_text_width(&step.name)).max().unwrap_or(0).max(4);
    let line = |name: &str, cells: [String; 4]| {
        format!("{}{}\n", pad_str(name, width, Alignment::Left, None), cells.map(|it| format!("{it:>14}")).concat())
    };
    let mut text = line("step", ["rows in", "rows out", "CPU hours", "GPU hours"].map(str::to_owned));
    for step in steps {
        let [cpu, device] = [step.cpu_seconds, step.device_seconds].map(|seconds| format!("{:.4}", seconds / 3600.0));
        text += &line(&step.name, [format!("{:.0}", step.rows_in), format!("{:.0}", step.rows_out), cpu, device]);
    }
    let size = |bytes: u64| ByteSize(bytes).display().si().to_string();
    let slowest = steps.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)).expect("one step reads");
    text += &format!("\nsample      {}, of which {} failed\n", counted(estimate.sample_rows, "row"), estimate.failed);
    text += &format!("time        {} on {}\n", time(start_seconds + seconds), counted(*threads, "core"));
    text += &format!("bottleneck  {}, {}\n", slowest.name, time(slowest.seconds));
    text += &format!("output      {}\nmemory      {}", size(estimate.output_bytes as u64), size(peak_bytes(*threads)));
    text += &estimate.memory_limit.map_or("\n".to_owned(), |limit| {
        format!(" in the sample; steps that hold rows may grow to {}, and give fewer rows than above\n", size(limit))
    });
    if let Some(deadline) = deadline.map(|it| it.as_secs_f64()) {
        let machines = match deadline - start_seconds {
            ..=0.0 => format!("none can, as starting takes {}", time(*start_seconds)),
            left => format!("{} like this one", (seconds / left).ceil().max(1.0)),
        };
        text += &format!("machines    {machines}, to finish in {}\n", time(deadline));
    }
    show::output(&text);
}
