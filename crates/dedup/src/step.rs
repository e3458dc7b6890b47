//! What all de-duplicators share: signing rows in parallel or on a cluster's workers, and deciding in input order.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tamis_cluster::Halved;
use tamis_core::{
    Build, Context, Error, Flush, Operator, Ordered, Outcome, Reject, Rejects, Result, Row, Status, Traits, Turn,
    Value, guarded,
};
use tamis_spill::{Table, hash, try_retain};
use tamis_text::words::ChineseWatch;

use crate::groups::{Index, Likeness};
use crate::held::{Held, Shelf, judge, settle};

/// Starts the tuple in which a worker sends a record with its signature.
const SIGNED: &str = "__tamis__signed";

/// What a row is compared by.
#[derive(Default, Deserialize, Serialize)]
pub struct Signature {
    /// Rows with the same are duplicates. A row with none has nothing to compare, and is kept.
    pub body: Vec<u8>,
    /// Rows that share one of these are compared for likeness.
    pub keys: Vec<u64>,
    /// Whether the text is mostly Chinese, and was split at spaces.
    pub is_unsegmented: bool,
}

impl Signature {
    pub fn exact(hash: Option<u128>) -> Self {
        Self { body: hash.map(|hash| hash.to_le_bytes().into()).unwrap_or_default(), ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    /// Hashing it costs less than sending it to another machine.
    Text,
    Shingles,
    Media,
}

pub trait Signer: Send + Sync + 'static {
    const SUBJECT: Subject;

    fn sign(&self, row: &mut Row, cx: &Context) -> Result<Signature>;

    /// Without one, only equal signatures are duplicates, and no row is held back.
    fn likeness(&self) -> Option<&dyn Likeness> {
        None
    }
}

pub fn deduplicator<S: Signer>(signer: S, build: &mut Build) -> Box<dyn Operator> {
    let text_key = (S::SUBJECT != Subject::Media).then(|| build.settings.text_key.clone());
    let signing = Signing { signer, text_key, halved: Halved { is_costly: S::SUBJECT != Subject::Text } };
    if build.host.worker.is_some() {
        return Box::new(signing);
    }
    let (kept, near, chinese) = Default::default();
    Box::new(Deciding { signing, shelf: Shelf::new(build), kept, near, chinese })
}

/// The half that a cluster's workers run.
struct Signing<S> {
    signer: S,
    text_key: Option<String>,
    halved: Halved,
}

impl<S: Signer> Signing<S> {
    /// The reason to drop a row whose text is null, as every step on text does.
    fn lacks_text(&self, row: &Row) -> Option<String> {
        let key = self.text_key.as_ref()?;
        row.value.field(key)?.is_null().then(|| format!("`{key}` is null"))
    }

    /// The signature that a worker has sent with the row, or else a new one.
    fn signature(&self, row: &mut Row, cx: &Context) -> Result<Signature> {
        if let Value::Tuple(parts) = &row.value
            && let [mark, Value::Bytes(signature), record] = &Arc::clone(parts)[..]
            && mark.as_str() == Some(SIGNED)
        {
            row.value = record.clone();
            return postcard::from_bytes(signature).map_err(Error::row);
        }
        cx.check_stop()?;
        // A panic in `prepare` would stop the run.
        guarded(Error::row, || self.signer.sign(row, cx))
    }
}

impl<S: Signer> Operator for Signing<S> {
    fn traits(&self) -> Traits {
        Traits { heavy: S::SUBJECT == Subject::Media, ..Traits::default() }
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(&self.halved)
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        if let Some(reason) = self.lacks_text(row) {
            return Ok(Outcome::Drop(reason.into()));
        }
        let signature = postcard::to_stdvec(&self.signer.sign(row, cx)?).map_err(Error::run)?;
        let signature = Value::Bytes(Arc::new(signature.into()));
        Ok(Outcome::Become(Value::tuple(vec![SIGNED.into(), signature, row.value.clone()])))
    }
}

struct Deciding<S> {
    signing: Signing<S>,
    shelf: Shelf,
    /// From a signature to the name of the first row that had it.
    kept: Mutex<Option<Table>>,
    near: Mutex<Option<(Held, Index)>>,
    chinese: ChineseWatch,
}

/// The `source` that a reject of the row would have.
fn name(row: &Row) -> String {
    if row.value.holds_media() { Reject::new(Status::Dropped, "", String::new(), row).source } else { row.id.place() }
}

fn duplicate_of(name: &[u8]) -> String {
    format!("it is a duplicate of {}", String::from_utf8_lossy(name))
}

impl<S: Signer> Deciding<S> {
    fn keep_first(&self, mut rows: Vec<Row>, signatures: Vec<Signature>) -> Turn<'_> {
        let names: Vec<_> = rows.iter().map(name).collect();
        Box::new(move |rejects| {
            let (mut kept, budget) = (self.kept.lock(), &self.shelf.budget);
            let kept = kept.get_or_insert_with(|| Table::new(budget, budget.share()));
            let mut signed = signatures.iter().zip(&names);
            try_retain(&mut rows, |row| {
                let (Signature { body, .. }, name) = signed.next().expect("one for each row");
                if body.is_empty() {
                    return Ok(true);
                }
                let Some(reason) = kept.find(hash(body), body, |_, name| duplicate_of(name))? else {
                    return kept.insert(hash(body), body, name.as_bytes(), None).map(|()| true);
                };
                rejects.drop(row, &reason);
                Ok(false)
            })?;
            Ok(rows)
        })
    }

    fn hold(&self, rows: &[Row], signatures: Vec<Signature>) -> Result<Turn<'_>> {
        let block = self.shelf.pack(rows)?;
        Ok(Box::new(move |_| {
            let mut near = self.near.lock();
            let (held, index) = near.get_or_insert_with(|| (Held::default(), Index::new(&self.shelf.budget)));
            held.add(&self.shelf, &block, signatures.len())?;
            for signature in &signatures {
                self.chinese.count(signature.is_unsegmented)?;
                index.add(signature)?;
            }
            Ok(Vec::new())
        }))
    }
}

impl<S: Signer> Operator for Deciding<S> {
    fn traits(&self) -> Traits {
        self.signing.traits()
    }

    fn as_any(&self) -> Option<&dyn Any> {
        self.signing.as_any()
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn process_all(&self, rows: &mut Vec<Row>, rejects: &mut dyn Rejects) -> bool {
        settle(rows, rejects)
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        self.shelf.budget.report(cx)
    }
}

impl<S: Signer> Ordered for Deciding<S> {
    fn prepare<'a>(&'a self, mut rows: Vec<Row>, rejects: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        rows.retain(|row| self.signing.lacks_text(row).inspect(|reason| rejects.drop(row, reason)).is_none());
        let mut signatures = Vec::with_capacity(rows.len());
        try_retain(&mut rows, |row| match self.signing.signature(row, cx) {
            Ok(signature) => {
                signatures.push(signature);
                Ok(true)
            }
            Err(error) => rejects.fail(row, error).map(|()| false),
        })?;
        match self.signing.signer.likeness() {
            Some(_) => self.hold(&rows, signatures),
            None => Ok(self.keep_first(rows, signatures)),
        }
    }

    fn flush<'a>(&'a self, cx: &'a Context) -> Result<Flush<'a>> {
        self.chinese.close()?;
        let Some(((held, index), likeness)) = self.near.lock().take().zip(self.signing.signer.likeness()) else {
            return Ok(Box::new(std::iter::empty()));
        };
        let (groups, budget) = (index.finish(likeness, cx)?, &self.shelf.budget);
        let mut names = Table::new(budget, budget.share() / 2);
        Ok(held.replay(&self.shelf, cx, move |start, mut rows| {
            for (row, number) in rows.iter_mut().zip(start..) {
                let (first, mut reason) = (groups.first_of(number), None);
                if let Some(key) = first.map(u32::to_le_bytes) {
                    match first == Some(number) {
                        true => names.insert(hash(&key), &key, name(row).as_bytes(), None)?,
                        false => reason = names.find(hash(&key), &key, |_, name| duplicate_of(name))?,
                    }
                }
                judge(row, reason);
            }
            Ok(rows)
        }))
    }
}
