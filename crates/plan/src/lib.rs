//! Recipes and flows: reading, checking and running them.

mod allowance;
mod assemble;
pub mod cluster;
pub mod direct;
mod estimate;
mod flow;
mod foreign;
mod identity;
mod job;
pub mod manual;
mod mirror;
mod names;
mod node;
mod noted;
mod options;
mod outputs;
pub mod pipeline;
mod plan;
mod recipe;
pub mod recording;
mod resume;
mod run;
mod sample;
pub mod secrets;

use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

pub use estimate::Estimate;
pub use plan::Plan;
pub use resume::Supervision;
pub use run::{Caller, Ending, Report};
pub use sample::{SAMPLE_OUTPUT, Sampled};
use tamis_core::{Error, Host, Registry, Result};

const MAX_FILE_BYTES: u64 = 4 << 20;

/// Every operator, loader and function.
static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = tamis_ops::registry();
    for register in [tamis_io::register, tamis_records::register, tamis_spill::register, tamis_writers::register] {
        register(&mut registry);
    }
    tamis_ask::register(&mut registry);
    tamis_db::register(&mut registry);
    tamis_dedup::register(&mut registry);
    tamis_domain::register(&mut registry);
    tamis_lake::register(&mut registry);
    tamis_text::register(&mut registry);
    foreign::register(&mut registry);
    registry
});

/// The text of a recipe or a flow.
fn read(path: &Path) -> Result<String> {
    let mut text = String::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text));
    let error = match read {
        Ok(length) if length as u64 <= MAX_FILE_BYTES => return Ok(text.trim_start_matches('\u{feff}').to_owned()),
        Ok(_) => Error::usage("it is over the limit of 4 MiB").hint("give a recipe or a flow here, not the data"),
        Err(cause) => Error::usage(cause).hint("give the path of a recipe or a flow, saved as UTF-8"),
    };
    Err(error.at(format!("cannot read {}", path.display())))
}

/// Checks a recipe or a flow with the arguments that follow it on the command line, and makes its plan. No data is
/// read, and every mistake is reported at once.
pub fn compile(file: &str, arguments: &[String], host: &Host) -> Result<Plan, Vec<Error>> {
    let text = match read(file.as_ref()) {
        Ok(text) => text,
        Err(_) if !Path::new(file).is_file() && flow::is_given_by(arguments) => String::new(),
        Err(error) => return Err(vec![error]),
    };
    compile_text(file, &text, arguments, host)
}

/// As [`compile`], for the `text` of the file called `name`.
pub fn compile_text(name: &str, text: &str, arguments: &[String], host: &Host) -> Result<Plan, Vec<Error>> {
    let document = tamis_io::yaml::parse(text).map_err(|fault| vec![fault.in_file(name)])?;
    if flow::is_flow(&document.value) || text.is_empty() && flow::is_given_by(arguments) {
        flow::compile(name, document, arguments, host)
    } else {
        recipe::compile(name, document, arguments, host)
    }
}
