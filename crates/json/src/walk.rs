//! Finds several fields in many objects of a tape, in one walk over each.

use std::cell::LazyCell;

use tamis_core::{ABSENT, Map, Str, Value};

use crate::grammar::Index;
use crate::keys::Head;
use crate::simd::{Chunk, Job, dispatch};
use crate::tape::{Tape, token};

/// How many keys one walk looks for.
const LANES: usize = 8;
/// With more keys than this, one walk that hashes each is quicker.
const MOST_WALKED: usize = 4 * LANES;

/// Fills a column for each of up to `N` keys.
struct Walk<'a, const N: usize> {
    tape: &'a Tape,
    objects: &'a [u64],
    keys: &'a [&'a Str],
    columns: &'a mut [Vec<u64>],
    /// The records whose cells may be wrong: a key has escapes, or only the head of a wanted one.
    unsure: &'a mut Vec<usize>,
}

impl<const N: usize> Job for Walk<'_, N> {
    type Output = ();

    /// Which key comes next cannot be predicted, so each is compared with all that are wanted, without a branch.
    #[inline(always)]
    fn run<C: Chunk>(self) {
        let Self { tape, objects, keys, columns, unsure } = self;
        let Index { kinds, starts, spans, .. } = &tape.index;
        let heads: [Head; N] = std::array::from_fn(|lane| Head::new(keys[lane.min(keys.len() - 1)]));
        let (wanted, masks) = (heads.map(|it| it.bytes), heads.map(|it| it.mask));
        let long: Vec<_> = (0..keys.len()).filter(|&lane| keys[lane].len() >= 8 || keys[lane].contains('"')).collect();
        for (record, opener) in tape.openers(objects) {
            let (closer, mut value, mut found) = (opener + tape.span(opener), opener + 3, [ABSENT; N]);
            let mut odd = u8::from(tape.start(closer) + 8 > tape.text.len());
            let end = if odd == 0 { closer } else { 0 };
            while value < end {
                // SAFETY: in a valid object, a value before `closer` has its key two tokens before it, and the text
                // goes on for eight bytes from there.
                unsafe {
                    let start = *starts.get_unchecked(value - 2) as usize;
                    let eight = u64::from_le(tape.text.as_ptr().add(start + 1).cast::<u64>().read_unaligned());
                    for at in (0..N).step_by(4) {
                        let four = |all: &[u64; N]| *all[at..].first_chunk().expect("a multiple of four");
                        let chosen = C::where_equal(eight, four(&masks), four(&wanted), value as u64, four(&found));
                        found[at..at + 4].copy_from_slice(&chosen);
                    }
                    odd |= kinds.get_unchecked(value - 2) ^ b'"';
                    value += *spans.get_unchecked(value) as usize + 4;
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
        let tokens = places.iter().map(|&place| token(place)).enumerate();
        tokens.filter(|&(_, token)| self.index.kinds.get(token) == Some(&b'{'))
    }

    /// For each of `keys`, which differ, the place of that field in each of `places`.
    pub fn walk(&self, places: &[u64], keys: &[&Str]) -> Vec<Vec<u64>> {
        let (mut columns, mut unsure) = (vec![vec![ABSENT; places.len()]; keys.len()], Vec::new());
        if keys.len() > MOST_WALKED {
            unsure.extend(self.openers(places).map(|(record, _)| record));
        } else {
            for (keys, columns) in keys.chunks(LANES).zip(columns.chunks_mut(LANES)) {
                let (tape, objects, unsure) = (self, places, &mut unsure);
                match keys.len() {
                    ..=4 => dispatch(Walk::<4> { tape, objects, keys, columns, unsure }),
                    _ => dispatch(Walk::<LANES> { tape, objects, keys, columns, unsure }),
                }
            }
        }
        unsure.sort_unstable();
        unsure.dedup();
        let by_text = LazyCell::new(|| keys.iter().map(|&key| (key, Value::Null)).collect::<Map>());
        for record in unsure {
            columns.iter_mut().for_each(|column| column[record] = ABSENT);
            // Of a key that occurs twice, the last stays.
            for key in self.members(token(places[record])) {
                if let Some(column) = by_text.place_of(&*self.string(key)) {
                    columns[column][record] = key as u64 + 2;
                }
            }
        }
        columns
    }
}
