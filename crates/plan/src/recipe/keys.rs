//! The keys at the top of a recipe.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tamis_core::params::{NoEffect, OneOrMany, Params, Schema};
use tamis_core::{Build, Error, Result, Value};
use tamis_io::ReadOptions;
use tamis_lake::{Choice, Creation, Mode, TableMedia};

use crate::options::RunOptions;

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportType {
    Jsonl,
    Parquet,
    Webdataset,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Columns {
    Same(Vec<String>),
    Renamed(Params),
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DatasetConfigs {
    configs: Vec<DatasetConfig>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DatasetConfig {
    #[serde(rename = "type")]
    kind: Option<Local>,
    path: PathBuf,
    weight: NoEffect,
    format: NoEffect,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Local {
    Local,
}

/// The keys at the top of a recipe. `--KEY VALUE` on the command line overrides one.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Recipe {
    /// A video, an image, a sound or a table (JSONL, JSON, CSV, Parquet, Excel, YAML, text; compressed or in an archive), or a folder or glob of one kind; or a list of these. Each may be on `s3://` or `oss://`. Or `paimon://DATABASE.TABLE`.
    pub dataset_path: OneOrMany<String>,
    /// In place of `dataset_path`: `{configs: [{type: local, path: …}]}`.
    dataset: Option<DatasetConfigs>,
    /// The encoding of text tables, such as `gbk`; by default UTF-8.
    encoding: Option<String>,
    /// What parts the cells of a CSV file; by default the file shows it.
    sep: Option<String>,
    /// The rows above the header of a CSV file or a sheet; by default a title is passed over.
    skip_rows: Option<usize>,
    /// The names of the sheets to read; by default all.
    sheets: OneOrMany<String>,
    /// The result: a `.jsonl` or `.parquet` file or a WebDataset's `.tar`, here or on `s3://` or `oss://`; or `paimon://DATABASE.TABLE`.
    pub export_path: PathBuf,
    /// The steps, each as `- operator: {parameters}`, `- Operator: [arguments]` or a flow's expression.
    pub process: Vec<Json>,
    /// Python files or packages that register operators in Data-Juicer's form.
    pub custom_operator_paths: OneOrMany<String>,
    /// The result's format, if its suffix does not tell.
    pub export_type: Option<ExportType>,
    /// The columns to export, as a list or as `{new_name: column}`. A statistic can be named like a column.
    pub export_columns: Option<Columns>,
    /// Whether media are exported as paths or as contents, which JSONL holds as base64 and a table as BLOBs. A table may also hold descriptors of their files. By default a file gets paths, and a table contents.
    pub export_media: Option<TableMedia>,
    /// What becomes of the rows that a table holds; `update` gives them new columns. By default they are overwritten if this recipe wrote them from this input, and otherwise the table is refused.
    pub export_mode: Option<Mode>,
    /// Process only the sources that earlier runs into the table have not, and append.
    pub incremental: bool,
    /// With `incremental`: process every source again, and overwrite.
    pub rebuild: bool,
    /// What is read of a table: `columns`, `partitions` (a value or a list for each key) and `snapshot` (a number or a tag).
    pub paimon_read: Option<Choice>,
    /// For a new table: `partition_keys`, `primary_keys`, `options` and `comment`. With `add_columns: true`, one that exists is given the columns that it lacks.
    pub paimon_table: Option<Creation>,
    /// Keep `__dj__stats__` and `__dj__meta__` in JSONL rows. They are in `<export>_stats.jsonl` either way.
    pub keep_stats_in_res_ds: bool,
    #[serde(flatten)]
    pub run: RunOptions,
    /// The most bytes in each of a WebDataset's shards, such as `1GB`. With 0 the result is one file.
    pub export_shard_size: String,
    #[serde(flatten)]
    without_effect: WithoutEffect,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
struct WithoutEffect {
    project_name: NoEffect,
    job_id: NoEffect,
    keep_hashes_in_res_ds: NoEffect,
    export_in_parallel: NoEffect,
    open_tracer: NoEffect,
    trace_num: NoEffect,
    op_list_to_trace: NoEffect,
    open_monitor: NoEffect,
    use_checkpoint: NoEffect,
    use_cache: NoEffect,
    ds_cache_dir: NoEffect,
    cache_compress: NoEffect,
    temp_dir: NoEffect,
    op_fusion: NoEffect,
    fusion_strategy: NoEffect,
    adaptive_batch_size: NoEffect,
    strict_preflight: NoEffect,
    turbo: NoEffect,
    debug: NoEffect,
    auto_op_parallelism: NoEffect,
    checkpoint: NoEffect,
    checkpoint_dir: NoEffect,
    event_log_dir: NoEffect,
    event_logging: NoEffect,
    mapper_fusion: NoEffect,
    override_num_blocks: NoEffect,
    partition: NoEffect,
    partition_dir: NoEffect,
    partition_size: NoEffect,
    percentiles: NoEffect,
    save_stats_in_one_file: NoEffect,
    trace_keys: NoEffect,
    use_dag: NoEffect,
    open_insight_mining: NoEffect,
    op_list_to_mine: NoEffect,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            dataset_path: OneOrMany::default(),
            dataset: None,
            encoding: None,
            sep: None,
            skip_rows: None,
            sheets: OneOrMany::default(),
            export_path: "outputs/hello_world/hello_world.jsonl".into(),
            process: Vec::new(),
            custom_operator_paths: OneOrMany::default(),
            export_type: None,
            export_columns: None,
            export_media: None,
            export_mode: None,
            incremental: false,
            rebuild: false,
            paimon_read: None,
            paimon_table: None,
            keep_stats_in_res_ds: false,
            run: RunOptions::default(),
            export_shard_size: "0".to_owned(),
            without_effect: WithoutEffect::default(),
        }
    }
}

pub fn schema() -> Schema {
    Schema::of::<Recipe>()
}

/// The operator that an entry of `process` names, or nothing.
pub fn step_name(step: &Json) -> &str {
    step.as_str().or_else(|| step.as_object()?.keys().next().map(String::as_str)).unwrap_or_default()
}

impl Recipe {
    pub fn read_options(&self, build: &Build) -> ReadOptions {
        ReadOptions {
            encoding: self.encoding.clone(),
            sep: self.sep.clone(),
            skip_rows: self.skip_rows,
            sheets: self.sheets.clone().into_vec().into_iter().map(Value::from).collect(),
            ..ReadOptions::default().in_plan(build)
        }
    }

    /// The files, folders and globs to read. In `"0.5 a.jsonl 1 b.jsonl"` the numbers are weights, which act only on
    /// a sample and so change nothing here.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let paths = |text: String| {
            let mut words = shlex::split(&text).unwrap_or_default();
            words.retain(|word| word.parse::<f64>().is_err());
            let exists = |path: &String| std::path::Path::new(path).exists();
            if !exists(&text) && !words.is_empty() && words.iter().all(exists) { words } else { vec![text] }
        };
        let given: Vec<_> =
            self.dataset_path.clone().into_vec().into_iter().flat_map(paths).map(PathBuf::from).collect();
        match &self.dataset {
            Some(dataset) if given.is_empty() => dataset.configs.iter().map(|config| config.path.clone()).collect(),
            _ => given,
        }
    }
}

impl Columns {
    /// Each output column, and what fills it.
    pub fn pairs(&self) -> Result<Vec<(String, String)>> {
        let pairs = match self {
            Columns::Same(names) => Some(names.iter().map(|name| (name.clone(), name.clone())).collect()),
            Columns::Renamed(map) => {
                map.iter().map(|(to, from)| Some((to.clone(), from.as_str()?.to_owned()))).collect()
            }
        };
        pairs.filter(|pairs: &Vec<_>| !pairs.is_empty()).ok_or_else(|| {
            Error::usage("`export_columns` must name columns").hint("write `[clip_id, videos]` or `{id: clip_id}`")
        })
    }
}
