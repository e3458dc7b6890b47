//! The choices in writing JSON.

use std::borrow::Cow;

/// What becomes of NaN and the infinities, which JSON lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NonFinite {
    /// `NaN`, `Infinity` and `-Infinity`.
    Named,
    /// Null for NaN, and a number too large to hold for an infinity, which is read back as one.
    Plain,
    /// An error, as with Python's `allow_nan=False`.
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BytesAs {
    EmptyText,
    Base64,
}

/// The first five fields are the options of Python's `json.dumps`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Style {
    pub ensure_ascii: bool,
    pub sort_keys: bool,
    /// What is written once for each level, with every item on a line of its own.
    pub indent: Option<Cow<'static, str>>,
    pub item_separator: Cow<'static, str>,
    pub key_separator: Cow<'static, str>,
    pub non_finite: NonFinite,
    pub bytes: BytesAs,
}

impl Style {
    /// `json.dumps(value, ensure_ascii=False)`, with bytes as SmartETL writes them.
    pub const PYTHON: Self = Self::new(", ", ": ", NonFinite::Named, BytesAs::EmptyText);
    /// Strict JSON without spaces.
    pub const COMPACT: Self = Self::new(",", ":", NonFinite::Plain, BytesAs::Base64);

    const fn new(item: &'static str, key: &'static str, non_finite: NonFinite, bytes: BytesAs) -> Self {
        let (item_separator, key_separator) = (Cow::Borrowed(item), Cow::Borrowed(key));
        Self { ensure_ascii: false, sort_keys: false, indent: None, item_separator, key_separator, non_finite, bytes }
    }

    /// Python's `indent=`, which also takes the space after each comma away.
    #[must_use]
    pub fn indented(self, indent: impl Into<Cow<'static, str>>) -> Self {
        Self { indent: Some(indent.into()), item_separator: ",".into(), ..self }
    }
}
