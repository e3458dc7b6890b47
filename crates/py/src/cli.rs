//! `tamis run`, `check` and `ops`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{Arg, ArgAction, ArgMatches, Command};
use tamis_core::{Error, ErrorKind, Host};
use tamis_plan::manual::{self, Page};
use tamis_plan::{Document, Ending, Plan};

use crate::progress::Bar;
use crate::show;

const DONE: u8 = 0;
pub const BROKE: u8 = 1;
const MISTAKE: u8 = 2;
const ROWS_FAILED: u8 = 3;
pub const INTERRUPTED: u8 = 130;

const OVERRIDES: &str = "\
Options override the recipe:
  --dataset_path videos/ --export_path clips.jsonl    any key that `tamis ops recipe` lists
  --video_duration_filter.min_duration 3              a parameter of every step of that name
  --allow_failed 2%                                   failed rows that still end in status 0

Exit status: 0 done; 1 the run broke; 2 a mistake in the recipe or command; 3 written, but some rows failed.";

fn command() -> Command {
    let with_recipe = |name, about| {
        let options = Arg::new("OPTIONS").help("--KEY VALUE and --OPERATOR.PARAM VALUE").num_args(0..);
        let options = options.trailing_var_arg(true).allow_hyphen_values(true);
        Command::new(name)
            .about(about)
            .arg(Arg::new("FILE").help("A recipe").required(true))
            .arg(options)
            .after_help(OVERRIDES)
    };
    let markdown = Arg::new("markdown").long("markdown").action(ArgAction::SetTrue).help("Print the whole reference");
    Command::new("tamis")
        .about("Turns raw video into training data")
        .version(env!("CARGO_PKG_VERSION"))
        .no_binary_name(true)
        .bin_name("tamis")
        .arg_required_else_help(true)
        .subcommand(with_recipe("run", "Run a recipe"))
        .subcommand(with_recipe("check", "Find every mistake and print the plan, without reading data"))
        .subcommand(
            Command::new("ops")
                .about("List the operators, or show one's manual")
                .arg(Arg::new("NAME").help("An operator, or `recipe`"))
                .arg(markdown),
        )
}

pub fn main(arguments: Vec<String>, host: Host, stop: Arc<AtomicBool>) -> u8 {
    let matches = match command().try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { MISTAKE } else { DONE };
        }
    };
    let result = match matches.subcommand() {
        Some(("run", matches)) => run(matches, host, stop),
        Some(("check", matches)) => plan(matches, &host).map(|plan| show::plan(&plan)).map(|()| DONE),
        Some((_, matches)) => ops(matches).map(|()| DONE).map_err(|error| vec![error]),
        None => Ok(MISTAKE),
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
    let mut document = Document::read(path.as_ref()).map_err(|error| vec![error])?;
    let mut errors = document.apply_overrides(&options);
    match tamis_plan::compile(&document, host) {
        Ok(plan) if errors.is_empty() => return Ok(plan),
        Ok(_) => {}
        Err(more) => errors.extend(more),
    }
    Err(errors)
}

fn run(matches: &ArgMatches, host: Host, stop: Arc<AtomicBool>) -> Result<u8, Vec<Error>> {
    let bar = Arc::new(Bar::default());
    let notified = bar.clone();
    let plan = plan(matches, &Host { notify: Arc::new(move |message| notified.say(message)), ..host })?;
    show::ignored_files(&plan);
    let export = plan.export.path.clone();
    let report = plan.run(stop, &|progress| bar.update(progress));
    bar.clear();
    let report = report.map_err(|error| vec![error])?;
    show::report(&report, &export);
    match report.ending {
        Ending::Done => Ok(DONE),
        Ending::RowsFailed => Ok(ROWS_FAILED),
        Ending::Broke(error) => Err(vec![error]),
    }
}

fn ops(matches: &ArgMatches) -> Result<(), Error> {
    match matches.get_one::<String>("NAME") {
        _ if matches.get_flag("markdown") => show::output(&manual::markdown()?),
        Some(name) => show::page(&Page::named(name)?),
        None => show::operators(&Page::operators()),
    }
    Ok(())
}
