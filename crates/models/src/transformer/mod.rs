//! Transformer encoders. A tower is a stem, a stack of layers and a head; only the layers have a fast path.

mod family;
mod layer;
mod stack;
mod text;
mod vision;
mod weights;

pub(crate) use family::{CLIP_TEXT, CLIP_VISION, SIGLIP_TEXT, SIGLIP_VISION, SMOLVLM_VISION, VIT};
pub(crate) use layer::{Shape, attend, feed_forward};
pub(crate) use text::TextTower;
pub(crate) use vision::VisionTower;
pub(crate) use weights::Weights;
