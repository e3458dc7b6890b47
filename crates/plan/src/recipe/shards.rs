//! A WebDataset as a recipe's result.

use std::path::PathBuf;

use tamis_core::{Build, Error, Flow, Processor, Result};
use tamis_io::{Format, byte_count};
use tamis_lake::{Name, TableMedia};
use tamis_ops::{ExportRows, Layout};
use tamis_writers::WriteWebDataset;

use super::ends::Read;
use super::keys::{ExportType, Recipe};
use crate::outputs::{export_step, for_shards};
use crate::plan::WRITE_STEP;

impl Recipe {
    pub fn writes_shards(&self) -> bool {
        let by_suffix = Format::of(&self.export_path) == Some(Format::Tar);
        let is_asked = self.export_type.map_or(by_suffix, |kind| matches!(kind, ExportType::Webdataset));
        is_asked && Name::of(&self.export_path).is_none()
    }

    pub fn shard_bytes(&self) -> Result<f64> {
        match byte_count("export_shard_size", &self.export_shard_size)? {
            bytes if bytes == 0.0 || self.writes_shards() => Ok(bytes),
            _ => Err(Error::usage("`export_shard_size` must be 0: the result is one file")
                .hint("only a WebDataset has shards; for one, end `export_path` in `.tar`")),
        }
    }

    /// The steps that export the rows and write them to `path`, with a series of shards for each split.
    pub fn shard_steps(&self, path: PathBuf, plain: ExportRows, read: &Read, build: &mut Build) -> Result<[Flow; 2]> {
        self.refuse_table_keys()?;
        if self.export_media == Some(TableMedia::Path) {
            return Err(Error::usage("a WebDataset holds its media").hint("leave out `export_media`"));
        }
        let mut exporter = for_shards(self.exporter(plain, read, build)?, build);
        let mut split_key = Layout::of(build.shared).lock().split_column.clone();
        if let (Some(columns), Some(split)) = (&mut exporter.columns, &mut split_key) {
            match columns.iter().find(|(_, from)| from == split) {
                Some((name, _)) => split.clone_from(name),
                None => columns.push((split.clone(), split.clone())),
            }
        }
        let export = export_step(exporter, build);
        WRITE_STEP.clone_into(&mut build.name);
        let shard_size = self.shard_bytes().unwrap_or_default().into();
        Ok([
            export,
            WriteWebDataset { output_file: path, shard_size, split_key: split_key.map(Into::into) }.build(build)?,
        ])
    }
}
