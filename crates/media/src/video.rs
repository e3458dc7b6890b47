//! An indexed video: its main streams, its timeline, and the readers that are open on it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ffmpeg_next::format::{context::Input, stream::Disposition};
use ffmpeg_next::{codec::Id, codec::Parameters, ffi, media::Type};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tamis_core::{Context, Error, Result, key_of};

use crate::decode::Reader;
use crate::demux::Demuxer;
use crate::ffmpeg::{self, DisplayMatrix, Raw};
use crate::index::Index;
use crate::picture::Look;
use crate::source::Probe;
use crate::{Edits, Held, Source, Timeline};

/// Twice the pixels of 8K video.
pub const MAX_PIXELS: usize = 1 << 26;
const MAX_STREAMS: u32 = 256;
/// Until a video's length is known, its time limit takes this many bytes for a second.
const BYTES_A_SECOND: f64 = 1e6;
const IDLE_READERS: usize = 3;

/// Only one without edits is serialised as it is.
#[derive(Clone, Deserialize, Serialize)]
pub struct Video {
    #[serde(skip)]
    pub(crate) source: Source,
    pub(crate) probe: Probe,
    pub(crate) stream: usize,
    /// Clips get the main one.
    pub sound_tracks: usize,
    pub(crate) sound_stream: Option<usize>,
    #[serde(with = "codec_name")]
    pub(crate) codec: Id,
    pub(crate) look: Look,
    pub(crate) display_matrix: Option<DisplayMatrix>,
    /// A pixel's width and height; 0 and 1 if unknown.
    pub(crate) pixel_shape: (i32, i32),
    #[serde(with = "shared")]
    pub(crate) index: Arc<Index>,
    /// A hash of all that its pictures depend on, whatever file holds it.
    pub contents: u128,
    #[serde(skip)]
    pub(crate) idle: Arc<Mutex<Vec<Reader>>>,
    #[serde(skip)]
    pub(crate) idle_sound: Arc<Mutex<Vec<Demuxer>>>,
    #[serde(skip)]
    pub(crate) held: Arc<Mutex<BTreeMap<usize, Held>>>,
    #[serde(skip)]
    pub(crate) is_rough: bool,
    #[serde(skip)]
    pub(crate) edited: Option<(Arc<Edits>, Arc<Video>)>,
}

mod shared {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Arc, Index};

    pub fn serialize<S: Serializer>(index: &Index, to: S) -> Result<S::Ok, S::Error> {
        index.serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Arc<Index>, D::Error> {
        Index::deserialize(from).map(Arc::new)
    }
}

mod codec_name {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(codec: &super::Id, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(codec.name())
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<super::Id, D::Error> {
        // An index may come from another process before this one has opened any video.
        crate::ffmpeg::init().map_err(D::Error::custom)?;
        let name = std::ffi::CString::new(String::deserialize(from)?).map_err(D::Error::custom)?;
        // SAFETY: the name is a C string, and descriptors are static.
        let found = unsafe { super::ffi::avcodec_descriptor_get_by_name(name.as_ptr()).as_ref() };
        found.map(|descriptor| descriptor.id.into()).ok_or_else(|| D::Error::custom("unknown codec"))
    }
}

impl fmt::Debug for Video {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Video({:?}, {} frames)", self.codec, self.timeline().frames())
    }
}

/// The video streams, best first: the one marked as default, then the largest. Cover pictures are not video.
pub(crate) fn video_streams(input: &Input) -> Result<Vec<usize>> {
    if input.nb_streams() > MAX_STREAMS {
        return Err(Error::row(format!("it has over the limit of {MAX_STREAMS} streams")).hint("copy out its video"));
    }
    let mut streams: Vec<_> = input.streams().filter(|stream| stream.parameters().medium() == Type::Video).collect();
    streams.retain(|stream| !stream.disposition().contains(Disposition::ATTACHED_PIC));
    streams.sort_by_key(|stream| {
        let area = i64::from(stream.parameters().raw().width) * i64::from(stream.parameters().raw().height);
        Reverse((stream.disposition().contains(Disposition::DEFAULT), area))
    });
    Ok(streams.iter().map(|stream| stream.index()).collect())
}

/// `None` if FFmpeg could decode no frame to learn it from.
pub(crate) fn stored_size(parameters: &Parameters) -> Result<Option<(usize, usize)>> {
    let (width, height) = (parameters.raw().width.max(0) as usize, parameters.raw().height.max(0) as usize);
    if width * height > MAX_PIXELS {
        return Err(Error::row(format!("{width}x{height} is over the limit of {MAX_PIXELS} pixels a frame")));
    }
    Ok((width * height > 0 && parameters.raw().format >= 0).then_some((width, height)))
}

impl Video {
    /// Reads the file through once. Only formats whose timestamps do not tell the frames are also decoded.
    pub fn open(source: Source, cx: &Context) -> Result<Self> {
        Self::open_with(source, false, cx)
    }

    /// As `open`, but a file that an earlier run has opened is not touched until its frames are needed.
    pub fn recall(source: Source, cx: &Context) -> Result<Self> {
        Self::recall_with(source, false, cx)
    }

    /// For one that was deserialised.
    pub fn with_source(self, source: Source) -> Result<Self> {
        ffmpeg::init().map(|()| Self { source, ..self })
    }

    /// The same video with its frames counted by decoding, or `None` if they already were.
    pub fn recounted(&self, cx: &Context) -> Result<Option<Self>> {
        let stored = (!self.index.decoded).then(|| Self::recall_with(self.source.clone(), true, cx)).transpose()?;
        Ok(match self.edits() {
            Some((edits, _)) => stored.map(|stored| Arc::new(stored).with_edits(edits.clone())),
            None => stored,
        })
    }

    fn recall_with(source: Source, decode: bool, cx: &Context) -> Result<Self> {
        ffmpeg::init()?;
        let key = source.stamp().map(|stamp| key_of(&("indexed video", stamp, decode, ffmpeg_next::format::version())));
        if let Some(video) = key.map(|key| cx.recall::<Self>(key)).transpose()?.flatten() {
            return Ok(Self { source, ..video });
        }
        let video = Self::open_with(source, decode, cx)?;
        key.map(|key| cx.remember(key, &video)).transpose().map(|_| video)
    }

    fn open_with(source: Source, decode: bool, cx: &Context) -> Result<Self> {
        cx.has_media_of(source.size()? as f64 / BYTES_A_SECOND);
        source.check_whole()?;
        let (mut input, probe) = source.probe()?;
        let streams = video_streams(&input)?;
        let sound_tracks = input.streams().filter(|stream| stream.parameters().medium() == Type::Audio).count();
        for &stream in &streams {
            let header = input.stream(stream).expect("listed from the input");
            let (parameters, display_matrix) = (header.parameters().clone(), ffmpeg::display_matrix(&header));
            let (pixel_shape, size) = (ffmpeg::pixel_shape(&header), stored_size(&parameters)?);
            let audio = ffi::AVMediaType::AVMEDIA_TYPE_AUDIO;
            // SAFETY: the context is open.
            let sound =
                unsafe { ffi::av_find_best_stream(input.raw_mut(), audio, -1, stream as i32, std::ptr::null_mut(), 0) };
            let sound_stream = sound.try_into().ok();
            let reopen = || source.open(probe);
            let Some(index) = Index::build(&mut input, reopen, stream, sound_stream, decode, cx)? else {
                input = source.open(probe)?;
                continue;
            };
            let Some((width, height)) = size else {
                return Err(
                    Error::row("the video is corrupt: no frame can be decoded").hint("copy or download it again")
                );
            };
            let (raw, look) = (parameters.raw(), Look::new(width, height, display_matrix));
            let colours =
                [raw.color_space as i32, raw.color_range as i32, raw.color_primaries as i32, raw.color_trc as i32];
            let header = (parameters.id().name(), ffmpeg::extradata(&parameters), raw.format, raw.field_order as i32);
            let pace = (index.timeline.fps(), index.timeline.seconds(index.timeline.frames()), &index.palettes);
            let contents = key_of(&(index.fingerprint, index.decoded, look, pixel_shape, colours, header, pace));
            let reader = Reader::new(Demuxer::new(input, vec![stream], index.packets.len()));
            return Ok(Self {
                source,
                stream,
                probe,
                sound_stream,
                sound_tracks,
                codec: parameters.id(),
                look,
                contents,
                display_matrix,
                pixel_shape,
                index: index.into(),
                idle: Mutex::new(vec![reader]).into(),
                idle_sound: Arc::default(),
                held: Arc::default(),
                is_rough: false,
                edited: None,
            });
        }
        Err(Error::row(if streams.is_empty() { "the file has no video stream" } else { "the video has no frames" }))
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn timeline(&self) -> &Timeline {
        &self.index.timeline
    }

    /// Width and height as shown, after rotation and edits. The shape of the pixels is not applied.
    pub fn size(&self) -> (usize, usize) {
        self.edits().map_or(self.look.shown_size(), |(edits, _)| edits.size)
    }

    /// The key frames among `frames`. The first frame counts as one.
    pub fn key_frames(&self, frames: &Range<usize>) -> Vec<usize> {
        self.index.key_frames(frames)
    }

    /// A hash of all that a clip of it is made from.
    pub fn fingerprint(&self) -> u64 {
        self.index.fingerprint ^ self.edits().map_or(0, |(edits, _)| key_of(&**edits) as u64)
    }

    /// A hash of the coded pictures behind `frames`, which neither the container nor the sound changes. It has 32 bits
    /// from each packet.
    pub fn coded_hash(&self, frames: &Range<usize>) -> u128 {
        let (index, start) = (&self.index, self.index.seek_point(frames.start));
        let last = index.packet_of[frames.clone()].iter().max().map_or(start.packet, |&last| last as usize);
        let packets: Vec<_> = index.packets[start.packet..=last.max(start.packet)].iter().map(|it| it.hash).collect();
        key_of(&(packets, frames.start - start.frame, frames.len()))
    }

    /// The reader that reaches `frame` soonest; with no frame, one for copying packets.
    pub(crate) fn take_reader(&self, frame: Option<usize>) -> Result<Reader> {
        let mut idle = self.idle.lock();
        let leading = (0..idle.len()).filter(|&it| frame.is_some_and(|frame| idle[it].leads_to(self, frame)));
        // A reader further on in the same group of pictures is left where it is, for the clips that follow.
        let group = |frame| self.index.seek_point(frame);
        let is_spare = |reader: &Reader| {
            reader
                .next_frame()
                .is_none_or(|next| next == self.timeline().frames() || Some(group(next)) != frame.map(group))
        };
        match leading.max_by_key(|&it| idle[it].next_frame()).or_else(|| idle.iter().position(is_spare)) {
            Some(chosen) => Ok(idle.remove(chosen)),
            None => {
                drop(idle);
                Ok(Reader::new(Demuxer::open(self, vec![self.stream])?))
            }
        }
    }

    /// Those of the stored stream.
    pub(crate) fn parameters(&self) -> Result<Parameters> {
        let reader = self.take_reader(None)?;
        let parameters = reader.demuxer.stream(self.stream).parameters().clone();
        self.return_reader(reader);
        Ok(parameters)
    }

    pub(crate) fn return_reader(&self, reader: Reader) {
        let mut idle = self.idle.lock();
        if idle.len() == IDLE_READERS {
            idle.remove(0);
        }
        idle.push(reader);
    }
}
