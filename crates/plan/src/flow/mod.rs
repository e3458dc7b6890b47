//! Checks a flow, SmartETL's YAML, and makes its plan.

mod command;
mod file;
mod variables;
mod window;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use command::Command;
pub use command::is_given_by;
use file::FlowFile;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::{self, OneOrMany, Params, Schema};
use tamis_core::{Arguments, Build, Error, Family, Host, Maker, Map, NodeRef, Result, Shared, Source, Value};
use tamis_io::yaml;
use window::Window;

use crate::assemble::{Assembler, plain};
use crate::cluster::Origin;
use crate::node::Node;
use crate::options::{RunOptions, named_work_dir};
use crate::{Plan, REGISTRY, identity};

/// The keys at the top of a flow, besides `consts`, `nodes` and `from`. `--KEY VALUE` on the command line overrides
/// one, and any other key is ignored.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct FlowKeys {
    /// A label, which starts the name of the work folder.
    name: Option<String>,
    /// The least number of arguments, which expressions see as `arg1`, `arg2` and so on.
    arguments: usize,
    /// The expression that gives the records. `--input TEXT` gives one for each line in its place, or with `--json`
    /// one for each element.
    loader: Option<String>,
    /// The expression that takes the records.
    processor: Option<String>,
    /// Records to pass over at the start.
    skip: usize,
    /// The record after which to stop, counting those that were passed over; 0 for none.
    limit: usize,
    /// Python files or packages that register operators in Data-Juicer's form.
    custom_operator_paths: OneOrMany<String>,
    #[serde(flatten)]
    run: RunOptions,
}

/// A file that has a flow's keys and not a recipe's.
pub fn is_flow(keys: &Value) -> bool {
    let has = |key: &str| keys.field(key).is_some();
    has("loader")
        || !has("process") && !has("dataset_path") && ["processor", "nodes", "consts", "from"].into_iter().any(has)
}

fn read_keys(file: &FlowFile, mistakes: &mut Vec<params::Mistake>) -> FlowKeys {
    let schema = Schema::of::<FlowKeys>();
    let given = schema.parameters().filter_map(|it| Some((it.name.to_owned(), params::plain(file.keys.get(it.name)?))));
    params::read(&given.collect::<Params>(), mistakes)
}

/// The same flow with the same arguments always has the same folder.
fn default_work_dir(file: &FlowFile, keys: &FlowKeys, arguments: &[String]) -> PathBuf {
    let path = std::path::absolute(&*file.name).unwrap_or_default();
    let name = keys.name.clone().unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into());
    named_work_dir(&name, &format!("{:?}", (path, arguments, &keys.loader, &keys.processor, keys.skip, keys.limit)))
}

/// The value of the expression under `key`.
fn node(key: &str, source: Option<&str>, family: Family, assembler: &Assembler) -> Result<NodeRef> {
    let source = source.filter(|source| !source.trim().is_empty()).ok_or_else(|| {
        Error::usage(format!("the flow has no `{key}`"))
            .hint(format!("set `{key}:` in it, or add `--{key} EXPRESSION`"))
    })?;
    assembler.names.evaluate(source, family).map(NodeRef)
}

fn source(keys: &FlowKeys, input: Option<Value>, assembler: &Assembler, build: &mut Build) -> Result<Arc<dyn Source>> {
    let loader = match input {
        Some(records) => {
            let arguments = Arguments { positional: vec![records], ..Arguments::default() };
            NodeRef(Value::object(Node::new(REGISTRY.find(Family::Loader, "Array")?, arguments, "--input".into())))
        }
        None => node("loader", keys.loader.as_deref(), Family::Loader, assembler)?,
    };
    let source = build.source(&loader)?;
    let (skip, limit) = (keys.skip, Some(keys.limit).filter(|&limit| limit > 0));
    Ok(if skip > 0 || limit.is_some() { Arc::new(Window::new(source, skip, limit)) } else { source })
}

/// A mistake in a node that nothing uses is still a mistake. Each is built apart from the plan and thrown away.
fn check_unused(nodes: &[Value], assembler: &Assembler, build: &Build) {
    for (value, node) in
        nodes.iter().rev().filter_map(|value| Some((NodeRef(value.clone()), value.as_object::<Node>()?)))
    {
        if !assembler.is_used(node) {
            let mut shared = Shared::default();
            let mut build = assembler.apart(build, &mut shared);
            assembler.attempt(&node.place, || match node.kind.maker() {
                Some(Maker::Loader(_)) => build.source(&value).map(drop),
                _ => build.flow(&value).map(drop),
            });
        }
    }
}

pub fn compile(name: &str, document: yaml::Document, words: &[String], host: &Host) -> Result<Plan, Vec<Error>> {
    compile_with(name, document, words, Map::new(), host)
}

/// `consts` are the values that these came to on a cluster's driver.
pub fn compile_with(
    name: &str,
    document: yaml::Document,
    words: &[String],
    mut consts: Map,
    host: &Host,
) -> Result<Plan, Vec<Error>> {
    let (mut file, mut errors) = (FlowFile::new(name, document).map_err(|error| vec![error])?, Vec::new());
    let Command { arguments, input, overrides } = Command::parse(words, &mut file, &mut errors);
    let mut mistakes = Vec::new();
    let mut keys = read_keys(&file, &mut mistakes);
    keys.run.fit_to(host);
    let options = keys.run.check(&default_work_dir(&file, &keys, &arguments), &mut mistakes);
    errors.extend(mistakes.into_iter().map(|it| it.error.at(file.place(&[it.key.as_deref().unwrap_or_default()]))));
    if arguments.len() < keys.arguments {
        let error = Error::usage(format!("the flow takes {} arguments, not {}", keys.arguments, arguments.len()));
        errors.push(error.at(file.place(&["arguments"])).hint("give them after the file's name"));
        return Err(errors);
    }
    options.list_files(true, true);
    options.lend_media_in(&options.work_dir.join("clips"), host);

    let (mut assembler, mut shared) = (Assembler::new(&keys.run, &options, host), Shared::default());
    assembler.overrides = overrides;
    let mut build = assembler.build(&options.settings, host, &mut shared);
    if let Err(error) = assembler.load_operators(&keys.custom_operator_paths.clone().into_vec(), &mut build) {
        errors.push(error.at(file.place(&["custom_operator_paths"])));
        return Err(errors);
    }
    let nodes = variables::bind(&file, &arguments, &mut consts, &assembler);
    let given = input.as_ref().map(Value::to_string);
    let source = assembler.attempt(&file.place(&["loader"]), || source(&keys, input, &assembler, &mut build));
    build.settings.endless = source.as_ref().is_some_and(|source| source.is_endless());
    let flow = assembler.attempt(&file.place(&["processor"]), || {
        let mut flow = build.flow(&node("processor", keys.processor.as_deref(), Family::Operator, &assembler)?)?;
        assembler.finish(&flow, &mut build)?;
        let identity = || Ok(identity::of_flow(&plain(&file.keys), &arguments, given, &assembler.overrides));
        assembler.settle_tables(&mut flow, false, identity, &mut build).map(|sources| (flow, sources))
    });
    assembler.list_outputs(None, source.as_deref(), &file.place(&["loader"]), &options, &mut build);
    let serial = assembler.shares_state.get();
    let changes: Vec<_> =
        assembler.overrides.iter().map(|it| (&it.node, &it.parameter, it.value.to_string())).collect();
    let job = || assembler.job(&plain(&file.keys), &format!("{changes:?}"), &mut build);
    let job = assembler.attempt(&file.place(&["processor"]), job).flatten();
    let origin = Origin::Flow { name: name.to_owned(), keys: file.keys.clone(), words: words.to_vec(), consts };
    let portable = assembler.portable(origin, false, &mut build);
    if host.worker.is_some() {
        assembler.overrides.iter().for_each(|it| it.is_used.set(true));
    } else {
        check_unused(&nodes, &assembler, &build);
    }

    let mut placed = assembler.mistakes.take();
    placed.sort_by_cached_key(|(place, _)| {
        place.rsplit_once(':').map(|(file, line)| (Path::new(file).to_owned(), line.parse::<usize>().ok()))
    });
    errors.extend(placed.into_iter().map(|(place, error)| error.at(place)));
    for unused in assembler.overrides.iter().filter(|it| errors.is_empty() && !it.is_used.get()).collect::<Vec<_>>() {
        let error =
            Error::usage(format!("--{0}.{1}: the flow has no node or operator `{0}`", unused.node, unused.parameter));
        errors.push(error.hint("`tamis check` prints its steps"));
    }
    crate::recipe::provenance::record(None, "flow", &plain(&file.keys), &mut build);
    let steps = build.steps;
    match source.zip(flow).filter(|_| errors.is_empty()) {
        Some((source, (flow, sources))) => Ok(Plan {
            source: Some(source),
            ignored: Vec::new(),
            steps,
            flow,
            serial,
            export: None,
            table: None,
            sources,
            options,
            job,
            portable,
        }),
        None => Err(errors),
    }
}
