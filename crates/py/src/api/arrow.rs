//! Arrow's C streams, in the capsules that Python libraries pass them in.

use std::ffi::CStr;

use arrow_array::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::SchemaRef;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tamis_core::Error;
use tamis_io::ArrowInput;

use super::exception;

const STREAM: &CStr = c"arrow_array_stream";

pub fn input(data: &Bound<PyAny>) -> PyResult<ArrowInput> {
    let capsule = data.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(STREAM))?.cast::<FFI_ArrowArrayStream>();
    // SAFETY: a capsule of this name holds such a stream. It is moved out, and a released one is left in its place.
    let reader = unsafe { ArrowArrayStreamReader::from_raw(stream.as_ptr()) };
    let refuse = |cause| exception(data.py(), &[Error::usage(format!("the Arrow data is not a table: {cause}"))]);
    reader.map(ArrowInput::new).map_err(refuse)
}

#[pyclass(frozen, module = "tamis")]
pub struct Batches(pub SchemaRef, pub Vec<RecordBatch>);

#[pymethods]
impl Batches {
    /// The protocol lets a producer ignore the schema that is asked for.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let reader = RecordBatchIterator::new(self.1.clone().into_iter().map(Ok), self.0.clone());
        PyCapsule::new(py, FFI_ArrowArrayStream::new(Box::new(reader)), Some(STREAM.to_owned()))
    }
}
