//! What the commands print. Results go to standard output, and everything else to standard error.

use std::io::Write;
use std::path::Path;

use console::style;
use tamis_core::Error;
use tamis_io::Format;
use tamis_plan::manual::Page;
use tamis_plan::{Ending, Plan, Report};

const WIDTH: usize = 100;

/// File names and replies may hold escape codes, which a terminal would obey.
fn plain(text: &str) -> String {
    let is_plain = |letter: char| letter == '\n' || !letter.is_control();
    text.chars()
        .map(|letter| if is_plain(letter) { letter.to_string() } else { letter.escape_default().to_string() })
        .collect()
}

// A closed pipe is no reason to stop, so write errors are ignored.
pub fn output(text: &str) {
    let _ = std::io::stdout().write_all(plain(text).as_bytes());
}

pub fn message(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", plain(text));
}

pub fn error(error: &Error) {
    let _ = writeln!(std::io::stderr(), "{} {}", style("error:").red().bold().for_stderr(), plain(&error.message));
    if let Some(hint) = &error.hint {
        let _ = writeln!(std::io::stderr(), "{} {}", style("hint:").cyan().bold().for_stderr(), plain(hint));
    }
}

fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

pub fn ignored_files(plan: &Plan) {
    if let Some(ignored @ [first, ..]) = plan.dataset.as_ref().map(|dataset| &dataset.ignored[..]) {
        message(&format!("ignoring {}, such as {}", counted(ignored.len() as u64, "file"), first.display()));
    }
}

pub fn plan(plan: &Plan) {
    ignored_files(plan);
    let kinds = [(Format::Video, "video"), (Format::Jsonl, "JSONL file"), (Format::Parquet, "Parquet file")];
    let input = plan.dataset.as_ref().map_or("nothing yet: give `--dataset_path` to run it".to_owned(), |dataset| {
        let found = kinds.iter().filter(|(format, _)| dataset.count(*format) > 0);
        found.map(|(format, kind)| counted(dataset.count(*format) as u64, kind)).collect::<Vec<_>>().join(", ")
    });
    let mut text = format!("read     {input}\n");
    for (number, step) in (1..).zip(&plan.steps[..plan.steps.len() - 1]) {
        let note = step.operator.traits().note.map(|note| format!("  ({note})")).unwrap_or_default();
        text += &format!("{number:>4}.    {}{note}\n", step.name);
    }
    let (export, work, threads) = (plan.export.path.display(), plan.work_dir.display(), plan.settings.threads);
    output(&format!("{text}export   {export}\nwork     {work}\nthreads  {threads}\nNo mistakes found.\n"));
}

pub fn report(report: &Report, export: &Path) {
    let summary = &report.summary;
    if summary.rows_in > 0 {
        let width = summary.operators.iter().map(|step| step.name.len()).max().unwrap_or(0);
        message(&format!("{:width$}        in      kept   dropped    failed   seconds", "step"));
        for step in &summary.operators {
            let counts =
                [step.rows_in, step.rows_out, step.dropped, step.failed].map(|count| format!("{count:>10}")).concat();
            let notes: Vec<_> =
                step.counters.iter().map(|(name, count)| format!("{count} {}", name.replace('_', " "))).collect();
            message(format!("{:width$}{counts}{:>10.1}  {}", step.name, step.seconds, notes.join(", ")).trim_end());
        }
    }
    for failure in &report.first_failures {
        message(&format!("failed: {}: {}", failure.source, failure.reason));
    }
    if summary.dropped + summary.failed > 0 {
        message(&format!(
            "{} dropped and {} failed, listed in {}",
            summary.dropped,
            summary.failed,
            report.rejects_path.display()
        ));
    }
    if !matches!(report.ending, Ending::Broke(_)) {
        message(&format!(
            "wrote {} to {} in {:.1} s",
            counted(summary.rows_out, "row"),
            export.display(),
            summary.seconds
        ));
    }
}

pub fn operators(pages: &[Page]) {
    let width = pages.iter().map(|page| page.name.len()).max().unwrap_or(0);
    pages.iter().for_each(|page| output(&format!("{:width$}  {}\n", page.name, page.summary())));
    output("\n`tamis ops NAME` shows an operator's options, and `tamis ops recipe` a recipe's own.\n");
}

pub fn page(page: &Page) {
    let mut text = format!("{}\n\n{}\n\n", page.name, textwrap::fill(&page.description, WIDTH));
    let common = (page.name != "recipe").then(Page::common);
    let pages = || [page].into_iter().chain(&common);
    for line in pages().flat_map(|page| &page.lines) {
        let default = line.default.as_ref().map(|default| format!("; default {default}")).unwrap_or_default();
        let meaning = textwrap::indent(&textwrap::fill(&line.meaning, WIDTH - 6), "      ");
        text += &format!("  {} ({}{default})\n{meaning}\n", line.name, line.takes);
    }
    let without_effect: Vec<_> = pages().flat_map(|page| page.without_effect.clone()).collect();
    output(&format!(
        "{text}\n{}\n",
        textwrap::fill(&format!("Accepted, without effect: {}.", without_effect.join(", ")), WIDTH)
    ));
}
