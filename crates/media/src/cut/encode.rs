//! Encodes frames as H.264.

use ffmpeg_next::{self as av, codec::Parameters, color, ffi, format::Pixel};
use tamis_core::{Error, Result};

use crate::ffmpeg::{self, Raw};
use crate::picture::scaler;
use crate::{Timeline, index};

const DOING: &str = "cannot encode the clip";
const X264: &str = "libx264";
/// The side of H.264's blocks.
const BLOCK: usize = 16;
/// x264 stores a frame at most this many places after it is shown.
pub const MAX_DELAY: usize = 2;
/// x264's preset, CRF and further settings that give the picture of the default [`Quality`] in half the time.
const QUICK: [&str; 3] = ["superfast", "21.5", ":bframes=0:weightp=0:mbtree=1:rc-lookahead=10"];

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

/// What the frames are, besides their pixels.
#[derive(Clone, Copy)]
pub struct Tags {
    /// It may be odd.
    size: (usize, usize),
    pub format: Pixel,
    range: color::Range,
    space: color::Space,
    primaries: ffi::AVColorPrimaries,
    transfer: ffi::AVColorTransferCharacteristic,
    pixel_shape: ffi::AVRational,
    is_interlaced: bool,
}

impl Tags {
    pub fn of_stream(parameters: &Parameters, size: (usize, usize)) -> Self {
        let raw = parameters.raw();
        Self {
            size,
            // SAFETY: a video stream's format is an `AVPixelFormat`; `Video::open` refuses a stream without one.
            format: unsafe { std::mem::transmute::<i32, ffi::AVPixelFormat>(raw.format) }.into(),
            range: raw.color_range.into(),
            space: raw.color_space.into(),
            primaries: raw.color_primaries,
            transfer: raw.color_trc,
            pixel_shape: raw.sample_aspect_ratio,
            is_interlaced: index::is_interlaced(parameters),
        }
    }

    /// Of one that has come out of filters.
    pub fn of_frame(frame: &av::frame::Video) -> Self {
        Self {
            size: (frame.width() as usize, frame.height() as usize),
            format: frame.format(),
            range: frame.color_range(),
            space: frame.color_space(),
            primaries: frame.raw().color_primaries,
            transfer: frame.raw().color_trc,
            pixel_shape: frame.raw().sample_aspect_ratio,
            is_interlaced: false,
        }
    }
}

pub struct Encoder {
    encoder: av::encoder::video::Encoder,
    parameters: Parameters,
    /// The source's, which may be odd.
    size: (usize, usize),
    full_range: bool,
}

impl Encoder {
    /// Without a `quality`, speed counts for more than the size of the file.
    pub fn open(tags: Tags, pace: Pace, quality: Option<&Quality>) -> Result<Self> {
        let exact = Self::padding_to(2, tags, pace, quality)?;
        let is_x264 = exact.encoder.codec().is_some_and(|codec| codec.name() == X264);
        if is_x264 || (exact.encoder.width() | exact.encoder.height()).is_multiple_of(BLOCK as u32) {
            return Ok(exact);
        }
        // OpenH264 would fill its last blocks with black, which stains the picture's edge. It is given whole blocks,
        // and the file gets the header for the true size, which differs only in what it crops.
        Ok(Self { parameters: exact.parameters, ..Self::padding_to(BLOCK, tags, pace, quality)? })
    }

    fn padding_to(multiple: usize, tags: Tags, pace: Pace, quality: Option<&Quality>) -> Result<Self> {
        let codec = [X264, "libopenh264"].into_iter().find_map(av::encoder::find_by_name).ok_or_else(|| {
            Error::run("this FFmpeg has neither x264 nor OpenH264, and a clip needs encoding")
                .hint("install one that does")
        })?;
        let (size, from) = (tags.size, tags.format);
        // SAFETY: descriptors are static, and a known format has one.
        let described = unsafe { &*ffi::av_pix_fmt_desc_get(from.into()) };
        let is_rgb = described.flags & (ffi::AV_PIX_FMT_FLAG_RGB | ffi::AV_PIX_FMT_FLAG_PAL) as u64 != 0;
        let full_range = !is_rgb && scaler::is_full_range(from, tags.range);
        let is_x264 = codec.name() == X264;
        // HDR shows bands in 8 bits. Everything else gets the format that every player takes.
        let is_hdr = crate::picture::is_hdr(tags.transfer.into());
        let format = if is_hdr && is_x264 && described.comp[0].depth > 8 { Pixel::YUV420P10LE } else { Pixel::YUV420P };

        let mut encoder = av::codec::Context::new_with_codec(codec).encoder().video().map_err(ffmpeg::failed(DOING))?;
        encoder.set_width(size.0.next_multiple_of(multiple) as u32);
        encoder.set_height(size.1.next_multiple_of(multiple) as u32);
        encoder.set_format(format);
        encoder.set_time_base(pace.time_base);
        encoder.set_frame_rate(Some(av::Rational::from(pace.fps)));
        encoder.set_color_range(if full_range { color::Range::JPEG } else { color::Range::MPEG });
        encoder.set_colorspace(if is_rgb { color::Space::SMPTE170M } else { tags.space });
        let interlaced = is_x264 && tags.is_interlaced && size.1.is_multiple_of(4);
        let fields = if interlaced { av::codec::Flags::INTERLACED_DCT } else { av::codec::Flags::empty() };
        encoder.set_flags(av::codec::Flags::GLOBAL_HEADER | fields);
        let raw = encoder.raw_mut();
        (raw.color_primaries, raw.color_trc) = (tags.primaries, tags.transfer);
        (raw.sample_aspect_ratio, raw.thread_count) = (tags.pixel_shape, 1);

        let mut options = av::Dictionary::new();
        if is_x264 {
            let [preset, crf, more] = quality.map_or(QUICK, |quality| [&quality.preset, &quality.crf, ""]);
            options.set("preset", preset);
            options.set("crf", crf);
            // Otherwise, with AVX-512, the same frames give other bytes from run to run.
            options.set("x264-params", &format!("cpu-independent=1{more}"));
        } else {
            // OpenH264 has no constant quality, so its quantiser is held, finer than x264 would choose.
            let quantiser = (quality.and_then(|it| it.crf.parse().ok()).unwrap_or(22.0f32) as i32 - 5).clamp(1, 51);
            (raw.qmin, raw.qmax, raw.gop_size, raw.bit_rate) = (quantiser, quantiser, 250, 50_000_000);
            // By default there is one for each of the machine's cores.
            raw.slices = 1;
            options.set("profile", "high");
            options.set("coder", "cabac");
        }
        let encoder = encoder.open_with(options).map_err(ffmpeg::failed(DOING))?;
        Ok(Self { parameters: Parameters::from(&encoder), encoder, size, full_range })
    }

    pub fn parameters(&self) -> Parameters {
        self.parameters.clone()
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
            false => scaler::to_padded_420(source, format, self.size, size, self.full_range)?,
        };
        let take = if shares { ffi::av_frame_ref } else { ffi::av_frame_copy_props };
        // SAFETY: both frames are alive, and `frame` is empty if it is to take a reference.
        ffmpeg::checked(unsafe { take(frame.raw_mut(), source.raw()) }, DOING)?;
        frame.set_format(format);
        Ok(frame)
    }
}
