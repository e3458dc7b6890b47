//! Compares each frame of a list with the one before it, sharing a long list among the threads.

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

/// More frames to decode on the way, and the function that is shown them.
pub type InPassing<'a> = (&'a [usize], &'a (dyn Fn(usize, &Decoded) + Sync));

struct Stretch<T> {
    results: Vec<Paired<T>>,
    /// Its first and last pictures, where it meets its neighbours.
    edges: [Option<Picture>; 2],
}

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
        in_passing: Option<InPassing>,
        cx: &Context,
        prepare: impl Fn(&Picture) -> Result<A> + Sync,
        compare: impl Fn(Option<&A>, &A) -> T + Sync,
    ) -> Result<Vec<Paired<T>>> {
        let (extras, visit) = in_passing.unwrap_or((&[], &|_, _| ()));
        let lists = self.stretches(frames, cx.threads());
        let places: Vec<_> = (0..lists.len()).collect();
        let mut stretches = cx.map(&places, |&place| {
            let list = lists[place];
            let start = |place: usize| lists.get(place).map_or(usize::MAX, |list| list[0]);
            let own = if place == 0 { 0 } else { start(place) }..start(place + 1);
            let mut wanted: Vec<_> = list.iter().chain(extras.iter().filter(|it| own.contains(it))).copied().collect();
            wanted.sort_unstable();
            wanted.dedup();

            let mut stretch = Stretch { results: Vec::with_capacity(list.len()), edges: [None, None] };
            let mut before = None;
            for decoded in self.decode(&wanted, cx) {
                let (frame, decoded) = decoded?;
                if extras.binary_search(&frame).is_ok() {
                    visit(frame, &decoded);
                }
                if list.get(stretch.results.len()) != Some(&frame) {
                    continue;
                }
                let Decoded::Picture(picture) = decoded else {
                    stretch.results.push(if matches!(decoded, Decoded::Absent) {
                        Paired::Absent
                    } else {
                        Paired::Damaged
                    });
                    before = None;
                    continue;
                };
                let prepared = prepare(&picture)?;
                stretch.results.push(Paired::Value(compare(before.as_ref(), &prepared)));
                before = Some(prepared);
                for (edge, at) in stretch.edges.iter_mut().zip([list.first(), list.last()]) {
                    if at == Some(&frame) && lists.len() > 1 {
                        *edge = Some(picture.clone());
                    }
                }
            }
            Ok(stretch)
        })?;

        let edges: Vec<_> = stretches.iter_mut().map(|stretch| std::mem::take(&mut stretch.edges)).collect();
        let joints = cx.map(&places[1..], |&next| {
            let (Some(before), Some(after)) = (&edges[next - 1][1], &edges[next][0]) else { return Ok(None) };
            Ok(Some(compare(Some(&prepare(before)?), &prepare(after)?)))
        })?;
        for (stretch, joint) in stretches.iter_mut().skip(1).zip(joints) {
            if let Some(value) = joint {
                stretch.results[0] = Paired::Value(value);
            }
        }
        Ok(stretches.into_iter().flat_map(|stretch| stretch.results).collect())
    }
}
