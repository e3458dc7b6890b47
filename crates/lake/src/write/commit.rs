//! Publishes a run's files as one snapshot, beside other jobs that do the same.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use paimon::CommitMessage;
use paimon::spec::Snapshot;
use tamis_core::{Error, Result};

use super::target::Target;
use crate::catalog::Found;
use crate::history::{Commit, Deed, mark};

/// How long it goes on while other jobs keep committing first.
const PATIENCE: Duration = Duration::from_secs(600);
/// How often an attempt may fail although no other job has committed.
const MOST_FAILURES: u32 = 4;

pub enum Refusal {
    /// The table is as if the run had never been.
    Certain(Error),
    /// A snapshot may name the files.
    Uncertain(Error),
}

/// Why the commit cannot follow `other`, which came during the run.
fn conflict(target: &Target, found: &Found, other: Commit) -> Option<&'static str> {
    let (ours, schema) = (target.decided().signature, found.table.schema());
    let replaces = match other {
        Commit::Ours(theirs) => matches!(theirs.deed, Deed::Overwrite | Deed::Replace),
        Commit::Foreign { overwrites } => overwrites,
        Commit::Expired => false,
    };
    match ours.deed {
        Deed::Overwrite | Deed::Replace => Some("overwriting it would lose that commit"),
        _ if replaces && (ours.deed == Deed::Update || target.writing.incremental) => Some("its rows were replaced"),
        _ if target.writing.incremental && matches!(other, Commit::Ours(it) if it.deed == Deed::Append) => {
            Some("it may have processed the same sources")
        }
        _ if !schema.primary_keys().is_empty() && schema.core_options().bucket() == -1 => {
            Some("a table with primary keys and no fixed `bucket` takes one writer at a time")
        }
        _ => None,
    }
}

struct Committer<'a> {
    target: &'a Target,
    found: &'a Found,
    /// The newest snapshot that was looked at.
    checked: Option<i64>,
}

impl Committer<'_> {
    /// Looks at the snapshots that have come, and returns this run's own if it is among them.
    fn catch_up(&mut self) -> Result<Result<Option<i64>>> {
        let (snapshots, ours) = (self.found.table.snapshot_manager(), self.target.decided().signature);
        let (latest, mut clash) = (self.found.latest()?, None);
        for id in self.checked.unwrap_or(0) + 1..=latest.as_ref().map_or(0, Snapshot::id) {
            let snapshot = match latest.clone().filter(|latest| latest.id() == id) {
                Some(latest) => Ok(latest),
                None => self.found.files.stores.block_on(snapshots.get_snapshot(id)),
            };
            let commit = match snapshot {
                Err(paimon::Error::SnapshotNotExist { .. }) => Some(Commit::Expired),
                snapshot => Commit::of(&snapshot.map_err(crate::errors::explain)?),
            };
            if commit == Some(Commit::Ours(ours)) {
                return Ok(Ok(Some(id)));
            }
            clash = clash.or(commit.and_then(|commit| Some((id, conflict(self.target, self.found, commit)?))));
        }
        self.checked = latest.map(|latest| latest.id());
        let refuse = |(id, why)| {
            Err(Error::run(format!("another job committed snapshot {id} during the run, and {why}"))
                .hint("nothing was changed; run again when that job has ended"))
        };
        Ok(clash.map_or(Ok(None), refuse))
    }

    /// A column that was dropped, or dropped and added, would hide the values in the files.
    fn check_columns(&self) -> Result<()> {
        let now = self.target.catalog.reload(self.found)?;
        let is_gone = |id| !now.table.schema().fields().iter().any(|field| field.id() == id);
        match self.found.table.schema().fields().iter().find(|field| is_gone(field.id())) {
            Some(field) => Err(Error::run(format!("another job changed the column `{}` during the run", field.name()))
                .hint("nothing was changed; run again")),
            None => Ok(()),
        }
    }

    fn attempt(&self, messages: Vec<CommitMessage>) -> Result<()> {
        let (files, signature) = (&self.found.files, self.target.decided().signature);
        let commit = paimon::TableCommit::new(self.found.with(&[("commit.max-retries", "0")]), signature.to_string());
        *files.fence.lock() = Some((self.found.table.snapshot_manager(), self.checked));
        let outcome = match signature.deed {
            Deed::Overwrite => files.run(commit.overwrite(messages, Some(HashMap::new()))),
            Deed::Replace => files.run(commit.overwrite(messages, None)),
            Deed::Append | Deed::Update => files.run(commit.with_ignore_empty_commit(false).commit(messages)),
        };
        *files.fence.lock() = None;
        outcome
    }
}

/// Success means that the snapshot was read back. An attempt whose answer was lost is found that way too, and is
/// never repeated.
pub fn commit(target: &Target, found: &Found, messages: &[CommitMessage]) -> Result<(), Refusal> {
    let mut committer = Committer { target, found, checked: target.base.as_ref().map(Snapshot::id) };
    let (began, mut failures, mut last) = (Instant::now(), 0, None);
    for round in 0u32.. {
        let before = committer.checked;
        let doubt = if round == 0 { Refusal::Certain } else { Refusal::Uncertain };
        if let Some(id) = committer.catch_up().map_err(doubt)?.map_err(Refusal::Certain)? {
            // The rows are in, and the next run makes up for a mark that is missing.
            let decision = target.decided();
            let mut marks = decision.unmarked.iter().copied().chain([(id, decision.signature)]);
            let _ = marks.try_for_each(|(id, signature)| mark(found, id, signature));
            break;
        }
        failures += u32::from(round > 0 && committer.checked == before);
        if failures == MOST_FAILURES || began.elapsed() > PATIENCE {
            return Err(Refusal::Uncertain(last.unwrap_or_else(|| Error::run("the commit does not appear"))));
        }
        committer.check_columns().map_err(doubt)?;
        last = committer.attempt(messages.to_vec()).err();
        if last.is_some() {
            std::thread::sleep(Duration::from_millis(fastrand::u64(..10 << round.min(6)) + 250 * u64::from(failures)));
        }
    }
    Ok(())
}
