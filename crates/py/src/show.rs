//! What the commands print. Results go to standard output, and everything else to standard error.

use std::io::Write;
use std::path::Path;

use console::{Alignment, measure_text_width, pad_str, style};
use tamis_core::{Error, Result, counted};
use tamis_plan::manual::Page;
use tamis_plan::{Ending, Plan, Report, Sampled};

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

pub fn ignored_files(plan: &Plan) {
    if let Some(first) = plan.ignored.first() {
        message(&format!("ignoring {}, such as {}", counted(plan.ignored.len(), "file"), first.display()));
    }
}

pub fn plan(plan: &Plan) -> Result<()> {
    ignored_files(plan);
    output(&format!("{}No mistakes found.\n", plan.outline()?));
    Ok(())
}

pub fn report(report: &Report) {
    let summary = &report.summary;
    if summary.rows_in > 0 {
        let width = summary.operators.iter().map(|step| measure_text_width(&step.name)).max().unwrap_or(0);
        message(&format!("{:width$}        in      kept   dropped    failed   seconds", "step"));
        for step in &summary.operators {
            let counts =
                [step.rows_in, step.rows_out, step.dropped, step.failed].map(|count| format!("{count:>10}")).concat();
            let notes: Vec<_> =
                step.counters.iter().map(|(name, count)| format!("{count} {}", name.replace('_', " "))).collect();
            let name = pad_str(&step.name, width, Alignment::Left, None);
            message(format!("{name}{counts}{:>10.1}  {}", step.seconds, notes.join(", ")).trim_end());
        }
    }
    for failure in &report.first_failures {
        message(&format!("failed: {}: {}", failure.source, failure.reason));
    }
    if summary.dropped + summary.failed > 0 {
        let (dropped, failed, path) = (summary.dropped, summary.failed, report.rejects_path.display());
        let listed = if report.export.is_some() { "listed" } else { "the failed and the first dropped are listed" };
        message(&format!("{dropped} dropped and {failed} failed, {listed} in {path}"));
    }
    if report.can_resume {
        message("the same command goes on from the work that is done");
    }
    if !matches!(report.ending, Ending::Broke(_)) {
        let writers = summary.operators.iter().filter_map(|step| Some((step.rows_out, step.output.as_ref()?)));
        let others = writers.filter(|(_, path)| Some(*path) != report.export.as_ref());
        let outputs = others.chain(report.export.iter().map(|path| (summary.rows_out, path)));
        let wrote: Vec<_> =
            outputs.map(|(rows, path)| format!("{} to {}", counted(rows as usize, "row"), path.display())).collect();
        let wrote = if wrote.is_empty() { "done".to_owned() } else { format!("wrote {}", wrote.join(", ")) };
        message(&format!("{wrote} in {:.1} s", summary.seconds));
    }
}

pub fn sampled(sampled: &Sampled, folder: &Path) {
    let (rows, folder) = (counted(sampled.rows, "row"), folder.to_string_lossy());
    let folder = shlex::try_quote(&folder).unwrap_or_default();
    message(&format!(
        "that was a sample of {rows} of about {:.0}; see it with\n  tamis view {folder}",
        sampled.all_rows
    ));
}

pub fn index() {
    for (heading, pages) in Page::all() {
        let width = pages.iter().map(|page| page.name.len()).max().unwrap_or(0);
        let lines: String = pages.iter().map(|page| format!("{:width$}  {}\n", page.name, page.summary())).collect();
        output(&format!("{heading}\n{lines}\n"));
    }
    output("`tamis ops NAME` shows one's options; `tamis ops recipe` and `tamis ops flow` show a file's own.\n");
}

pub fn page(page: &Page) {
    let mut text = format!("{}\n\n{}\n\n", page.name, textwrap::fill(&page.description, WIDTH));
    let common = page.takes_common.then(Page::common);
    let pages = || [page].into_iter().chain(&common);
    for line in pages().flat_map(|page| &page.lines) {
        let default = line.default.as_ref().map(|default| format!("; default {default}")).unwrap_or_default();
        let meaning = textwrap::indent(&textwrap::fill(&line.meaning, WIDTH - 6), "      ");
        text += &format!("  {} ({}{default})\n{meaning}\n", line.name, line.takes);
    }
    let without_effect: Vec<_> = pages().flat_map(|page| page.without_effect.clone()).collect();
    if !without_effect.is_empty() {
        let accepted = format!("Accepted, without effect: {}.", without_effect.join(", "));
        text += &format!("\n{}\n", textwrap::fill(&accepted, WIDTH));
    }
    output(&text);
}
