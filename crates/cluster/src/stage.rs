//! What the driver tells a pool of workers once, and the tokens that pass through the engine.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};
use tamis_core::{Error, Flow, Result, Step, key_of};

use crate::depot::Span;

#[derive(Clone, Deserialize, Serialize)]
pub enum Duty {
    /// Runs steps on the rows of its tokens.
    Steps(Flow),
    /// Sorts a unit's rows into buckets for a step: by these bounds of their keys, or else by a hash.
    Scatter { step: usize, buckets: usize, bounds: Option<Vec<Vec<u8>>> },
    /// Writes data files of a table.
    Write,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Assignment {
    /// What the plan is built from, unless that is a pipeline.
    pub origin: Vec<u8>,
    pub work_dir: OsString,
    pub only_videos: bool,
    pub threads: usize,
    /// The file in the depot that the driver removes when it gives the run up.
    pub(crate) sign: String,
    /// Of the job.
    pub(crate) identity: u128,
    /// Of each step that the driver built, by which a worker sees that it has built the same.
    pub(crate) signatures: Vec<u128>,
    pub(crate) duty: Option<Duty>,
    pub(crate) drops_to_list: u64,
    /// Files that the driver sees.
    pub(crate) shared: Vec<OsString>,
}

impl Assignment {
    /// The rest is filled in when it is given to workers.
    pub fn of_plan(origin: Vec<u8>, work_dir: OsString, only_videos: bool) -> Self {
        let (threads, sign, identity, signatures, duty, drops_to_list, shared) = Default::default();
        Self { origin, work_dir, only_videos, threads, sign, identity, signatures, duty, drops_to_list, shared }
    }

    pub fn read(bytes: &[u8]) -> Result<Self> {
        let (version, rest) = postcard::take_from_bytes::<&str>(bytes).map_err(Error::run)?;
        if version != VERSION {
            return Err(Error::usage(format!("the driver has Tamis {version}, and a worker {VERSION}"))
                .hint("install the same on every node"));
        }
        postcard::from_bytes(rest).map_err(Error::run)
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(&(VERSION, self)).map_err(Error::run)
    }
}

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn signature(step: &Step) -> u128 {
    key_of(&(&step.name, step.demand.folders.iter().map(|folder| folder.as_os_str()).collect::<Vec<_>>()))
}

/// Stands for a unit, or for its share of a bucket.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Token {
    /// Of the unit. From the end of a shuffle on, of the bucket.
    pub number: usize,
    /// Where a shuffle takes it, and how many units come there.
    pub bucket: Option<(usize, usize)>,
    /// A hash of all that its rows depend on.
    pub name: u128,
    pub span: Option<Span>,
    /// Those that were written for it, which have its rejects and counts.
    pub parts: Vec<u128>,
    pub rows: u64,
    pub rejects: u64,
    pub failed: u64,
    pub example: Option<String>,
    /// Whether an earlier run had done its last stage.
    pub was_done: bool,
    /// What a writer has to tell the committer.
    pub written: Vec<u8>,
    /// What stops the run.
    pub error: Option<Error>,
}

impl Token {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).map_err(Error::run)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("it is plain data")
    }
}
