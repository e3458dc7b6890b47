//! Compression, which a file's suffix names.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

/// For the suffixes that stand for `.tar` and a compression at once.
pub(crate) fn of_tar(suffix: &str) -> Option<Compression> {
    match suffix {
        "tgz" => Some(Compression::Gzip),
        "tbz" | "tbz2" => Some(Compression::Bzip2),
        "txz" => Some(Compression::Xz),
        "tzst" => Some(Compression::Zstd),
        _ => None,
    }
}

impl Compression {
    /// By the last suffix, in any letter case.
    pub fn of(path: &Path) -> Option<Self> {
        match crate::format::suffix(path).as_str() {
            "gz" | "gzip" => Some(Self::Gzip),
            "bz2" | "bzip2" => Some(Self::Bzip2),
            "xz" => Some(Self::Xz),
            "zst" | "zstd" => Some(Self::Zstd),
            other => of_tar(other),
        }
    }
}
