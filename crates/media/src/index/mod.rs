//! Which packet holds which frame, and where decoding can start.

mod order;
mod packets;

use std::ops::Range;

use ffmpeg_next::format::context::Input;
pub use order::{MAX_REORDERING, by_timestamp, is_interlaced, is_predictable};
pub use packets::{Entry, PacketInfo, list};
use serde::{Deserialize, Serialize};
use tamis_core::{Context, Error, Result};

use crate::timeline::{Hints, Timeline};

/// A place where decoding can start, and the first frame that it gives.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct SeekPoint {
    pub frame: usize,
    pub packet: usize,
}

#[derive(Deserialize, Serialize)]
pub struct Index {
    /// In the order stored.
    pub packets: Vec<PacketInfo>,
    /// The packet of each frame.
    pub packet_of: Vec<u32>,
    /// The first is for frame 0.
    pub seek_points: Vec<SeekPoint>,
    pub timeline: Timeline,
    /// Whether the frames were counted by decoding them, as opposed to one for each packet.
    pub decoded: bool,
    /// Whether a run of its packets plays in another file.
    pub copyable: bool,
    /// Each palette, and the packet from which it holds.
    pub palettes: Vec<(usize, Vec<u8>)>,
    /// About one for each second of sound: how many video packets are stored before it, and its time on the timeline.
    pub sound_marks: Vec<(usize, f64)>,
    /// A hash of all that a clip is made from: pictures, their times and orientation, and sound.
    pub fingerprint: u64,
}

impl Index {
    /// Reads `input` to its end. Returns `None` if the stream has no packets.
    pub fn build(
        input: &mut Input,
        reopen: impl Fn() -> Result<Input>,
        stream: usize,
        sound: Option<usize>,
        decode: bool,
        cx: &Context,
    ) -> Result<Option<Self>> {
        let mut table = list(input, stream, sound, usize::MAX, cx)?;
        let mut packets = table.packets;
        if packets.is_empty() {
            return Ok(None);
        }
        let by_timestamp =
            (!decode && order::is_predictable(input, stream)).then(|| order::by_timestamp(&packets)).flatten();
        let decoded = by_timestamp.is_none();
        let packet_of = by_timestamp.map_or_else(|| order::by_decoding(reopen()?, stream, &mut packets, cx), Ok)?;
        let Some(&last) = packet_of.last() else {
            return Err(Error::row("the video is corrupt: no frame can be decoded").hint("copy or download it again"));
        };

        let mut seek_points = Vec::<SeekPoint>::new();
        for (frame, &packet) in packet_of.iter().enumerate() {
            let info = &mut packets[packet as usize];
            info.frame = Some(frame as u32);
            let in_order = seek_points.last().is_none_or(|last| last.packet < packet as usize);
            if info.entry != Entry::None && in_order {
                seek_points.push(SeekPoint { frame, packet: packet as usize });
            } else if frame == 0 {
                seek_points.push(SeekPoint { frame, packet: 0 });
            }
        }

        let header = input.stream(stream).expect("its packets were read");
        let hints = Hints::of(input, stream, packet_of.len(), packets[last as usize].duration.into());
        let timeline = Timeline::new(&order::timestamps(&packets, &packet_of, input), &hints);
        for (packet, time) in &mut table.sound_marks {
            let beside = packets[..*packet].iter().rev().take(64).find_map(|info| info.frame).unwrap_or(0);
            *time = timeline.place(*time, timeline.seconds(beside as usize));
        }
        let matrix = crate::ffmpeg::display_matrix(&header).into_iter().flatten().map(i64::from);
        let ticks = (0..timeline.frames()).map(|frame| timeline.tick(frame));
        matrix.chain(ticks).for_each(|number| table.contents.update(&number.to_le_bytes()));
        let copyable = !decoded && !table.parameters_change;
        Ok(Some(Self {
            packets,
            packet_of,
            seek_points,
            timeline,
            decoded,
            copyable,
            palettes: table.palettes,
            sound_marks: table.sound_marks,
            fingerprint: table.contents.digest(),
        }))
    }

    /// The last seek point from which `frame` can be reached.
    pub fn seek_point(&self, frame: usize) -> SeekPoint {
        self.seek_points[self.seek_points.partition_point(|point| point.frame <= frame) - 1]
    }

    /// The key frames among `frames`. The first frame counts as one.
    pub fn key_frames(&self, frames: &Range<usize>) -> Vec<usize> {
        let is_key = |frame: &usize| *frame == frames.start || self.packets[self.packet_of[*frame] as usize].key;
        frames.clone().filter(is_key).collect()
    }
}
