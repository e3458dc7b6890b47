//! Checks a recipe and makes its plan. No data is read, and every mistake is reported at once.

use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use tamis_core::params::{self, Mistake, Params};
use tamis_core::{Error, Host, META, Registry, STATS, Settings, Shared, Step, did_you_mean};
use tamis_io::{Dataset, Export, Format, Outputs, WorkDir};
use tamis_ops::{ExportRows, Layout};

use crate::document::{Document, KeyPath};
use crate::recipe::{self, ExportType, Recipe};
use crate::run::Allowance;

pub struct Plan {
    /// `None` if the recipe names no input, which only `check` accepts.
    pub dataset: Option<Dataset>,
    /// In the order in which they run, ending with the one that prepares the export.
    pub steps: Vec<Step>,
    pub export: Export,
    pub work_dir: PathBuf,
    pub settings: Settings,
    pub(crate) allow_failed: Allowance,
}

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

pub fn compile(document: &Document, host: &Host) -> Result<Plan, Vec<Error>> {
    let mut mistakes = Mistakes::default();
    match plan(&document.root, host, &mut mistakes) {
        Some(plan) if mistakes.0.is_empty() => Ok(plan),
        _ => {
            let mut placed: Vec<_> =
                mistakes.0.into_iter().map(|(path, error)| (document.place(&path), error)).collect();
            placed.sort_by_key(|(place, _)| *place);
            Err(placed.into_iter().map(|(place, error)| document.locate(place, error)).collect())
        }
    }
}

fn read_recipe(root: &Json, mistakes: &mut Mistakes) -> Option<Recipe> {
    let keys = root.as_object().filter(|keys| keys.keys().any(|key| did_you_mean(key, ["process"]).is_some()));
    let Some(keys) = keys.filter(|keys| !keys.contains_key("loader")) else {
        let error = Error::usage("this is not a recipe: it has no `process:` list");
        mistakes.0.push((Vec::new(), error.hint("list the steps under `process:`; `tamis ops` shows the operators")));
        return None;
    };
    let mut found =
        params::unknown_keys(keys, &[&recipe::schema()], "a recipe", "`tamis ops recipe` lists its options");
    let recipe: Recipe = params::read(keys, &mut found);
    mistakes.add_under(&[], found);

    let settings = recipe.settings();
    for (key, holds, rule) in [
        ("np", recipe.np != Some(0), "at least 1"),
        ("executor_type", recipe.executor_type == "default", "`default`: Tamis runs on one machine"),
        ("export_shard_size", recipe.export_shard_size == 0, "0: the result is one file"),
        ("media_root", settings.media_root.is_none_or(|root| root.is_dir()), "a folder that exists"),
        ("video_special_token", !settings.video_token.is_empty(), "some text"),
        ("eoc_special_token", !settings.chunk_end_token.is_empty(), "some text"),
    ] {
        if !holds {
            mistakes.add(key, Error::usage(format!("`{key}` must be {rule}")));
        }
    }
    Some(recipe)
}

fn build_step(
    entry: &Json,
    registry: &Registry,
    settings: &Settings,
    host: &Host,
    shared: &mut Shared,
) -> Result<Step, Vec<Mistake>> {
    let name = recipe::step_name(entry);
    let whole = |error| vec![Mistake { key: None, error }];
    let no_params = Params::new();
    let params = match (entry.as_object().map_or(1, Params::len), &entry[name]) {
        _ if name.is_empty() => {
            Err(Error::usage("a step must name an operator").hint("write `- operator: {parameters}`"))
        }
        (1, Json::Null) => Ok(&no_params),
        (1, Json::Object(params)) => Ok(params),
        (1, other) => Err(Error::usage(format!("`{name}` takes a map of parameters, not {other}"))
            .hint(format!("`tamis ops {name}` lists them"))),
        _ => Err(Error::usage(format!("a step is one operator, but `{name}` has other keys beside it"))
            .hint("indent parameters under their operator, and start each step with `-`")),
    };
    let params = params.map_err(whole)?;
    registry.find(name).map_err(whole)?.build(params, settings, host, shared)
}

/// Neighbouring filters run cheapest first. The ranks are fixed, so a row is always dropped by the same filter.
fn reorder(steps: &mut [Step]) {
    let rank = |step: &Step| step.operator.traits().filter_rank;
    for filters in steps.chunk_by_mut(|a, b| rank(a).is_some() && rank(b).is_some()) {
        filters.sort_by_key(rank);
    }
}

/// The columns of a folder of videos are all known, so a misspelt one is found here. `option` gave the `names`.
fn unknown_columns<'a>(
    option: &str,
    names: impl Iterator<Item = &'a String>,
    layout: &Layout,
    settings: &Settings,
) -> Vec<Error> {
    let added = layout.columns.iter().chain(&layout.stats).map(String::as_str);
    let known: Vec<_> = added.chain([&*settings.video_key, &*settings.text_key, STATS, META]).collect();
    let error = |name: &String| {
        let hint =
            did_you_mean(name, known.iter().copied()).unwrap_or_else(|| format!("there are {}", known.join(", ")));
        Error::usage(format!("`{option}` names `{name}`, which no step makes")).hint(hint)
    };
    names.filter(|name| !known.contains(&name.as_str())).map(error).collect()
}

fn outputs(export: &Export, work_dir: Option<&Path>, layout: &Layout) -> Outputs {
    let mut paths =
        [export.files(), layout.folders.clone(), vec![export.beside("clips"), export.beside("run")]].concat();
    paths.extend(work_dir.into_iter().flat_map(WorkDir::files));
    let export_is_ours = export.beside("run").is_dir()
        || work_dir.and_then(WorkDir::last_export).is_some_and(|last| last == export.path);
    Outputs { paths, export_is_ours }
}

fn plan(root: &Json, host: &Host, mistakes: &mut Mistakes) -> Option<Plan> {
    let recipe = read_recipe(root, mistakes)?;
    let (settings, registry, mut shared) = (recipe.settings(), tamis_ops::registry(), Shared::default());
    let (mut steps, layout) = (Vec::new(), Layout::of(&mut shared));
    for (place, entry) in recipe.process.iter().enumerate() {
        let path = ["process".to_owned(), place.to_string(), recipe::step_name(entry).to_owned()];
        // Once each row is a clip, steps are about that clip, whichever column it was put in.
        let video_key = layout.lock().clip_column.clone().unwrap_or_else(|| settings.video_key.clone());
        let step = build_step(entry, &registry, &Settings { video_key, ..settings.clone() }, host, &mut shared);
        steps.extend(step.map_err(|found| mistakes.add_under(&path, found)));
    }
    let all_built = steps.len() == recipe.process.len();
    reorder(&mut steps);
    let layout = layout.lock();

    let allow_failed = mistakes.ok("allow_failed", Allowance::parse(recipe.allow_failed.as_deref()));
    let columns = recipe.export_columns.as_ref().and_then(|columns| mistakes.ok("export_columns", columns.pairs()));
    let format =
        recipe.export_type.map(|kind| if matches!(kind, ExportType::Jsonl) { Format::Jsonl } else { Format::Parquet });
    let export = mistakes.ok("export_path", Export::new(&recipe.export_path, format));
    let work_dir = recipe.work_dir.as_ref().and_then(|folder| std::path::absolute(folder).ok());

    let outputs = export.as_ref().map(|it| outputs(it, work_dir.as_deref(), &layout)).unwrap_or_default();
    let inputs = recipe.inputs();
    let dataset =
        (!inputs.is_empty()).then(|| Dataset::find(&inputs, &outputs, &settings.video_key, &settings.text_key));
    let dataset = dataset.and_then(|found| mistakes.ok("dataset_path", found));
    let only_videos = dataset.as_ref().is_some_and(|it| it.count(Format::Jsonl) + it.count(Format::Parquet) == 0);
    if only_videos && all_built {
        for error in unknown_columns("export_columns", columns.iter().flatten().map(|it| &it.1), &layout, &settings) {
            mistakes.add("export_columns", error);
        }
        for (place, entry) in recipe.process.iter().enumerate() {
            let name = recipe::step_name(entry);
            // The usual name is left in many recipes that do not extract frames, and then the clip is sampled.
            let field = entry[name]["frame_field"].as_str().filter(|field| *field != "video_frames").map(str::to_owned);
            let errors = unknown_columns("frame_field", field.iter(), &layout, &settings);
            let found = errors.into_iter().map(|error| Mistake::new("frame_field", error)).collect();
            mistakes.add_under(&["process".to_owned(), place.to_string(), name.to_owned()], found);
        }
    }

    let mut export = export?;
    export.keep_stats = recipe.keep_stats_in_res_ds || columns.iter().flatten().any(|(name, _)| name == STATS);
    export.empty_columns = match &columns {
        Some(columns) => columns.iter().map(|(name, _)| name.clone()).collect(),
        None => vec![settings.video_key.clone(), settings.text_key.clone()],
    };
    let operator = Box::new(ExportRows {
        columns,
        media: recipe.export_media,
        media_keys: vec![settings.video_key.clone(), recipe.image_key, recipe.audio_key],
        folder: export.beside("clips"),
        flat_stats: export.format == Format::Parquet,
        one_video: layout.row_per_clip.unwrap_or(only_videos),
        writes_media: !layout.columns.is_empty(),
        settings: settings.clone(),
    });
    steps.push(Step { name: "export".to_owned(), operator, skip_errors: settings.skip_op_error });
    let work_dir = work_dir.unwrap_or_else(|| export.beside("run"));
    Some(Plan { dataset, steps, export, work_dir, settings, allow_failed: allow_failed? })
}
