//! Reads packets, and knows the number of each video packet even after a seek.

use ffmpeg_next::{self as av, ffi, format::context::Input, packet::Ref};
use tamis_core::{Error, Result};

use crate::Video;
use crate::ffmpeg::{self, AGAIN, Raw};
use crate::index::PacketInfo;

/// Reading on is cheaper than a seek for up to this many packets.
const NEAR: usize = 64;
/// How far before its target a seek may land and still be recognised.
const LANDING_RANGE: usize = 20_000;

/// Whether the format is a plain stream: it can be entered at any byte, and its clock may jump.
pub fn is_byte_stream(input: &Input) -> bool {
    matches!(input.format().name(), "mpegts" | "mpeg" | "h264" | "hevc" | "m4v" | "mpegvideo")
}

pub fn is_edited_out(packet: &av::Packet) -> bool {
    // SAFETY: the packet is alive.
    unsafe { (*packet.as_ptr()).flags & ffi::AV_PKT_FLAG_DISCARD != 0 }
}

/// Lets the demuxer skip the data of all other streams.
pub fn keep_streams(input: &mut Input, wanted: &[usize]) {
    for index in 0..input.nb_streams() as usize {
        let discard = if wanted.contains(&index) { av::Discard::Default } else { av::Discard::All };
        input.stream_mut(index).expect("in range").raw_mut().discard = discard.into();
    }
}

/// The next packet that holds data.
pub fn read(input: &mut Input) -> Result<Option<av::Packet>> {
    loop {
        let mut packet = av::Packet::empty();
        match packet.read(input) {
            Ok(()) if packet.size() > 0 => return Ok(Some(packet)),
            Ok(()) | Err(AGAIN) => {}
            Err(av::Error::Eof) => return Ok(None),
            Err(cause) => {
                return Err(ffmpeg::failed("the file is truncated or corrupt")(cause).hint("copy or download it again"));
            }
        }
    }
}

pub struct Demuxer {
    input: Input,
    /// The streams that are read, video first.
    streams: Vec<usize>,
    /// The number of the next video packet.
    pub next: usize,
    /// That packet, if a seek has read it already.
    held: Option<av::Packet>,
    is_used: bool,
}

impl Demuxer {
    /// `input` must be about to give video packet `next`.
    pub fn new(mut input: Input, streams: Vec<usize>, next: usize) -> Self {
        keep_streams(&mut input, &streams);
        Self { input, streams, next, held: None, is_used: next > 0 }
    }

    pub fn open(video: &Video, streams: Vec<usize>) -> Result<Self> {
        let input = video.source().open(video.probe)?;
        if streams.iter().any(|&stream| input.stream(stream).is_none()) {
            return Err(changed());
        }
        Ok(Self::new(input, streams, 0))
    }

    pub fn is_byte_stream(&self) -> bool {
        is_byte_stream(&self.input)
    }

    pub fn stream(&self, index: usize) -> av::Stream<'_> {
        self.input.stream(index).expect("checked when the file was opened")
    }

    /// The next packet of any stream that is read.
    pub fn read(&mut self) -> Result<Option<av::Packet>> {
        self.is_used = true;
        let mut packet = self.held.take();
        while packet.as_ref().is_none_or(|packet| !self.streams.contains(&packet.stream())) {
            let Some(next) = read(&mut self.input)? else { return Ok(None) };
            packet = Some(next);
        }
        self.next += usize::from(packet.as_ref().is_some_and(|packet| packet.stream() == self.streams[0]));
        Ok(packet)
    }

    /// Video packet `number`, checked against the index.
    pub fn packet(&mut self, video: &Video, number: usize) -> Result<av::Packet> {
        self.approach(video, number)?;
        for afresh in [false, true] {
            if afresh {
                *self = Self::open(video, self.streams.clone())?;
            }
            while let Some(packet) = self.read()? {
                if self.next <= number {
                    continue;
                }
                if PacketInfo::hash_of(&packet) == video.index.packets[number].hash {
                    return Ok(packet);
                }
                break;
            }
        }
        Err(changed())
    }

    /// Moves to video packet `target`, or to somewhere before it.
    fn approach(&mut self, video: &Video, target: usize) -> Result<()> {
        if (self.next..self.next + NEAR).contains(&target) { Ok(()) } else { self.seek(video, target) }
    }

    /// As `approach` on a file that has just been opened, so that what was read before has no effect on any stream.
    pub fn enter(&mut self, video: &Video, target: usize) -> Result<()> {
        if target >= NEAR {
            return self.seek(video, target);
        }
        if self.is_used {
            *self = Self::open(video, self.streams.clone())?;
        }
        Ok(())
    }

    fn seek(&mut self, video: &Video, target: usize) -> Result<()> {
        let packets = &video.index.packets;
        // Containers land late as well as early, so aim further back until one lands in time.
        for back in [0, 1, 300, 3000] {
            let aim = &packets[target.saturating_sub(back)];
            let (place, flags) = match aim.pts.or(aim.dts) {
                Some(time) if !self.is_byte_stream() => (time, ffi::AVSEEK_FLAG_BACKWARD),
                _ if self.is_byte_stream() && aim.position >= 0 => (aim.position, ffi::AVSEEK_FLAG_BYTE),
                _ => continue,
            };
            // SAFETY: the context is open, and the stream is one of its own.
            if unsafe { ffi::av_seek_frame(self.input.raw_mut(), self.streams[0] as i32, place, flags) } >= 0
                && self.find_place(&packets[..=target])
            {
                return Ok(());
            }
        }
        *self = Self::open(video, self.streams.clone())?;
        Ok(())
    }

    /// After a seek, reads until a packet is recognised as one of `known`.
    fn find_place(&mut self, known: &[PacketInfo]) -> bool {
        (self.held, self.next) = (None, 0);
        while self.next < 4
            && let Ok(Some(packet)) = self.read()
        {
            let (hash, position) = (PacketInfo::hash_of(&packet), packet.position() as i64);
            let same = |info: &PacketInfo| {
                let placed = position >= 0 || info.pts.is_some();
                info.hash == hash
                    && placed
                    && info.position == position
                    && (info.pts == packet.pts() || info.pts.is_none())
            };
            if packet.stream() == self.streams[0]
                && let Some(back) = known.iter().rev().take(LANDING_RANGE).position(same)
            {
                (self.held, self.next) = (Some(packet), known.len() - 1 - back);
                return true;
            }
        }
        false
    }
}

fn changed() -> Error {
    Error::row("the file changed while it was being read").hint("run again once it is complete")
}
