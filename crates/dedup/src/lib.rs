//! De-duplication and selection.

mod groups;
mod held;
mod media;
mod select;
mod step;
mod text;

use tamis_core::Registry;

pub fn register(registry: &mut Registry) {
    registry.register::<text::exact::Exact>("document_deduplicator").also(&["ray_document_deduplicator"]);
    registry
        .register::<text::minhash::MinHash>("document_minhash_deduplicator")
        .also(&["ray_bts_minhash_deduplicator"]);
    registry.register::<text::simhash::SimHash>("document_simhash_deduplicator");
    registry.register::<media::image::Images>("image_deduplicator").also(&["ray_image_deduplicator"]);
    registry.register::<media::video::Videos>("video_deduplicator").also(&["ray_video_deduplicator"]);
    registry.register::<media::near::NearVideos>("video_near_deduplicator");
    registry.register::<select::random::Random>("random_selector");
    registry.register::<select::ranked::Between>("range_specified_field_selector");
    registry.register::<select::ranked::Top>("topk_specified_field_selector");
}
