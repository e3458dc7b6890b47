//! Values that are more than data: media references, functions and whatever else a flow can name.

use std::any::Any;
use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::Debug;
use std::ops::BitOr;
use std::path::Path;
use std::sync::Arc;

use super::{Records, Str, Value, Values, Verdicts};
use crate::storage::Store;
use crate::{Applied, Arguments, Build, Context, Error, Flow, Result};

/// A reference to a video, a clip or a frame. No file is made for it until it is exported.
pub trait Media: Any + Debug + Send + Sync {
    /// How a reject names it; `None` for what only accompanies other media.
    fn label(&self) -> Option<String>;

    /// Tells it from other media, also in another run.
    fn identity(&self) -> String {
        format!("{self:?}")
    }

    /// Whether it is exported even when `export_columns` does not name it.
    fn exported_by_default(&self) -> bool;

    fn export(&self, to: &Exporting, cx: &Context) -> Result<Value>;
}

/// What media become when they are exported.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Form {
    #[default]
    Path,
    Bytes,
    /// A reference to bytes that a table copies.
    Blob,
    /// A reference to a file that outlasts the run, which a table only names.
    Descriptor,
}

#[derive(Clone, Copy)]
pub struct Exporting<'a> {
    pub form: Form,
    /// Where a new file goes, unless its operator named another place.
    pub folder: &'a Path,
    pub store: &'a Arc<dyn Store>,
}

impl Exporting<'_> {
    /// With contents in place of a path, if the operator that made the media `asks` for them.
    #[must_use]
    pub fn or_bytes(self, asks: bool) -> Self {
        Self { form: if asks && self.form == Form::Path { Form::Bytes } else { self.form }, ..self }
    }
}

/// What a function or a step touches besides its record. It decides what may run at the same time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects(u8);

impl Effects {
    pub const NONE: Self = Self(0);
    /// State of its own, so it must see records one at a time, in order.
    pub const STATE: Self = Self(1);
    pub const READS_FILES: Self = Self(2);
    pub const WRITES_FILES: Self = Self(4 | 2 | 1);
    pub const PRINTS: Self = Self(8 | 1);
    /// Code that runs in the interpreter may do anything.
    pub const PYTHON: Self = Self(u8::MAX);

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether one of two steps could notice how far the other has got.
    pub fn meets(self, other: Self) -> bool {
        let feeds = |a: Self, b: Self| a.has(Self::WRITES_FILES) && b.has(Self::READS_FILES);
        feeds(self, other) || feeds(other, self) || self.has(Self::PRINTS) && other.has(Self::PRINTS)
    }
}

impl BitOr for Effects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Keyword arguments, in the order in which they were written.
pub type Keywords = Vec<(Str, Value)>;

/// An object that can be called.
pub type Function = Arc<dyn Object>;

/// Errors of kind `Row` read as Python's exceptions do: `KeyError: 'a'`.
pub trait Object: Any + Debug + Send + Sync {
    fn type_name(&self) -> Cow<'static, str>;

    fn repr(&self) -> String {
        format!("<{}>", self.type_name())
    }

    /// Python's `str`.
    fn text(&self) -> String {
        self.repr()
    }

    /// What calling or reading it touches.
    fn effects(&self) -> Effects {
        Effects::NONE
    }

    fn is_callable(&self) -> bool {
        false
    }

    /// Python code may edit its arguments, and then they are replaced with the edited ones. If it returns one of
    /// them, the result [`Value::is`] that argument.
    fn call(&self, _arguments: &mut [Value], _keywords: &[(Str, Value)]) -> Result<Value> {
        Err(Error::row(format!("TypeError: '{}' object is not callable", self.type_name())))
    }

    /// Whether calling it on each of `records` would give something true, as far as that is quicker to tell.
    fn sift(&self, _records: &Records) -> Option<Verdicts> {
        None
    }

    /// The function with constant arguments after each call's own, if it can keep them better than a caller can:
    /// Python code converts them once and may keep state in them.
    fn with_constants(&self, _arguments: &[Value], _keywords: &[(Str, Value)]) -> Option<Result<Function>> {
        None
    }

    /// The step that applies this function with these further arguments, if it has one of its own.
    fn applied(&self, _to: &Applied, _arguments: &Arguments, _build: &mut Build) -> Option<Result<Flow>> {
        None
    }

    /// What it is where an operator stands, if it is no node.
    fn as_step(&self, _build: &mut Build) -> Option<Result<Flow>> {
        None
    }

    /// Whether it may stand where a loader does, for the records that calling it gives.
    fn is_loader(&self) -> bool {
        false
    }

    /// Default keywords for a call in which no argument comes from data.
    fn trusting(&self) -> Keywords {
        Vec::new()
    }

    /// `None` if it has no such method in Rust.
    fn call_method(self: Arc<Self>, _name: &str, _: &[Value], _: &[(Str, Value)]) -> Option<Result<Value>> {
        None
    }

    /// What a generator has left to give; `None` for anything else.
    fn generate(self: Arc<Self>) -> Option<Values> {
        None
    }

    /// The plain value that it stands for, such as all of a look-up table.
    fn contents(&self) -> Option<Result<Value>> {
        None
    }

    fn is_truthy(&self) -> bool {
        true
    }

    fn equals(&self, _other: &Value) -> bool {
        false
    }

    fn hashed(&self) -> u64 {
        0
    }

    /// `None` if it has no order.
    fn compare(&self, _other: &Value) -> Option<Result<Option<Ordering>>> {
        None
    }

    fn contains(&self, _member: &Value) -> Result<bool> {
        Err(Error::row(format!("TypeError: argument of type '{}' is not iterable", self.type_name())))
    }

    fn look_up(&self, _key: &Value) -> Result<Option<Value>> {
        Err(Error::row(format!("TypeError: '{}' object is not subscriptable", self.type_name())))
    }
}
