//! The sources that a table's rows were made from, so that a later run takes only the new ones.
//!
//! Each run's are in the file `tamis/sources-<run>`: a line of JSON, and then a hash of 16 bytes for each. The file is
//! written before the commit, and counts only once a snapshot with that run's signature exists.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tamis_core::{Context, Error, Operator, Ordered, Part, Rejects, Result, Row, RowId, Traits, Turn, Value};
use tamis_io::Blob;
use tamis_io::arrow::shape::text;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::catalog::Found;
use crate::history::{Commit, Deed, History, Signature, own_path, put};
use crate::usage::Input;

const FORMAT: u32 = 1;
const REBUILD: &str =
    "`--rebuild` (in a flow or in Python, `rebuild=True`) processes every source again and replaces the rows";

#[derive(Deserialize, Serialize)]
struct Header {
    format: u32,
    /// The columns of an input table that tell its rows apart. Those that it gains later do not.
    columns: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Sources {
    columns: Option<Vec<String>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How many sources with each hash are done, and have not been met again.
    done: HashMap<u128, u32>,
    /// The origin and the hash of each that this run takes.
    taken: Vec<(u64, u128)>,
    failed: HashSet<u64>,
    fruitful: HashSet<u64>,
}

/// The same for a source and for all rows that come of it.
fn origin(id: &RowId) -> u64 {
    xxh3_64_with_seed(id.split.name.as_bytes(), id.ordinal)
}

fn file_name(signature: &Signature) -> String {
    format!("sources-{:016x}", signature.run)
}

/// A BLOB moves when its table is rewritten, and reading every one would take as long as the run.
fn unplaced(cell: &Value) -> Value {
    match (cell, cell.as_media::<Blob>()) {
        (_, Some(blob)) if blob.is_packed => format!("{:?} bytes", blob.length).into(),
        (Value::List(items), _) => items.iter().map(unplaced).collect(),
        _ => cell.resolved().into_owned(),
    }
}

impl Sources {
    pub(crate) fn new(input: Option<&Input>) -> Self {
        Self { columns: input.map(|input| input.columns.clone()), state: Mutex::default() }
    }

    /// With those that the runs in `history` have done, if they all were runs of `recipe`.
    pub(crate) fn after(history: &History, found: &Found, recipe: u64, input: Option<&Input>) -> Result<Self> {
        let (mut sources, mut is_overwritten) = (Self::new(input), false);
        let refuse = |why: &str| Err(Error::usage(why).hint(REBUILD));
        for commit in &history.commits {
            let signature = match commit {
                Commit::Ours(signature) if signature.deed != Deed::Update => signature,
                other => {
                    is_overwritten |= *other == Commit::Foreign { overwrites: true };
                    continue;
                }
            };
            if signature.identity.recipe != recipe {
                return refuse("the recipe has changed since its rows were made");
            } else if is_overwritten {
                return refuse("another program has replaced rows of it since the last run");
            } else if signature.deed == Deed::Replace || !history.files.contains(&file_name(signature)) {
                return refuse("an earlier run did not record its sources, as it was not `incremental`");
            }
            let path = own_path(found, &file_name(signature));
            let bytes = found.files.run(async { found.table.file_io().new_input(&path)?.read().await })?;
            let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
            let header = serde_json::from_slice::<Header>(parts.next().unwrap_or_default()).ok();
            let (Some(header), Some((hashes, []))) = (header, parts.next().map(<[u8]>::as_chunks)) else {
                return refuse(&format!("{path} is damaged"));
            };
            if header.format != FORMAT {
                return Err(Error::usage(format!("{path} is from a newer Tamis")).hint("upgrade Tamis"));
            }
            let lacks = |column: &&String| input.is_none_or(|input| !input.columns.contains(column));
            if let Some(column) = header.columns.iter().flatten().find(lacks) {
                return refuse(&format!("its sources were known by the column `{column}`, which the input lacks"));
            }
            sources.columns = header.columns;
            let done = &mut sources.state.get_mut().done;
            hashes.iter().for_each(|hash| *done.entry(u128::from_le_bytes(*hash)).or_default() += 1);
        }
        Ok(sources)
    }

    /// `folder` is where relative paths in the row start.
    fn hash(&self, row: &Row, folder: &str) -> u128 {
        let (mut hash, split) = (Xxh3::new(), &row.id.split);
        let mut add = |part: &str| hash.update(&[&part.len().to_le_bytes(), part.as_bytes()].concat());
        add(folder);
        match (&self.columns, &*row.value.parsed()) {
            _ if split.part == Part::Media => add(&format!("{} {:?}", split.weight, split.path.file_name())),
            (Some(columns), record) => {
                columns.iter().for_each(|name| add(&text(&unplaced(&record.field(name).unwrap_or_default()))));
            }
            (None, Value::Map(fields)) => {
                let mut fields: Vec<_> = fields.iter().map(|(key, cell)| (key.to_string(), unplaced(cell))).collect();
                fields.sort_by(|a, b| a.0.cmp(&b.0));
                fields.iter().for_each(|(key, cell)| [key, &*text(cell)].into_iter().for_each(&mut add));
            }
            (None, other) => add(&text(&unplaced(other))),
        }
        hash.digest128()
    }

    pub fn note_failure(&self, id: &RowId) {
        self.state.lock().failed.insert(origin(id));
    }

    pub(crate) fn note_written(&self, rows: &[Row]) {
        self.state.lock().fruitful.extend(rows.iter().map(|row| origin(&row.id)));
    }

    /// Writes those of this run, and returns the file's path if there were any. One that failed and gave no row is
    /// left for the next run.
    pub(crate) fn save(&self, found: &Found, signature: &Signature, even_none: bool) -> Result<Option<String>> {
        let State { taken, failed, fruitful, .. } = &*self.state.lock();
        let done = taken.iter().filter(|(origin, _)| !failed.contains(origin) || fruitful.contains(origin));
        let hashes: Vec<_> = done.flat_map(|(_, hash)| hash.to_le_bytes()).collect();
        if hashes.is_empty() && !even_none {
            return Ok(None);
        }
        let header =
            serde_json::to_vec(&Header { format: FORMAT, columns: self.columns.clone() }).map_err(Error::run)?;
        put(found, &file_name(signature), [header, b"\n".into(), hashes].concat().into())?;
        Ok(Some(own_path(found, &file_name(signature))))
    }
}

/// The first step of a plan, which passes over the sources that are done.
pub struct NewSources(pub Arc<Sources>);

impl Operator for NewSources {
    fn traits(&self) -> Traits {
        Traits { fans_out: true, ..Traits::default() }
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }
}

impl Ordered for NewSources {
    fn prepare<'a>(&'a self, rows: Vec<Row>, _: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        let mut hashes = Vec::with_capacity(rows.len());
        for rows in rows.chunk_by(|a, b| Arc::ptr_eq(&a.id.split, &b.id.split)) {
            let path = &rows[0].id.split.path;
            let folder = path.parent().unwrap_or(path);
            let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
            hashes.extend(rows.iter().map(|row| self.0.hash(row, &folder.to_string_lossy())));
        }
        Ok(Box::new(move |_| {
            let (State { done, taken, .. }, mut new) = (&mut *self.0.state.lock(), Vec::new());
            for (row, &hash) in rows.into_iter().zip(&hashes) {
                match done.get_mut(&hash) {
                    Some(left @ 1..) => *left -= 1,
                    _ => {
                        taken.push((origin(&row.id), hash));
                        new.push(row);
                    }
                }
            }
            cx.count("sources_already_processed", hashes.len() - new.len());
            Ok(new)
        }))
    }
}
