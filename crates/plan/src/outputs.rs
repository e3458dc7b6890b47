//! What a plan does for its writers: exporting media before them, and settling what they do to tables.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tamis_core::{Build, Demand, Flow, Form, Result, Source, storage};
use tamis_io::{Export, FlowOutputs, WorkDir};
use tamis_lake::{Catalog, Identity, Name, Sources, Usage};
use tamis_ops::{ExportRows, Layout};
use tamis_writers::Shards;

use crate::assemble::Assembler;
use crate::foreign;
use crate::node::Place;
use crate::options::Checked;
use crate::plan::EXPORT_STEP;

/// Where the clips of `output` go. Those of a table, unless it holds them, go in the current folder.
pub fn clips_folder(output: &Path) -> PathBuf {
    let table = Name::of(output).and_then(Result::ok).map(|name| PathBuf::from(name.to_string()));
    storage::absolute(table.as_deref().unwrap_or(output)).with_added_extension("clips")
}

pub fn export_step(exporter: ExportRows, build: &mut Build) -> Flow {
    let mut folders = Layout::of(build.shared).lock().folders.clone();
    folders.extend(matches!(exporter.media, Form::Path | Form::Descriptor).then(|| exporter.folder.clone()));
    folders.extend(Catalog::of(build).ok().filter(|_| exporter.media == Form::Blob).and_then(|it| it.folder()));
    let step = build.add(Box::new(exporter));
    (build.steps[step].name, build.steps[step].demand) =
        (EXPORT_STEP.to_owned(), Demand { folders, ..Demand::default() });
    Flow::Step(step)
}

/// `exporter`, for a writer that copies the media into shards.
pub fn for_shards(mut exporter: ExportRows, build: &mut Build) -> ExportRows {
    exporter.media_keys.extend(Layout::of(build.shared).lock().clip_column.clone());
    ExportRows { media: Form::Blob, flat_stats: true, writes_media: true, ..exporter }
}

impl Assembler<'_> {
    /// The readers of a table in a bucket could not reach files on this machine.
    fn clips_folder(&self, output: &Path) -> PathBuf {
        let bucket = self.catalog.as_ref().and_then(Catalog::bucket_folder);
        match bucket.zip(Name::of(output).and_then(Result::ok)) {
            Some((bucket, table)) => bucket.join(format!("{table}.clips")),
            None => clips_folder(output),
        }
    }

    /// Tells the loaders of folders what the plan writes, and has `source`, which stands at `place`, look at its input.
    pub fn list_outputs(
        &self,
        export: Option<&Export>,
        source: Option<&dyn Source>,
        place: &Place,
        options: &Checked,
        build: &mut Build,
    ) {
        let outputs = build.shared.get_or(FlowOutputs::default);
        let written = build.steps.iter().filter_map(|step| step.operator.traits().output);
        outputs.paths.get_or_init(|| written.chain(export.into_iter().flat_map(Export::files)).collect());
        outputs.earlier.get_or_init(|| WorkDir::last_outputs(&options.work_dir));
        // Before any run, which would leave a record of these outputs as the plan's own.
        if let Some(source) = source.filter(|_| build.host.worker.is_none()) {
            self.attempt(place, || source.describe());
        }
    }

    /// The step that turns media references into files in a folder beside `output`.
    pub fn exporter(&self, output: &Path, build: &mut Build) -> ExportRows {
        let (reads_blobs, layout) = (Usage::of(build).reads_blobs.load(Relaxed), Layout::of(build.shared));
        let (settings, options, layout) = (&build.settings, self.options, layout.lock());
        ExportRows {
            columns: None,
            media: Form::Path,
            media_keys: vec![settings.video_key.clone(), options.image_key.clone(), options.audio_key.clone()],
            folder: build.host.output(self.clips_folder(output)),
            flat_stats: output.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("parquet")),
            one_video: layout.row_per_clip.unwrap_or(false),
            writes_media: !layout.columns.is_empty() || reads_blobs,
            names_source: false,
            for_table: false,
            settings: settings.clone(),
        }
    }

    /// A flow's `step`, after an export if it is a writer and records may hold media.
    pub fn after_export(&self, step: usize, build: &mut Build) -> Flow {
        let traits = build.steps[step].operator.traits();
        if let Some(output) = Shards::of(&build.steps[step]).map(|shards| shards.path.clone()) {
            self.has_media.set(true);
            let exporter = for_shards(self.exporter(&output, build), build);
            return Flow::Chain(vec![export_step(exporter, build), Flow::Step(step)]);
        }
        let is_asked = traits.table_media == Some(Form::Descriptor);
        let has_media = self.has_media.get() || is_asked || Usage::of(build).reads_blobs.load(Relaxed);
        let output = traits.output.or(traits.sends_to.map(|name| name.replace('/', "_").into()));
        let Some(output) = output.filter(|_| has_media || foreign::is_in_plan(build.shared)) else {
            return Flow::Step(step);
        };
        let mut exporter = self.exporter(&output, build);
        if let Some(form) = traits.table_media {
            (exporter.media, exporter.flat_stats, exporter.for_table) = (form, true, true);
        }
        if !self.has_media.get() && !is_asked {
            // Users' code may have made clips. Whatever else the records hold is written as it is.
            (exporter.media_keys, exporter.flat_stats) = (Vec::new(), false);
        }
        Flow::Chain(vec![export_step(exporter, build), Flow::Step(step)])
    }

    /// Completes a plan that reads or writes tables. `flow` may gain a first step, which records its sources.
    pub fn settle_tables(
        &self,
        flow: &mut Flow,
        reads_videos: bool,
        identity: impl FnOnce() -> Result<Identity>,
        build: &mut Build,
    ) -> Result<Option<Arc<Sources>>> {
        let usage = Usage::of(build);
        if self.has_media.get() {
            usage.video_columns.get_or_init(|| self.video_columns.take());
        }
        if !usage.writes_table() || build.host.worker.is_some() {
            return Ok(None);
        }
        let has_media = reads_videos || self.has_media.get() || usage.reads_blobs.load(Relaxed);
        let Some((first, sources)) = usage.settle(identity()?, has_media, build)? else { return Ok(None) };
        let rest = match std::mem::replace(flow, Flow::Chain(Vec::new())) {
            Flow::Chain(flows) => flows,
            other => vec![other],
        };
        *flow = Flow::Chain([first].into_iter().chain(rest).collect());
        Ok(Some(sources))
    }
}
