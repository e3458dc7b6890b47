//! Operators on sound.

mod facts;
mod speech;
mod stretches;

use tamis_core::{Context, Registry, Result, Row, Settings};
use tamis_media::Source;

/// `work` for each file in the row's audio column.
fn each<T>(row: &Row, settings: &Settings, cx: &Context, work: impl Fn(&Source) -> Result<T>) -> Result<Vec<T>> {
    let done = crate::files::each(row, &settings.audio_key, settings, cx, work)?;
    cx.count("rows_without_sound", usize::from(done.is_empty()));
    Ok(done)
}

pub fn register(registry: &mut Registry) {
    registry.register::<facts::Duration>("audio_duration_filter");
    registry.register::<facts::Size>("audio_size_filter");
    registry.register::<speech::OfSounds>("audio_speech_to_text_mapper");
    registry.register::<speech::OfClips>("video_speech_to_text_mapper");
}
