//! Checks a pipeline, which Python code describes, and makes its plan. Its options are a recipe's keys.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::SchemaRef;
use tamis_core::params::{self, Params};
use tamis_core::{
    Arguments, Build, Error, Flow, Form, Host, NodeRef, Object, Result, Shared, Source, Str, Value, storage,
};
use tamis_io::{Compression, Expected, Export, Format, InputColumns, JsonlStep, Table};
use tamis_lake::{Identity, Name};
use tamis_ops::{ExportRows, Layout};

use crate::assemble::Assembler;
use crate::cluster::Origin;
use crate::outputs::{clips_folder, export_step};
use crate::plan::WRITE_STEP;
use crate::recipe::ends::Read;
use crate::recipe::keys::Recipe;
use crate::{Plan, foreign, identity, recipe};

/// Asks a Python object for its steps.
const OWN_STEPS: &str = "tamis._api.functions.steps";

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
    pub columns: Option<SchemaRef>,
    /// The work folder, unless there is a file here to put it beside or the options name one.
    pub scratch: PathBuf,
    /// The Python object from which the workers of a cluster build it again.
    pub origin: Value,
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
    recipe.refuse_table_keys()?;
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
            build.step(JsonlStep::new(export, build.settings.store.clone()))
        }
    }
}

impl Pipeline {
    fn identity(&self, host: &Host) -> Result<Identity> {
        let input = match &self.input {
            Input::Files(paths) => identity::of_input(paths, &self.options),
            Input::Loader(loader) => identity::of_loader(loader, host)?,
            // Nothing tells whether rows in memory are those of an earlier run.
            Input::None | Input::Rows(_) => fastrand::u64(..),
        };
        Ok(Identity { recipe: identity::of_pipeline(&self.stages, &self.options, host)?, input })
    }

    /// No data is read, and every mistake is reported at once.
    pub fn compile(mut self, host: &Host) -> Result<Plan, Vec<Error>> {
        let mut mistakes = Vec::new();
        let mut recipe: Recipe = params::read(&self.options, &mut mistakes);
        recipe.run.fit_to(host);
        let path = if let Output::File(path) = &self.output { Some(path) } else { None };
        let table = path.and_then(|path| Name::of(path)).transpose().map_err(|error| vec![error])?;
        recipe.export_path = path.cloned().unwrap_or_default();
        let shards = path.filter(|_| recipe.writes_shards()).cloned();
        let target = path.filter(|_| table.is_none() && shards.is_none()).map(|path| target(path, &recipe));
        let target = target.transpose().map_err(|error| vec![error])?;
        let export = target.as_ref();
        let file = export.map(|export| export.path.clone()).or(shards.as_deref().map(storage::absolute));
        let beside = file.filter(|file| !storage::is_remote(file)).map(|file| file.with_added_extension("run"));
        let options = recipe.run.check(beside.as_ref().unwrap_or(&self.scratch), &mut mistakes);
        let clips = path.map_or_else(|| options.lasting_work_dir().join("clips"), |path| clips_folder(path));
        options.lend_media_in(&clips, host);

        let (assembler, mut shared) = (Assembler::new(&recipe.run, &options, host), Shared::default());
        let (mut build, here) = (assembler.build(&options.settings, host, &mut shared), "".into());
        let operator_paths = recipe.custom_operator_paths.clone().into_vec();
        assembler.attempt(&here, || assembler.load_operators(&operator_paths, &mut build));
        let paths = if let Input::Files(paths) = &self.input { &paths[..] } else { &[] };
        let source = assembler.attempt(&here, || recipe.table_source(paths, &mut build));
        let reads_files = matches!(source, Some(None)) && !paths.is_empty();
        let mut read = source.flatten().map(Read::from).unwrap_or_default();
        match &self.input {
            Input::Loader(loader) => {
                read.source = assembler.attempt(&here, || build.source(&Calls::node(loader, &assembler)?));
            }
            Input::Rows(source) => read.source = Some(source.clone()),
            Input::None | Input::Files(_) => {}
        }
        build.settings.endless = read.source.as_ref().is_some_and(|source| source.is_endless());
        self.columns.iter().for_each(|schema| _ = build.shared.get_or(InputColumns::default).0.set(schema.clone()));
        let mut flows = steps(&self.stages, &assembler, &mut build);

        if reads_files {
            read = assembler.attempt(&here, || recipe.dataset(paths, export, &mut build)).unwrap_or_default();
        }
        if assembler.mistakes.borrow().is_empty() {
            recipe.unknown_export_columns(&read, &mut build).into_iter().for_each(|it| assembler.refuse(&here, it));
        }
        assembler.list_outputs(export, read.source.as_deref(), &here, &options, &mut build);

        let exporter = ExportRows { folder: clips.clone(), ..assembler.exporter(&clips, &mut build) };
        let output = std::mem::replace(&mut self.output, Output::None);
        let is_gathered = matches!(output, Output::Table(_)) && self.stages.is_empty();
        tamis_lake::Usage::of(&mut build).is_gathered.store(is_gathered, std::sync::atomic::Ordering::Relaxed);
        assembler.attempt(&here, || match table {
            Some(name) => recipe.table_steps(name, exporter, &read, &mut flows, &mut build),
            None if let Some(path) = shards => {
                recipe.shard_bytes()?;
                recipe.shard_steps(path, exporter, &read, &mut build).map(|steps| flows.extend(steps))
            }
            None => result_steps(output, target, exporter, &recipe, &read, &mut build).map(|it| flows.push(it)),
        });
        let (mut flow, mut sources) = (Flow::Chain(flows), None);
        if assembler.mistakes.borrow().is_empty() && read.source.is_some() {
            let settle = || assembler.settle_tables(&mut flow, read.only_videos, || self.identity(host), &mut build);
            sources = assembler.attempt(&here, settle).flatten();
        }

        let portable = assembler.portable(Origin::Pipeline(self.origin), read.only_videos, &mut build);
        recipe::provenance::record(None, "pipeline", &self.options, &mut build);
        let placed = assembler.mistakes.take().into_iter();
        let placed = placed.map(|(place, error)| if place.is_empty() { error } else { error.at(place) });
        let errors: Vec<_> = mistakes.into_iter().map(|mistake| mistake.error).chain(placed).collect();
        let (Read { source, ignored, .. }, steps, serial) = (read, build.steps, assembler.shares_state.get());
        let plan = Plan {
            source,
            ignored,
            steps,
            flow,
            serial,
            export: None,
            table: None,
            sources,
            options,
            job: None,
            portable,
        };
        errors.is_empty().then_some(plan).ok_or(errors)
    }
}

/// The steps that export the rows, and put them in a file or in memory.
fn result_steps(
    output: Output,
    file: Option<Export>,
    mut exporter: ExportRows,
    recipe: &Recipe,
    read: &Read,
    build: &mut Build,
) -> Result<Flow> {
    if matches!(output, Output::None) {
        return Ok(Flow::Chain(Vec::new()));
    }
    let in_columns = |export: &Export| matches!(export.format, Format::Parquet | Format::Csv | Format::Tsv);
    exporter.flat_stats = file.as_ref().map_or(matches!(output, Output::Table(_)), in_columns);
    // A table's BLOBs come into memory as their contents.
    if file.is_none() && exporter.writes_media && Layout::of(build.shared).lock().columns.is_empty() {
        exporter.media = Form::Bytes;
    }
    let export = export_step(recipe.exporter(exporter, read, build)?, build);
    let of_input = build.shared.get_or(InputColumns::default).0.get().map(|schema| Expected::of(schema).names);
    let expected = Expected::named(recipe.column_names().or(of_input).unwrap_or_default()).in_plan(build);
    WRITE_STEP.clone_into(&mut build.name);
    let writer = match (output, file) {
        (Output::Table(table), _) => {
            table.expect(expected);
            tamis_writers::table_in_memory(table, build)?
        }
        (_, Some(file)) => writer(file, expected, build)?,
        _ => return Ok(export),
    };
    Ok(Flow::Chain(vec![export, writer]))
}
