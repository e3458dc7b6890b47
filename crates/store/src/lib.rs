//! Objects in S3 and OSS.

mod bucket;
mod keys;
mod net;
mod object;
mod stores;
mod transfer;

pub use keys::{Keys, text_options};
pub use stores::Stores;
