//! The step before a recipe's export or a flow's writer: chooses the columns, and turns media references into files or bytes.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{
    Context, Exporting, Form, Map, Operator, Outcome, Rejects, Result, Row, STATS, Settings, Sheet, Traits, Type,
    Value, Whole, storage,
};
use tamis_io::Piece;

use crate::video::clip::Clip;
use crate::video::column;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MediaForm {
    #[default]
    #[serde(alias = "paths")]
    Path,
    Bytes,
}

pub struct ExportRows {
    /// Each output column and the field or statistic that fills it.
    pub columns: Option<Vec<(String, String)>>,
    pub media: Form,
    pub media_keys: Vec<String>,
    /// Where clips go.
    pub folder: PathBuf,
    /// Whether statistics become columns of their own.
    pub flat_stats: bool,
    /// Whether the plan makes sure that a row has one video.
    pub one_video: bool,
    /// Whether rows hold media that must be written or copied.
    pub writes_media: bool,
    /// Whether each row gets the path of its file, as the column [`SOURCE_PATH`].
    pub names_source: bool,
    /// Whether the rows go to a table, where a row's one video is not a list of one.
    pub for_table: bool,
    pub settings: Settings,
}

pub const SOURCE_PATH: &str = "video_path";
/// In `export_columns`, this is the video column under whatever name it has.
pub const VIDEOS: &str = "videos";

fn keep_exported(fields: &mut Map) {
    fields.retain(|_, value| value.first_media().is_none_or(|media| media.exported_by_default()));
}

impl ExportRows {
    fn materialise(&self, value: &mut Value, cx: &Context) -> Result<()> {
        match value {
            Value::Media(media) => {
                let to = Exporting { form: self.media, folder: &self.folder, store: &self.settings.store };
                *value = media.export(&to, cx)?;
            }
            _ if !value.holds_media() => {}
            Value::List(items) | Value::Tuple(items) => {
                Arc::make_mut(items).iter_mut().try_for_each(|item| self.materialise_within(item, cx))?;
            }
            Value::Map(fields) => {
                Arc::make_mut(fields).values_mut().try_for_each(|field| self.materialise_within(field, cx))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// A record within another, such as a member of a group, leaves out what a row would.
    fn materialise_within(&self, value: &mut Value, cx: &Context) -> Result<()> {
        if value.holds_media() {
            value.as_map_mut().into_iter().for_each(keep_exported);
        }
        self.materialise(value, cx)
    }

    fn arrange(&self, mut fields: Map, cx: &Context) -> Map {
        let stats = fields.get(STATS).and_then(|stats| stats.resolved().as_map().cloned()).unwrap_or_default();
        let one_video = self.one_video || fields.contains_key("clip_id");
        let scalar = |values: &Value| match values.items() {
            [only] if one_video => only.clone(),
            [] if one_video => Value::Null,
            _ => values.clone(),
        };
        if one_video && self.for_table {
            let is_video = |value: &&mut Value| matches!(value.items(), [only] if only.as_media::<Clip>().is_some());
            fields.values_mut().filter(is_video).for_each(|videos| *videos = scalar(videos));
        }
        let Some(columns) = &self.columns else {
            keep_exported(&mut fields);
            if self.flat_stats {
                fields.remove(STATS);
                // A row without a video was not measured, and keeps what it has.
                let is_new = |name: &Value, values: &Value| !values.items().is_empty() || !fields.contains_key(name);
                let new: Vec<_> = stats.iter().filter(|(name, values)| is_new(name, values)).collect();
                fields.extend(new.into_iter().map(|(name, values)| (name.clone(), scalar(values))));
            }
            return fields;
        };
        let field =
            |from: &str| fields.get(from).or_else(|| fields.get(&*self.settings.video_key).filter(|_| from == VIDEOS));
        let cell = |from: &str| stats.get(from).map(scalar).or_else(|| field(from).cloned());
        let cells = columns.iter().map(|(name, from)| {
            let value = cell(from);
            cx.count("cells_of_export_columns_missing", usize::from(value.is_none()));
            (name.clone(), value.unwrap_or_default())
        });
        let mut chosen: Map = cells.collect();
        if !self.flat_stats {
            chosen.extend(fields.remove(STATS).map(|stats| (STATS, stats)));
        }
        chosen
    }
}

impl Operator for ExportRows {
    fn traits(&self) -> Traits {
        Traits { heavy: self.writes_media, takes_whole: self.columns.is_none(), ..Traits::default() }
    }

    fn lets_pass(&self, records: &Whole) -> bool {
        let first = records.first();
        !self.media_keys.iter().map(String::as_str).chain([STATS]).any(|key| first.field(key).is_some())
    }

    /// A sheet or a batch without media columns or statistics has nothing to export.
    fn process_all(&self, rows: &mut Vec<Row>, _: &mut dyn Rejects) -> bool {
        let mut keys = self.media_keys.iter().map(String::as_str).chain([STATS]);
        self.columns.is_none()
            && match Sheet::of(rows) {
                Some((sheet, _)) => !keys.any(|key| sheet.template().contains_key(key)),
                None => Piece::is_batch(rows) && !keys.any(|key| rows[0].value.field(key).is_some()),
            }
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        if self.names_source {
            row.set(SOURCE_PATH, row.id.split.clone().path.as_path())?;
        }
        // Paths are exported in full, since the export seldom lies where they started from.
        for key in &self.media_keys {
            if (self.media != Form::Path || self.for_table) && column::names_files(row, key, |_| true)
                || column::names_files(row, key, |path| path.is_relative() && !storage::is_remote(path))
            {
                column::clips_in(row, key, &self.settings)?;
            }
        }
        // The row keeps its references until all is written, so that a failure can name them.
        let is_object = row.value.type_of() == Type::Map;
        if self.columns.is_some()
            || self.flat_stats && row.value.field(STATS).is_some()
            || is_object && row.value.holds_media()
        {
            let mut fields = self.arrange(row.fields()?.clone(), cx).into();
            self.materialise(&mut fields, cx)?;
            row.value = fields;
        } else if self.flat_stats && !is_object {
            row.fields()?;
        } else {
            self.materialise(&mut row.value, cx)?;
        }
        Ok(Outcome::Keep)
    }
}
