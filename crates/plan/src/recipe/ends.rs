//! What comes before and after the steps, in a recipe and in a pipeline: the dataset and the export.

use std::path::{Path, PathBuf};

use tamis_core::{Build, Error, Family, Flow, META, Maker, Result, STATS, Step, did_you_mean};
use tamis_io::{Dataset, Export, Format, Outputs, WorkDir};
use tamis_ops::{ExportRows, Layout};

use super::keys::{Columns, ExportType, Recipe};
use crate::plan::EXPORT_STEP;
use crate::{foreign, names};

/// The columns of a folder of videos are all known, so a misspelt one is found here. `option` gave the `given` names.
pub fn unknown_columns<'a>(option: &str, given: impl Iterator<Item = &'a String>, build: &mut Build) -> Vec<Error> {
    // Only native operators in Data-Juicer's form say which columns they make.
    let is_config =
        |step: &Step| names::entry(&step.name, Family::Operator).is_some_and(|it| matches!(it.maker, Maker::Config(_)));
    if !build.steps.iter().all(is_config) || foreign::is_in_plan(build.shared) {
        return Vec::new();
    }
    let layout = Layout::of(build.shared);
    let (layout, settings) = (layout.lock(), &build.settings);
    let added = layout.columns.iter().chain(&layout.stats).map(String::as_str);
    let known: Vec<_> = added.chain([&*settings.video_key, &*settings.text_key, STATS, META]).collect();
    let error = |name: &String| {
        let hint =
            did_you_mean(name, known.iter().copied()).unwrap_or_else(|| format!("there are {}", known.join(", ")));
        Error::usage(format!("`{option}` names `{name}`, which no step makes")).hint(hint)
    };
    given.filter(|name| !known.contains(&name.as_str())).map(error).collect()
}

impl Recipe {
    /// There are none if they are not chosen, or wrongly.
    fn columns(&self) -> Vec<(String, String)> {
        self.export_columns.as_ref().and_then(|columns| columns.pairs().ok()).unwrap_or_default()
    }

    /// The columns that `export_columns` names.
    pub fn column_names(&self) -> Option<Vec<String>> {
        self.export_columns.as_ref().map(|_| self.columns().into_iter().map(|(name, _)| name).collect())
    }

    pub fn unknown_export_columns(&self, build: &mut Build) -> Vec<Error> {
        unknown_columns("export_columns", self.columns().iter().map(|(_, from)| from), build)
    }

    pub fn export(&self, path: &Path) -> Result<Export> {
        let format = |kind| if matches!(kind, ExportType::Jsonl) { Format::Jsonl } else { Format::Parquet };
        let keep_stats = self.keep_stats_in_res_ds || self.columns().iter().any(|(name, _)| name == STATS);
        Ok(Export { keep_stats, ..Export::new(path, self.export_type.map(format))? })
    }

    /// The files of `inputs`, without what the steps so far and `export` write.
    pub fn dataset(&self, inputs: &[PathBuf], export: Option<&Export>, build: &mut Build) -> Result<Dataset> {
        let work_dir = self.run.work_dir();
        let mut paths = Layout::of(build.shared).lock().folders.clone();
        paths.extend(work_dir.iter().flat_map(|folder| WorkDir::files(folder)));
        paths.extend(build.steps.iter().filter_map(|step| std::path::absolute(step.operator.traits().output?).ok()));
        paths.extend(export.iter().flat_map(|it| it.files().into_iter().chain([it.beside("clips"), it.beside("run")])));
        let last = |folder: &Path| WorkDir::last_export(folder).into_iter().chain(WorkDir::last_outputs(folder));
        let earlier: Vec<_> = work_dir.iter().flat_map(|folder| last(folder)).collect();
        let export_is_ours = export.is_some_and(|it| it.beside("run").is_dir() || earlier.contains(&it.path));
        let (outputs, settings) = (Outputs { paths, export_is_ours }, &build.settings);
        Dataset::find(inputs, &outputs, &settings.video_key, &settings.text_key, self.read_options(build.host))
    }

    /// Adds the step that chooses the columns and writes the media.
    pub fn export_step(&self, exporter: ExportRows, only_videos: bool, build: &mut Build) -> Result<Flow> {
        let columns = self.export_columns.as_ref().map(Columns::pairs).transpose()?;
        let one_video = Layout::of(build.shared).lock().row_per_clip.unwrap_or(only_videos);
        EXPORT_STEP.clone_into(&mut build.name);
        build.step(ExportRows { columns, media: self.export_media, one_video, ..exporter })
    }
}
