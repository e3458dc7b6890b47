//! Model files, graph builders and runtimes.
//!
//! Every model is shared between threads, and one call uses one core. See `docs/models.md`.

mod aesthetics;
mod batcher;
mod classifier;
mod devices;
mod dual_encoder;
mod files;
mod openvino;
mod pixels;
mod runtime;
mod sentences;
mod smolvlm;
mod tokenizer;
mod transformer;

pub use aesthetics::Aesthetics;
pub use batcher::{Batcher, device_time};
pub use classifier::Classifier;
pub use devices::Devices;
pub use dual_encoder::DualEncoder;
pub use files::{Hub, check_name};
pub use pixels::{Filter, resize};
pub use runtime::{FastPath, Notify, Precision, Runtime};
pub use sentences::SentenceEncoder;
pub use smolvlm::SmolVlm;
