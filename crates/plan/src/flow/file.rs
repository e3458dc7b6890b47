//! A flow's file, merged with the files that it names under `from`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use tamis_core::{Error, Map, Result, Value};
use tamis_io::yaml;

use crate::node::Place;

const MAX_FILES: usize = 256;

pub struct FlowFile {
    pub name: Place,
    pub keys: Map,
    /// Where each path of keys was last set.
    places: HashMap<Vec<String>, Place>,
}

/// Mappings merge key by key, and a key that is there keeps its place. Anything else is replaced.
fn merge(base: &mut Map, over: &Map) {
    for (key, value) in over {
        let slot = base.entry(key.clone());
        match (slot.as_map_mut(), value.as_map()) {
            (Some(base), Some(over)) => merge(base, over),
            _ => *slot = value.clone(),
        }
    }
}

impl FlowFile {
    pub fn new(name: &str, document: yaml::Document) -> Result<Self> {
        let mut file = Self { name: name.into(), keys: Map::new(), places: HashMap::new() };
        file.add(name, document, &mut HashSet::from_iter(Path::new(name).canonicalize()))?;
        Ok(file)
    }

    fn add(&mut self, name: &str, document: yaml::Document, loaded: &mut HashSet<PathBuf>) -> Result<()> {
        let mut keys = match document.value {
            Value::Null => Map::new(),
            other => {
                other.as_map().cloned().ok_or_else(|| Error::usage(format!("{name}: a flow must be a mapping")))?
            }
        };
        let in_place = |error: Error| match document.lines.get(&["from".to_owned()][..]) {
            Some(line) => error.at(format!("{name}:{line}")),
            None => error,
        };
        for base in keys.remove("from").unwrap_or_default().items() {
            let base = base.as_str().ok_or_else(|| in_place(Error::usage("`from` takes a path or a list of paths")))?;
            let text = crate::read(base.as_ref())
                .map_err(|error| in_place(error.hint("paths under `from` start at the current folder")))?;
            if loaded.len() > MAX_FILES {
                return Err(in_place(Error::usage(format!("a flow may have at most {MAX_FILES} files"))));
            }
            if loaded.insert(Path::new(base).canonicalize().unwrap_or_else(|_| base.into())) {
                self.add(base, yaml::parse(&text).map_err(|fault| fault.in_file(base))?, loaded)?;
            }
        }
        merge(&mut self.keys, &keys);
        self.places.extend(document.lines.into_iter().map(|(path, line)| (path, format!("{name}:{line}").into())));
        Ok(())
    }

    /// Sets a key from the command line.
    pub fn set(&mut self, path: &[&str], value: Value, option: &str) {
        let nested = path.iter().rev().fold(value, |value, key| Map::from([(*key, value)]).into());
        merge(&mut self.keys, nested.as_map().expect("a path has a key"));
        self.places.insert(path.iter().map(|key| key.to_string()).collect(), option.into());
    }

    pub fn place(&self, path: &[&str]) -> Place {
        let path: Vec<_> = path.iter().map(|key| key.to_string()).collect();
        self.places.get(&path).unwrap_or(&self.name).clone()
    }
}
