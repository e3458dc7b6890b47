//! What `prepare` leaves for a turn, and the packets of a flush.

use std::iter::from_fn;

use tamis_core::{Context, Flush, Rejects, Result, Row};

use crate::store::{Table, hash};

/// The size at which a flush ends a packet.
const PACKET_BYTES: usize = 128 << 10;
/// How many rows ahead a turn asks for the memory that it will need.
const AHEAD: usize = 24;

/// For each row of a packet, the bytes of a key and of a value.
pub struct Prepared {
    pub bytes: Vec<u8>,
    /// The hash of the key, and where it and the value end.
    entries: Vec<(u64, usize, usize)>,
    key_end: usize,
}

impl Prepared {
    /// `write` adds a row's key to `bytes`, calls `end_key`, and adds its value. Rows that it fails leave `rows`.
    #[inline]
    pub fn of(
        rows: &mut Vec<Row>,
        rejects: &mut dyn Rejects,
        mut write: impl FnMut(&mut Row, &mut Self) -> Result<()>,
    ) -> Result<Self> {
        let (bytes, entries) = (Vec::with_capacity(rows.len() * 64), Vec::with_capacity(rows.len()));
        let mut this = Self { bytes, entries, key_end: 0 };
        try_retain(rows, |row| {
            let start = this.bytes.len();
            if let Err(error) = write(row, &mut this) {
                this.bytes.truncate(start);
                return rejects.fail(row, error).map(|()| false);
            }
            this.entries.push((0, this.key_end, this.bytes.len()));
            Ok(true)
        })?;
        // Reading a key that has just been written would stall the processor.
        let mut start = 0;
        for (hashed, key_end, end) in &mut this.entries {
            (*hashed, start) = (hash(&this.bytes[start..*key_end]), *end);
        }
        Ok(this)
    }

    #[inline]
    pub fn end_key(&mut self) {
        self.key_end = self.bytes.len();
    }

    /// The hash, the key and the value.
    #[inline]
    pub fn get(&self, place: usize) -> (u64, &[u8], &[u8]) {
        let (hash, key_end, end) = self.entries[place];
        let start = place.checked_sub(1).map_or(0, |before| self.entries[before].2);
        (hash, &self.bytes[start..key_end], &self.bytes[key_end..end])
    }

    /// For a turn that is at `place` and looks each key up in `table`.
    #[inline]
    pub fn prefetch(&self, place: usize, table: &Table) {
        let first = if place == 0 { 0 } else { place + AHEAD };
        self.entries.iter().take(place + AHEAD + 1).skip(first).for_each(|(hash, ..)| table.prefetch(*hash));
        if let Some(&(hash, ..)) = self.entries.get(place + AHEAD / 2) {
            table.prefetch_entry(hash);
        }
    }
}

/// `Vec::retain_mut` that ends at the first error.
#[inline]
pub fn try_retain(rows: &mut Vec<Row>, mut keep: impl FnMut(&mut Row) -> Result<bool>) -> Result<()> {
    let mut failure = None;
    rows.retain_mut(|row| failure.is_none() && keep(row).map_err(|error| failure = Some(error)).unwrap_or(false));
    failure.map_or(Ok(()), Err)
}

/// Packs the rows that `next` gives, each with the bytes that it stands for.
pub fn packets<'a>(cx: &'a Context, mut next: impl FnMut() -> Result<Option<(Row, usize)>> + Send + 'a) -> Flush<'a> {
    let mut packet = move || {
        cx.check_stop()?;
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while bytes < PACKET_BYTES
            && let Some((row, size)) = next()?
        {
            bytes += size + size_of::<Row>();
            rows.push(row);
        }
        Ok((!rows.is_empty()).then_some(rows))
    };
    Box::new(from_fn(move || packet().transpose()))
}
