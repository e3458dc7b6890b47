//! The last step of every plan: chooses the columns, and turns media references into files or bytes.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Context, Map, Operator, Outcome, Result, Row, STATS, Settings, Traits, Value};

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
    pub media: MediaForm,
    pub media_keys: Vec<String>,
    /// Where clips go.
    pub folder: PathBuf,
    /// Whether statistics become columns of their own.
    pub flat_stats: bool,
    /// Whether the plan makes sure that a row has one video.
    pub one_video: bool,
    /// Whether any step makes media that must be written.
    pub writes_media: bool,
    pub settings: Settings,
}

impl ExportRows {
    fn materialise(&self, value: &mut Value, cx: &Context) -> Result<()> {
        match value {
            Value::Media(media) => *value = media.export(&self.folder, self.media == MediaForm::Bytes, cx)?,
            Value::List(items) => items.iter_mut().try_for_each(|item| self.materialise(item, cx))?,
            _ => {}
        }
        Ok(())
    }

    fn arrange(&self, mut fields: Map, cx: &Context) -> Map {
        let stats = fields.get(STATS).and_then(|stats| stats.parsed().as_map().cloned()).unwrap_or_default();
        let one_video = self.one_video || fields.contains_key("clip_id");
        let scalar = |values: &Value| match values.items() {
            [only] if one_video => only.clone(),
            [] if one_video => Value::Null,
            _ => values.clone(),
        };
        let Some(columns) = &self.columns else {
            fields.retain(|_, value| value.first_media().is_none_or(|media| media.exported_by_default()));
            if self.flat_stats {
                fields.shift_remove(STATS);
                fields.extend(stats.iter().map(|(name, values)| (name.clone(), scalar(values))));
            }
            return fields;
        };
        let cell = |from: &str| stats.get(from).map(scalar).or_else(|| fields.get(from).cloned());
        let cells = columns.iter().map(|(name, from)| {
            let value = cell(from);
            cx.count("cells_of_export_columns_missing", usize::from(value.is_none()));
            (name.clone(), value.unwrap_or_default())
        });
        let mut chosen: Map = cells.collect();
        if !self.flat_stats {
            chosen.extend(fields.shift_remove_entry(STATS));
        }
        chosen
    }
}

impl Operator for ExportRows {
    fn traits(&self) -> Traits {
        Traits { heavy: self.writes_media || self.media == MediaForm::Bytes, ..Traits::default() }
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        // Paths are exported in full, since the export seldom lies where they started from.
        for key in &self.media_keys {
            if self.media == MediaForm::Bytes && column::names_files(row, key, |_| true)
                || column::names_files(row, key, |path| path.is_relative())
            {
                column::clips_in(row, key, &self.settings)?;
            }
        }
        // The row keeps its references until all is written, so that a failure can name them.
        let mut fields = self.arrange(row.fields()?.clone(), cx);
        fields.values_mut().try_for_each(|value| self.materialise(value, cx))?;
        row.value = fields.into();
        Ok(Outcome::Keep)
    }
}
