//! Values, rows, operator traits, the registry and errors. No I/O and no FFmpeg.

pub mod arguments;
mod backlog;
pub mod caption;
mod context;
mod demand;
mod error;
mod image;
mod interpreter;
mod memory;
mod operator;
pub mod params;
mod registry;
mod remember;
mod row;
mod service;
mod setup;
mod source;
pub mod stamp;
pub mod storage;
pub mod torch;
mod value;

pub use arguments::{Arguments, Callable, Given, NodeRef, Pairs, Rest};
pub use backlog::Backlog;
pub use context::{Context, Past};
pub use demand::{Demand, RESOURCES};
pub use error::{Error, ErrorKind, Result, counted, did_you_mean, guarded};
pub use image::Image;
pub use interpreter::Interpreter;
pub use memory::Memory;
pub use operator::{
    Bounds, Flow, Flush, Keyed, Operator, Ordered, Outcome, RejectSink, Rejects, Sink, Step, Traits, Turn, Wait,
};
pub use registry::{Config, Entry, Family, Loader, Maker, Processor, Registry, Utility};
pub use remember::{Results, key_of};
pub use row::{Lineages, META, Mark, Reject, Row, RowId, STATS, Status};
pub use service::{Applied, Served, Service};
pub use setup::{Build, Common, Host, Nodes, Settings, Shared, Worker};
pub use source::{Batch, Bookmark, Chunk, Chunks, Part, Source, Split, Whole};
pub use value::{
    ABSENT, BigInt, Cells, Column, Effects, Exporting, Form, Function, Glance, Key, Keywords, Lazy, LazyStore, Map,
    Media, Object, Records, Sheet, Str, Type, Value, Values, Verdicts, push_float,
};
