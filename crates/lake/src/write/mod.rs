//! The step that writes rows to a table.

mod commit;
mod elsewhere;
mod files;
mod layout;
mod packet;
mod rewrite;
mod stretches;
mod target;
mod untyped;
mod update;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use commit::Refusal;
pub use elsewhere::{Elsewhere, perform};
use files::DataFiles;
use packet::{Cells, Packet, sifted};
use paimon::CommitMessage;
use paimon::spec::DataField;
use parking_lot::Mutex;
use stretches::Fitted;
use tamis_core::{
    Build, Context, Error, ErrorKind, Flow, Operator, Ordered, Rejects, Result, Row, Traits, Turn, Whole, key_of,
    storage,
};
use tamis_io::{Expected, InputColumns, Piece, StagedFile};
pub use target::Target;
use target::surplus;
use untyped::is_untyped;

use crate::files::{Begun, Loans};
use crate::history::Deed;
use crate::{Catalog, Mode, Name, Usage, Writing};

/// If this many rows come and none fits, the table is the wrong one.
const FIRST_MISFITS: usize = 100;
/// The memory limit must have this much for each thread that writes files: twice what it holds.
const THREAD_BYTES: u64 = 256 << 20;

/// `statistics` are the columns that an update writes although the table has them.
pub fn table_step(name: Name, writing: Writing, statistics: Vec<String>, build: &mut Build) -> Result<Flow> {
    let (usage, place) = (Usage::of(build), format!("the table `{name}`"));
    if build.settings.endless {
        return Err(Error::usage("a table gets its rows when the run ends, and this input never does")
            .hint("give the flow a `limit`"));
    }
    if usage.targets.lock().iter().any(|other| other.name == name) {
        return Err(Error::usage(format!("two writers write {place}")).hint("name one under `nodes`, and use it twice"));
    }
    let of_input = build.shared.get_or(InputColumns::default).0.get().map(|schema| Expected::of(schema).names);
    let expected = Expected::named(writing.columns.clone().or(of_input).unwrap_or_default()).in_plan(build);
    let (catalog, writing) = match (Catalog::of(build)?, &build.host.sandbox) {
        (catalog, None) => (catalog, writing),
        (catalog, Some(sandbox)) => (
            catalog.in_folder(&sandbox.join("warehouse")),
            Writing { mode: None, incremental: false, rebuild: false, ..writing },
        ),
    };
    let target = Arc::new(Target::new(name, writing, catalog).map_err(|error| error.at(place))?);
    usage.needs_row_ids.fetch_or(target.is_update(), Relaxed);
    usage.targets.lock().push(target.clone());
    let threads = build.settings.threads.min((build.settings.memory.limit / THREAD_BYTES).max(1) as usize);
    let (loans, files, tally, messages) = Default::default();
    let list = format!(".files-{:016x}", key_of(&(target.catalog.place(), target.name.to_string())) as u64);
    let list = build.settings.memory.spill_folder.join(list);
    build.step(TableWriter { list, target, statistics, expected, threads, loans, files, tally, messages })
}

struct TableWriter {
    /// Of the files that are begun.
    list: PathBuf,
    target: Arc<Target>,
    statistics: Vec<String>,
    expected: Expected,
    threads: usize,
    loans: Arc<Loans>,
    /// From `open` until a snapshot may name them.
    files: Mutex<Option<DataFiles>>,
    tally: Mutex<Tally>,
    messages: Vec<CommitMessage>,
}

#[derive(Default)]
struct Tally {
    has_fitted: bool,
    misfits: usize,
    first_misfit: Option<Error>,
}

impl Tally {
    fn check(&self, enough: usize) -> Result<()> {
        let first = self.first_misfit.clone().filter(|_| !self.has_fitted && self.misfits >= enough);
        first.map_or(Ok(()), |error| Err(Error { kind: ErrorKind::Run, ..error }.at("no row fits")))
    }
}

enum Made {
    Fitted(Fitted),
    Loose(Packet),
}

impl TableWriter {
    fn in_table(&self, error: Error) -> Error {
        error.at(format!("cannot write the table `{}`", self.target.name))
    }

    /// Whether the table had this column before the run.
    fn has(&self, name: &str) -> bool {
        self.target.column(name).is_some()
    }

    fn make(&self, rows: &[Row]) -> Result<Vec<Made>> {
        let target = &self.target;
        let is_updated = |name: &str| {
            target.writing.columns.is_some() || !self.has(name) || self.statistics.iter().any(|it| it == name)
        };
        let updates: Option<Vec<_>> = target
            .is_update()
            .then(|| rows.iter().map(|row| update::shown(row, is_updated)).collect::<Result<_>>())
            .transpose()?;
        let packets = Packet::of(updates.as_deref().unwrap_or(rows), &self.loans)?;
        packets.into_iter().map(|packet| self.fit(packet)).collect()
    }

    fn fit(&self, packet: Packet) -> Result<Made> {
        let (target, schema) = (&self.target, self.target.fixed().map(|found| found.table.schema()));
        let columns: Vec<_> = packet.piece.arrays().map(|(name, array)| (name.clone(), array.clone())).collect();
        let is_null = |key: &String| columns.iter().all(|(name, array)| name != key || array.logical_null_count() > 0);
        let Some(schema) = schema else {
            return match target.writing.creation.keys()[1].iter().find(|key| is_null(key)) {
                Some(key) => Err(Error::row(format!("the primary key `{key}` is missing"))),
                None => Ok(Made::Loose(packet)),
            };
        };
        if let Some((name, _)) = columns.iter().find(|(name, _)| !target.adds_columns() && !self.has(name)) {
            return Err(Error { kind: ErrorKind::Run, ..surplus(name, schema.fields()) });
        }
        if target.adds_columns() || schema.fields().iter().any(is_untyped) {
            // Only to fail the rows that do not fit the columns that are there.
            let is_judged = |field: &&DataField| {
                !is_untyped(field) && (!target.is_update() || columns.iter().any(|(name, _)| name == field.name()))
            };
            let fields: Vec<_> = schema.fields().iter().filter(is_judged).cloned().collect();
            let cells = Cells { rows: packet.piece.rows, columns: columns.clone(), held: Vec::new() };
            return cells.fit(&fields, schema, &self.loans).map(|_| Made::Loose(packet));
        }
        Cells { rows: packet.piece.rows, columns, held: packet.held }
            .fit(schema.fields(), schema, &self.loans)
            .map(Made::Fitted)
    }

    fn add(&self, count: usize, made: Vec<Made>, misfits: Vec<Error>) -> Result<()> {
        let mut tally = self.tally.lock();
        (tally.has_fitted, tally.misfits) = (tally.has_fitted || count > 0, tally.misfits + misfits.len());
        tally.first_misfit = tally.first_misfit.take().or(misfits.into_iter().next());
        tally.check(FIRST_MISFITS)?;
        let mut files = self.files.lock();
        let files = files.as_mut().expect("opened before any row");
        made.into_iter().try_for_each(|made| match made {
            Made::Fitted(fitted) => files.add_fitted(fitted),
            Made::Loose(packet) => files.add(&self.target, packet),
        })
    }

    fn commit(&mut self) -> Result<()> {
        let Some(found) = self.files.get_mut().as_ref().and_then(|files| files.found.clone()) else { return Ok(()) };
        let decision = self.target.decided();
        let changes_rows =
            !self.messages.is_empty() || decision.signature.deed == Deed::Overwrite && self.target.has_rows();
        // Without rows, a new table's columns are only a guess, which a commit would make final.
        if !changes_rows && (self.target.fixed().is_none() || decision.signature.deed == Deed::Replace) {
            return Ok(());
        }
        let sources = decision.sources.as_ref().map(|sources| sources.save(&found, &decision.signature, changes_rows));
        let sources = sources.transpose()?.flatten();
        if !changes_rows && sources.is_none() {
            return Ok(());
        }
        self.loans.begun.end()?;
        let outcome = commit::commit(&self.target, &found, &self.messages);
        if let Err(Refusal::Certain(error)) = outcome {
            found.files.discard(sources);
            return Err(error);
        }
        self.files.get_mut().take();
        outcome.map_err(|(Refusal::Certain(error) | Refusal::Uncertain(error))| {
            error.hint(format!("look for a snapshot by `{}` before running again", decision.signature))
        })
    }
}

impl Operator for TableWriter {
    fn traits(&self) -> Traits {
        let (target, writing) = (&self.target, &self.target.writing);
        let appends = writing.mode == Some(Mode::Append) && !writing.incremental;
        Traits {
            output: Some(target.name.path()),
            table_media: Some(target.form()),
            appends,
            takes_whole: true,
            ..Traits::default()
        }
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        let target = &self.target;
        target.catalog.try_writing(&target.name, target.found.as_ref()).map_err(|error| self.in_table(error))?;
        if let Some((found, (signature, files))) = target.found.as_ref().zip(Begun::left_in(&self.list))
            && !target.has_commit(&signature)?
        {
            let path = |file: &String| storage::absolute(file.as_ref());
            let own: Vec<_> = files.into_iter().filter(|file| found.files.is_own(&path(file))).collect();
            own.iter().for_each(|file| StagedFile::remove_left(&path(file)));
            found.files.discard(own);
        }
        self.loans.begun.start(self.list.clone(), &self.receipt())?;
        target.found.iter().for_each(|found| _ = found.files.loans.get_or_init(|| self.loans.clone()));
        let files = DataFiles::new(target, std::mem::take(&mut self.expected), self.threads, self.loans.clone());
        *self.files.get_mut() = Some(files);
        Ok(())
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn close(&mut self, _: &Context) -> Result<()> {
        let files = self.files.get_mut().as_mut().expect("opened before it is closed");
        let messages = self.tally.get_mut().check(1).and_then(|()| files.finish(&self.target));
        self.messages = messages.map_err(|error| self.in_table(error))?;
        Ok(())
    }

    fn replaces_result(&self) -> bool {
        self.target.has_rows() && matches!(self.target.decided().signature.deed, Deed::Overwrite | Deed::Replace)
    }

    fn publish(&mut self) -> Result<()> {
        self.commit().map_err(|error| self.in_table(error))
    }

    fn receipt(&self) -> String {
        self.target.decided().signature.to_string()
    }

    fn publish_again(&mut self, receipts: &[String]) -> Result<()> {
        let found = receipts.iter().map(|signature| self.target.has_commit(signature)).collect::<Result<Vec<_>>>()?;
        if found.contains(&true) { Ok(()) } else { self.publish() }
    }
}

impl Ordered for TableWriter {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, _: &'a Context) -> Result<Turn<'a>> {
        let mut misfits = Vec::new();
        let mut fail = |row: &Row, error: Error| {
            misfits.push(error.clone());
            rejects.fail(row, error)
        };
        let (rows, made) = sifted(rows, &|rows| self.make(rows), &mut fail).map_err(|error| self.in_table(error))?;
        Ok(Box::new(move |_| {
            self.target.decided().sources.iter().for_each(|sources| sources.note_written(&rows));
            self.add(rows.len(), made, misfits).map(|()| rows).map_err(|error| self.in_table(error))
        }))
    }

    fn prepare_whole<'a>(&'a self, records: &Whole) -> Option<Turn<'a>> {
        let needs_rows = self.target.is_update() || self.target.decided().sources.is_some();
        let piece = (!needs_rows).then(|| Piece::of_whole(records, true))??;
        let (made, count) = (self.fit(Packet::plain(piece)).ok()?, records.count());
        Some(Box::new(move |_| {
            self.add(count, vec![made], Vec::new()).map(|()| Vec::new()).map_err(|error| self.in_table(error))
        }))
    }
}

impl Drop for TableWriter {
    fn drop(&mut self) {
        self.files.get_mut().take().into_iter().for_each(DataFiles::discard);
        let _ = self.loans.begun.end();
    }
}
