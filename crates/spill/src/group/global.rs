//! Groups over the whole input, in the order in which their keys were first seen.
//!
//! Keys get a number as they come, and members are sorted by it. Where the next steps want only running statistics,
//! those are kept instead of the members. Once the table of keys is full, the members of later groups are first sorted
//! by their key, and each such group is then numbered by its first member's place in the input.

use std::iter::once_with;
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::{Context, Flush, Glance, Ordered, Rejects, Result, Row, Sheet, Turn, Value};

use super::{Grouping, Step, group};
use crate::aggs::{Needs, Tally};
use crate::field::Cells;
use crate::packets::{Prepared, packets};
use crate::store::{
    Budget, Codec, Cursor, ListBuilder, Sorted, Sorter, Table, Tape, put_bytes, put_number, take_bytes, take_number,
    text,
};

pub struct Global {
    codec: Arc<Codec>,
    groups: Mutex<Option<Groups>>,
}

impl Default for Global {
    fn default() -> Self {
        Self { codec: Codec::local().into(), groups: Mutex::default() }
    }
}

struct Groups {
    /// The memory of each of: the numbered groups, `members` and `late`.
    third: usize,
    /// From a key to its group's number.
    numbers: Table,
    count: usize,
    rows: u64,
    /// With running statistics: the key and id of each numbered group, and its tallies.
    heads: Tape,
    tallies: Vec<Tally>,
    /// By group number: first the group's key and id, then its records.
    members: Sorter,
    /// By key: the row's number, its id and its record.
    late: Sorter,
}

impl Groups {
    fn new(budget: &Arc<Budget>) -> Self {
        let third = budget.share() / 3;
        Self {
            third,
            numbers: Table::new(budget, usize::MAX),
            count: 0,
            rows: 0,
            heads: Tape::default(),
            tallies: Vec::new(),
            members: Sorter::new(budget, third),
            late: Sorter::new(budget, third),
        }
    }

    /// The number of the key's group, which is begun if it is new and there is room.
    #[inline]
    fn number(
        &mut self,
        grouping: &Grouping,
        hash: u64,
        key: &[u8],
        id: impl FnOnce() -> Vec<u8>,
    ) -> Result<Option<u64>> {
        if let Some(number) = self.numbers.find(hash, key, |_, number| bytemuck::pod_read_unaligned(number))? {
            return Ok(Some(number));
        }
        // Tables and vectors double as they grow. Nothing here shrinks, so no key gets a number after one was refused.
        if 2 * (self.numbers.held() + size_of_val(&*self.tallies)) + self.heads.held() > self.third {
            return Ok(None);
        }
        let (number, id) = (self.count as u64, &id());
        self.count += 1;
        self.numbers.insert(hash, key, &number.to_ne_bytes(), None)?;
        match grouping.running() {
            Some(needs) => {
                self.heads.push(&grouping.budget, key, id);
                self.tallies.resize(self.count * needs.len(), Tally::default());
            }
            None => begin(&mut self.members, number, key, id)?,
        }
        Ok(Some(number))
    }

    fn defer(&mut self, hash: u64, key: &[u8], row: &[u8], scratch: &mut Vec<u8>) -> Result<()> {
        // With the hash in front, eight bytes tell nearly all keys apart.
        scratch.clear();
        scratch.extend(hash.to_ne_bytes());
        put_bytes(scratch, key);
        let key_end = scratch.len();
        put_number(scratch, self.rows);
        scratch.extend_from_slice(row);
        self.late.push(&scratch[..key_end], &scratch[key_end..])
    }
}

fn begin(members: &mut Sorter, number: u64, key: &[u8], id: &[u8]) -> Result<()> {
    let mut head = Vec::with_capacity(key.len() + id.len() + 4);
    put_bytes(&mut head, key);
    head.extend_from_slice(id);
    members.push(&number.to_be_bytes(), &head)
}

/// Adds what a statistic takes from `record`. The usual values are built in their place, because moving one that has
/// just been built stalls the processor.
#[inline(always)]
fn add_number(numbers: &mut Vec<Value>, source: &Option<Cells>, seen: Option<&Glance>, record: &Value) {
    match (source, seen) {
        (None, _) | (_, Some(Glance::Null)) => numbers.extend(once_with(|| Value::Null)),
        (_, Some(&Glance::Int(whole))) => numbers.extend(once_with(|| Value::Int(whole))),
        (_, Some(Glance::Text(digits))) if let Ok(whole) = digits.parse::<u32>() => {
            numbers.extend(once_with(|| Value::Float(whole.into())));
        }
        _ => numbers.extend(Needs::numbers(std::slice::from_ref(source), record)),
    }
}

/// The id and the record of a row.
#[inline]
fn parts(mut row: &[u8]) -> (&[u8], &[u8]) {
    (take_bytes(&mut row), row)
}

/// Adds the late groups to the others.
fn number_late(mut late: Sorted, members: &mut Sorter, cx: &Context) -> Result<()> {
    let (mut current, mut number) = (Vec::new(), 0);
    while let Some((key, mut row)) = late.peek() {
        cx.check_stop()?;
        let (place, (id, record)) = (take_number(&mut row), parts(row));
        if key != current {
            key.clone_into(&mut current);
            number = place;
            begin(members, number, take_bytes(&mut &key[8..]), id)?;
        }
        members.push(&number.to_be_bytes(), record)?;
        late.advance()?;
    }
    Ok(())
}

impl Grouping {
    fn running(&self) -> Option<&Arc<Needs>> {
        self.needs.as_ref().filter(|needs| needs.are_running())
    }
}

impl Step<Global> {
    /// The next group of `members`, and its size.
    fn next_group(&self, members: &mut Sorted) -> Result<Option<(Row, usize)>> {
        let (budget, codec) = (&self.grouping.budget, &self.state.codec);
        let Some((number, mut head)) = members.peek() else { return Ok(None) };
        let (number, mut size) = (<[u8; 8]>::try_from(number).expect("a group's number"), head.len());
        let (key, id) = (Value::from(text(take_bytes(&mut head))), codec.decode_id(&mut head));
        let mut list = ListBuilder::of(codec);
        members.advance()?;
        while let Some((_, record)) = members.peek().filter(|entry| entry.0 == number) {
            size += record.len();
            list.push_encoded(budget, record)?;
            members.advance()?;
        }
        let values = list.finish(budget)?;
        size += values.size();
        Ok(Some((Row::new(id, group(key, values)), size)))
    }
}

impl Ordered for Step<Global> {
    fn prepare<'a>(&'a self, mut rows: Vec<Row>, rejects: &mut dyn Rejects, _cx: &'a Context) -> Result<Turn<'a>> {
        let (grouping, codec, running) = (&self.grouping, &self.state.codec, self.grouping.running());
        let (sheet, records) = Sheet::of(&rows).map_or((None, Vec::new()), |(sheet, records)| (Some(sheet), records));
        let by = Cells::new(&grouping.by, sheet.as_deref());
        let sources = grouping.needs.as_ref().map(|needs| needs.sources(sheet.as_deref())).unwrap_or_default();
        let mut numbers = Vec::with_capacity(rows.len() * running.map_or(0, |needs| needs.len()));
        let seen = sources.iter().map(|source| source.as_ref().map(|it| it.glances(&records)).unwrap_or_default());
        let (keys, seen, mut places) = (by.glances(&records), Vec::from_iter(seen), 0..);
        let prepared = Prepared::of(&mut rows, rejects, |row, prepared| {
            let place = places.next().expect("endless");
            match keys.get(place) {
                Some(Glance::Text(key)) => prepared.bytes.extend_from_slice(key.as_bytes()),
                _ => by.write(&row.value, &mut prepared.bytes)?,
            }
            prepared.end_key();
            match (running, &grouping.needs) {
                (Some(_), _) => {
                    for (source, seen) in sources.iter().zip(&seen) {
                        add_number(&mut numbers, source, seen.get(place), &row.value);
                    }
                }
                (None, Some(needs)) => codec.encode(&needs.project(&sources, &row.value), &mut prepared.bytes)?,
                (None, None) => codec.encode(&row.value, &mut prepared.bytes)?,
            }
            Ok(())
        })?;
        Ok(Box::new(move |_| {
            let mut groups = self.state.groups.lock();
            let groups = groups.get_or_insert_with(|| Groups::new(&grouping.budget));
            let (width, mut ids) = (running.map_or(0, |needs| needs.len()), codec.id_writer());
            let (mut deferred, mut scratch) = (Vec::new(), Vec::new());
            for (place, row) in rows.iter().enumerate() {
                prepared.prefetch(place, &groups.numbers);
                let ((hash, key, record), numbers) = (prepared.get(place), &numbers[place * width..][..width]);
                let mut id = || {
                    let mut id = Vec::new();
                    ids.encode(&row.id, &mut id);
                    id
                };
                match (groups.number(grouping, hash, key, &mut id)?, running) {
                    (Some(number), Some(needs)) => needs.add(&mut groups.tallies[number as usize * width..], numbers),
                    (Some(number), None) => groups.members.push(&number.to_be_bytes(), record)?,
                    (None, _) => {
                        deferred.clear();
                        put_bytes(&mut deferred, &id());
                        match running {
                            Some(needs) => codec.encode(&needs.record(numbers.iter().cloned()), &mut deferred)?,
                            None => deferred.extend_from_slice(record),
                        }
                        groups.defer(hash, key, &deferred, &mut scratch)?;
                    }
                }
                groups.rows += 1;
            }
            Ok(Vec::new())
        }))
    }

    fn flush<'a>(&'a self, cx: &'a Context) -> Result<Flush<'a>> {
        let groups = self.state.groups.lock().take().unwrap_or_else(|| Groups::new(&self.grouping.budget));
        let Groups { numbers, heads, tallies, mut members, late, .. } = groups;
        drop(numbers);
        number_late(late.finish(cx)?, &mut members, cx)?;
        let (mut members, mut tallies, mut cursor) = (members.finish(cx)?, tallies.into_iter(), Cursor::default());
        Ok(packets(cx, move || match self.grouping.running() {
            Some(needs) if cursor.advance(&heads)? => {
                let value = group(text(cursor.key()), needs.results(&mut tallies));
                Ok(Some((Row::new(self.state.codec.decode_id(&mut cursor.value()), value), 256 + cursor.key().len())))
            }
            _ => self.next_group(&mut members),
        }))
    }
}
