//! Encodes a range of a video's frames, after its edits. A long one is divided, so that idle threads can help.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use ffmpeg_next::{self as av, codec::Parameters, frame::Video as Frame};
use parking_lot::Mutex;
use tamis_core::{Context, Error, Result};

use super::encode::{Encoder, Pace, Quality, Tags};
use crate::{Decoded, Video, ffmpeg};

/// x264 makes a key frame this often anyway. Pieces do not depend on the threads, so neither does the file.
const MIN_PIECE_FRAMES: usize = 250;
/// A helper's packets wait in memory, so it gets no longer piece.
const MAX_LENT_FRAMES: usize = 1500;

/// Each with the frame that it shows.
type Packets = Vec<(av::Packet, usize)>;

pub struct Encoding {
    video: Video,
    tags: Tags,
    quality: Option<Quality>,
    /// The encoder that gave the header, and the edited frame that gave the tags, until they are used.
    opened: Mutex<Option<Encoder>>,
    first: Mutex<Option<(usize, Frame)>>,
}

pub fn damaged(frame: usize) -> Error {
    Error::row(format!("the video is corrupt: frame {frame} is damaged"))
        .hint("a splitter before this keeps its intact clips")
}

pub fn nothing_left() -> Error {
    Error::row("no frame is left of the clip")
}

/// The frame as it is to be encoded. Only with edits may frames be absent, since no splitter need have counted them.
fn shown(video: &Video, (number, decoded): (usize, Decoded)) -> Result<Option<(usize, Frame)>> {
    let frame = match (decoded, video.edits()) {
        (Decoded::Picture(picture), Some((edits, _))) => edits.apply(picture.frame(), &video.look, video.pixel_shape),
        (Decoded::Picture(picture), None) => ffmpeg::shared(picture.frame()),
        (Decoded::Absent, Some(_)) => return Ok(None),
        _ => Err(damaged(number)),
    };
    frame.map(|frame| Some((number, frame)))
}

impl Encoding {
    /// With the parameters of what it will give. `stored` are the tags of the video without edits.
    pub fn open(
        video: &Video,
        frames: Range<usize>,
        stored: Tags,
        quality: Option<Quality>,
        cx: &Context,
    ) -> Result<(Arc<Self>, Parameters)> {
        let edited = |number| video.decode(&[number], cx).next()?.and_then(|it| shown(video, it)).transpose();
        let first = video.edits().map(|_| frames.into_iter().find_map(edited).unwrap_or_else(|| Err(nothing_left())));
        let first = first.transpose()?;
        let tags = first.as_ref().map_or(stored, |(_, frame)| Tags::of_frame(frame));
        let encoder = Encoder::open(tags, Pace::of(video.timeline()), quality.as_ref())?;
        let parameters = encoder.parameters();
        let encoding = Self { video: video.clone(), tags, quality, opened: Some(encoder).into(), first: first.into() };
        Ok((encoding.into(), parameters))
    }

    /// Gives `write` the packets in the order stored, each with the frame that it shows.
    pub fn run(
        self: &Arc<Self>,
        frames: Range<usize>,
        cx: &Context,
        mut write: impl FnMut(av::Packet, usize) -> Result<()>,
    ) -> Result<()> {
        for turn in self.pieces(frames).chunks(cx.threads()) {
            // `Context::map` takes on other rows while it waits, and those may want the file that is being written.
            let lend = |piece: &Range<usize>| (piece.len() <= MAX_LENT_FRAMES).then(|| self.lend(piece.clone(), cx));
            let lent: Vec<_> = [None].into_iter().chain(turn[1..].iter().map(lend)).collect();
            for (piece, lent) in turn.iter().zip(lent) {
                // This waits for a helper that has begun, and otherwise keeps any from beginning.
                match lent.and_then(|lent| lent.get_or_init(Mutex::default).lock().take()) {
                    Some(packets) => packets?.into_iter().try_for_each(|(packet, frame)| write(packet, frame))?,
                    None => self.encode(piece.clone(), cx, &mut write)?,
                }
            }
        }
        Ok(())
    }

    fn pieces(&self, frames: Range<usize>) -> Vec<Range<usize>> {
        let (mut pieces, mut start) = (Vec::new(), frames.start);
        for point in &self.video.index.seek_points {
            if point.frame >= start + MIN_PIECE_FRAMES && point.frame + MIN_PIECE_FRAMES / 2 <= frames.end {
                pieces.push(start..point.frame);
                start = point.frame;
            }
        }
        pieces.extend(Some(start..frames.end).filter(|last| !last.is_empty()));
        pieces
    }

    /// Offers `piece` to an idle thread.
    fn lend(self: &Arc<Self>, piece: Range<usize>, cx: &Context) -> Arc<OnceLock<Mutex<Option<Result<Packets>>>>> {
        let result = Arc::new(OnceLock::new());
        let (this, slot, cx) = (Arc::downgrade(self), Arc::downgrade(&result), Context::new(cx.stop_flag()));
        rayon::spawn(move || {
            let Some((this, slot)) = this.upgrade().zip(slot.upgrade()) else { return };
            let encode = || {
                let mut packets = Vec::new();
                let keep = |packet, frame| {
                    packets.push((packet, frame));
                    Ok(())
                };
                this.encode(piece, &cx, keep).map(|()| packets)
            };
            // After a panic the row's own thread tries, where a panic is reported.
            slot.get_or_init(|| catch_unwind(AssertUnwindSafe(encode)).ok().into());
        });
        result
    }

    fn encode(
        &self,
        piece: Range<usize>,
        cx: &Context,
        mut write: impl FnMut(av::Packet, usize) -> Result<()>,
    ) -> Result<()> {
        let (video, timeline) = (&self.video, self.video.timeline());
        let opened = self.opened.lock().take();
        let mut encoder =
            opened.map_or_else(|| Encoder::open(self.tags, Pace::of(timeline), self.quality.as_ref()), Ok)?;
        let first = self.first.lock().take_if(|(number, _)| piece.contains(number));
        let all: Vec<_> = piece.clone().collect();
        let rest = &all[first.as_ref().map_or(0, |(number, _)| number + 1 - piece.start)..];
        let mut write = |packet: av::Packet| {
            let place = all.partition_point(|&frame| Some(timeline.tick(frame)) < packet.pts());
            write(packet, piece.start + place)
        };
        let decoded = video.decode(rest, cx).filter_map(|it| it.and_then(|it| shown(video, it)).transpose());
        for frame in first.map(Ok).into_iter().chain(decoded) {
            let (number, frame) = frame?;
            encoder.send(Some((&frame, timeline.tick(number))), &mut write)?;
        }
        encoder.send(None, &mut write)
    }
}
