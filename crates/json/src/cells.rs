//! Finds several fields in many objects of a tape, in one walk over each.

use std::cell::LazyCell;
use std::hint::select_unpredictable;
use std::sync::Arc;

use tamis_core::{ABSENT, Cells, Map, Str, Type, Value};

use crate::grammar::Index;
use crate::simd::{Chunk, Job, dispatch};
use crate::tape::Tape;

/// How many keys one walk looks for.
const LANES: usize = 8;
/// With more keys than this, one walk that hashes each is quicker.
const MOST_WALKED: usize = 4 * LANES;

/// The first eight bytes after a key's opening quote, as far as they belong to it; `spelled` is its length with the
/// quotes. No key holds a zero byte as it is spelled, so one of under eight bytes is told by its head.
#[inline(always)]
fn head(eight: u64, spelled: u32) -> u64 {
    eight & !u64::MAX.unbounded_shl(8 * (spelled - 2).min(8))
}

/// Fills a column for each of up to `N` keys.
struct Walk<'a, const N: usize> {
    tape: &'a Tape,
    objects: &'a [u64],
    keys: &'a [&'a Str],
    columns: &'a mut [Vec<u64>],
    /// The records whose cells may be wrong: a key has escapes, a space after it, or only the head of a wanted one.
    unsure: &'a mut Vec<usize>,
}

impl<const N: usize> Job for Walk<'_, N> {
    type Output = ();

    /// Which key comes next cannot be predicted, so each is compared with all that are wanted, without a branch.
    #[inline(always)]
    fn run<C: Chunk>(self) {
        let Self { tape, objects, keys, columns, unsure } = self;
        let Index { kinds, starts, spans } = &tape.index;
        let heads: [u64; N] = std::array::from_fn(|lane| {
            let key = keys[lane.min(keys.len() - 1)].as_bytes();
            head(u64::from_le_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0))), key.len() as u32 + 2)
        });
        let long: Vec<_> = (0..keys.len()).filter(|&lane| keys[lane].len() >= 8 || keys[lane].contains('\0')).collect();
        for (record, opener) in tape.openers(objects) {
            let (closer, mut token, mut found) = (opener + tape.span(opener), opener + 1, [ABSENT; N]);
            let mut odd = u8::from(tape.start(closer) + 8 > tape.text.len());
            let end = if odd == 0 { closer } else { 0 };
            while token < end {
                // SAFETY: in a valid object, a key before `closer` has its colon and its value before that too, and
                // the text goes on for eight bytes from there.
                unsafe {
                    let (start, next) = (*starts.get_unchecked(token), *starts.get_unchecked(token + 1));
                    let eight = tape.text.as_ptr().add(start as usize + 1).cast::<u64>().read_unaligned();
                    let head = head(u64::from_le(eight), next - start);
                    for (found, wanted) in found.iter_mut().zip(heads) {
                        *found = select_unpredictable(head == wanted, token as u64 + 2, *found);
                    }
                    odd |= kinds.get_unchecked(token) ^ b'"' | tape.text.get_unchecked(next as usize - 1) ^ b'"';
                    token += *spans.get_unchecked(token + 2) as usize + 4;
                }
            }
            columns.iter_mut().zip(found).for_each(|(column, place)| column[record] = place);
            let is_other = |&lane: &usize| {
                let place = columns[lane][record];
                place != ABSENT && tape.spelled_string(place as usize - 2) != *keys[lane]
            };
            if odd != 0 || long.iter().any(is_other) {
                unsure.push(record);
            }
        }
    }
}

impl Tape {
    /// Those of `places` that are objects, each with its number.
    #[inline(always)]
    fn openers(&self, places: &[u64]) -> impl Iterator<Item = (usize, usize)> {
        let tokens = places.iter().map(|&place| place as usize).enumerate();
        tokens.filter(|&(_, token)| self.index.kinds.get(token) == Some(&b'{'))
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
        let (mut columns, mut unsure) = (vec![vec![ABSENT; objects.len()]; keys.len()], Vec::new());
        if keys.len() > MOST_WALKED {
            unsure.extend(self.openers(objects).map(|(record, _)| record));
        } else {
            for (keys, columns) in keys.chunks(LANES).zip(columns.chunks_mut(LANES)) {
                let (tape, unsure) = (self, &mut unsure);
                match keys.len() {
                    ..=2 => dispatch(Walk::<2> { tape, objects, keys, columns, unsure }),
                    3..=4 => dispatch(Walk::<4> { tape, objects, keys, columns, unsure }),
                    _ => dispatch(Walk::<LANES> { tape, objects, keys, columns, unsure }),
                }
            }
        }
        let by_text = LazyCell::new(|| keys.iter().map(|&key| (key, Value::Null)).collect::<Map>());
        for record in unsure {
            columns.iter_mut().for_each(|column| column[record] = ABSENT);
            // Of a key that occurs twice, the last stays.
            for token in self.members(objects[record] as usize) {
                if let Some(column) = by_text.place_of(&*self.string(token)) {
                    columns[column][record] = token as u64 + 2;
                }
            }
        }
        columns
    }

    fn add_elements(&self, place: u64, places: &mut Vec<u64>) -> Option<bool> {
        let kind = self.kind(place as usize);
        if kind == b'[' {
            places.extend(self.members(place as usize).map(|token| token as u64));
        }
        (kind != b'{').then_some(kind == b'[')
    }
}
