//! A model's files, from a folder or the hub.

mod checkpoint;
mod download;
mod hub;
mod safetensors;
mod settings;
mod stored;
mod tensor;
mod torch;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub(crate) use checkpoint::Checkpoint;
use checkpoint::Lister;
pub use hub::Hub;
pub(crate) use settings::Settings;
use tamis_core::{Error, Result, key_of, stamp};
pub(crate) use tensor::{Element, Floats, Tensor};

use crate::Runtime;

const CONFIG: &str = "config.json";
/// The files that hold a model's weights or list its shards, in order of preference.
const WEIGHTS: [&str; 4] =
    ["model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"];
const ANY_WEIGHTS: &str = "model.safetensors or pytorch_model.bin";
const CONVERT: &str = "if you trust the model, load it in transformers, write it to a folder with `save_pretrained`, and give that folder";

/// Checks, without the network, that `name` is a hub id or a folder with a config and weights of any format.
pub fn check_name(name: &str) -> Result<()> {
    let Some(folder) = folder_named(name)? else { return Ok(()) };
    let missing = if !folder.join(CONFIG).is_file() {
        CONFIG
    } else if !WEIGHTS.iter().any(|file| folder.join(file).is_file()) {
        ANY_WEIGHTS
    } else {
        return Ok(());
    };
    Err(Error::usage(format!("the model folder `{name}` has no {missing}"))
        .hint("give a folder written by `save_pretrained`, or a hub id such as `owner/model`"))
}

impl Runtime {
    /// Changes when the files of model `name` do. Of a model from the hub, this fetches only the config.
    pub fn revision(&self, name: &str) -> Result<u128> {
        ModelFiles::read(self, name, |files| {
            let (config, mut stamps) = (files.path(CONFIG)?, BTreeMap::new());
            // The hub's folder is named after its commit.
            if let Some(folder) = files.folder {
                let entries = folder.read_dir().map_err(reading(folder))?.flatten();
                stamps.extend(entries.filter_map(|it| Some((it.file_name(), stamp::of_file(&it.path())?))));
            }
            let commit = config.parent().and_then(Path::file_name).filter(|_| files.folder.is_none());
            Ok(key_of(&(commit, stamps, self.fast_path()?)))
        })
    }
}

/// The folder that `name` means, or `None` for a hub id. As in transformers, an existing folder wins.
fn folder_named(name: &str) -> Result<Option<&Path>> {
    if Path::new(name).is_dir() {
        Ok(Some(Path::new(name)))
    } else if hub::is_id(name) {
        Ok(None)
    } else {
        Err(Error::usage(format!("the model `{name}` is neither a folder nor a hub id"))
            .hint("check the path, or give a hub id such as `owner/model`"))
    }
}

pub(crate) struct ModelFiles<'a> {
    pub runtime: &'a Runtime,
    pub config: Settings,
    name: &'a str,
    folder: Option<&'a Path>,
}

impl<'a> ModelFiles<'a> {
    /// Runs `load` on the files of model `name`. Any failure names the model and stops the run.
    pub fn read<T>(runtime: &'a Runtime, name: &'a str, load: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let attempt = || {
            let mut files = Self { runtime, config: Settings::default(), name, folder: folder_named(name)? };
            files.config = files.settings(CONFIG)?;
            load(&files)
        };
        attempt().map_err(|error| {
            Error::run(format!("cannot load the model `{name}`: {}", error.message))
                .hint(error.hint.as_deref().unwrap_or("check that its files are complete and belong together"))
        })
    }

    /// The first of `choices` that the model has.
    fn find(&self, choices: &[&str]) -> Result<Option<PathBuf>> {
        match self.folder {
            Some(folder) => Ok(choices.iter().map(|file| folder.join(file)).find(|path| path.is_file())),
            None => self.runtime.hub.fetch(self.name, choices, &*self.runtime.notify),
        }
    }

    pub fn path(&self, file: &str) -> Result<PathBuf> {
        self.find(&[file])?.ok_or_else(|| not_found(file))
    }

    pub fn settings(&self, file: &str) -> Result<Settings> {
        Settings::read(&self.path(file)?)
    }

    pub fn model_type(&self) -> Result<String> {
        self.config.get_or("model_type", "unknown".to_owned())
    }

    /// The error for a model that is not what the operator needs.
    pub fn wrong_type(&self, wanted: &str) -> Error {
        let found = self.model_type().unwrap_or_default();
        Error::run(format!("its model_type is `{found}`")).hint(format!("choose {wanted}"))
    }

    pub fn checkpoint(&self) -> Result<Checkpoint> {
        // Every model needs OpenVINO, so its absence is reported before a long download.
        crate::openvino::load_library(self.runtime)?;
        let path = self.find(&WEIGHTS)?.ok_or_else(|| not_found(ANY_WEIGHTS))?;
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let list: Lister = if file.contains(".safetensors") { safetensors::list } else { torch::list };
        if !file.ends_with(".index.json") {
            return Checkpoint::open(&[path], list);
        }
        let shard_of: BTreeMap<String, String> = Settings::read(&path)?.require("weight_map")?;
        let shards: BTreeSet<_> = shard_of.into_values().collect();
        if let Some(shard) = shards.iter().find(|shard| !hub::is_plain_name(shard)) {
            return Err(Error::run(format!("{file} names `{shard}`, which is not a file beside it")));
        }
        Checkpoint::open(&shards.iter().map(|shard| self.path(shard)).collect::<Result<Vec<_>>>()?, list)
    }
}

fn not_found(file: &str) -> Error {
    Error::run(format!("found no {file}")).hint("check the model's name, and that its files are complete")
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::run(cause.to_string()).hint("the file is damaged or incomplete: fetch it again")
}

/// For `map_err`: a failure to read `path`.
pub(crate) fn reading<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| Error::run(format!("cannot read {}: {cause}", path.display()))
}
