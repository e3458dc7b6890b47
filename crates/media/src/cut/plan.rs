//! Finds the packets of a clip that can be copied as they are.

use std::ops::Range;

use crate::index::{Entry, Index};

/// Packets that, decoded alone, give exactly `frames`.
pub struct CopyRun {
    pub packets: Range<usize>,
    pub frames: Range<usize>,
    /// The most places by which a frame is stored later than it is shown.
    pub delay: usize,
}

impl CopyRun {
    /// The run from the first key frame in `frames` that no earlier frame depends on, as far as it stays inside them.
    pub fn longest(index: &Index, frames: &Range<usize>) -> Option<Self> {
        let entry = |frame: &usize| index.packets[index.packet_of[*frame] as usize].entry;
        frames
            .clone()
            .filter(|frame| entry(frame) == Entry::Closed)
            .find_map(|first| Self::from(index, first..frames.end))
    }

    fn from(index: &Index, frames: Range<usize>) -> Option<Self> {
        let start = index.packet_of[frames.start] as usize;
        let (mut run, mut count, mut end, mut delay) = (None, 0, frames.start, 0);
        for (number, packet) in index.packets.iter().enumerate().skip(start) {
            if packet.invisible && !packet.edited_out {
                continue;
            }
            let Some(frame) = packet.frame.map(|frame| frame as usize).filter(|frame| *frame < frames.end) else {
                break;
            };
            if frame < frames.start {
                // An open group of pictures: this frame is shown before the key frame and needs the group before.
                return None;
            }
            delay = delay.max((frames.start + count).saturating_sub(frame));
            (count, end) = (count + 1, end.max(frame + 1));
            // The run may end wherever the frames stored so far leave no gap.
            if end - frames.start == count {
                run = Some(Self { packets: start..number + 1, frames: frames.start..end, delay });
            }
        }
        run
    }
}
