//! Groups of neighbouring records.

use std::mem::take;

use parking_lot::Mutex;
use tamis_core::{Context, Flush, Ordered, Rejects, Result, Row, RowId, Str, Turn, Value};

use super::{Step, group};
use crate::field::literal;
use crate::store::ListBuilder;

/// The group that the last packet ended in.
#[derive(Default)]
pub struct Runs(Mutex<Option<Open>>);

struct Open {
    key: Str,
    id: RowId,
    members: ListBuilder,
}

/// Neighbours within one packet.
struct Run {
    key: Str,
    /// Its first row, without the record.
    first: Row,
    members: Vec<Value>,
}

impl Step<Runs> {
    /// The row for a group, which `next` or else the end of the input has set off.
    fn end(&self, open: Option<Open>, next: Option<&Row>) -> Result<Option<Row>> {
        let Some(Open { key, id, members }) = open else { return Ok(None) };
        let value = group(key, members.finish(&self.grouping.budget)?);
        Ok(Some(match next {
            Some(next) => next.gives(id, value),
            None => Row::new(id, value),
        }))
    }

    fn extend(&self, open: &mut Option<Open>, Run { key, first, members }: Run) -> Result<()> {
        let open = open.get_or_insert_with(|| Open { key, id: first.id, members: ListBuilder::default() });
        members.into_iter().try_for_each(|member| open.members.push(&self.grouping.budget, member))
    }
}

impl Ordered for Step<Runs> {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, _cx: &'a Context) -> Result<Turn<'a>> {
        let mut runs = Vec::<Run>::new();
        for mut row in rows {
            let new_key = literal(&row.value, &self.grouping.by).map(|key| {
                let key = key.text_form();
                runs.last().is_none_or(|run| run.key != *key).then(|| Str::from(key))
            });
            match (new_key, runs.last_mut()) {
                (Err(error), _) => rejects.fail(&row, error)?,
                (Ok(Some(key)), _) => runs.push(Run { key, members: vec![take(&mut row.value)], first: row }),
                (Ok(None), run) => run.expect("a run with this key").members.push(row.value),
            }
        }
        // Only the runs at the ends can be part of a longer group, and so be stored.
        if let (Some(needs), Some(last)) = (&self.grouping.needs, runs.len().checked_sub(1)) {
            let sources = needs.sources(None);
            for member in runs.iter_mut().step_by(last.max(1)).flat_map(|run| &mut run.members) {
                *member = needs.project(&sources, member);
            }
        }
        let mut runs = runs.into_iter();
        let (first, last) = (runs.next(), runs.next_back());
        // Each group within the packet is set off by the first row of the next.
        let (mut between, second) =
            (Vec::new(), runs.as_slice().first().or(last.as_ref()).map(|run| run.first.clone()));
        while let Some(run) = runs.next() {
            let next = runs.as_slice().first().or(last.as_ref()).expect("the last run");
            between.push(next.first.gives(run.first.id, group(run.key, run.members.into())));
        }
        Ok(Box::new(move |_| {
            let Some(first) = first else { return Ok(Vec::new()) };
            let (mut open, mut done) = (self.state.0.lock(), Vec::with_capacity(between.len() + 2));
            done.extend(self.end(open.take_if(|open| open.key != first.key), Some(&first.first))?);
            self.extend(&mut open, first)?;
            if let Some(last) = last {
                done.extend(self.end(open.take(), second.as_ref())?);
                done.append(&mut between);
                self.extend(&mut open, last)?;
            }
            open.iter_mut().try_for_each(|open| open.members.settle(&self.grouping.budget))?;
            Ok(done)
        }))
    }

    fn flush<'a>(&'a self, _cx: &'a Context) -> Result<Flush<'a>> {
        let last = self.end(self.state.0.lock().take(), None)?;
        Ok(Box::new(last.into_iter().map(|row| Ok(vec![row]))))
    }
}
