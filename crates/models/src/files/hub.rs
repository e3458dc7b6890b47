//! The Hugging Face cache, laid out as `huggingface_hub` does it, so that both share their files.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use tamis_core::{Error, Result};

use super::download::{Client, Remote};

/// Smaller files are fetched without a message.
const ANNOUNCED_BYTES: u64 = 10_000_000;

#[derive(Clone)]
pub struct Hub {
    cache: PathBuf,
    endpoint: String,
    token: Option<String>,
    token_file: PathBuf,
    offline: bool,
}

impl Hub {
    /// Reads the standard `HF_*` settings through `variable`.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let user_home = std::env::home_dir().unwrap_or_default();
        let path = |name| {
            let path = PathBuf::from(variable(name)?);
            Some(path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| user_home.join(rest)))
        };
        let caches = path("XDG_CACHE_HOME").unwrap_or_else(|| user_home.join(".cache"));
        let home = path("HF_HOME").unwrap_or_else(|| caches.join("huggingface"));
        let is_on = |value: String| ["1", "on", "true", "yes"].contains(&value.to_lowercase().as_str());
        Self {
            cache: path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            endpoint: variable("HF_ENDPOINT")
                .as_deref()
                .unwrap_or("https://huggingface.co")
                .trim_end_matches('/')
                .into(),
            token: variable("HF_TOKEN"),
            token_file: path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token")),
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_on),
        }
    }

    /// The path of the first of `choices` that model `id` has, downloaded if none of them is in the cache.
    ///
    /// All files come from one commit: the one that the cache knows as `main`, or else the hub's.
    pub fn fetch(&self, id: &str, choices: &[&str], notify: &dyn Fn(&str)) -> Result<Option<PathBuf>> {
        let repo = Repo::new(&self.cache, id);
        let mut wanted = choices.to_vec();
        if let Some(commit) = repo.main_commit() {
            if let Some(path) = choices.iter().map(|file| repo.snapshot(&commit, file)).find(|path| path.is_file()) {
                return Ok(Some(path));
            }
            wanted.retain(|file| !repo.absence_mark(&commit, file).exists());
        }
        for file in wanted {
            if let Some(path) = self.download(&repo, id, file, notify)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    fn download(&self, repo: &Repo, id: &str, file: &str, notify: &dyn Fn(&str)) -> Result<Option<PathBuf>> {
        if self.offline {
            return Err(Error::run(format!("{file} is not in {} and HF_HUB_OFFLINE is set", self.cache.display()))
                .hint("run once without HF_HUB_OFFLINE, or give a folder that holds the model"));
        }
        let client = Client::new(self.token.clone().or_else(|| fs::read_to_string(&self.token_file).ok()));
        let known_commit = repo.main_commit();
        let url = |revision: &str| format!("{}/{id}/resolve/{revision}/{file}", self.endpoint);
        let Some(Remote { commit, etag, size }) = client.describe(&url(known_commit.as_deref().unwrap_or("main")))?
        else {
            if let Some(commit) = known_commit {
                // The mark only saves a request, so a read-only cache can do without it.
                let _ = write_atomically(&repo.absence_mark(&commit, file), "");
            }
            return Ok(None);
        };

        let (blob, snapshot) = (repo.folder.join("blobs").join(&etag), repo.snapshot(&commit, file));
        let _lock = lock(&repo.locks.join(format!("{etag}.lock")))?;
        if !blob.is_file() {
            if let Some(size) = size.filter(|&size| size >= ANNOUNCED_BYTES) {
                notify(&format!("downloading {id}: {file} ({} MB)", size / 1_000_000));
            }
            let partial = blob.with_added_extension("incomplete");
            create_parent(&partial)?;
            client.save(&url(&commit), &partial, size)?;
            fs::rename(&partial, &blob).map_err(Error::writing(&blob))?;
        }
        if !snapshot.is_file() {
            create_parent(&snapshot)?;
            // A link to a deleted blob may be in the way.
            let _ = fs::remove_file(&snapshot);
            // Some file systems have no links.
            std::os::unix::fs::symlink(
                Path::new(&"../".repeat(1 + file.split('/').count())).join("blobs").join(&etag),
                &snapshot,
            )
            .or_else(|_| fs::rename(&blob, &snapshot))
            .map_err(Error::writing(&snapshot))?;
        }
        if known_commit.is_none() {
            write_atomically(&repo.main_ref(), &commit)?;
        }
        Ok(Some(snapshot))
    }
}

/// One model's part of the cache.
struct Repo {
    folder: PathBuf,
    locks: PathBuf,
}

impl Repo {
    fn new(cache: &Path, id: &str) -> Self {
        let name = format!("models--{}", id.replace('/', "--"));
        Self { folder: cache.join(&name), locks: cache.join(".locks").join(name) }
    }

    fn main_ref(&self) -> PathBuf {
        self.folder.join("refs/main")
    }

    fn main_commit(&self) -> Option<String> {
        Some(fs::read_to_string(self.main_ref()).ok()?.trim().to_owned()).filter(|commit| is_plain_name(commit))
    }

    fn snapshot(&self, commit: &str, file: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit).join(file)
    }

    fn absence_mark(&self, commit: &str, file: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit).join(file)
    }
}

/// Whether `name` is safe as one part of a path or a URL.
pub(super) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub(super) fn is_id(name: &str) -> bool {
    name.splitn(2, '/').all(is_plain_name)
}

fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).map_err(Error::writing(parent))?;
    Ok(parent)
}

/// Waits for other threads and processes. The lock lasts until the file is closed.
fn lock(path: &Path) -> Result<File> {
    create_parent(path)?;
    let file = File::create(path).map_err(Error::writing(path))?;
    file.lock().map_err(Error::writing(path))?;
    Ok(file)
}

fn write_atomically(path: &Path, text: &str) -> Result<()> {
    // `File::create_new` follows the umask, which keeps a shared cache readable.
    let draft = tempfile::Builder::new().make_in(create_parent(path)?, |draft| File::create_new(draft));
    let mut draft = draft.map_err(Error::writing(path))?;
    draft.write_all(text.as_bytes()).map_err(Error::writing(path))?;
    draft.persist(path).map(drop).map_err(Error::writing(path))
}
