//! A pipeline as Python hands it over.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use tamis_core::params;
use tamis_io::Table;
use tamis_plan::pipeline::{Input, Output, Pipeline};

use super::arrow;
use super::describe::Describer;
use crate::interpreter::convert::Crossing;

/// `tamis._api.running.Job`.
#[derive(FromPyObject)]
pub struct Job<'py> {
    pub source_kind: String,
    pub source: Bound<'py, PyAny>,
    steps: Vec<Bound<'py, PyAny>>,
    options: Bound<'py, PyAny>,
    gives: String,
    path: Option<PathBuf>,
    pub limit: Option<usize>,
    pub shows_progress: bool,
    for_workers: Bound<'py, PyAny>,
}

impl<'py> Job<'py> {
    /// Without an input if that is items, which only the caller's thread can take.
    pub fn pipeline(&self, mut crossing: Crossing<'_, 'py>, table: &Arc<Table>) -> PyResult<Pipeline> {
        let origin = crossing.definition(&self.for_workers)?;
        let (mut describer, mut columns) = (Describer::new(crossing), None);
        let input = match self.source_kind.as_str() {
            "files" => Input::Files(self.source.extract()?),
            "loader" => Input::Loader(describer.value(&self.source, 0)?),
            "arrow" => {
                let input = arrow::input(&self.source)?;
                columns = Some(input.schema.clone());
                Input::Rows(Arc::new(input))
            }
            _ => Input::None,
        };
        let stages = self.steps.iter().map(|step| describer.stage(step)).collect::<PyResult<_>>()?;
        let options = params::plain(&describer.value(&self.options, 0)?).as_object().cloned().unwrap_or_default();
        let output = match (&self.path, self.gives.as_str()) {
            (Some(path), _) => Output::File(path.clone()),
            (_, "table") => Output::Table(table.clone()),
            (_, "rows") => Output::Rows,
            _ => Output::None,
        };
        Ok(Pipeline { input, stages, output, options, columns, scratch: PathBuf::new(), origin })
    }
}
