//! Formats, which a file's suffix names.

use std::path::Path;

use crate::Compression;

const VIDEO_SUFFIXES: &[&str] = &[
    "264", "265", "3g2", "3gp", "asf", "avi", "divx", "dv", "f4v", "flv", "gif", "h264", "h265", "hevc", "ivf", "m2t",
    "m2ts", "m2v", "m4v", "mjpeg", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "mxf", "nut", "ogv", "qt", "rm", "rmvb",
    "ts", "vob", "webm", "wmv", "wtv", "y4m",
];
/// Those that cannot be decoded are among them, so that they fail as rows and do not go unnoticed.
const IMAGE_SUFFIXES: &[&str] =
    &["avif", "bmp", "gif", "heic", "heif", "jfif", "jpe", "jpeg", "jpg", "png", "tif", "tiff", "webp"];
const SOUND_SUFFIXES: &[&str] = &[
    "aac", "ac3", "aif", "aiff", "amr", "ape", "au", "caf", "flac", "m4a", "m4b", "mka", "mp2", "mp3", "oga", "ogg",
    "opus", "w64", "wav", "wma", "wv",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Video,
    /// Only a dataset has files in this format and the next.
    Image,
    Sound,
    /// Lines of text.
    Text,
    /// The whole file as one text.
    TextPlain,
    /// The whole file as bytes.
    Raw,
    Json,
    JsonArray,
    /// JSON values one after another.
    JsonFree,
    Jsonl,
    Yaml,
    Csv,
    Tsv,
    Parquet,
    Excel,
    Zip,
    Tar,
    SevenZip,
}

/// The last suffix, in lower case and without its dot.
pub fn suffix(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The suffix before that of compression, if there is any.
pub fn inner_suffix(path: &Path) -> String {
    match suffix(path) {
        short if crate::compression::of_tar(&short).is_some() => "tar".to_owned(),
        _ if Compression::of(path).is_some() => suffix(&path.with_extension("")),
        last => last,
    }
}

impl Format {
    /// By the last suffix, in any letter case.
    pub fn of(path: &Path) -> Option<Self> {
        Self::by_suffix(&suffix(path))
    }

    pub(crate) fn is_media(self) -> bool {
        matches!(self, Self::Video | Self::Image | Self::Sound)
    }

    /// Whether `path` has a suffix of this medium. A GIF is both a video and an image.
    pub(crate) fn is_medium_of(self, path: &Path) -> bool {
        match self {
            Self::Image => IMAGE_SUFFIXES.contains(&suffix(path).as_str()),
            Self::Sound => SOUND_SUFFIXES.contains(&suffix(path).as_str()),
            _ => Self::of(path) == Some(self),
        }
    }

    /// The format of the file once it is decompressed.
    pub fn inside(path: &Path) -> Option<Self> {
        let is_read = |format: &Self| *format != Self::Video || Compression::of(path).is_none();
        Self::by_suffix(&inner_suffix(path)).filter(is_read)
    }

    pub(crate) fn by_suffix(suffix: &str) -> Option<Self> {
        Some(match suffix {
            "txt" => Self::Text,
            "html" | "htm" | "md" | "plain" => Self::TextPlain,
            "raw" => Self::Raw,
            "json" => Self::Json,
            "jsona" => Self::JsonArray,
            "jsonf" => Self::JsonFree,
            "jsonl" | "ndjson" => Self::Jsonl,
            "yaml" | "yml" => Self::Yaml,
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "parquet" => Self::Parquet,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Excel,
            "zip" => Self::Zip,
            "tar" => Self::Tar,
            "7z" => Self::SevenZip,
            other => return VIDEO_SUFFIXES.contains(&other).then_some(Self::Video),
        })
    }

    /// What one such file is called.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Video => "video",
            Self::Image => "image",
            Self::Sound => "sound",
            Self::Text | Self::TextPlain => "text file",
            Self::Raw => "file",
            Self::Json | Self::JsonArray | Self::JsonFree => "JSON file",
            Self::Jsonl => "JSONL file",
            Self::Yaml => "YAML file",
            Self::Csv => "CSV file",
            Self::Tsv => "TSV file",
            Self::Parquet => "Parquet file",
            Self::Excel => "workbook",
            Self::Zip => "zip archive",
            Self::Tar => "tar archive",
            Self::SevenZip => "7z archive",
        }
    }

    /// How surely such a file is a table of records, 0 being surest; `None` if it is not taken for one unasked.
    pub(crate) fn table_rank(self) -> Option<u8> {
        match self {
            Self::Jsonl | Self::Parquet => Some(0),
            Self::Csv | Self::Tsv | Self::Excel => Some(1),
            Self::Json | Self::JsonArray | Self::JsonFree => Some(2),
            Self::Zip | Self::Tar | Self::SevenZip => Some(3),
            Self::Text | Self::Yaml => Some(4),
            Self::Video | Self::Image | Self::Sound | Self::TextPlain | Self::Raw => None,
        }
    }
}
