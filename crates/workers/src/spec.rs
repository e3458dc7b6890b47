//! What the engine knows of a `Step` of the contract.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tamis_core::{Error, Result, Value, params};

pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    serde_json::from_value(params::plain(value)).map_err(Error::usage)
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Takes {
    Row,
    Rows,
    Arrow,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gives {
    Record,
    Fields,
    Verdict,
    Records,
    Batch,
}

impl Gives {
    /// Whether the records that were sent may come back.
    pub fn has_records(self) -> bool {
        !matches!(self, Gives::Fields | Gives::Verdict)
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MediaAs {
    Clips,
    Paths,
}

#[derive(Deserialize)]
pub struct Spec {
    pub name: String,
    pub takes: Takes,
    pub gives: Gives,
    pub batch_size: usize,
    pub workers: Option<usize>,
    pub single: bool,
    pub holds_rows: bool,
    pub shares_state: bool,
    pub keeps_nothing: bool,
    pub timeout: Option<f64>,
    pub media: MediaAs,
    pub resolves_paths: bool,
    pub other_video_key: Option<String>,
    pub makes_clips: bool,
    pub fills_columns: bool,
    pub note: String,
    pub resources: params::Params,
    pub on_device: bool,
}
