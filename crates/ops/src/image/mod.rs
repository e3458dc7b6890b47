//! Operators on images.

mod facts;
mod glance;
mod scores;
mod similarity;
mod still;
mod whole;

pub use still::{Still, each};
use tamis_core::Registry;

pub fn register(registry: &mut Registry) {
    registry.register::<scores::Aesthetics>("image_aesthetics_filter");
    registry.register::<facts::AspectRatio>("image_aspect_ratio_filter");
    registry.register::<scores::Nsfw>("image_nsfw_filter");
    registry.register::<facts::Shape>("image_shape_filter");
    registry.register::<facts::Size>("image_size_filter");
    registry.register::<similarity::TextSimilarity>("image_text_similarity_filter");
}
