//! The files of folders as a source, each read in the format of its suffix.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tamis_core::storage;
use tamis_core::{Batch, Chunk, Chunks, Context, Error, Map, Part, Result, Row, RowId, Source, Split, counted};

use crate::WorkDir;
use crate::listing::{is_hidden, must_exist, walk};
use crate::objects::{self, Found};
use crate::read::feed::Stop;
use crate::read::input::Input;
use crate::read::selection::Selection;
use crate::read::{self, Note, Reading};

/// Small files share a split, up to so many of them or of their bytes.
const SPLIT_FILES: usize = 512;
const SPLIT_BYTES: u64 = 1 << 20;

pub struct Folder {
    paths: Vec<PathBuf>,
    recursive: bool,
    outputs: Arc<FlowOutputs>,
    opener: Arc<Opener>,
    /// The files of each split, as they were last listed.
    groups: Mutex<Vec<Arc<[Split]>>>,
}

struct Opener {
    selection: Selection,
    names_only: bool,
    reading: Arc<Reading>,
}

/// What a flow writes, which a folder that it reads may hold. The plan fills it in once its writers are built.
#[derive(Default)]
pub struct FlowOutputs {
    pub paths: OnceLock<Vec<PathBuf>>,
    /// Those that an earlier run of the flow wrote too.
    pub earlier: OnceLock<Vec<PathBuf>>,
}

impl FlowOutputs {
    /// Takes an earlier run's output out of `found`. A file of another origin must be neither passed over nor replaced.
    fn exclude(&self, root: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
        let real = |path: &Path| if storage::is_remote(path) { Ok(path.to_owned()) } else { path.canonicalize() };
        let Some(real_root) = real(root).ok().filter(|_| !root.is_file()) else { return Ok(()) };
        for output in self.paths.get().into_iter().flatten() {
            let real = real(output).unwrap_or_default();
            let Some(below) = real.strip_prefix(&real_root).ok().filter(|below| *below != "") else { continue };
            let (listed, is_ours) = (root.join(below), self.earlier.get().is_some_and(|all| all.contains(output)));
            if is_ours {
                found.retain(|path| !path.starts_with(&listed));
            } else if found.contains(&listed) {
                return Err(Error::usage(format!(
                    "`{}` is both an input and an output of this flow",
                    listed.display()
                ))
                .hint("write the output somewhere else, or remove the file if it is an earlier result"));
            }
        }
        Ok(())
    }
}

impl Folder {
    pub fn new(
        paths: Vec<PathBuf>,
        selection: Selection,
        recursive: bool,
        names_only: bool,
        reading: Reading,
        outputs: Arc<FlowOutputs>,
    ) -> Self {
        let opener = Arc::new(Opener { selection, names_only, reading: Arc::new(reading) });
        Self { paths, recursive, opener, outputs, groups: Mutex::default() }
    }

    /// The files below one of the paths, and the sizes of those that are objects.
    fn list(&self, root: &Path) -> Result<(Vec<PathBuf>, HashMap<PathBuf, u64>)> {
        let depth = if self.recursive { usize::MAX } else { 1 };
        let is_no_data = |path: &Path| is_hidden(path) || WorkDir::holds(path) && path.parent() != Some(root);
        let objects = self.opener.reading.store_of(root).map(|store| objects::find(root, self.recursive, &**store));
        let (mut found, sizes) = match objects.transpose()? {
            Some(Found::Many(_, objects)) => {
                (objects.iter().map(|(path, _)| path.clone()).collect(), objects.into_iter().collect())
            }
            Some(Found::One(_)) => (vec![root.to_owned()], HashMap::new()),
            None if root.is_dir() => (walk(root, depth, is_no_data)?, HashMap::new()),
            None => must_exist(root).map(|()| (vec![root.to_owned()], HashMap::new()))?,
        };
        found.retain(|path| self.opener.selection.matches(&path.to_string_lossy()));
        self.outputs.exclude(root, &mut found)?;
        // The order of paths, without parsing each into its parts for every comparison.
        let key = |path: &PathBuf| -> Vec<u8> {
            path.as_os_str().as_encoded_bytes().iter().map(|&byte| if byte == b'/' { 0 } else { byte }).collect()
        };
        found.sort_by_cached_key(key);
        Ok((found, sizes))
    }
}

impl Opener {
    fn open(&self, file: &Split, stop: &Stop) -> Result<Chunks> {
        let path = file.path.to_str().ok_or_else(|| Error::row("the path is not UTF-8").hint("rename it"))?;
        let filename = path.rsplit('/').next().unwrap_or(path).into();
        if self.names_only {
            let record = Map::from([("filename", filename), ("filepath", path.into())]);
            let row = Row::new(RowId::new(&Arc::new(file.clone()), 0), record.into());
            return Ok(read::only(Ok(Batch { rows: vec![row], unreadable: Vec::new() }.into())));
        }
        let format = self.selection.format(&file.path)?;
        let input = Input::open(file.path.clone(), file.name.clone(), &self.reading, stop)?;
        Ok(read::labelled(read::chunks(format, input, &self.reading)?, filename))
    }
}

impl Source for Folder {
    fn splits(&self) -> Result<Vec<Split>> {
        let (mut splits, mut groups) = (Vec::<Split>::new(), Vec::<Vec<Split>>::new());
        for (input, root) in self.paths.iter().enumerate() {
            let (found, sizes) = self.list(root)?;
            if found.is_empty() {
                self.opener.reading.note(Note::Ignored, root.display(), self.opener.selection.mismatch());
            }
            for path in found {
                let size = || sizes.get(&path).copied().unwrap_or_else(|| path.metadata().map_or(0, |file| file.len()));
                let size = if self.opener.names_only { 0 } else { size() };
                let name = format!("{input}/{}", path.strip_prefix(root).unwrap_or(&path).display());
                let file = Split { path, name, part: Part::Whole, input: groups.len(), weight: size + 1 };
                match (splits.last_mut(), groups.last_mut()) {
                    (Some(split), Some(group)) if group.len() < SPLIT_FILES && split.weight + size < SPLIT_BYTES => {
                        split.weight += file.weight;
                        group.push(file);
                    }
                    _ => {
                        splits.push(file.clone());
                        groups.push(vec![file]);
                    }
                }
            }
        }
        *self.groups.lock() = groups.into_iter().map(Into::into).collect();
        Ok(splits)
    }

    fn read(&self, split: Arc<Split>, cx: &Context) -> Result<Chunks> {
        let files = self.groups.lock().get(split.input).cloned().unwrap_or_default();
        let (opener, stop, count) = (self.opener.clone(), cx.stop_flag(), files.len());
        Ok(read::gathered(read::in_turn((0..count).map(move |place| {
            let chunks = read::failing_alone(opener.open(&files[place], &stop), files[place].clone());
            let share = move |chunk: Chunk| Chunk { done: (place as f64 + chunk.done) / count as f64, ..chunk };
            Ok(Box::new(chunks.map(move |chunk| chunk.map(share))) as Chunks)
        }))))
    }

    fn version(&self) -> Option<u128> {
        let groups = self.groups.lock();
        crate::dataset::listing_version(groups.iter().flat_map(|group| group.iter()).map(|file| &*file.path))
    }

    fn describe(&self) -> Result<String> {
        let count = self.paths.iter().map(|root| Ok(self.list(root)?.0.len())).sum::<Result<usize>>()?;
        let paths: Vec<_> = self.paths.iter().map(|path| path.display().to_string()).collect();
        Ok(format!("{} in {}", counted(count, "file"), paths.join(", ")))
    }
}
