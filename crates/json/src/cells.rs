//! Finds several fields in many objects of a tape, in one walk over each.

use std::cell::LazyCell;
use std::hint::select_unpredictable;
use std::sync::Arc;

use tamis_core::{ABSENT, Cells, Map, Str, Type, Value};

use crate::tape::Tape;

const SLOTS: usize = 256;
/// In a slot, where a key cannot be told by its head.
const UNSURE: u32 = u32::MAX;

/// The first eight bytes of a key, and its length.
#[derive(Clone, Copy, Default)]
struct Slot {
    head: u64,
    length: u32,
    /// From 1.
    column: u32,
}

impl Slot {
    #[inline(always)]
    fn new(eight: [u8; 8], length: usize) -> Self {
        let kept = u64::MAX.unbounded_shr(64_u32.saturating_sub(8 * length.min(8) as u32));
        Self { head: u64::from_le_bytes(eight) & kept, length: length as u32, column: 0 }
    }

    #[inline(always)]
    fn place(self) -> usize {
        ((self.head ^ u64::from(self.length)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as usize
    }
}

fn slots(keys: &[&Str]) -> [Slot; SLOTS] {
    let mut slots = [Slot::default(); SLOTS];
    for (column, key) in (1..).zip(keys) {
        let slot = Slot::new(std::array::from_fn(|at| key.as_bytes().get(at).copied().unwrap_or(0)), key.len());
        let is_taken = slots[slot.place()].column != 0;
        slots[slot.place()] = Slot { column: if is_taken { UNSURE } else { column }, ..slot };
    }
    slots
}

impl Tape {
    /// The column of the key at `token`, or 0. Which keys come next cannot be predicted, so short ones take no branch.
    #[inline(always)]
    fn column(&self, token: usize, slots: &[Slot; SLOTS], keys: &[&Str]) -> Option<usize> {
        let (start, next) = (self.start(token), self.start(token + 1));
        let found = Slot::new(*self.text.get(start + 1..)?.first_chunk()?, next - start - 2);
        let slot = slots[found.place()];
        if (self.kind(token) != b'"') | (self.text[next - 1] != b'"') | (slot.column == UNSURE) {
            return None;
        }
        let differs = (slot.head ^ found.head) | u64::from(slot.length ^ found.length);
        let column = select_unpredictable(differs == 0, slot.column, 0) as usize;
        if select_unpredictable(column == 0, 0, found.length) > 8 && self.spelled_string(token) != *keys[column - 1] {
            return Some(0);
        }
        Some(column)
    }
}

impl Cells for Tape {
    fn cell(&self, this: &Arc<dyn Cells>, place: u64) -> Value {
        self.with_value(place as usize, || this.clone(), |value| value)
    }

    fn plain(&self, place: u64) -> Option<(Type, &str)> {
        let token = place as usize;
        match self.kind(token) {
            b'"' => Some((Type::Str, self.spelled_string(token))),
            b'0'..=b'9' => self.spelled_integer(token).map(|digits| (Type::Int, digits)),
            _ => None,
        }
    }

    fn fields(&self, objects: &[u64], keys: &[&Str]) -> Vec<Vec<u64>> {
        let (slots, count) = (slots(keys), objects.len());
        let by_text = LazyCell::new(|| keys.iter().map(|&key| (key, Value::Null)).collect::<Map>());
        // The first column takes the fields that are not wanted. Of a key that occurs twice, the last stays.
        let mut places = vec![ABSENT; (keys.len() + 1) * count];
        for (record, &object) in objects.iter().enumerate() {
            if object == ABSENT || self.kind(object as usize) != b'{' {
                continue;
            }
            for token in self.members(object as usize) {
                let slowly = || by_text.place_of(&*self.string(token)).map_or(0, |place| place + 1);
                places[self.column(token, &slots, keys).unwrap_or_else(slowly) * count + record] = token as u64 + 2;
            }
        }
        (1..=keys.len()).map(|column| places[column * count..][..count].to_vec()).collect()
    }

    fn add_elements(&self, place: u64, places: &mut Vec<u64>) -> Option<bool> {
        let kind = self.kind(place as usize);
        if kind == b'[' {
            places.extend(self.members(place as usize).map(|token| token as u64));
        }
        (kind != b'{').then_some(kind == b'[')
    }
}
