//! Compares each frame of a list with the one before it, sharing a long list among the threads.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tamis_core::{Context, Result};

use crate::{Decoded, Picture, Video};

/// A shorter stretch is not worth a decoder of its own.
const MIN_SPAN_FRAMES: usize = 120;

/// What became of one frame.
#[derive(Deserialize, Serialize)]
pub enum Paired<T> {
    Value(T),
    Damaged,
    Absent,
}

impl<T> Paired<T> {
    pub fn value(&self) -> Option<&T> {
        if let Paired::Value(value) = self { Some(value) } else { None }
    }
}

/// More frames to decode on the way, and a function that is shown every frame, with its value if it has one.
pub type InPassing<'a, T> = (&'a [usize], &'a (dyn Fn(usize, &Decoded, Option<&T>) + Sync));

impl Video {
    /// Divides `frames` at seek points, into at most a few stretches for each thread.
    fn stretches<'a>(&self, frames: &'a [usize], threads: usize) -> Vec<&'a [usize]> {
        let span = frames.last().map_or(0, |last| last - frames[0]);
        let least = if threads == 1 { usize::MAX } else { MIN_SPAN_FRAMES.max(span / (4 * threads)) };
        let mut start = frames.first().copied().unwrap_or(0);
        let mut stretches = Vec::new();
        let mut from = 0;
        for (place, pair) in frames.windows(2).enumerate() {
            if pair[1] - start >= least && self.index.seek_point(pair[1]).frame > pair[0] {
                stretches.push(&frames[from..=place]);
                (from, start) = (place + 1, pair[1]);
            }
        }
        stretches.push(&frames[from..]);
        stretches
    }

    /// For each of `frames`, which must rise, `compare` of the frame before it and itself, both after `prepare`.
    /// The frame before is `None` at the start and after damage. The result does not depend on the threads.
    pub fn map_pairs<A, T: Send>(
        &self,
        frames: &[usize],
        (extras, visit): InPassing<T>,
        cx: &Context,
        prepare: impl Fn(&Picture) -> Result<A> + Sync,
        compare: impl Fn(Option<&A>, &A) -> T + Sync,
    ) -> Result<Vec<Paired<T>>> {
        let lists = self.stretches(frames, cx.threads());
        let places: Vec<_> = (0..lists.len()).collect();
        // Where two stretches meet, whichever comes there first leaves its picture.
        let joints: Vec<_> = places.iter().map(|_| Mutex::new([None::<Picture>, None])).collect();
        let mut stretches = cx.map(&places, |&place| {
            let list = lists[place];
            let start = |place: usize| lists.get(place).map_or(usize::MAX, |list| list[0]);
            let own = if place == 0 { 0 } else { start(place) }..start(place + 1);
            let mut wanted: Vec<_> = list.iter().chain(extras.iter().filter(|it| own.contains(it))).copied().collect();
            wanted.sort_unstable();
            wanted.dedup();

            let mut results = Vec::with_capacity(list.len());
            let left = joints[place].lock()[0].take();
            let mut before = left.as_ref().map(&prepare).transpose()?;
            for decoded in self.decode(&wanted, cx) {
                let (frame, decoded) = decoded?;
                if list.get(results.len()) != Some(&frame) {
                    visit(frame, &decoded, None);
                    continue;
                }
                let result = match &decoded {
                    Decoded::Picture(picture) => {
                        if place > 0 && results.is_empty() && before.is_none() {
                            joints[place].lock()[1] = Some(picture.clone());
                        }
                        if let Some(joint) = joints.get(place + 1).filter(|_| results.len() + 1 == list.len()) {
                            joint.lock()[0] = Some(picture.clone());
                        }
                        let prepared = prepare(picture)?;
                        let value = compare(before.as_ref(), &prepared);
                        before = Some(prepared);
                        Paired::Value(value)
                    }
                    Decoded::Damaged => Paired::Damaged,
                    Decoded::Absent => Paired::Absent,
                };
                before = before.filter(|_| result.value().is_some());
                visit(frame, &decoded, result.value());
                results.push(result);
            }
            Ok(results)
        })?;

        let joints: Vec<_> = joints.into_iter().map(Mutex::into_inner).collect();
        let values = cx.map(&joints, |joint| {
            let [Some(before), Some(after)] = joint else { return Ok(None) };
            Ok(Some(compare(Some(&prepare(before)?), &prepare(after)?)))
        })?;
        for (results, value) in stretches.iter_mut().zip(values) {
            if let Some(value) = value {
                results[0] = Paired::Value(value);
            }
        }
        Ok(stretches.into_iter().flatten().collect())
    }
}
