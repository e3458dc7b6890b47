//! The keys that recipes and flows share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tamis_core::params::{Mistake, OneOrMany, Params};
use tamis_core::torch::Accelerator;
use tamis_core::{Demand, Error, Host, Memory, Result, Settings, Worker, storage};
use tamis_lake::Catalog;
use tamis_state::Start;
use tamis_store::{Keys, Stores, text_options};

use crate::allowance::Allowance;

/// A smaller number without a unit was surely meant to have one.
const LEAST_PLAIN_BYTES: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Executor {
    Default,
    #[serde(alias = "ray_partitioned")]
    Ray,
    Daft,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct RunOptions {
    /// Threads; by default, and at most, the cores that the process may use.
    np: Option<usize>,
    /// The folder for the summary, the rejects and spilled rows; by default `<export>.run` for a recipe that writes a file here, and otherwise
    /// `<name>-<hash of the arguments>.run`. On a cluster every node must see it, and it may be on `s3://` or `oss://`.
    work_dir: Option<PathBuf>,
    /// How many rows may fail with the run still ending in status 0: a number, or a share such as `2%`.
    allow_failed: Option<String>,
    /// The memory past which grouping, sorting, de-duplication and look-up tables use the disk, such as `2GB`; by
    /// default half of what the machine or the container has.
    memory_limit: Option<String>,
    /// Whether the run goes on after a failed row.
    skip_op_error: bool,
    /// The seconds that a Python operator may take for one row or batch, after which that row fails; 0 for no limit.
    python_timeout: f64,
    /// The seconds that a step may take over a video or a clip, and as many again for each minute of its length. Past that it counts as hung; 0 for no limit.
    media_timeout: f64,
    /// The folder for remembered results, which several recipes may share; by default the work folder.
    cache_dir: Option<PathBuf>,
    /// Whether to start over, with neither an unfinished run's work nor remembered results.
    restart: bool,
    /// Whether to do only the rows again that failed in the last run, and keep the results of the others.
    retry_failed: bool,
    /// With `tamis run --sample N`: whether filters only measure, so that every row of the sample gets every score.
    keep_all: bool,
    /// Where models run: `cpu`, `cuda` or `npu`; by default on a GPU or an NPU if there is one and PyTorch is installed.
    accelerator: Option<Accelerator>,
    /// Where relative media paths start; by default the folder of the file that holds the row.
    media_root: Option<PathBuf>,
    /// The text column. Of a list, the first is used.
    text_keys: OneOrMany<String>,
    /// The video column.
    video_key: String,
    /// The image column, whose paths are exported in full.
    pub image_key: String,
    /// The audio column, likewise.
    pub audio_key: String,
    /// Stands for a video in a text.
    video_special_token: String,
    /// Stands for an image in a text.
    image_special_token: String,
    /// Stands for a sound in a text.
    audio_special_token: String,
    /// Ends a chunk of text.
    eoc_special_token: String,
    /// The endpoints and keys of `s3://` and `oss://`, such as `s3.endpoint` or `fs.oss.accessKeyId`. `${NAME}` in a value is a variable of the environment.
    storage_options: Option<Params>,
    /// The catalog of `paimon://` tables, in pypaimon's options: `warehouse`, `metastore`, `uri`, `dlf.*` and those of the stores. By default the folder `warehouse`.
    paimon_catalog: Option<Params>,
    /// What runs the steps: this process, or the workers of Ray Data or of Daft.
    executor_type: Executor,
    /// The Ray cluster, as `HOST:PORT` or `auto`. By default the one that runs here, or else a new one; for Daft, its native runner.
    ray_address: Option<String>,
    /// On a cluster, the number of workers that write a table's BLOBs, or `[least, most]`.
    write_num_proc: Option<Json>,
    /// The folder of a cluster's worker for what it spills.
    #[serde(skip)]
    scratch: Option<PathBuf>,
    #[serde(skip)]
    is_trial: bool,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            np: None,
            work_dir: None,
            allow_failed: None,
            memory_limit: None,
            skip_op_error: true,
            python_timeout: tamis_workers::Options::default().timeout,
            media_timeout: 600.0,
            cache_dir: None,
            accelerator: None,
            restart: false,
            retry_failed: false,
            media_root: None,
            text_keys: OneOrMany::One("text".to_owned()),
            video_key: "videos".to_owned(),
            image_key: "images".to_owned(),
            audio_key: "audios".to_owned(),
            video_special_token: "<__dj__video>".to_owned(),
            image_special_token: "<__dj__image>".to_owned(),
            audio_special_token: "<__dj__audio>".to_owned(),
            eoc_special_token: "<|__dj__eoc|>".to_owned(),
            storage_options: None,
            paimon_catalog: None,
            executor_type: Executor::Default,
            ray_address: None,
            write_num_proc: None,
            scratch: None,
            keep_all: false,
            is_trial: false,
        }
    }
}

/// The options, checked.
pub struct Checked {
    pub settings: Settings,
    pub work_dir: PathBuf,
    pub allow_failed: Allowance,
    pub media_timeout: Option<Duration>,
    pub cache_dir: Option<PathBuf>,
    pub start: Start,
    /// `None` if its options or those of the stores have a mistake.
    pub catalog: Option<Catalog>,
    pub executor: Executor,
    pub ray_address: Option<String>,
    pub writers: Option<[usize; 2]>,
    /// The work folder if it is in a store. `work_dir` then stands in for it on this machine.
    pub remote_work_dir: Option<PathBuf>,
}

impl Checked {
    /// The work folder as the user and other machines know it.
    pub fn lasting_work_dir(&self) -> &Path {
        self.remote_work_dir.as_ref().unwrap_or(&self.work_dir)
    }

    /// Whether to list the files that are read as input, and those that functions look at.
    pub fn list_files(&self, inputs: bool, looked_up: bool) {
        self.settings.store.relied().keep_list(inputs);
        self.settings.store.looked_up().keep_list(looked_up);
    }

    /// Python code is given files on this machine, so `clips` is their folder only if it is here.
    pub fn lend_media_in(&self, clips: &Path, host: &Host) {
        let folder = if storage::is_remote(clips) { &self.work_dir.join("clips") } else { clips };
        host.python.iter().for_each(|python| python.set_media_folder(folder, &self.settings.store));
    }
}

/// A work folder in the current one. Runs with the same `identity` have the same.
pub fn named_work_dir(name: &str, identity: &str) -> PathBuf {
    let name: String =
        name.chars().take(40).map(|it| if it.is_alphanumeric() || it == '_' { it } else { '-' }).collect();
    let hash = xxhash_rust::xxh3::xxh3_64(identity.as_bytes()) as u32;
    std::path::absolute(format!("{}-{hash:08x}.run", name.trim_start_matches('-'))).unwrap_or_default()
}

fn bytes(text: &str) -> Result<u64> {
    let size = text.trim().parse().ok().map(|size: bytesize::ByteSize| size.as_u64());
    size.filter(|&size| size >= if text.trim().parse::<f64>().is_ok() { LEAST_PLAIN_BYTES } else { 1 })
        .ok_or_else(|| Error::usage(format!("`memory_limit` takes a size such as `500MB` or `4GiB`, not `{text}`")))
}

impl RunOptions {
    fn stores(&self, threads: usize, scratch: &Path, mistakes: &mut Vec<Mistake>) -> (Arc<Stores>, Option<Catalog>) {
        let (mut keys, known) = (Keys::default(), mistakes.len());
        let mut read = |name, given: &Option<Params>| {
            let options = text_options(&given.clone().unwrap_or_default()).and_then(|options| {
                (name == "storage_options").then(|| Keys::refuse_unknown(options.keys())).transpose()?;
                keys.add(&options).map(|()| options)
            });
            options.map_err(|error| mistakes.push(Mistake::new(name, error))).unwrap_or_default()
        };
        let options = read("paimon_catalog", &self.paimon_catalog);
        read("storage_options", &self.storage_options);
        let stores = Arc::new(Stores::new(keys, threads, scratch.to_owned()));
        let catalog = Catalog::new(options, stores.clone());
        mistakes.extend(catalog.as_ref().err().map(|error| Mistake::new("paimon_catalog", error.clone())));
        (stores, catalog.ok().filter(|_| mistakes.len() == known))
    }

    /// A trial works in the folder around its sandbox, and remembers nothing.
    /// A cluster's worker has what the driver gives it.
    pub fn fit_to(&mut self, host: &Host) {
        if let Some(sandbox) = &host.sandbox {
            (self.work_dir, self.cache_dir) = (sandbox.parent().map(Path::to_owned), None);
            (self.restart, self.retry_failed, self.allow_failed) = (true, false, Some("100%".to_owned()));
            (self.executor_type, self.is_trial) = (Executor::Default, true);
        }
        if let Some(Worker { threads, work_dir, scratch, .. }) = host.worker.clone() {
            (self.np, self.work_dir, self.scratch) = (Some(threads), Some(work_dir), Some(scratch));
        }
    }

    /// Whether the job may go on from another folder of another machine.
    pub fn is_homeless(&self) -> bool {
        self.work_dir.as_deref().is_some_and(storage::is_remote)
    }

    pub fn is_on_cluster(&self) -> bool {
        self.executor_type != Executor::Default
    }

    pub fn workers(&self) -> tamis_workers::Options {
        let (image_key, audio_key) = (self.image_key.clone(), self.audio_key.clone());
        tamis_workers::Options { timeout: self.python_timeout, image_key, audio_key }
    }

    /// A wrong value is added to `mistakes`, and its default is used.
    pub fn check(&self, default_work_dir: &Path, mistakes: &mut Vec<Mistake>) -> Checked {
        let media_root = self.media_root.as_ref().map(|root| storage::absolute(root));
        let work_dir = self.work_dir.as_ref().map_or_else(|| default_work_dir.to_owned(), |it| storage::absolute(it));
        for (key, holds, rule) in [
            ("np", self.np != Some(0), "at least 1"),
            ("python_timeout", self.python_timeout >= 0.0, "a number of seconds, or 0 for no limit"),
            (
                "media_root",
                media_root.as_ref().is_none_or(|root| root.is_dir() || storage::is_remote(root)),
                "a folder that exists",
            ),
            ("media_timeout", self.media_timeout >= 0.0, "a number of seconds, or 0 for no limit"),
            ("cache_dir", !self.cache_dir.as_deref().is_some_and(storage::is_remote), "a folder on this machine"),
            ("retry_failed", !(self.retry_failed && self.restart), "left out with `restart`"),
            ("retry_failed", !(self.retry_failed && self.is_on_cluster()), "left out on a cluster"),
            ("keep_all", self.is_trial || !self.keep_all, "given with `--sample N`, as it drops no row"),
            ("work_dir", self.is_on_cluster() || !self.is_homeless(), "a folder on this machine"),
            ("video_special_token", !self.video_special_token.is_empty(), "some text"),
            ("image_special_token", !self.image_special_token.is_empty(), "some text"),
            ("audio_special_token", !self.audio_special_token.is_empty(), "some text"),
            ("eoc_special_token", !self.eoc_special_token.is_empty(), "some text"),
        ] {
            mistakes.extend((!holds).then(|| Mistake::new(key, Error::usage(format!("`{key}` must be {rule}")))));
        }
        let mut refuse = |key, error| mistakes.push(Mistake::new(key, error));
        let limit = self.memory_limit.as_deref().and_then(|it| bytes(it).map_err(|it| refuse("memory_limit", it)).ok());
        let allow_failed = Allowance::parse(self.allow_failed.as_deref()).map_err(|it| refuse("allow_failed", it));
        let writers = self.write_num_proc.as_ref().map(Demand::count).transpose();
        let writers = writers.map_err(|it| refuse("write_num_proc", it)).unwrap_or_default().flatten();
        let remote_work_dir = self.is_homeless().then(|| work_dir.clone());
        let work_dir = remote_work_dir.as_ref().map_or(work_dir, |it| named_work_dir("local", &it.to_string_lossy()));

        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.np.unwrap_or(cores).clamp(1, cores);
        let scratch = self.scratch.as_ref().unwrap_or(&work_dir);
        let mut memory = Memory::new(limit, scratch.clone());
        if self.scratch.is_some() && limit.is_none() {
            // The node's other workers have the rest.
            memory.limit = memory.limit / cores as u64 * threads as u64;
        }
        let (store, catalog) = self.stores(threads, scratch, mistakes);
        let settings = Settings {
            threads,
            text_key: self.text_keys.clone().into_vec().into_iter().next().unwrap_or_else(|| "text".to_owned()),
            video_key: self.video_key.clone(),
            image_key: self.image_key.clone(),
            audio_key: self.audio_key.clone(),
            image_token: self.image_special_token.clone(),
            audio_token: self.audio_special_token.clone(),
            skip_op_error: self.skip_op_error,
            accelerator: self.accelerator,
            media_root,
            video_token: self.video_special_token.clone(),
            chunk_end_token: self.eoc_special_token.clone(),
            memory: memory.into(),
            endless: false,
            keep_all: self.keep_all,
            store,
            demand: Demand::default(),
        };
        Checked {
            settings,
            work_dir,
            catalog,
            executor: self.executor_type,
            ray_address: self.ray_address.clone(),
            writers,
            remote_work_dir,
            allow_failed: allow_failed.unwrap_or(Allowance::Rows(0)),
            media_timeout: Duration::try_from_secs_f64(self.media_timeout).ok().filter(|limit| !limit.is_zero()),
            cache_dir: self.cache_dir.as_deref().map(storage::absolute),
            start: match (self.restart, self.retry_failed) {
                (true, _) => Start::Afresh,
                (_, true) => Start::RetryFailed,
                _ => Start::Resume,
            },
        }
    }
}
