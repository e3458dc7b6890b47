//! What is known while a plan is built: its names, the options for its nodes, and its mistakes.

mod configure;
mod nodes;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use tamis_core::arguments::Param;
use tamis_core::params::{self, Params};
use tamis_core::{Build, Error, ErrorKind, Flow, Host, Map, Result, Settings, Shared, Value};
use tamis_lake::Catalog;

use crate::names::Names;
use crate::node::{Node, Place};
use crate::options::{Checked, RunOptions};

/// `--NODE.PARAMETER VALUE`, where `NODE` is a node's name or an operator's.
pub struct Override {
    pub node: String,
    pub parameter: String,
    pub value: Value,
    pub is_used: Cell<bool>,
}

pub struct Assembler<'a> {
    pub names: Names,
    pub options: &'a RunOptions,
    pub catalog: Option<Catalog>,
    pub overrides: Vec<Override>,
    /// `custom_operator_paths`.
    pub operator_paths: RefCell<Vec<String>>,
    /// By the node's address, which keeping the node keeps its own.
    built: RefCell<HashMap<*const Node, (Value, Flow)>>,
    /// The addresses of all nodes that were used in any way.
    used: RefCell<HashSet<*const Node>>,
    depth: Cell<usize>,
    pub has_media: Cell<bool>,
    /// The columns that video steps read.
    pub video_columns: RefCell<Vec<String>>,
    /// Whether a filter with state serves as a function, and is used elsewhere too.
    pub shares_state: Cell<bool>,
    stateful_functions: RefCell<HashSet<*const Node>>,
    pub mistakes: RefCell<Vec<(Place, Error)>>,
}

pub fn plain(given: &Map) -> Params {
    given.iter().map(|(name, value)| (name.to_string(), params::plain(value))).collect()
}

impl<'a> Assembler<'a> {
    pub fn new(options: &'a RunOptions, checked: &Checked, host: &Host) -> Self {
        Self {
            names: Names::new(&checked.settings, host.python.clone()),
            options,
            catalog: checked.catalog.clone(),
            overrides: Vec::new(),
            operator_paths: RefCell::default(),
            built: RefCell::default(),
            used: RefCell::default(),
            depth: Cell::new(0),
            has_media: Cell::new(false),
            video_columns: RefCell::default(),
            shares_state: Cell::new(false),
            stateful_functions: RefCell::default(),
            mistakes: RefCell::default(),
        }
    }

    pub fn build<'b>(&'b self, settings: &Settings, host: &'b Host, shared: &'b mut Shared) -> Build<'b> {
        shared.get_or(|| self.options.workers());
        shared.get_or(|| self.catalog.clone());
        let (settings, name) = (settings.clone(), String::new());
        Build { settings, host, nodes: self, shared, mistakes: Vec::new(), steps: Vec::new(), name }
    }

    /// Makes the operators that the files at `paths` register known by their names.
    pub fn load_operators(&self, paths: &[String], build: &mut Build) -> Result<()> {
        if !paths.is_empty() {
            let paths: Vec<_> = paths.iter().map(|it| build.host.code(it.as_ref()).display().to_string()).collect();
            let names = tamis_workers::ask("tamis._juicer.names", &[paths.iter().collect()], &[], build)?;
            self.names.registered.replace(Vec::read(names).unwrap_or_default());
            self.operator_paths.replace(paths);
        }
        Ok(())
    }

    /// A build like `build`, whose steps have nothing to do with that one's.
    pub fn apart<'b>(&'b self, build: &Build<'b>, shared: &'b mut Shared) -> Build<'b> {
        self.built.borrow_mut().clear();
        self.build(&build.settings, build.host, shared)
    }

    /// Does `work` for what stands at `place`, and records its mistake unless that follows from an earlier one.
    pub fn attempt<T>(&self, place: &Place, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let (outer, met_broken) = (self.names.place(), self.names.met_broken.replace(false));
        self.names.move_to(place);
        let result = work();
        self.names.move_to(&outer);
        let follows = self.names.met_broken.replace(met_broken);
        result
            .map_err(|error| {
                if !follows {
                    self.refuse(place, error)
                }
            })
            .ok()
    }

    pub fn refuse(&self, place: &Place, error: Error) {
        let kind = if error.kind == ErrorKind::Interrupted { error.kind } else { ErrorKind::Usage };
        let mut mistakes = self.mistakes.borrow_mut();
        if !mistakes.iter().any(|(at, known)| at == place && known.message == error.message) {
            mistakes.push((place.clone(), Error { kind, ..error }));
        }
    }

    pub fn has_stateful_function(&self) -> bool {
        self.shares_state.get() || !self.stateful_functions.borrow().is_empty()
    }

    pub fn is_used(&self, node: &Node) -> bool {
        self.used.borrow().contains(&(node as *const Node))
    }
}
