//! The keys that recipes and flows share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::{Mistake, OneOrMany};
use tamis_core::{Error, Memory, Result, Settings};

use crate::run::Allowance;

/// A smaller number without a unit was surely meant to have one.
const LEAST_PLAIN_BYTES: u64 = 1 << 16;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct RunOptions {
    /// Threads; by default, and at most, the cores that the process may use.
    np: Option<usize>,
    /// The folder for the summary, the rejects and spilled rows; by default `<export>.run` for a recipe, and
    /// `<name>-<hash of the arguments>.run` for a flow.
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
    /// Ends a chunk of text.
    eoc_special_token: String,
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
            media_root: None,
            text_keys: OneOrMany::One("text".to_owned()),
            video_key: "videos".to_owned(),
            image_key: "images".to_owned(),
            audio_key: "audios".to_owned(),
            video_special_token: "<__dj__video>".to_owned(),
            eoc_special_token: "<|__dj__eoc|>".to_owned(),
        }
    }
}

/// The options, checked.
pub struct Checked {
    pub settings: Settings,
    pub work_dir: PathBuf,
    pub allow_failed: Allowance,
}

fn bytes(text: &str) -> Result<u64> {
    let size = text.trim().parse().ok().map(|size: bytesize::ByteSize| size.as_u64());
    size.filter(|&size| size >= if text.trim().parse::<f64>().is_ok() { LEAST_PLAIN_BYTES } else { 1 })
        .ok_or_else(|| Error::usage(format!("`memory_limit` takes a size such as `500MB` or `4GiB`, not `{text}`")))
}

impl RunOptions {
    pub fn work_dir(&self) -> Option<PathBuf> {
        self.work_dir.as_ref().and_then(|folder| std::path::absolute(folder).ok())
    }

    pub fn workers(&self) -> tamis_workers::Options {
        let (image_key, audio_key) = (self.image_key.clone(), self.audio_key.clone());
        tamis_workers::Options { timeout: self.python_timeout, image_key, audio_key }
    }

    /// A wrong value is added to `mistakes`, and its default is used.
    pub fn check(&self, default_work_dir: &Path, mistakes: &mut Vec<Mistake>) -> Checked {
        let media_root = self.media_root.as_ref().and_then(|root| std::path::absolute(root).ok());
        for (key, holds, rule) in [
            ("np", self.np != Some(0), "at least 1"),
            ("python_timeout", self.python_timeout >= 0.0, "a number of seconds, or 0 for no limit"),
            ("media_root", media_root.as_ref().is_none_or(|root| root.is_dir()), "a folder that exists"),
            ("video_special_token", !self.video_special_token.is_empty(), "some text"),
            ("eoc_special_token", !self.eoc_special_token.is_empty(), "some text"),
        ] {
            mistakes.extend((!holds).then(|| Mistake::new(key, Error::usage(format!("`{key}` must be {rule}")))));
        }
        let mut refuse = |key, error| mistakes.push(Mistake::new(key, error));
        let limit = self.memory_limit.as_deref().and_then(|it| bytes(it).map_err(|it| refuse("memory_limit", it)).ok());
        let allow_failed = Allowance::parse(self.allow_failed.as_deref()).map_err(|it| refuse("allow_failed", it));

        let work_dir = self.work_dir().unwrap_or_else(|| default_work_dir.to_owned());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let settings = Settings {
            threads: self.np.unwrap_or(cores).clamp(1, cores),
            text_key: self.text_keys.clone().into_vec().into_iter().next().unwrap_or_else(|| "text".to_owned()),
            video_key: self.video_key.clone(),
            skip_op_error: self.skip_op_error,
            media_root,
            video_token: self.video_special_token.clone(),
            chunk_end_token: self.eoc_special_token.clone(),
            memory: Arc::new(Memory::new(limit, work_dir.clone())),
            endless: false,
        };
        Checked { settings, work_dir, allow_failed: allow_failed.unwrap_or(Allowance::Rows(0)) }
    }
}
