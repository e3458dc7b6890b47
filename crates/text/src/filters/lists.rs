//! Data-Juicer's word lists: JSON files that map a language to its words.

use std::collections::BTreeMap;
use std::env::{home_dir, var_os};
use std::path::PathBuf;
use std::{fs, io};

use tamis_core::{Error, Result};

pub struct Lists {
    /// What the files' names contain.
    kind: &'static str,
    folder: PathBuf,
    is_given: bool,
}

/// Where Data-Juicer keeps what it has downloaded.
fn cache() -> PathBuf {
    let named = |variable| var_os(variable).map(PathBuf::from);
    let caches = named("CACHE_HOME").unwrap_or_else(|| "~/.cache".into());
    let home = named("DATA_JUICER_CACHE_HOME").unwrap_or_else(|| caches.join("data_juicer"));
    named("DATA_JUICER_ASSETS_CACHE").unwrap_or_else(|| home.join("assets"))
}

impl Lists {
    pub fn new(kind: &'static str, given: &Option<PathBuf>) -> Self {
        let folder = given.clone().unwrap_or_else(cache);
        let at_home = folder.strip_prefix("~").ok().zip(home_dir()).map(|(rest, home)| home.join(rest));
        Self { kind, folder: at_home.unwrap_or(folder), is_given: given.is_some() }
    }

    pub fn parameter(&self) -> String {
        format!("{}_dir", self.kind)
    }

    /// A folder that the user named and that has no list is a mistake: no other list stands in for it.
    pub fn needs_juicer(&self) -> Option<String> {
        let is_missing = !self.is_given && self.files().unwrap_or_default().is_empty();
        is_missing.then(|| format!("without `{}`, the word list must be downloaded", self.parameter()))
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        let is_list = |name: &str| name.ends_with(".json") && name.contains(self.kind);
        let entries = fs::read_dir(&self.folder)?.collect::<io::Result<Vec<_>>>()?;
        Ok(entries.iter().filter(|entry| is_list(&entry.file_name().to_string_lossy())).map(|it| it.path()).collect())
    }

    /// The words of `lang`, sorted.
    pub fn read(&self, lang: &str) -> Result<Vec<String>> {
        let (folder, kind) = (self.folder.display(), self.kind);
        let hint = format!(r#"`{}` must hold a file such as `{kind}.json`: {{"en": ["word"]}}"#, self.parameter());
        let mistake = |message: String| Error::usage(message).hint(&hint);
        let files = self.files().map_err(|cause| mistake(format!("cannot read {folder}: {cause}")))?;
        if files.is_empty() {
            return Err(mistake(format!("{folder} has no JSON file with `{kind}` in its name")));
        }
        let mut languages = BTreeMap::<String, Vec<String>>::new();
        for file in files {
            let read = fs::read(&file).and_then(|json| Ok(serde_json::from_slice(&json)?));
            let read: BTreeMap<String, Vec<String>> =
                read.map_err(|cause| mistake(format!("cannot read {}: {cause}", file.display())))?;
            read.into_iter().for_each(|(lang, words)| languages.entry(lang).or_default().extend(words));
        }
        let mut words = match languages.remove(lang) {
            Some(words) => words,
            None if lang == "all" => languages.into_values().flatten().collect(),
            None => {
                let known = languages.into_keys().collect::<Vec<_>>().join(", ");
                return Err(Error::usage(format!("the lists in {folder} have no words for `lang: {lang}`"))
                    .hint(format!("they have: {known}")));
            }
        };
        words.sort_unstable();
        Ok(words)
    }
}
