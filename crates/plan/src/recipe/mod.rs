//! Checks a recipe, Data-Juicer's YAML, and makes its plan.

mod document;
pub(crate) mod ends;
pub(crate) mod keys;
mod overrides;
pub(crate) mod provenance;
mod shards;
mod table;

use document::{Document, KeyPath};
use ends::Read;
use keys::Recipe;
use serde_json::Value as Json;
use tamis_core::params::{self, Mistake, Params};
use tamis_core::{
    Arguments, Build, Entry, Error, Family, Flow, Host, Maker, NodeRef, Result, Shared, Step, Value, did_you_mean,
    storage,
};
use tamis_io::{Expected, Export, Format, yaml};
use tamis_lake::{Identity, Name};
use tamis_ops::ExportRows;

use crate::assemble::Assembler;
use crate::cluster::Origin;
use crate::node::{Kind, Node};
use crate::options::named_work_dir;
use crate::outputs::{clips_folder, export_step};
use crate::{Plan, identity};

#[derive(Default)]
struct Mistakes(Vec<(KeyPath, Error)>);

impl Mistakes {
    fn add(&mut self, key: &str, error: Error) {
        self.0.push((vec![key.to_owned()], error));
    }

    fn add_under(&mut self, path: &[String], mistakes: Vec<Mistake>) {
        self.0.extend(mistakes.into_iter().map(|it| (path.iter().cloned().chain(it.key).collect(), it.error)));
    }

    fn ok<T>(&mut self, key: &str, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.add(key, error)).ok()
    }
}

pub fn compile(name: &str, document: yaml::Document, options: &[String], host: &Host) -> Result<Plan, Vec<Error>> {
    let mut document = Document::new(name, document).map_err(|error| vec![error])?;
    let (mut errors, mut mistakes) = (document.apply_overrides(options), Mistakes::default());
    let plan = plan(&document.root, host, &mut mistakes);
    let mut placed: Vec<_> = mistakes.0.into_iter().map(|(path, error)| (document.place(&path), error)).collect();
    placed.sort_by_key(|(place, _)| *place);
    errors.extend(placed.into_iter().map(|(place, error)| document.locate(place, error)));
    plan.filter(|_| errors.is_empty()).ok_or(errors)
}

/// For a worker of a cluster, from the keys that the driver has checked.
pub fn compile_again(keys: &str, host: &Host) -> Result<Plan, Vec<Error>> {
    let (root, mut mistakes) = (serde_json::from_str(keys).unwrap_or_default(), Mistakes::default());
    let plan = plan(&root, host, &mut mistakes).filter(|_| mistakes.0.is_empty());
    plan.ok_or_else(|| mistakes.0.into_iter().map(|(_, error)| error).collect())
}

fn read_recipe(root: &Json, mistakes: &mut Mistakes) -> Option<Recipe> {
    let keys = root.as_object().filter(|keys| keys.keys().any(|key| did_you_mean(key, ["process"]).is_some()));
    let Some(keys) = keys else {
        let error = Error::usage("this is not a recipe or a flow: it has no `process:` list and no `loader:`");
        mistakes.0.push((Vec::new(), error.hint("list the steps under `process:`; `tamis ops` shows the operators")));
        return None;
    };
    let mut found = params::unknown_keys(keys, &[&keys::schema()], "a recipe", "`tamis ops recipe` lists its options");
    let recipe: Recipe = params::read(keys, &mut found);
    mistakes.add_under(&[], found);

    mistakes.ok("export_shard_size", recipe.shard_bytes());
    Some(recipe)
}

/// The arguments of an operator in SmartETL's form: a map goes by name, and anything else by position.
fn arguments(given: &Json) -> Result<Arguments> {
    Ok(match tamis_json::parse(given.to_string().as_bytes())?.resolved().into_owned() {
        Value::Map(map) => {
            let keywords = map.iter().map(|(name, value)| (name.text_form().into(), value.clone())).collect();
            Arguments { keywords, ..Arguments::default() }
        }
        other => Arguments { positional: other.items().to_vec(), ..Arguments::default() },
    })
}

/// `None` if its mistakes are in `build`.
fn build_step(step: &Json, assembler: &Assembler, build: &mut Build) -> Result<Option<Flow>> {
    let name = keys::step_name(step);
    if step.is_string() && name.contains('(') {
        return build.flow(&NodeRef(name.into())).map(Some);
    }
    if name.contains('(') {
        return Err(Error::usage("YAML reads this step as a map, for its `: `").hint("put the whole step in quotes"));
    }
    if name.is_empty() {
        return Err(Error::usage("a step must name an operator").hint("write `- operator: {parameters}`"));
    }
    if step.as_object().is_some_and(|keys| keys.len() > 1) {
        return Err(Error::usage(format!("a step is one operator, but `{name}` has other keys beside it"))
            .hint("indent parameters under their operator, and start each step with `-`"));
    }
    let given = &step[name];
    let kind = match assembler.names.operator(name) {
        Ok(kind) => kind,
        Err(unknown) => {
            let Some(Value::Object(class)) = assembler.names.class(name, Family::Operator)? else {
                return Err(unknown);
            };
            let Arguments { mut positional, keywords, .. } = arguments(given)?;
            return build.flow(&NodeRef(class.call(&mut positional, &keywords).map_err(Error::usage)?)).map(Some);
        }
    };
    let Kind::Native(entry @ Entry { maker: Maker::Config(_), .. }) = kind else {
        return build.flow(&NodeRef(Value::object(Node::new(kind, arguments(given)?, "".into())))).map(Some);
    };
    entry.name.clone_into(&mut build.name);
    match given {
        Json::Null => Ok(assembler.configure(entry, &Params::new(), build)),
        Json::Object(params) => Ok(assembler.configure(entry, params, build)),
        other => Err(Error::usage(format!("`{name}` takes a map of parameters, not {other}"))
            .hint(format!("`tamis ops {name}` lists them"))),
    }
}

/// Neighbouring filters run cheapest first. The ranks are fixed, so a row is always dropped by the same filter.
pub fn reorder(flows: &mut [Flow], steps: &[Step]) {
    let rank =
        |flow: &Flow| if let Flow::Step(step) = flow { steps[*step].operator.traits().filter_rank } else { None };
    for filters in flows.chunk_by_mut(|a, b| rank(a).is_some() && rank(b).is_some()) {
        filters.sort_by_key(rank);
    }
}

/// The steps of `process`, as far as they have no mistakes.
fn build_steps(process: &[Json], assembler: &Assembler, build: &mut Build, mistakes: &mut Mistakes) -> Vec<Flow> {
    let mut flows = Vec::new();
    for (place, step) in process.iter().enumerate() {
        let built = build_step(step, assembler, build);
        let whole = assembler.mistakes.take().into_iter().map(|(_, error)| error).chain(built.as_ref().err().cloned());
        let found = whole.map(|error| Mistake { key: None, error }).chain(build.mistakes.drain(..)).collect();
        mistakes.add_under(&["process".to_owned(), place.to_string(), keys::step_name(step).to_owned()], found);
        flows.extend(built.ok().flatten());
    }
    mistakes.ok("process", assembler.finish(&Flow::Chain(Vec::new()), build));
    reorder(&mut flows, &build.steps);
    flows
}

fn check_columns(recipe: &Recipe, read: &Read, build: &mut Build, mistakes: &mut Mistakes) {
    for error in recipe.unknown_export_columns(read, build) {
        mistakes.add("export_columns", error);
    }
    for (place, entry) in recipe.process.iter().enumerate() {
        let name = keys::step_name(entry);
        // The usual name is left in many recipes that do not extract frames, and then the clip is sampled.
        let field = entry[name]["frame_field"].as_str().filter(|field| *field != "video_frames").map(str::to_owned);
        let errors = ends::unknown_columns("frame_field", field.iter(), read, build);
        let found = errors.into_iter().map(|error| Mistake::new("frame_field", error)).collect();
        mistakes.add_under(&["process".to_owned(), place.to_string(), name.to_owned()], found);
    }
}

fn plan(root: &Json, host: &Host, mistakes: &mut Mistakes) -> Option<Plan> {
    let (mut recipe, top) = (read_recipe(root, mistakes)?, root.as_object()?);
    recipe.run.fit_to(host);
    let given_path = recipe.export_path.clone();
    if Name::of(&recipe.export_path).is_none() {
        recipe.export_path = host.output(recipe.export_path);
    }
    let (inputs, output) = (recipe.inputs(), storage::absolute(&recipe.export_path));
    let (table, mut export) = match Name::of(&output) {
        Some(name) => (mistakes.ok("export_path", name), None),
        None if recipe.writes_shards() => (None, None),
        None => (None, mistakes.ok("export_path", recipe.export(&recipe.export_path))),
    };
    let input = identity::of_input(&inputs, top);
    let work_dir = match output.file_name().filter(|_| storage::is_remote(&output)) {
        Some(name) => named_work_dir(&name.to_string_lossy(), &format!("{output:?} {input}")),
        None => output.with_added_extension("run"),
    };
    let mut found = Vec::new();
    let options = recipe.run.check(&work_dir, &mut found);
    mistakes.add_under(&[], found);
    options.list_files(true, true);
    options.lend_media_in(&host.output(clips_folder(&output)), host);

    let (assembler, mut shared) = (Assembler::new(&recipe.run, &options, host), Shared::default());
    let mut build = assembler.build(&options.settings, host, &mut shared);
    for file in export.iter().flat_map(Export::files) {
        mistakes.ok("export_path", tamis_writers::claim(&file, None, &mut build));
    }
    let paths = recipe.custom_operator_paths.clone().into_vec();
    mistakes.ok("custom_operator_paths", assembler.load_operators(&paths, &mut build))?;
    let source = mistakes.ok("dataset_path", recipe.table_source(&inputs, &mut build));
    let mut flows = build_steps(&recipe.process, &assembler, &mut build, mistakes);
    let read = match source {
        Some(Some(table)) => Some(table.into()),
        Some(None) if !inputs.is_empty() => {
            mistakes.ok("dataset_path", recipe.dataset(&inputs, export.as_ref(), &mut build))
        }
        _ => None,
    };
    let read = read.unwrap_or_default();
    if flows.len() == recipe.process.len() {
        check_columns(&recipe, &read, &mut build, mistakes);
    }

    flows.extend(tamis_db::witness(&mut build));
    let exporter = assembler.exporter(&output, &mut build);
    if let Some(name) = table.clone() {
        mistakes.ok("export_path", recipe.table_steps(name, exporter, &read, &mut flows, &mut build));
    } else if recipe.writes_shards() {
        let steps = recipe.shard_steps(given_path, exporter, &read, &mut build);
        flows.extend(mistakes.ok("export_path", steps).into_iter().flatten());
    } else {
        let (export, settings) = (export.as_mut()?, &build.settings);
        let usual = match &read.columns {
            Some(schema) => schema.fields().iter().map(|field| field.name().clone()).collect(),
            None => vec![settings.video_key.clone(), settings.text_key.clone()],
        };
        export.expected = Expected::named(recipe.column_names().unwrap_or(usual)).in_plan(&mut build);
        let exporter = ExportRows { flat_stats: export.format == Format::Parquet, ..exporter };
        let exporter = mistakes.ok("export_columns", recipe.exporter(exporter, &read, &mut build));
        flows.extend(exporter.map(|exporter| export_step(exporter, &mut build)));
    }
    let (mut flow, mut sources) = (Flow::Chain(flows), None);
    if mistakes.0.is_empty() && read.source.is_some() {
        let identity = || Ok(Identity { recipe: identity::of_recipe(&recipe.process, top), input });
        sources =
            mistakes.ok("export_path", assembler.settle_tables(&mut flow, read.only_videos, identity, &mut build))?;
    }
    let job = mistakes.0.is_empty().then(|| assembler.job(top, "", &mut build));
    let job = job.and_then(|it| mistakes.ok("process", it)).flatten();
    let portable = assembler.portable(Origin::Recipe(root.to_string()), read.only_videos, &mut build);
    provenance::record(export.as_ref().map(|it| &*it.path), "recipe", top, &mut build);
    let table = table.map(|name| name.path()).or(recipe.writes_shards().then_some(output));
    let Read { source, ignored, .. } = read;
    let (steps, serial) = (build.steps, assembler.shares_state.get());
    Some(Plan { source, ignored, steps, flow, serial, export, table, sources, options, job, portable })
}
