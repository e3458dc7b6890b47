//! Mappers that rewrite a row's text.

mod copyright;
mod normalize;
mod replace;

use std::borrow::Cow;

use tamis_core::{Build, Context, Operator, Outcome, Registry, Result, Row};

use crate::column;

pub fn register(registry: &mut Registry) {
    registry.register::<copyright::CleanCopyright>("clean_copyright_mapper");
    registry.register::<normalize::FixUnicode>("fix_unicode_mapper");
    registry.register::<normalize::Punctuation>("punctuation_normalization_mapper");
    registry.register::<normalize::Whitespace>("whitespace_normalization_mapper");
    registry.register::<replace::CleanEmail>("clean_email_mapper");
    registry.register::<replace::CleanLinks>("clean_links_mapper");
}

struct Mapper<F> {
    rewrite: F,
    text_key: String,
    keeps_all: bool,
}

/// `rewrite` borrows only from the text that it is given.
fn mapper(
    rewrite: impl for<'a> Fn(&'a str) -> Result<Cow<'a, str>> + Send + Sync + 'static,
    build: &Build,
) -> Box<dyn Operator> {
    Box::new(Mapper { rewrite, text_key: build.settings.text_key.clone(), keeps_all: build.settings.keep_all })
}

impl<F: for<'a> Fn(&'a str) -> Result<Cow<'a, str>> + Send + Sync> Operator for Mapper<F> {
    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let Some(text) = column::text(row, &self.text_key)? else {
            return Ok(column::without_text(&self.text_key, self.keeps_all));
        };
        let new = (self.rewrite)(&text)?;
        if !std::ptr::eq(&*new, &*text) && *new != *text {
            cx.count("texts_changed", 1);
            row.set(&self.text_key, &*new)?;
        }
        Ok(Outcome::Keep)
    }
}
