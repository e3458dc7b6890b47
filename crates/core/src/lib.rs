//! Values, rows, operator traits, the registry and errors. No I/O and no FFmpeg.

pub mod caption;
mod context;
mod error;
mod image;
mod operator;
pub mod params;
mod registry;
mod row;
mod setup;
mod value;

pub use context::Context;
pub use error::{Error, ErrorKind, Result, did_you_mean};
pub use image::Image;
pub use operator::{Batch, Batches, Operator, Outcome, RejectSink, Sink, Source, Step, Traits};
pub use registry::{Config, Entry, Registry};
pub use row::{META, Part, Reject, Row, RowId, STATS, Split, Status};
pub use setup::{Build, Common, Host, Settings, Shared};
pub use value::{Lazy, LazyStore, Map, Media, Value};
