//! The file beside an export that says how it was made: the recipe, and the revisions of its models.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value as Json, json};
use tamis_core::params::Params;
use tamis_core::storage::Store;
use tamis_core::{Build, Error, Lineages, Operator, Result, Step};
use tamis_io::{PROVENANCE_SUFFIX, StagedFile, location};
use tamis_models::Hub;
use tamis_writers::Shards;
use xxhash_rust::xxh3::Xxh3;

use crate::job::lasting_keys;
use crate::secrets;

/// A model's file is known by this many stretches, of this many bytes.
const SAMPLES: (u64, u64) = (64, 64 << 10);

struct Provenance {
    exports: Vec<PathBuf>,
    /// All but the models.
    head: Json,
    /// The name of each step that has a model, and what it says of it.
    models: Vec<(String, String)>,
    store: Arc<dyn Store>,
}

/// Adds a step that takes no rows, and writes the file once `export` and any WebDataset are published. `keys` are
/// those of the recipe or the flow, as `kind` says.
pub fn record(export: Option<&Path>, kind: &str, keys: &Params, build: &mut Build) {
    let shards = build.steps.iter().filter_map(|step| Some(Shards::of(step)?.path.as_path()));
    let exports: Vec<_> =
        shards.chain(export).filter(|path| location::is_repeatable(path)).map(Path::to_owned).collect();
    if exports.is_empty() || build.host.worker.is_some() || build.host.sandbox.is_some() {
        return;
    }
    let head = json!({"tamis": env!("CARGO_PKG_VERSION"), kind: secrets::starred(&lasting_keys(keys))});
    let with_model = build.steps.iter().filter(|step| step.demand.has_model);
    let models = with_model.filter_map(|step| Some((step.name.clone(), step.operator.traits().note?))).collect();
    let store = build.settings.store.clone();
    build.steps.push(Step::new("", Provenance { exports, head, models, store }, false));
}

/// A hash of the names and sizes of the folder's files, and of samples of their contents.
fn fingerprint(folder: &Path) -> std::io::Result<String> {
    let mut paths: Vec<_> = folder.read_dir()?.flatten().map(|it| it.path()).filter(|path| path.is_file()).collect();
    paths.sort();
    let (mut hash, (count, most)) = (Xxh3::new(), SAMPLES);
    for path in paths {
        let file = File::open(&path)?;
        let size = file.metadata()?.len();
        hash.update(path.file_name().unwrap_or_default().as_encoded_bytes());
        hash.update(&size.to_le_bytes());
        for start in (0..size).step_by((size / count).max(most) as usize) {
            let mut stretch = vec![0; most.min(size - start) as usize];
            file.read_exact_at(&mut stretch, start)?;
            hash.update(&stretch);
        }
    }
    Ok(format!("{:032x}", hash.digest128()))
}

/// A step's note starts with its model: a folder, a hub id, or what a server calls it.
fn model(step: &str, note: &str) -> Json {
    let hub =
        Hub::from_variables(|name| if name == "HF_HUB_OFFLINE" { Some("1".into()) } else { std::env::var(name).ok() });
    let found = |name: &str| match Path::new(name).is_dir() {
        true => Some(json!({"step": step, "model": name, "fingerprint": fingerprint(name.as_ref()).ok()?})),
        false => {
            tamis_models::check_name(name).ok()?;
            let config = hub.fetch(name, &["config.json"], &|_| ()).ok()??;
            Some(json!({"step": step, "model": name, "revision": config.parent()?.file_name()?.to_str()?}))
        }
    };
    let ends = note.match_indices([' ', ',']).map(|(end, _)| end).chain([note.len()]);
    let known = ends.rev().find_map(|end| found(&note[..end]));
    known.unwrap_or_else(|| json!({"step": step, "model": secrets::without_values(note)}))
}

impl Operator for Provenance {
    fn confirm(&mut self, _: &Lineages) -> Result<()> {
        self.head["models"] = self.models.iter().map(|(step, note)| model(step, note)).collect();
        self.exports.iter().try_for_each(|export| {
            let path = export.with_added_extension(PROVENANCE_SUFFIX);
            let mut file = StagedFile::at(&path, &self.store)?;
            writeln!(file, "{:#}", self.head).map_err(Error::writing(&path))?;
            file.publish()
        })
    }
}
