//! What comes before and after the steps, in a recipe and in a pipeline: the dataset and the export.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::SchemaRef;
use tamis_core::{Build, Error, Family, Form, META, Maker, Result, STATS, Source, Step, did_you_mean, storage};
use tamis_io::{Dataset, Export, Format, MediaRows, Outputs, WorkDir};
use tamis_lake::{TableMedia, TableSource};
use tamis_ops::{ExportRows, Layout, SOURCE_PATH, VIDEOS};

use super::keys::{Columns, ExportType, Recipe};
use crate::{foreign, names};

/// The input, and what is known of its rows.
#[derive(Default)]
pub struct Read {
    pub source: Option<Arc<dyn Source>>,
    /// Files beside the dataset's that are not read.
    pub ignored: Vec<PathBuf>,
    pub only_videos: bool,
    /// Those of a table.
    pub columns: Option<SchemaRef>,
}

impl From<Dataset> for Read {
    fn from(dataset: Dataset) -> Self {
        let (ignored, only_videos) = (dataset.ignored.clone(), dataset.only_videos());
        Self { source: Some(Arc::new(dataset)), ignored, only_videos, columns: None }
    }
}

impl From<TableSource> for Read {
    fn from(table: TableSource) -> Self {
        Self { columns: Some(table.schema.clone()), source: Some(Arc::new(table)), ..Self::default() }
    }
}

impl Read {
    /// Whether every column is known before any row is read.
    pub fn is_known(&self) -> bool {
        self.only_videos || self.columns.is_some()
    }
}

/// Only native operators in Data-Juicer's form say which columns they make.
pub fn are_columns_known(build: &mut Build) -> bool {
    let is_config =
        |step: &Step| names::entry(&step.name, Family::Operator).is_some_and(|it| matches!(it.maker, Maker::Config(_)));
    build.steps.iter().all(is_config) && !foreign::is_in_plan(build.shared)
}

/// Finds misspelt names among those that `option` has `given`, where all columns are known.
pub fn unknown_columns<'a>(
    option: &str,
    given: impl Iterator<Item = &'a String>,
    read: &Read,
    build: &mut Build,
) -> Vec<Error> {
    if !read.is_known() || !are_columns_known(build) {
        return Vec::new();
    }
    let layout = Layout::of(build.shared);
    let (layout, settings) = (layout.lock(), &build.settings);
    let added = layout.columns.iter().chain(&layout.stats).map(String::as_str);
    let of_table = read.columns.iter().flat_map(|schema| schema.fields()).map(|field| field.name().as_str());
    let mut known: Vec<_> =
        added.chain(of_table).chain([&*settings.video_key, &*settings.text_key, STATS, META]).collect();
    known.extend((read.only_videos && layout.row_per_clip.is_none()).then_some(SOURCE_PATH));
    let error = |name: &String| {
        let hint =
            did_you_mean(name, known.iter().copied()).unwrap_or_else(|| format!("there are {}", known.join(", ")));
        Error::usage(format!("`{option}` names `{name}`, which no step makes")).hint(hint)
    };
    given.filter(|name| !known.contains(&name.as_str()) && *name != VIDEOS).map(error).collect()
}

impl Recipe {
    /// There are none if they are not chosen, or wrongly.
    pub fn columns(&self) -> Vec<(String, String)> {
        self.export_columns.as_ref().and_then(|columns| columns.pairs().ok()).unwrap_or_default()
    }

    /// The columns that `export_columns` names.
    pub fn column_names(&self) -> Option<Vec<String>> {
        self.export_columns.as_ref().map(|_| self.columns().into_iter().map(|(name, _)| name).collect())
    }

    pub fn unknown_export_columns(&self, read: &Read, build: &mut Build) -> Vec<Error> {
        unknown_columns("export_columns", self.columns().iter().map(|(_, from)| from), read, build)
    }

    pub fn export(&self, path: &Path) -> Result<Export> {
        self.refuse_table_keys()?;
        let format = |kind| match kind {
            ExportType::Jsonl => Format::Jsonl,
            ExportType::Parquet => Format::Parquet,
            ExportType::Webdataset => Format::Tar,
        };
        let keep_stats = self.keep_stats_in_res_ds || self.columns().iter().any(|(name, _)| name == STATS);
        Ok(Export { keep_stats, ..Export::new(path, self.export_type.map(format))? })
    }

    /// The files of `inputs`, without what the steps so far and `export` write.
    pub fn dataset(&self, inputs: &[PathBuf], export: Option<&Export>, build: &mut Build) -> Result<Read> {
        if let Some(worker) = &build.host.worker {
            return Ok(Read { only_videos: worker.only_videos, ..Read::default() });
        }
        let work_dir = build.settings.memory.spill_folder.clone();
        let mut paths = Layout::of(build.shared).lock().folders.clone();
        paths.extend(WorkDir::files(&work_dir));
        paths.extend(build.steps.iter().filter_map(|step| Some(storage::absolute(&step.operator.traits().output?))));
        paths.extend(export.iter().flat_map(|it| it.files().into_iter().chain([it.beside("clips"), it.beside("run")])));
        let earlier: Vec<_> =
            WorkDir::last_export(&work_dir).into_iter().chain(WorkDir::last_outputs(&work_dir)).collect();
        let export_is_ours = export.is_some_and(|it| it.beside("run").is_dir() || earlier.contains(&it.path));
        let (outputs, settings) = (Outputs { paths, export_is_ours }, &build.settings);
        let works_on = |start: &str| build.steps.iter().any(|it| it.name.trim_start_matches("ray_").starts_with(start));
        let media = [("video_", Format::Video), ("image_", Format::Image), ("audio_", Format::Sound)];
        let media = MediaRows {
            video_key: settings.video_key.clone(),
            image_key: settings.image_key.clone(),
            audio_key: settings.audio_key.clone(),
            wanted: media.into_iter().find_map(|(start, medium)| works_on(start).then_some(medium)),
        };
        Dataset::find(inputs, &outputs, media, &settings.text_key, self.read_options(build)).map(Read::from)
    }

    /// `plain`, with the columns and the form of media that were chosen.
    pub fn exporter(&self, plain: ExportRows, read: &Read, build: &mut Build) -> Result<ExportRows> {
        let columns = self.export_columns.as_ref().map(Columns::pairs).transpose()?;
        let media = plain.media_keys.iter().find_map(|key| read.columns.as_ref()?.field_with_name(key).ok());
        let is_single = read.only_videos || media.is_some_and(|field| !field.data_type().is_nested());
        let is_bytes = self.export_media.map_or(plain.media == Form::Bytes, |media| media == TableMedia::Bytes);
        let is_named = read.only_videos && columns.iter().flatten().any(|(_, from)| from == SOURCE_PATH);
        Ok(ExportRows {
            media: if is_bytes { Form::Bytes } else { Form::Path },
            one_video: Layout::of(build.shared).lock().row_per_clip.unwrap_or(is_single),
            writes_media: plain.writes_media || is_bytes,
            names_source: plain.names_source || is_named,
            columns,
            ..plain
        })
    }
}
