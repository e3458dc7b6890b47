//! Checks a pipeline, which Python code describes, and makes its plan. Its options are a recipe's keys.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tamis_core::params::{self, Params};
use tamis_core::{Arguments, Build, Error, Flow, Host, NodeRef, Object, Result, Shared, Source, Str, Value};
use tamis_io::{Compression, Expected, Export, FlowOutputs, Format, JsonlStep, Table, WorkDir};
use tamis_ops::ExportRows;

use crate::assemble::Assembler;
use crate::recipe::keys::Recipe;
use crate::{Plan, foreign, recipe};

/// Asks a Python object for its steps.
const OWN_STEPS: &str = "tamis._api.functions.steps";
const WRITE_STEP: &str = "write";

/// The name of an operator, a loader or a function, with its arguments if it is called.
#[derive(Debug)]
pub struct Call {
    pub name: String,
    pub arguments: Option<Arguments>,
}

impl Object for Call {
    fn type_name(&self) -> Cow<'static, str> {
        self.name.clone().into()
    }
}

pub enum Input {
    /// Only its steps are checked.
    None,
    Files(Vec<PathBuf>),
    Loader(Value),
    Rows(Arc<dyn Source>),
}

pub enum Stage {
    /// What a flow could name as a node.
    Node(Value),
    /// A Python object that makes its own steps.
    Own(Value),
}

pub enum Output {
    /// The steps' own writers have the result.
    None,
    File(PathBuf),
    /// They go to the caller's sink.
    Rows,
    Table(Arc<Table>),
}

pub struct Pipeline {
    pub input: Input,
    pub stages: Vec<Stage>,
    pub output: Output,
    pub options: Params,
    /// The columns of an input of Arrow data.
    pub expected: Expected,
    /// The work folder, unless there is a file to put it beside or the options name one.
    pub scratch: PathBuf,
}

/// Turns calls into nodes. A call that stands at several places is one node.
struct Calls<'a> {
    assembler: &'a Assembler<'a>,
    made: RefCell<HashMap<*const Call, Value>>,
}

impl<'a> Calls<'a> {
    fn node(value: &Value, assembler: &'a Assembler<'a>) -> Result<NodeRef> {
        Self { assembler, made: RefCell::default() }.resolve(value).map(NodeRef)
    }

    fn all(&self, values: &[Value]) -> Result<Vec<Value>> {
        values.iter().map(|value| self.resolve(value)).collect()
    }

    fn resolve(&self, value: &Value) -> Result<Value> {
        let call = match (value, value.as_object::<Call>()) {
            (Value::List(items), _) => return Ok(self.all(items)?.into()),
            (Value::Tuple(items), _) => return Ok(Value::tuple(self.all(items)?)),
            (_, Some(call)) => call,
            (_, None) => return Ok(value.clone()),
        };
        if let Some(made) = self.made.borrow().get(&(call as _)) {
            return Ok(made.clone());
        }
        let names = &self.assembler.names;
        let made = match (names.named(names.operator(&call.name)?), &call.arguments) {
            (Value::Object(named), Some(Arguments { positional, keywords, .. })) => {
                let keyword = |(name, value): &(Str, Value)| Ok((name.clone(), self.resolve(value)?));
                named.call(&mut self.all(positional)?, &keywords.iter().map(keyword).collect::<Result<Vec<_>>>()?)?
            }
            (named, _) => named,
        };
        self.made.borrow_mut().insert(call, made.clone());
        Ok(made)
    }
}

fn steps(stages: &[Stage], assembler: &Assembler, build: &mut Build) -> Vec<Flow> {
    let mut built = |(number, stage): (usize, &Stage)| {
        let place = if stages.len() > 1 { format!("step {number}") } else { String::new() };
        assembler.attempt(&place.into(), || match stage {
            Stage::Node(value) => build.flow(&Calls::node(value, assembler)?),
            Stage::Own(object) => foreign::steps(OWN_STEPS, std::slice::from_ref(object), &[], build),
        })
    };
    let mut flows: Vec<_> = (1..).zip(stages).filter_map(&mut built).collect();
    assembler.attempt(&"".into(), || assembler.finish(&Flow::Chain(flows.clone()), build));
    recipe::reorder(&mut flows, &build.steps);
    flows
}

/// Where the result goes, and in what format.
fn target(path: &Path, recipe: &Recipe) -> Result<Export> {
    if recipe.export_type.is_some() || matches!(Format::of(path), Some(Format::Jsonl | Format::Parquet)) {
        return recipe.export(path);
    }
    let Some(format @ (Format::Jsonl | Format::Csv | Format::Tsv | Format::Text)) = Format::inside(path) else {
        return Err(Error::usage(format!("cannot tell how to write `{}`", path.display()))
            .hint("name a file that ends in `.jsonl`, `.parquet`, `.csv`, `.tsv` or `.txt`"));
    };
    Ok(Export { format, ..Export::new(path, Some(Format::Jsonl))? })
}

fn writer(export: Export, expected: Expected, build: &mut Build) -> Result<Flow> {
    match export.format {
        Format::Parquet => tamis_writers::parquet_file(export.path, expected, build),
        Format::Csv => tamis_writers::csv_with_header(export.path, ",", build),
        Format::Tsv => tamis_writers::csv_with_header(export.path, "\t", build),
        Format::Text => tamis_writers::text_lines(export.path, build),
        _ if Compression::of(&export.path).is_some() || build.settings.endless => {
            tamis_writers::strict_json(export.path, build)
        }
        _ => {
            export.files().iter().try_for_each(|file| tamis_writers::claim(file, None, build))?;
            build.step(JsonlStep::from(export))
        }
    }
}

impl Pipeline {
    /// No data is read, and every mistake is reported at once.
    pub fn compile(self, host: &Host) -> Result<Plan, Vec<Error>> {
        let mut mistakes = Vec::new();
        let recipe: Recipe = params::read(&self.options, &mut mistakes);
        let path = if let Output::File(path) = &self.output { Some(path) } else { None };
        let target = path.map(|path| target(path, &recipe)).transpose().map_err(|error| vec![error])?;
        let export = target.as_ref();
        let options = recipe.run.check(&export.map_or(self.scratch, |it| it.beside("run")), &mut mistakes);
        let clips = export.map_or_else(|| options.work_dir.join("clips"), |export| export.beside("clips"));
        host.python.iter().for_each(|python| python.set_media_folder(&clips));

        let (assembler, mut shared) = (Assembler::new(&recipe.run, &options.settings, host), Shared::default());
        let (mut build, here) = (assembler.build(&options.settings, host, &mut shared), "".into());
        let operator_paths = recipe.custom_operator_paths.clone().into_vec();
        assembler.attempt(&here, || assembler.load_operators(&operator_paths, &mut build));
        let mut source = match &self.input {
            Input::Loader(loader) => assembler.attempt(&here, || build.source(&Calls::node(loader, &assembler)?)),
            Input::Rows(source) => Some(source.clone()),
            Input::None | Input::Files(_) => None,
        };
        build.settings.endless = source.as_ref().is_some_and(|source| source.is_endless());
        let mut flows = steps(&self.stages, &assembler, &mut build);

        let (mut ignored, mut only_videos) = (Vec::new(), false);
        if let Input::Files(paths) = &self.input
            && let Some(dataset) = assembler.attempt(&here, || recipe.dataset(paths, export, &mut build))
        {
            (ignored, only_videos) = (dataset.ignored.clone(), dataset.only_videos());
            source = Some(Arc::new(dataset));
        }
        if only_videos && assembler.mistakes.borrow().is_empty() {
            recipe.unknown_export_columns(&mut build).into_iter().for_each(|error| assembler.refuse(&here, error));
        }
        let outputs = build.shared.get_or(FlowOutputs::default);
        let written = build.steps.iter().filter_map(|step| step.operator.traits().output);
        outputs.paths.get_or_init(|| written.chain(export.into_iter().flat_map(Export::files)).collect());
        outputs.earlier.get_or_init(|| WorkDir::last_outputs(&options.work_dir));
        source.iter().for_each(|source| _ = assembler.attempt(&here, || source.describe()));

        let in_columns = |export: &Export| matches!(export.format, Format::Parquet | Format::Csv | Format::Tsv);
        let flat_stats = export.map_or(matches!(self.output, Output::Table(_)), in_columns);
        if !matches!(self.output, Output::None) {
            let exporter = ExportRows { folder: clips.clone(), flat_stats, ..assembler.exporter(&clips, &mut build) };
            flows.extend(assembler.attempt(&here, || recipe.export_step(exporter, only_videos, &mut build)));
        }
        let mut expected = self.expected;
        expected.names = recipe.column_names().unwrap_or(expected.names);
        WRITE_STEP.clone_into(&mut build.name);
        flows.extend(assembler.attempt(&here, || match (self.output, target) {
            (Output::Table(table), _) => {
                table.expect(expected);
                tamis_writers::table_in_memory(table, &mut build)
            }
            (_, Some(export)) => writer(export, expected, &mut build),
            _ => Ok(Flow::Chain(Vec::new())),
        }));

        let placed = assembler.mistakes.take().into_iter();
        let placed = placed.map(|(place, error)| if place.is_empty() { error } else { error.at(place) });
        let errors: Vec<_> = mistakes.into_iter().map(|mistake| mistake.error).chain(placed).collect();
        let (steps, flow, serial) = (build.steps, Flow::Chain(flows), assembler.shares_state.get());
        let plan = Plan { source, ignored, steps, flow, serial, export: None, options };
        errors.is_empty().then_some(plan).ok_or(errors)
    }
}
