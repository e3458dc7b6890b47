//! Joins encoded H.264 frames to the source's own packets.
//!
//! The encoder's parameter sets get a number that the source's do not use, so that both stand in the file's header and
//! each slice finds its own.

use ffmpeg_next::{self as av, codec::Id, codec::Parameters, format::Pixel};

use super::encode::Tags;
use crate::ffmpeg::{self, Raw};
use crate::nal::{self, Framing};

pub struct Splice {
    framing: Framing,
    source_sets: Vec<Vec<u8>>,
    free_id: u64,
}

impl Splice {
    /// `None` unless the source is ordinary 8-bit H.264.
    pub fn new(source: &Parameters, tags: Tags) -> Option<Self> {
        let extradata = ffmpeg::extradata(source);
        // Profiles above High include lossless coding, from which decoders do not switch within a file.
        let ordinary = source.id() == Id::H264
            && source.raw().profile & 0xff <= 100
            && matches!(tags.format, Pixel::YUV420P | Pixel::YUVJ420P);
        let sets = nal::h264_parameter_sets(extradata).filter(|sets| ordinary && (2..16).contains(&sets.len()))?;
        let used: Vec<_> = sets.iter().map(|set| nal::h264_set_id(set)).collect::<Option<_>>()?;
        Some(Self {
            framing: Framing::of(Id::H264, extradata)?,
            source_sets: sets.into_iter().map(<[u8]>::to_vec).collect(),
            free_id: nal::H264_NEW_IDS.into_iter().find(|id| !used.contains(id))?,
        })
    }

    /// The parameter sets of both. Players take the profile and level from the first, so that is the most demanding.
    pub fn extradata(&self, encoder: &Parameters) -> Vec<u8> {
        let own = Framing::H264_START_CODES.contents(ffmpeg::extradata(encoder)).parameter_sets;
        // FFmpeg's decoder, as Chromium uses it, loses frames where a stream begins to reorder them midway.
        let own = own.into_iter().map(nal::h264_with_reordering);
        let mut sets: Vec<_> = own.map(|set| nal::h264_renumbered(&set, self.free_id)).collect();
        sets.extend_from_slice(&self.source_sets);
        sets.sort_by_key(|set| {
            std::cmp::Reverse((set[0] & 31 == nal::SPS).then(|| (set.get(1).copied(), set.get(3).copied())))
        });
        with_start_codes(sets)
    }

    /// A source packet with start codes, as the encoder's have.
    pub fn copied(&self, packet: &av::Packet) -> av::Packet {
        av::Packet::copy(&with_start_codes(self.framing.units(packet.data().unwrap_or_default())))
    }

    /// One of the encoder's packets, naming its renumbered parameter sets.
    pub fn encoded(&self, packet: &av::Packet) -> av::Packet {
        let units = Framing::H264_START_CODES.units(packet.data().unwrap_or_default());
        let mut renumbered =
            av::Packet::copy(&with_start_codes(units.map(|it| nal::h264_renumbered(it, self.free_id))));
        renumbered.set_flags(packet.flags());
        renumbered
    }
}

fn with_start_codes(units: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for unit in units {
        bytes.extend(nal::START_CODE);
        bytes.extend(unit.as_ref());
    }
    bytes
}
