//! The one error type. Its kind says how much is lost: a row, the run, or nothing yet.

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum ErrorKind {
    /// This row cannot be processed. It is listed as failed and the others go on.
    Row,
    /// The run cannot go on: a full disk, an outage, a model that does not load.
    Run,
    /// A mistake in the recipe or the command.
    Usage,
    /// The run was asked to stop.
    Interrupted,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The next step for the user.
    pub hint: Option<String>,
}

impl Error {
    fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), hint: None }
    }

    pub fn row(message: impl Display) -> Self {
        Self::new(ErrorKind::Row, message)
    }

    pub fn run(message: impl Display) -> Self {
        Self::new(ErrorKind::Run, message)
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// For `map_err`: a failure to write `path`, which stops the run.
    pub fn writing<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| {
            Self::run(format!("cannot write {}: {cause}", path.display()))
                .hint("check the folder's permissions and free space")
        }
    }

    #[must_use]
    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// Puts the place of the fault in front of the message.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {}

/// `count` and `noun`, in the plural where it must be.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Suggests the name in `known` that `typed` most likely misspells.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let part = typed.len().min(name.len()) >= 4 && (name.contains(&typed) || typed.contains(&name));
        let alike = strsim::normalized_damerau_levenshtein(&typed, &name);
        // A name that holds the other ranks below a slip of the finger, and above all else.
        if part { alike.max(0.65 + alike / 10.0) } else { alike }
    };
    let (score, name) = known.into_iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= 0.6).then(|| format!("did you mean `{name}`?"))
}

/// Turns a panic into an error of the given kind.
#[inline]
pub fn guarded<T>(as_error: fn(String) -> Error, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        // Code that has no way to return an error, such as a lazy value's, unwinds with it.
        if let Some(error) = panic.downcast_ref::<Error>() {
            return Err(error.clone());
        }
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(as_error(format!("internal error: {}", text.unwrap_or("panic"))).hint("please report it with this input"))
    })
}
