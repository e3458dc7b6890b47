//! Who wrote the rows that a table holds.
//!
//! Tamis signs its snapshots. It also leaves an empty file `tamis/snapshot-<id>-<signature>` for each, which outlasts
//! the snapshot's expiry.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use paimon::spec::{CommitKind, Snapshot};
use tamis_core::Result;

use crate::Identity;
use crate::catalog::Found;

/// What a commit does to a table.
#[derive(Clone, Copy, PartialEq)]
pub enum Deed {
    Append,
    Overwrite,
    /// Overwrites the partitions that it has rows for.
    Replace,
    Update,
}

const DEEDS: [(Deed, &str); 4] =
    [(Deed::Append, "append"), (Deed::Overwrite, "overwrite"), (Deed::Replace, "replace"), (Deed::Update, "update")];

/// A snapshot's `commitUser`. No two runs have the same.
#[derive(Clone, Copy, PartialEq)]
pub struct Signature {
    pub deed: Deed,
    pub identity: Identity,
    pub run: u64,
}

impl Signature {
    pub fn parse(text: &str) -> Option<Self> {
        let ["tamis", deed, recipe, input, run] = text.split('-').collect::<Vec<_>>()[..] else { return None };
        let [recipe, input, run] = [recipe, input, run].map(|number| u64::from_str_radix(number, 16).ok());
        let deed = DEEDS.iter().find(|(_, name)| *name == deed)?.0;
        Some(Self { deed, identity: Identity { recipe: recipe?, input: input? }, run: run? })
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, deed) = DEEDS.iter().find(|(deed, _)| *deed == self.deed).expect("all are listed");
        write!(f, "tamis-{deed}-{:016x}-{:016x}-{:016x}", self.identity.recipe, self.identity.input, self.run)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Commit {
    Ours(Signature),
    /// By another program. It may have taken rows away.
    Foreign {
        overwrites: bool,
    },
    /// A stretch of snapshots that are gone.
    Expired,
}

impl Commit {
    /// `None` for one that only rearranges what is there.
    pub fn of(snapshot: &Snapshot) -> Option<Self> {
        let overwrites = *snapshot.commit_kind() == CommitKind::OVERWRITE;
        let changes_rows = overwrites || *snapshot.commit_kind() == CommitKind::APPEND;
        changes_rows.then(|| Signature::parse(snapshot.commit_user()).map_or(Self::Foreign { overwrites }, Self::Ours))
    }
}

/// The path of one of Tamis's own files in the table's folder.
pub fn own_path(found: &Found, name: &str) -> String {
    format!("{}/tamis/{name}", found.files.location.trim_end_matches('/'))
}

pub fn put(found: &Found, name: &str, bytes: Bytes) -> Result<()> {
    found.files.run(async { found.table.file_io().new_output(&own_path(found, name))?.write(bytes).await })
}

pub fn mark(found: &Found, id: i64, signature: Signature) -> Result<()> {
    put(found, &format!("snapshot-{id}-{signature}"), Bytes::new())
}

#[derive(Default)]
pub struct History {
    /// Newest first, back to where the table was last replaced or emptied.
    pub commits: Vec<Commit>,
    /// Snapshots of ours whose run ended before it could mark them.
    pub unmarked: Vec<(i64, Signature)>,
    /// The names in the folder `tamis`.
    pub files: Vec<String>,
}

impl History {
    /// Up to the snapshot `latest`. It ends early, after a commit that `is_enough`.
    pub fn of(found: &Found, latest: &Snapshot, is_enough: impl Fn(&Commit) -> bool) -> Result<Self> {
        let (snapshots, mut history) = (found.table.snapshot_manager(), Self::default());
        let listed = found.files.run(found.table.file_io().list_status(&own_path(found, "")))?;
        history.files = listed.iter().filter_map(|file| Some(file.path.rsplit('/').next()?.to_owned())).collect();
        let mark = |name: &String| {
            let (id, signature) = name.strip_prefix("snapshot-")?.split_once('-')?;
            Some((id.parse().ok()?, Signature::parse(signature)?))
        };
        let marks: BTreeMap<i64, _> = history.files.iter().filter_map(mark).collect();
        let mut ids: BTreeMap<_, _> = marks.keys().map(|&id| (id, false)).collect();
        ids.extend(found.files.run(snapshots.list_all_ids())?.into_iter().chain([latest.id()]).map(|id| (id, true)));

        let mut expected = latest.id();
        for (&id, &is_there) in ids.range(..=latest.id()).rev() {
            history.commits.extend((std::mem::replace(&mut expected, id - 1) != id).then_some(Commit::Expired));
            let snapshot = match is_there {
                true if id == latest.id() => Some(latest.clone()),
                true => Some(found.files.run(snapshots.get_snapshot(id))?),
                false => None,
            };
            let commit = snapshot.as_ref().map_or_else(|| Some(Commit::Ours(marks[&id])), Commit::of);
            let is_emptied = snapshot.is_some_and(|snapshot| snapshot.total_record_count() == Some(0));
            match commit {
                Some(Commit::Foreign { overwrites: true }) if is_emptied => return Ok(history),
                Some(Commit::Ours(ours)) if marks.get(&id) != Some(&ours) => history.unmarked.push((id, ours)),
                _ => {}
            }
            history.commits.extend(commit);
            if commit.is_some_and(|it| is_enough(&it) || matches!(it, Commit::Ours(it) if it.deed == Deed::Overwrite)) {
                return Ok(history);
            }
        }
        history.commits.extend((expected > 0).then_some(Commit::Expired));
        Ok(history)
    }
}
