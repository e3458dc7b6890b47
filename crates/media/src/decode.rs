//! Decodes chosen frames, skipping what they do not need.

use std::collections::BTreeSet;
use std::sync::Arc;

use ffmpeg_next::{self as av, codec::Id};
use tamis_core::{Context, Result};

use crate::demux::Demuxer;
use crate::ffmpeg::{self, AGAIN};
use crate::index::SeekPoint;
use crate::{Picture, Video, nal};

#[derive(Clone)]
pub enum Decoded {
    Picture(Picture),
    /// The decoder met an error in this frame, or in one that it is built on.
    Damaged,
    /// The decoder gave no such frame, and no error either.
    Absent,
}

impl Decoded {
    pub fn picture(self) -> Option<Picture> {
        if let Decoded::Picture(picture) = self { Some(picture) } else { None }
    }
}

/// A decoder hands a packet's timestamp on to its frame, so a frame can be traced to its packet by this number.
pub fn numbered(mut packet: av::Packet, number: usize) -> av::Packet {
    packet.set_pts(Some(number as i64));
    packet.set_dts(None);
    packet
}

/// A decoder partway through the video.
struct Position {
    decoder: av::decoder::Opened,
    first_packet: usize,
    next_packet: usize,
    /// No frame before this can be had without starting again.
    next_frame: usize,
    /// A frame that came out before it was asked for.
    early: Option<(usize, av::frame::Video)>,
    /// Frames whose damage passes to those after them.
    broken: BTreeSet<usize>,
    /// Whether the stream marks the frames that nothing is built on.
    may_skip: bool,
    any_output: bool,
    ended: bool,
}

pub struct Reader {
    pub demuxer: Demuxer,
    position: Option<Position>,
}

impl Reader {
    pub fn new(demuxer: Demuxer) -> Self {
        Self { demuxer, position: None }
    }

    /// Where it stands, if it has begun to decode.
    pub fn next_frame(&self) -> Option<usize> {
        self.position.as_ref().map(|position| position.next_frame)
    }

    /// Whether going on is the quickest way to `frame`.
    pub fn leads_to(&self, video: &Video, frame: usize) -> bool {
        let start = video.index.seek_point(frame);
        self.position.as_ref().is_some_and(|at| at.next_frame <= frame && start.packet <= at.next_packet)
    }

    /// Decodes the first of `wanted`, which is sorted. Frames that are not in it may be skipped.
    fn read(&mut self, video: &Video, wanted: &[usize], cx: &Context) -> Result<Decoded> {
        let start = video.index.seek_point(wanted[0]);
        let at = match self.leads_to(video, wanted[0]).then(|| self.position.take()).flatten() {
            Some(position) => position,
            None => Position::new(&mut self.demuxer, video, start)?,
        };
        let may_retry = video.codec == Id::H264 && start.frame > 0 && at.first_packet == start.packet;
        match self.read_from(at, video, wanted, cx)? {
            // Started at a key frame of an open GOP, the decoder may lose frames that it gives after the GOP before.
            Decoded::Damaged | Decoded::Absent if may_retry => {
                let earlier = Position::new(&mut self.demuxer, video, video.index.seek_point(start.frame - 1))?;
                self.read_from(earlier, video, wanted, cx)
            }
            decoded => Ok(decoded),
        }
    }

    fn read_from(&mut self, mut at: Position, video: &Video, wanted: &[usize], cx: &Context) -> Result<Decoded> {
        let (frame, start) = (wanted[0], video.index.seek_point(wanted[0]));
        let mut output = at.early.take();
        while output.as_ref().is_none_or(|(number, _)| *number < frame) {
            cx.check_stop()?;
            let mut picture = av::frame::Video::empty();
            output = None;
            match at.decoder.receive_frame(&mut picture) {
                Ok(()) => output = at.identify(video, picture),
                Err(_) if at.ended => break,
                Err(AGAIN) => at.feed(&mut self.demuxer, video, wanted)?,
                Err(_) => {
                    at.blame(video, at.next_packet.saturating_sub(1));
                    at.feed(&mut self.demuxer, video, wanted)?;
                }
            }
        }
        let is_broken = at.broken.range(start.frame..=frame).next().is_some();
        let decoded = match output {
            Some((number, picture)) if number == frame => match is_broken || is_flawed(&picture) {
                true => Decoded::Damaged,
                false => Decoded::Picture(Picture::of(picture.into(), video)),
            },
            later => {
                at.early = later;
                if is_broken { Decoded::Damaged } else { Decoded::Absent }
            }
        };
        at.next_frame = frame + 1;
        self.position = Some(at);
        Ok(decoded)
    }
}

fn is_flawed(picture: &av::frame::Video) -> bool {
    picture.is_corrupt() || picture.has_decode_errors()
}

impl Position {
    fn new(demuxer: &mut Demuxer, video: &Video, start: SeekPoint) -> Result<Self> {
        let mut decoder = ffmpeg::open_decoder(&demuxer.stream(video.stream))?;
        if video.is_rough {
            decoder.skip_loop_filter(av::Discard::All);
        }
        // HEVC's mark speaks only for the frame's own temporal layer.
        let has_one_layer = || nal::hevc_has_one_layer(ffmpeg::extradata(&demuxer.stream(video.stream).parameters()));
        let may_skip = match video.codec {
            Id::H264 => !video.index.decoded,
            Id::HEVC => video.index.copyable && has_one_layer(),
            _ => false,
        };
        // MPEG-4 may name its encoder, whose quirks the decoder must know, in the first packet alone.
        if video.codec == Id::MPEG4 && start.packet > 0 {
            let _ = decoder.send_packet(&demuxer.packet(video, 0)?);
            decoder.flush();
        }
        let (next_packet, next_frame, broken) = (start.packet, start.frame, BTreeSet::new());
        Ok(Self {
            decoder,
            first_packet: start.packet,
            next_packet,
            next_frame,
            early: None,
            broken,
            may_skip,
            any_output: false,
            ended: false,
        })
    }

    fn feed(&mut self, demuxer: &mut Demuxer, video: &Video, wanted: &[usize]) -> Result<()> {
        let number = self.next_packet;
        let Some(info) = video.index.packets.get(number) else {
            self.ended = true;
            return self.decoder.send_eof().or(Ok(()));
        };
        self.next_packet += 1;
        if self.may_skip {
            let last = wanted[wanted.len() - 1];
            let passed_over = |frame: usize| frame < last && wanted.binary_search(&frame).is_err();
            let skip = info.frame.is_some_and(|frame| passed_over(frame as usize));
            self.decoder.skip_frame(if skip { av::Discard::NonReference } else { av::Discard::Default });
        }
        let mut packet = numbered(demuxer.packet(video, number)?, number);
        // A demuxer hands a palette out only once.
        let palettes = &video.index.palettes;
        if let Some((_, palette)) = palettes[..palettes.partition_point(|(from, _)| *from <= number)].last() {
            ffmpeg::set_palette(&mut packet, palette);
        }
        let sent = self.decoder.send_packet(&packet);
        if sent.is_err() || info.damaged {
            self.blame(video, number);
        }
        Ok(())
    }

    /// Records that `packet` could not be decoded.
    fn blame(&mut self, video: &Video, packet: usize) {
        // A packet that shows nothing spoils the next that does, unless it lies before the first picture.
        let reach = if self.any_output { 64 } else { 1 };
        let frame = video.index.packets[packet..].iter().take(reach).find_map(|info| info.frame);
        self.broken.extend(frame.map(|frame| frame as usize));
    }

    fn identify(&mut self, video: &Video, picture: av::frame::Video) -> Option<(usize, av::frame::Video)> {
        let frame = video.index.packets.get(usize::try_from(picture.pts()?).ok()?)?.frame? as usize;
        self.any_output = true;
        if is_flawed(&picture) && picture.kind() != av::picture::Type::B {
            self.broken.insert(frame);
        }
        Some((frame, picture))
    }
}

/// The frames that were asked for, with their numbers.
pub struct Frames<'a> {
    video: &'a Video,
    wanted: &'a [usize],
    /// Those of them that the video does not hold, and how many of these have been decoded.
    missing: Vec<usize>,
    decoded: usize,
    reader: Option<Reader>,
    cx: &'a Context,
}

impl Video {
    /// One that finds the same damage sooner, but whose pictures are not to be used: it leaves out the loop filter.
    pub fn rough(&self) -> Self {
        Self { is_rough: true, idle: Arc::default(), held: Arc::default(), ..self.clone() }
    }

    /// Decodes `wanted`, which must rise.
    pub fn decode<'a>(&'a self, wanted: &'a [usize], cx: &'a Context) -> Frames<'a> {
        let held = self.held.lock();
        let missing = wanted.iter().copied().filter(|frame| !held.contains_key(frame)).collect();
        Frames { video: self, wanted, missing, decoded: 0, reader: None, cx }
    }
}

impl Frames<'_> {
    fn read(&mut self, frame: usize) -> Result<Decoded> {
        let missing = &self.missing[self.decoded..];
        if missing.first() != Some(&frame) {
            return Ok(Decoded::Picture(Picture::of(self.video.held.lock()[&frame].0.frame().clone(), self.video)));
        }
        let mut reader = self.reader.take().map_or_else(|| self.video.take_reader(Some(frame)), Ok)?;
        let decoded = reader.read(self.video, missing, self.cx)?;
        self.decoded += 1;
        // Only a reader that has finished is kept: until then it may have skipped frames ahead of it.
        match missing {
            [_] => self.video.return_reader(reader),
            _ => self.reader = Some(reader),
        }
        Ok(decoded)
    }
}

impl Iterator for Frames<'_> {
    type Item = Result<(usize, Decoded)>;

    fn next(&mut self) -> Option<Self::Item> {
        let frame = *self.wanted.first()?;
        let decoded = self.read(frame);
        self.wanted = if decoded.is_ok() { &self.wanted[1..] } else { &[] };
        Some(decoded.map(|decoded| (frame, decoded)))
    }
}
