//! A Paimon table as the input or the result of a recipe or a pipeline.

use std::path::PathBuf;

use arrow_schema::DataType;
use tamis_core::{Build, Error, Flow, Form, Result};
use tamis_lake::{Mode, Name, TableMedia, TableSource, Usage, Writing};
use tamis_ops::{ExportRows, Layout, SOURCE_PATH, VIDEOS};

use super::ends::{Read, are_columns_known};
use super::keys::Recipe;
use crate::outputs::export_step;
use crate::plan::WRITE_STEP;

/// The columns that rows are sure to have, with their types where those are known.
fn known_columns(exporter: &ExportRows, read: &Read, layout: &Layout) -> Vec<(String, Option<DataType>)> {
    let (settings, text) = (&exporter.settings, Some(DataType::Utf8));
    let media = if exporter.media == Form::Path { text.clone() } else { Some(DataType::LargeBinary) };
    let mut known = Vec::new();
    if read.only_videos {
        known.extend([(settings.video_key.clone(), media.clone()), (settings.text_key.clone(), text.clone())]);
        known.extend(exporter.names_source.then(|| (SOURCE_PATH.to_owned(), text.clone())));
    }
    for field in read.columns.iter().flat_map(|schema| schema.fields()) {
        let is_plain = !field.data_type().is_nested() && *field.data_type() != DataType::LargeBinary;
        let is_plain = is_plain && !exporter.media_keys.contains(field.name());
        // A splitter takes away what was measured on the whole video.
        if layout.row_per_clip.is_none()
            || !field.data_type().is_numeric() && !layout.frame_columns.contains(field.name())
        {
            known.push((field.name().clone(), is_plain.then(|| field.data_type().clone())));
        }
    }
    known.extend(
        layout.clip_column.iter().flat_map(|it| [(it.clone(), media.clone()), ("clip_id".to_owned(), text.clone())]),
    );
    // Otherwise a row may have a list of them.
    let number = |is_whole| exporter.one_video.then_some(if is_whole { DataType::Int64 } else { DataType::Float64 });
    known.extend(layout.row_stats.iter().map(|(name, &is_whole)| (name.clone(), number(is_whole))));
    known
}

impl Recipe {
    /// `None` if the input is not a table. It comes before the steps, as it may choose their video column.
    pub fn table_source(&self, inputs: &[PathBuf], build: &mut Build) -> Result<Option<TableSource>> {
        build.settings.keep_all |= self.export_mode == Some(Mode::Update);
        match (inputs.iter().find_map(|input| Name::of(input)), inputs.len()) {
            (Some(name), 1) => TableSource::open(name?, &self.paimon_read.clone().unwrap_or_default(), build).map(Some),
            (Some(_), _) => {
                Err(Error::usage("a table must be the only input").hint("a flow's `MultiLoader` reads several"))
            }
            (None, 1..) if self.paimon_read.is_some() => {
                Err(Error::usage("`paimon_read` is set, but no table is read"))
            }
            (None, _) => Ok(None),
        }
    }

    /// Refuses what only a table can do, for a result that is none.
    pub fn refuse_table_keys(&self) -> Result<()> {
        let keys = [
            ("export_mode", self.export_mode.is_some_and(|mode| mode != Mode::Overwrite)),
            ("incremental", self.incremental),
            ("rebuild", self.rebuild),
            ("paimon_table", self.paimon_table.is_some()),
            ("export_media: descriptor", self.export_media == Some(TableMedia::Descriptor)),
        ];
        keys.iter().find(|(_, is_set)| *is_set).map_or(Ok(()), |(key, _)| {
            Err(Error::usage(format!("`{key}` needs a table as the result"))
                .hint("export to `paimon://DATABASE.TABLE`"))
        })
    }

    /// Adds to `flows` the steps that export the rows and write them to a table.
    pub fn table_steps(
        &self,
        name: Name,
        exporter: ExportRows,
        read: &Read,
        flows: &mut Vec<Flow>,
        build: &mut Build,
    ) -> Result<()> {
        let layout = Layout::of(build.shared);
        let (is_split, statistics) = {
            let layout = layout.lock();
            (layout.row_per_clip.is_some(), layout.row_stats.keys().cloned().collect())
        };
        if is_split && self.export_mode == Some(Mode::Update) {
            return Err(Error::usage("clips are new rows, so they cannot update a table").hint("write another table"));
        }
        let writing = Writing {
            mode: self.export_mode,
            media: self.export_media,
            creation: self.paimon_table.clone().unwrap_or_default(),
            incremental: self.incremental,
            rebuild: self.rebuild,
            columns: self.column_names(),
        };
        let exporter = ExportRows {
            flat_stats: true,
            for_table: true,
            names_source: read.only_videos && !is_split,
            writes_media: exporter.writes_media || read.only_videos,
            ..exporter
        };
        let (mut exporter, are_known) = (self.exporter(exporter, read, build)?, are_columns_known(build));
        if self.export_mode == Some(Mode::Update) {
            let [first, last] = tamis_lake::track_row_ids(build)?;
            flows.insert(0, first);
            flows.push(last);
        }
        WRITE_STEP.clone_into(&mut build.name);
        let writer = tamis_lake::table_step(name, writing, statistics, build)?;
        exporter.media = build.steps.last().and_then(|step| step.operator.traits().table_media).unwrap_or_default();
        let mut known = if are_known { known_columns(&exporter, read, &layout.lock()) } else { Vec::new() };
        if let Some(chosen) = &exporter.columns {
            let video_key = &exporter.settings.video_key;
            let type_of = |from: &str| {
                known.iter().rfind(|(name, _)| name == from || from == VIDEOS && name == video_key)?.1.clone()
            };
            known = chosen.iter().map(|(name, from)| (name.clone(), type_of(from))).collect();
        }
        Usage::of(build).check_columns(&known, exporter.columns.is_some())?;
        flows.extend([export_step(exporter, build), writer]);
        Ok(())
    }
}
