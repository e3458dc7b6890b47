//! Which files of a folder or an archive are read, and in which format.

use std::path::Path;

use tamis_core::{Error, Map, Result};

use crate::Format;
use crate::format::{inner_suffix, suffix};

pub const FORMATS: &str = "the suffixes are .jsonl .json .jsona .jsonf .csv .tsv .parquet .xlsx .xls .yaml .txt .plain \
                           .raw .zip .tar and .7z, perhaps followed by .gz .bz2 .xz or .zst";
pub const RAR: &str = "unpack it, or pack it as zip, tar or 7z";
pub const DOCUMENTS: &str = "list the files with `Directory(…, filename_only=True)`, or read their bytes with \
                             `type_mapping={'all': '.raw'}`, and give them to a Python function";

/// Whether SmartETL reads such files, and Tamis does not.
pub fn is_refused(suffix: &str) -> bool {
    matches!(suffix, "rar" | "doc" | "docx" | "ppt" | "pptx" | "pdf" | "eml" | "msg" | "pst" | "ost")
}

/// The format of a suffix in lower case, without its dot.
pub fn format_named(suffix: &str) -> Result<Format> {
    let refusal = || Error::row(format!("`.{suffix}` files are not supported"));
    match Format::by_suffix(suffix) {
        Some(format) if format != Format::Video => Ok(format),
        _ if suffix == "rar" => Err(refusal().hint(RAR)),
        _ if is_refused(suffix) => Err(refusal().hint(DOCUMENTS)),
        _ if suffix.is_empty() => Err(Error::row("the name has no suffix that tells its format").hint(FORMATS)),
        _ => Err(refusal().hint(FORMATS)),
    }
}

#[derive(Clone, Default)]
pub struct Selection {
    /// In lower case.
    endings: Vec<String>,
    /// Suffixes without their dots, `all` and `other`.
    mapping: Vec<(String, Format)>,
    /// The one member of an archive that is read.
    pub only: Option<String>,
}

impl Selection {
    pub fn all() -> Self {
        Self { endings: vec!["all".to_owned()], ..Self::default() }
    }

    pub fn new(endings: Vec<String>, mapping: Option<Map>) -> Result<Self> {
        let bare = |text: String| text.trim_start_matches('.').to_lowercase();
        let entry = |(from, to): (tamis_core::Value, tamis_core::Value)| match format_named(&bare(to.to_string())) {
            Ok(format) => Ok((bare(from.to_string()), format)),
            Err(error) => Err(Error { kind: tamis_core::ErrorKind::Usage, ..error }.at("`type_mapping`")),
        };
        let mapping = mapping.unwrap_or_default().into_iter().map(entry).collect::<Result<_>>()?;
        Ok(Self { endings: endings.iter().map(|ending| ending.to_lowercase()).collect(), mapping, only: None })
    }

    /// For the members of an archive that was itself selected.
    pub fn inside(&self) -> Self {
        Self { mapping: self.mapping.clone(), ..Self::all() }
    }

    pub fn matches(&self, name: &str) -> bool {
        if let Some(only) = &self.only {
            return name.trim_start_matches("./") == only.trim_start_matches("./");
        }
        let name = name.to_lowercase();
        self.endings.iter().any(|ending| ending == "all" || name.ends_with(ending))
    }

    /// What to tell the user when no name matches.
    pub fn mismatch(&self) -> String {
        match &self.endings[..] {
            [] => "nothing is read, as no suffix is given; give one such as '.jsonl', or 'all'".to_owned(),
            endings if endings.iter().any(|ending| ending == "all") => "no file is there".to_owned(),
            endings => format!("no file's name ends in {}", endings.join(" or ")),
        }
    }

    pub fn format(&self, path: &Path) -> Result<Format> {
        let inner = inner_suffix(path);
        let mapped = |key: &str| self.mapping.iter().find(|(from, _)| from == key).map(|(_, format)| *format);
        let format = ["all", &suffix(path), &inner, "other"].into_iter().find_map(mapped);
        format.map_or_else(|| format_named(&inner).map_err(|error| self.with_remedy(error, &inner)), Ok)
    }

    fn with_remedy(&self, error: Error, suffix: &str) -> Error {
        if is_refused(suffix) {
            return error;
        }
        error.hint("give a `type_mapping` such as {'other': '.raw'} or {'.gz': '.jsonl'}, or name the suffixes to read")
    }
}
