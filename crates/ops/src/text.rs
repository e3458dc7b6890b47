//! A row's text, and the special tokens in it.

use tamis_core::{Row, Settings};

pub fn of(row: &Row, key: &str) -> String {
    row.get(key).and_then(|text| text.as_str().map(str::to_owned)).unwrap_or_default()
}

/// The text without its special tokens.
pub fn prose(text: &str, settings: &Settings) -> String {
    text.replace(&settings.video_token, " ").replace(&settings.chunk_end_token, " ").trim().to_owned()
}

/// Repeats the `n`th video token `counts[n]` times. `None` unless there is a token for each count.
pub fn repeat_tokens(text: &str, counts: &[usize], settings: &Settings) -> Option<String> {
    let token = &settings.video_token;
    let pieces: Vec<_> = text.split(token).collect();
    let repeated =
        pieces.iter().zip(counts.iter().chain([&0])).map(|(piece, &count)| piece.to_string() + &token.repeat(count));
    (pieces.len() == counts.len() + 1).then(|| repeated.collect())
}
