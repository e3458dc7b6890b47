//! A YAML file as JSON values, with the place that each key came from.

use std::collections::HashMap;

use serde_json::Value as Json;
use tamis_core::{Error, Result, params};
use tamis_io::yaml;

/// The keys and list positions that lead to a value.
pub type KeyPath = Vec<String>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Line(usize),
    /// An option on the command line.
    Option(String),
}

pub struct Document {
    name: String,
    pub(crate) root: Json,
    pub(crate) places: HashMap<KeyPath, Place>,
}

impl Document {
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Self::new(name, yaml::parse(text).map_err(|fault| fault.in_file(name))?)
    }

    pub fn new(name: &str, document: yaml::Document) -> Result<Self> {
        if let Some((key, line)) = document.repeated {
            return Err(Error::usage(format!("{name}:{line}: duplicate key `{key}`")).hint("remove one of them"));
        }
        let places = document.lines.into_iter().map(|(path, line)| (path, Place::Line(line))).collect();
        Ok(Self { name: name.to_owned(), root: params::plain(&document.value), places })
    }

    /// Where `path` stands, or else the nearest thing around it.
    pub(crate) fn place(&self, path: &[String]) -> Option<&Place> {
        (1..=path.len()).rev().find_map(|length| self.places.get(&path[..length]))
    }

    pub(crate) fn locate(&self, place: Option<&Place>, error: Error) -> Error {
        error.at(match place {
            Some(Place::Line(line)) => format!("{}:{line}", self.name),
            Some(Place::Option(option)) => format!("--{option}"),
            None => self.name.clone(),
        })
    }
}
