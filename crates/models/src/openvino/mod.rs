//! OpenVINO through its C API: graphs are written as IR, compiled for the CPU and run.

mod ffi;
mod graph;
mod ops;
mod program;

pub(crate) use ffi::load_library;
pub(crate) use graph::{Graph, Node};
pub(crate) use program::{Arithmetic, Input, Program};
