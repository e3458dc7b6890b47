//! `tamis run`, `check` and `ops`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clap::{Arg, ArgAction, ArgMatches, Command};
use tamis_core::{Error, ErrorKind, Host};
use tamis_plan::manual::{self, Page};
use tamis_plan::{Caller, Ending, Plan, Supervision};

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
        .subcommand(with_recipe("check", "Find every mistake and print the plan, without reading data"))
        .subcommand(
            Command::new("ops")
                .about("List the operators, loaders and functions, or show one's manual")
                .arg(Arg::new("NAME").help("One of them, `recipe` or `flow`"))
                .arg(markdown),
        )
        // Only listed here: `__main__.py` hands it to Python before this parser sees it.
        .subcommand(
            Command::new("pack")
                .about("Check a custom operator, try it on a sample and write its tar; `--new` starts one")
                .override_usage("tamis pack [OPTIONS] DIR")
                .after_help("`tamis pack --help` lists the options."),
        )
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
        Some(("check", matches)) => {
            let plan = plan(matches, &Host { notify: Arc::new(show::message), ..host });
            plan.and_then(|plan| show::plan(&plan).map(|()| DONE).map_err(|it| vec![it]))
        }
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

fn plan(matches: &ArgMatches, host: &Host) -> Result<Plan, Vec<Error>> {
    let path: &String = matches.get_one("FILE").expect("required");
    let options: Vec<String> = matches.get_many("OPTIONS").into_iter().flatten().cloned().collect();
    tamis_plan::compile(path, &options, host)
}

fn run(matches: &ArgMatches, host: Host, stop: &Stop, supervision: Option<Supervision>) -> Result<u8, Vec<Error>> {
    let bar = Arc::new(Bar::default());
    let notified = bar.clone();
    let host = Host { notify: Arc::new(move |message| notified.say(message)), ..host };
    let plan = plan(matches, &host)?;
    show::ignored_files(&plan);
    stop.is_gentle.store(plan.is_open_ended(), Relaxed);
    let report =
        plan.run(Caller { supervision, ..Caller::default() }, stop.asked.clone(), &|progress| bar.update(progress));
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
