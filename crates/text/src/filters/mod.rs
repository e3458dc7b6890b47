//! Filters that measure a row's text.

mod characters;
mod lengths;
mod listed;
mod lists;
mod repeats;
mod split;
mod step;
mod words;

use tamis_core::Registry;

pub fn register(registry: &mut Registry) {
    registry.register::<characters::Alphanumeric>("alphanumeric_filter");
    registry.register::<characters::CharacterRepetition>("character_repetition_filter");
    registry.register::<characters::SpecialCharacters>("special_characters_filter");
    registry.register::<lengths::AverageLineLength>("average_line_length_filter");
    registry.register::<lengths::MaximumLineLength>("maximum_line_length_filter");
    registry.register::<lengths::TextLength>("text_length_filter");
    registry.register::<listed::FlaggedWords>("flagged_words_filter");
    registry.register::<listed::Stopwords>("stopwords_filter");
    registry.register::<words::WordRepetition>("word_repetition_filter");
    registry.register::<words::WordsNum>("words_num_filter");
}

/// 0 of nothing is 0.
fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}
