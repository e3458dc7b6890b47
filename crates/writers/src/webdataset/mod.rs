//! `WriteWebDataset`.

mod sample;
mod series;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use sample::Sample;
use series::{Series, Shard};
use tamis_core::storage::{self, Store};
use tamis_core::{
    Build, Context, Error, Flow, Map, Operator, Ordered, Processor, Rejects, Result, Row, Step, Str, Traits, Turn,
    Value, parameters,
};
use tamis_io::{Format, INDEX_SUFFIX, StagedFile, byte_count, location};
use tamis_json::Style;

use crate::target::{claim, holds_result, is_regular};

const MAX_SPLITS: usize = 64;

parameters! {
    /// Writes each record as a sample of a WebDataset, and passes it on.
    ///
    /// A sample has its clips, images or sounds, its text as `txt`, and its fields as `json`, where each file is named
    /// by its key in the sample. The shards appear when the run has finished, and earlier ones stay until then.
    pub struct WriteWebDataset {
        /// `clips.tar`, whose shards are `clips-000000.tar` and so on; or a folder, for `shard.tar` in it.
        output_file: PathBuf,
        /// The most bytes in a shard, such as `'1GB'`. With 0 there is one file.
        shard_size: Value = 0,
        /// A field whose values, such as `train` and `validation`, each get shards of their own.
        split_key: Option<Str>,
    }
}

impl WriteWebDataset {
    /// The file that the shards are named after.
    pub fn tar_of(output: &Path) -> PathBuf {
        storage::absolute(&if Format::of(output) == Some(Format::Tar) {
            output.into()
        } else {
            output.join("shard.tar")
        })
    }
}

impl Processor for WriteWebDataset {
    fn build(self, build: &mut Build) -> Result<Flow> {
        if build.settings.endless {
            return Err(Error::usage("shards appear when the run has finished, and this input never ends")
                .hint("give the flow a `limit`"));
        }
        let limit = byte_count("shard_size", &self.shard_size.text_form())? as u64;
        let path = build.host.output(Self::tar_of(&self.output_file));
        claim(&path, None, build)?;
        if !is_regular(&path) {
            return Err(Error::usage(format!("`{}` is a pipe or a device", path.display())).hint("name a file"));
        }
        build.step(Shards {
            path,
            limit: (limit > 0).then_some(limit),
            split_key: self.split_key,
            text_key: build.settings.text_key.clone(),
            store: build.settings.store.clone(),
            open: Mutex::default(),
            finished: Vec::new(),
            index: None,
        })
    }
}

#[derive(Default)]
struct Open {
    /// By split. Without splits there is one, which has no name.
    series: BTreeMap<String, Series>,
    samples: u64,
}

pub struct Shards {
    pub path: PathBuf,
    limit: Option<u64>,
    split_key: Option<Str>,
    text_key: String,
    store: Arc<dyn Store>,
    open: Mutex<Open>,
    finished: Vec<Shard>,
    /// The list of shards. While it is staged, no other run writes them.
    index: Option<StagedFile>,
}

impl Shards {
    pub fn of(step: &Step) -> Option<&Self> {
        step.operator.as_any()?.downcast_ref()
    }

    fn index_path(&self) -> PathBuf {
        self.path.with_added_extension(INDEX_SUFFIX)
    }

    fn split_of(&self, row: &Row) -> Result<String> {
        let Some(key) = &self.split_key else { return Ok(String::new()) };
        let given = row.get(key).unwrap_or_default();
        let is_name = |name: &&str| {
            (1..=40).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        given.as_str().filter(is_name).map(str::to_owned).ok_or_else(|| {
            Error::row(format!("`{key}` is {}, which cannot name a split", given.brief()))
                .hint("it takes up to 40 letters, digits and underscores")
        })
    }

    fn add(&self, split: String, sample: &Sample, open: &mut Open) -> Result<()> {
        if open.series.len() == MAX_SPLITS && !open.series.contains_key(&split) {
            return Err(Error::usage(format!("`split_key` gives over {MAX_SPLITS} splits")).hint("name another field"));
        }
        let series = open.series.entry(split).or_insert_with_key(|split| Series::new(&self.path, split, self.limit));
        series.add(open.samples, sample, &self.store)?;
        open.samples += 1;
        Ok(())
    }

    /// The shards that the published index lists.
    fn earlier(&self) -> Vec<PathBuf> {
        let index = location::open(&self.index_path(), &*self.store).and_then(|file| file.read(0..file.size()?));
        let index = index.and_then(|bytes| tamis_json::parse(&bytes)).unwrap_or_default();
        let shards = index.field("shards").unwrap_or_default();
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let path = |shard: &Value| {
            let name = shard.field("name")?.as_str()?.to_owned();
            let is_ours = name.starts_with(&*stem) && name.to_lowercase().ends_with(".tar") && !name.contains('/');
            is_ours.then(|| self.path.with_file_name(name))
        };
        shards.resolved().items().iter().filter_map(path).collect()
    }

    /// An object is emptied, since a store is never asked to delete one.
    fn retire(&self, shard: &Path) -> Result<()> {
        if storage::is_remote(shard) {
            let mut empty = StagedFile::at(shard, &self.store)?;
            return empty.write_all(&series::END).map_err(Error::writing(shard)).and_then(|()| empty.publish());
        }
        std::fs::remove_file(shard)
            .or_else(|cause| if shard.exists() { Err(Error::writing(shard)(cause)) } else { Ok(()) })
    }
}

impl Operator for Shards {
    fn traits(&self) -> Traits {
        Traits { output: Some(self.path.clone()), ..Traits::default() }
    }

    fn as_any(&self) -> Option<&dyn std::any::Any> {
        Some(self)
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        self.index = Some(StagedFile::at(&self.index_path(), &self.store)?);
        if self.split_key.is_none() {
            self.open.get_mut().series.insert(String::new(), Series::new(&self.path, "", self.limit));
        }
        Ok(())
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        for series in std::mem::take(&mut self.open.get_mut().series).into_values() {
            self.finished.extend(series.finish(&self.store)?);
        }
        cx.count("shards", self.finished.len());
        let listed = Map::from([("shards", self.finished.iter().map(Shard::listed).collect::<Value>())]).into();
        let index = self.index.as_mut().expect("opened before it is closed");
        tamis_json::write_to(index, &listed, &Style::PYTHON.indented(" ")).and_then(|()| index.sync())
    }

    fn replaces_result(&self) -> bool {
        let shards = self.finished.iter().map(|shard| shard.path.clone());
        shards.chain([self.index_path()]).any(|path| holds_result(&path, &*self.store))
    }

    fn publish(&mut self) -> Result<()> {
        let mut stale: std::collections::BTreeSet<_> = self.earlier().into_iter().collect();
        for shard in self.finished.drain(..) {
            stale.remove(&shard.path);
            shard.file.publish()?;
        }
        stale.iter().try_for_each(|shard| self.retire(shard))?;
        self.index.take().map_or(Ok(()), StagedFile::publish)
    }
}

impl Ordered for Shards {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, _: &'a Context) -> Result<Turn<'a>> {
        let (mut kept, mut samples) = (Vec::new(), Vec::new());
        for row in rows {
            match self.split_of(&row).and_then(|split| Ok((split, Sample::of(&row.value, &self.text_key)?))) {
                Ok(sample) => {
                    samples.push(sample);
                    kept.push(row);
                }
                Err(error) => rejects.fail(&row, error)?,
            }
        }
        Ok(Box::new(move |_| {
            let mut open = self.open.lock();
            samples.into_iter().try_for_each(|(split, sample)| self.add(split, &sample, &mut open)).map(|()| kept)
        }))
    }
}
