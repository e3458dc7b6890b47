use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator};

use super::mapper;

/// Removes the copyright notice from source code.
///
/// That is the first `/* */` comment, if it says "copyright". A text without such a comment loses its leading lines
/// that are empty or start with `//`, `#` or `--`, whatever they say: a Markdown heading too.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct CleanCopyright {}

impl Config for CleanCopyright {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        mapper(|text| Ok(without_notice(text)), build)
    }
}

fn without_notice(text: &str) -> Cow<'_, str> {
    if let Some((before, rest)) = text.split_once("/*")
        && let Some((comment, after)) = rest.split_once("*/")
    {
        let is_notice = comment.to_ascii_lowercase().replace('İ', "i").contains("copyright");
        return if is_notice { [before, after].concat().into() } else { text.into() };
    }
    let is_comment = |line: &&str| ["//", "#", "--", "\n"].iter().any(|start| line.starts_with(start));
    text[text.split_inclusive('\n').take_while(is_comment).map(str::len).sum()..].into()
}
