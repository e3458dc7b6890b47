//! `tamis run`, `check`, `estimate` and `ops`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clap::{Arg, ArgAction, ArgMatches, Command};
use tamis_core::{Context, Error, ErrorKind, Host, counted};
use tamis_plan::manual::{self, Page};
use tamis_plan::{Caller, Ending, Plan, SAMPLE_OUTPUT, Supervision};

use crate::progress::Bar;
use crate::show;

const DONE: u8 = 0;
pub const BROKE: u8 = 1;
const MISTAKE: u8 = 2;
const ROWS_FAILED: u8 = 3;
pub const INTERRUPTED: u8 = 130;

#[derive(Default)]
pub struct Stop {
    pub asked: Arc<AtomicBool>,
    /// Whether the run takes the first interruption for the end of its input, and may need time to finish.
    pub is_gentle: AtomicBool,
}

const OVERRIDES: &str = "\
Options override a recipe:
  --dataset_path videos/ --export_path clips.jsonl    any key that `tamis ops recipe` lists
  --video_duration_filter.min_duration 3              a parameter of every step of that name
A flow takes its arguments, and:
  --loader EXPRESSION --processor EXPRESSION          any key that `tamis ops flow` lists; FILE need not exist then
  -i, --input TEXT [--json]                           records in place of the loader's: lines, or JSON
  --skip 10 --limit 20                                only records 11 to 20
  --consts.NAME VALUE --NODE.PARAM VALUE              a const, or a parameter of a node or an operator
Both take:
  --allow_failed 2%                                   failed rows that still end in status 0
  --restart                                           start over, where a run would go on from an unfinished one
  --retry_failed                                      do only the rows again that failed in the last run
  --sample 200 [--keep_all]                           for `run`: try a sample, and leave the output alone
  --memory_limit 2GB --np 4 --work_dir DIR

Exit status: 0 done; 1 the run broke; 2 a mistake in the file or command; 3 written, but some rows failed.";

fn command() -> Command {
    let with_recipe = |name, about| {
        let options =
            Arg::new("OPTIONS").help("A flow's arguments, --KEY VALUE and --OPERATOR.PARAM VALUE").num_args(0..);
        let options = options.trailing_var_arg(true).allow_hyphen_values(true);
        Command::new(name)
            .about(about)
            .arg(Arg::new("FILE").help("A recipe or a flow").required(true))
            .arg(options)
            .after_help(OVERRIDES)
    };
    let markdown = Arg::new("markdown").long("markdown").action(ArgAction::SetTrue).help("Print the whole reference");
    Command::new("tamis")
        .about("Turns raw video and records into training data")
        .version(env!("CARGO_PKG_VERSION"))
        .no_binary_name(true)
        .bin_name("tamis")
        .arg_required_else_help(true)
        .subcommand(with_recipe("run", "Run a recipe or a flow"))
        .subcommand(with_recipe("check", "Find every mistake and print the plan; `--fetch` downloads its models"))
        .subcommand(with_recipe(
            "estimate",
            "Predict time, memory and output; takes `--sample ROWS` and `--deadline 2h`",
        ))
        .subcommand(
            Command::new("ops")
                .about("List the operators, loaders and functions, or show one's manual")
                .arg(Arg::new("NAME").help("One of them, `recipe` or `flow`"))
                .arg(markdown),
        )
        // Only listed here: `__main__.py` hands these to Python before this parser sees them.
        .subcommand(
            Command::new("view")
                .about("See in the browser what a run kept and dropped, and choose thresholds")
                .override_usage("tamis view [OPTIONS] WORK_DIR")
                .after_help("`tamis view --help` lists the options."),
        )
        .subcommand(
            Command::new("pack")
                .about("Check a custom operator, try it on a sample and write its tar; `--new` starts one")
                .override_usage("tamis pack [OPTIONS] DIR")
                .after_help("`tamis pack --help` lists the options."),
        )
        .subcommand(Command::new("examples").about("Copy the example recipes and flows to a folder"))
        .subcommand(Command::new("schema").about("Print the JSON Schema of recipes, for editors"))
        .subcommand(Command::new("completion").about("Print the completion script for bash, zsh or fish"))
}

pub fn main(arguments: Vec<String>, host: Host, stop: &Stop, supervision: Option<Supervision>) -> u8 {
    let matches = match command().try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { MISTAKE } else { DONE };
        }
    };
    let result = match matches.subcommand() {
        Some(("run", matches)) => run(matches, host, stop, supervision),
        Some(("check", matches)) => check(matches, &Host { notify: Arc::new(show::message), ..host }),
        Some(("estimate", matches)) => estimate(matches, host, stop),
        Some(("ops", matches)) => ops(matches).map(|()| DONE).map_err(|error| vec![error]),
        _ => Ok(MISTAKE),
    };
    result.unwrap_or_else(|errors| {
        errors.iter().for_each(show::error);
        match errors[0].kind {
            ErrorKind::Usage => MISTAKE,
            ErrorKind::Interrupted => INTERRUPTED,
            ErrorKind::Row | ErrorKind::Run => BROKE,
        }
    })
}

fn options(matches: &ArgMatches) -> Vec<String> {
    matches.get_many("OPTIONS").into_iter().flatten().cloned().collect()
}

fn plan(matches: &ArgMatches, options: &[String], host: &Host) -> Result<Plan, Vec<Error>> {
    tamis_plan::compile(matches.get_one::<String>("FILE").expect("required"), options, host)
}

/// Takes an option of the command itself out of those of the file.
fn take<T>(
    options: &mut Vec<String>,
    name: &str,
    takes: &str,
    read: fn(&str) -> Option<T>,
) -> Result<Option<T>, Vec<Error>> {
    let Some(place) = options.iter().position(|it| it.split('=').next() == Some(name)) else { return Ok(None) };
    let joined = options.remove(place).split_once('=').map(|(_, value)| value.to_owned());
    let value = joined.or_else(|| (place < options.len()).then(|| options.remove(place))).unwrap_or_default();
    read(&value).map(Some).ok_or_else(|| vec![Error::usage(format!("{name} takes {takes}, not `{value}`"))])
}

fn take_sample(options: &mut Vec<String>) -> Result<Option<usize>, Vec<Error>> {
    take(options, "--sample", "a number of rows", |it| it.parse().ok().filter(|&rows| rows > 0))
}

fn check(matches: &ArgMatches, host: &Host) -> Result<u8, Vec<Error>> {
    let (fetches, options): (Vec<_>, Vec<_>) = options(matches).into_iter().partition(|it| it == "--fetch");
    let plan = plan(matches, &options, host)?;
    show::plan(&plan).map_err(|error| vec![error])?;
    if !fetches.is_empty() {
        let count = plan.fetch().map_err(|error| vec![error])?;
        show::output(&format!("The models of {} are here, and load.\n", counted(count, "step")));
    }
    Ok(DONE)
}

fn estimate(matches: &ArgMatches, host: Host, stop: &Stop) -> Result<u8, Vec<Error>> {
    let mut options = options(matches);
    let rows = take_sample(&mut options)?;
    let deadline =
        take(&mut options, "--deadline", "a time such as `200m` or `2h`", |it| humantime::parse_duration(it).ok())?;
    let folder = tempfile::TempDir::with_prefix("tamis-").map_err(|cause| vec![Error::run(cause)])?;
    let (bar, sandbox) = (Arc::new(Bar::default()), folder.path().join("output"));
    let notified = bar.clone();
    let host = Host { notify: Arc::new(move |message| notified.say(message)), sandbox: Some(sandbox.clone()), ..host };
    let estimate = plan(matches, &options, &host)?.estimate(rows, &sandbox, stop.asked.clone(), &|it| bar.update(it));
    bar.clear();
    crate::estimate::show(&estimate.map_err(|error| vec![error])?, deadline);
    Ok(DONE)
}

/// Has a work folder of its own, which also takes all that the plan writes.
fn sample(
    matches: &ArgMatches,
    mut options: Vec<String>,
    rows: usize,
    host: Host,
    stop: &Stop,
    bar: &Bar,
) -> Result<u8, Vec<Error>> {
    options
        .iter_mut()
        .filter(|it| ["--keep_all", "--keep-all"].contains(&it.as_str()))
        .for_each(|it| *it = "--keep_all=true".to_owned());
    let usual = [&options[..], &["--keep_all=false".to_owned()]].concat();
    let folder = plan(matches, &usual, &host)?.sample_folder().map_err(|error| vec![error])?;
    let mut plan = plan(matches, &options, &Host { sandbox: Some(folder.join(SAMPLE_OUTPUT)), ..host })?;
    let sampled = plan.take_sample(rows, &Context::new(stop.asked.clone())).map_err(|error| vec![error])?;
    let status = perform(plan, Caller { sampled: Some(sampled), ..Caller::default() }, stop, bar)?;
    show::sampled(&sampled, &folder);
    Ok(status)
}

fn run(matches: &ArgMatches, host: Host, stop: &Stop, supervision: Option<Supervision>) -> Result<u8, Vec<Error>> {
    let bar = Arc::new(Bar::default());
    let notified = bar.clone();
    let host = Host { notify: Arc::new(move |message| notified.say(message)), ..host };
    let mut options = options(matches);
    match take_sample(&mut options)? {
        Some(rows) => sample(matches, options, rows, host, stop, &bar),
        None => perform(plan(matches, &options, &host)?, Caller { supervision, ..Caller::default() }, stop, &bar),
    }
}

fn perform(plan: Plan, caller: Caller, stop: &Stop, bar: &Bar) -> Result<u8, Vec<Error>> {
    show::ignored_files(&plan);
    stop.is_gentle.store(plan.is_open_ended(), Relaxed);
    let report = plan.run(caller, stop.asked.clone(), &|progress| bar.update(progress));
    bar.clear();
    let report = report.map_err(|error| vec![error])?;
    show::report(&report);
    match report.ending {
        Ending::Done => Ok(DONE),
        Ending::RowsFailed => Ok(ROWS_FAILED),
        Ending::Stopped => Ok(INTERRUPTED),
        Ending::Broke(error) => Err(vec![error]),
    }
}

fn ops(matches: &ArgMatches) -> Result<(), Error> {
    match matches.get_one::<String>("NAME") {
        _ if matches.get_flag("markdown") => show::output(&manual::markdown()?),
        Some(name) => Page::named(name)?.iter().for_each(show::page),
        None => show::index(),
    }
    Ok(())
}
