//! Encodes frames as H.264, alone or so that they can be joined to the source's own packets.

use ffmpeg_next::{self as av, codec::Id, codec::Parameters, color, ffi, format::Pixel};
use tamis_core::{Error, Result};

use crate::ffmpeg::{self, Raw};
use crate::nal::{self, Framing};
use crate::picture::scaler;
use crate::{Timeline, index};

const DOING: &str = "cannot encode the clip";
/// x264 stores a frame at most this many places after it is shown.
pub const MAX_DELAY: usize = 2;

/// x264's settings.
#[derive(Clone, Debug, Hash, serde::Deserialize, serde::Serialize)]
pub struct Quality {
    pub preset: String,
    pub crf: String,
}

impl Default for Quality {
    fn default() -> Self {
        Self { preset: "veryfast".to_owned(), crf: "22".to_owned() }
    }
}

#[derive(Clone, Copy)]
pub struct Pace {
    pub time_base: av::Rational,
    pub fps: f64,
}

impl Pace {
    pub fn of(timeline: &Timeline) -> Self {
        Self { time_base: timeline.time_base(), fps: timeline.fps() }
    }
}

fn pixel_format(parameters: &Parameters) -> Pixel {
    // SAFETY: a video stream's format is an `AVPixelFormat`; `Video::open` refuses a stream without one.
    unsafe { std::mem::transmute::<i32, ffi::AVPixelFormat>(parameters.raw().format) }.into()
}

/// What joining needs: the encoder's parameter sets take a number that the source's do not use, so that both stand
/// in the file's header and each slice finds its own.
pub struct Splice {
    framing: Framing,
    source_sets: Vec<Vec<u8>>,
    free_id: u64,
}

impl Splice {
    /// `None` unless the source is ordinary 8-bit H.264 and x264 is at hand.
    pub fn new(source: &Parameters) -> Option<Self> {
        av::encoder::find_by_name("libx264")?;
        let extradata = ffmpeg::extradata(source);
        // Profiles above High include lossless coding, from which decoders do not switch within a file.
        let ordinary = source.id() == Id::H264
            && source.raw().profile & 0xff <= 100
            && matches!(pixel_format(source), Pixel::YUV420P | Pixel::YUVJ420P);
        let sets = nal::h264_parameter_sets(extradata).filter(|sets| ordinary && (2..16).contains(&sets.len()))?;
        let used: Vec<_> = sets.iter().map(|set| nal::h264_set_id(set)).collect::<Option<_>>()?;
        Some(Self {
            framing: Framing::of(Id::H264, extradata)?,
            source_sets: sets.into_iter().map(<[u8]>::to_vec).collect(),
            free_id: (0..32).find(|id| !used.contains(id))?,
        })
    }

    /// The parameter sets of both. Players take the profile and level from the first, so that is the most demanding.
    pub fn extradata(&self, encoder: &Encoder) -> Vec<u8> {
        let parameters = encoder.parameters();
        let mut sets = Framing::H264_START_CODES.contents(ffmpeg::extradata(&parameters)).parameter_sets;
        sets.extend(self.source_sets.iter().map(Vec::as_slice));
        sets.sort_by_key(|set| std::cmp::Reverse((set[0] & 31 == nal::SPS).then(|| (set.get(1), set.get(3)))));
        with_start_codes(sets)
    }

    /// A source packet with start codes, as the encoder's have.
    pub fn reframe(&self, packet: &av::Packet) -> av::Packet {
        av::Packet::copy(&with_start_codes(self.framing.units(packet.data().unwrap_or_default())))
    }
}

fn with_start_codes<'a>(units: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    units.into_iter().flat_map(|unit| [nal::START_CODE, unit]).collect::<Vec<_>>().concat()
}

pub struct Encoder {
    encoder: av::encoder::video::Encoder,
    /// The source's, which may be odd.
    size: (usize, usize),
    full_range: bool,
}

impl Encoder {
    pub fn open(
        size: (usize, usize),
        pace: Pace,
        source: &Parameters,
        quality: &Quality,
        splice: Option<&Splice>,
    ) -> Result<Self> {
        let codec = ["libx264", "libopenh264"].into_iter().find_map(av::encoder::find_by_name).ok_or_else(|| {
            Error::run("this FFmpeg has neither x264 nor OpenH264, and a clip needs encoding")
                .hint("install one that does")
        })?;
        let (tags, from) = (source.raw(), pixel_format(source));
        // SAFETY: descriptors are static, and a known format has one.
        let described = unsafe { &*ffi::av_pix_fmt_desc_get(from.into()) };
        let is_rgb = described.flags & (ffi::AV_PIX_FMT_FLAG_RGB | ffi::AV_PIX_FMT_FLAG_PAL) as u64 != 0;
        let full_range = !is_rgb && scaler::is_full_range(from, tags.color_range.into());
        let is_x264 = codec.name() == "libx264";
        // HDR shows bands in 8 bits. Everything else gets the format that every player takes.
        let is_hdr = crate::picture::is_hdr(tags.color_trc.into());
        let format = if is_hdr && is_x264 && described.comp[0].depth > 8 { Pixel::YUV420P10LE } else { Pixel::YUV420P };

        let mut encoder = av::codec::Context::new_with_codec(codec).encoder().video().map_err(ffmpeg::failed(DOING))?;
        encoder.set_width(size.0.next_multiple_of(2) as u32);
        encoder.set_height(size.1.next_multiple_of(2) as u32);
        encoder.set_format(format);
        encoder.set_time_base(pace.time_base);
        encoder.set_frame_rate(Some(av::Rational::from(pace.fps)));
        encoder.set_color_range(if full_range { color::Range::JPEG } else { color::Range::MPEG });
        encoder.set_colorspace(if is_rgb { color::Space::SMPTE170M } else { tags.color_space.into() });
        let interlaced = is_x264 && index::is_interlaced(source) && size.1.is_multiple_of(4);
        let fields = if interlaced { av::codec::Flags::INTERLACED_DCT } else { av::codec::Flags::empty() };
        encoder.set_flags(av::codec::Flags::GLOBAL_HEADER | fields);
        let raw = encoder.raw_mut();
        (raw.color_primaries, raw.color_trc) = (tags.color_primaries, tags.color_trc);
        (raw.sample_aspect_ratio, raw.thread_count) = (tags.sample_aspect_ratio, 1);

        let mut options = av::Dictionary::new();
        if is_x264 {
            options.set("preset", &quality.preset);
            options.set("crf", &quality.crf);
            // Otherwise, with AVX-512, the same frames give other bytes from run to run.
            let id = splice.map_or(0, |splice| splice.free_id);
            options.set("x264-params", &format!("sps-id={id}:cpu-independent=1"));
        } else {
            // OpenH264 has no constant quality, so its quantiser is held, finer than x264 would choose.
            let quantiser = (quality.crf.parse().unwrap_or(22.0f32) as i32 - 5).clamp(1, 51);
            (raw.qmin, raw.qmax, raw.gop_size, raw.bit_rate) = (quantiser, quantiser, 250, 50_000_000);
            options.set("profile", "high");
            options.set("coder", "cabac");
        }
        Ok(Self { encoder: encoder.open_with(options).map_err(ffmpeg::failed(DOING))?, size, full_range })
    }

    pub fn parameters(&self) -> Parameters {
        Parameters::from(&self.encoder)
    }

    /// Takes a frame and its timestamp, or `None` at the end, and hands on the packets that are ready.
    pub fn send(
        &mut self,
        frame: Option<(&av::frame::Video, i64)>,
        write: &mut impl FnMut(av::Packet) -> Result<()>,
    ) -> Result<()> {
        match frame {
            Some((frame, pts)) => {
                let mut frame = self.fitted(frame)?;
                frame.set_pts(Some(pts));
                frame.set_kind(av::picture::Type::None);
                self.encoder.send_frame(&frame)
            }
            None => self.encoder.send_eof(),
        }
        .map_err(ffmpeg::failed(DOING))?;
        ffmpeg::drain(&mut self.encoder, write)
    }

    /// `source` in the encoder's format and size, sharing its pixels if it already is.
    fn fitted(&self, source: &av::frame::Video) -> Result<av::frame::Video> {
        let (format, size) = (self.encoder.format(), (self.encoder.width(), self.encoder.height()));
        let same_layout = source.format() == format || (source.format(), format) == (Pixel::YUVJ420P, Pixel::YUV420P);
        let same_range = scaler::is_full_range(source.format(), source.color_range()) == self.full_range;
        let shares = same_layout && same_range && (source.width(), source.height()) == size;
        let mut frame = match shares {
            true => av::frame::Video::empty(),
            false => scaler::to_even_420(source, format, self.size, self.full_range)?,
        };
        let take = if shares { ffi::av_frame_ref } else { ffi::av_frame_copy_props };
        // SAFETY: both frames are alive, and `frame` is empty if it is to take a reference.
        ffmpeg::checked(unsafe { take(frame.raw_mut(), source.raw()) }, DOING)?;
        frame.set_format(format);
        Ok(frame)
    }
}
