//! swscale, told each frame's colour matrix and range.

use std::cell::RefCell;
use std::ptr;

use ffmpeg_next::software::scaling;
use ffmpeg_next::{self as av, color, ffi, format::Pixel};
use tamis_core::Result;

use crate::ffmpeg::{self, Raw};

const DOING: &str = "cannot convert the frame's colours";

#[derive(Clone, Copy, PartialEq)]
struct Conversion {
    from: (Pixel, u32, u32),
    to: (Pixel, u32, u32),
    space: color::Space,
    full_range: bool,
    to_full_range: bool,
}

thread_local! {
    static LAST: RefCell<Option<(Conversion, scaling::Context)>> = const { RefCell::new(None) };
}

pub fn is_full_range(format: Pixel, tag: color::Range) -> bool {
    use Pixel::*;
    match format {
        YUVJ411P | YUVJ420P | YUVJ422P | YUVJ440P | YUVJ444P => true,
        GRAY8 | GRAY10LE | GRAY12LE | GRAY16LE | GRAY16BE | YA8 => true,
        _ => tag == color::Range::JPEG,
    }
}

impl Conversion {
    fn context(&self) -> Result<scaling::Context> {
        let ((from, width, height), (to, to_width, to_height)) = (self.from, self.to);
        let flags = scaling::Flags::BICUBIC;
        let mut context = scaling::Context::get(from, width, height, to, to_width, to_height, flags)
            .map_err(ffmpeg::failed(DOING))?;
        // SAFETY: the context is new, and the tables are static. An untagged or unknown matrix gives BT.601's.
        unsafe {
            let table = ffi::sws_getCoefficients(ffi::AVColorSpace::from(self.space) as i32);
            let (full, to_full) = (self.full_range.into(), self.to_full_range.into());
            ffi::sws_setColorspaceDetails(context.as_mut_ptr(), table, full, table, to_full, 0, 1 << 16, 1 << 16);
        }
        Ok(context)
    }
}

/// # Safety
/// `planes` and `strides` must describe a picture of format and size `to`, with rows padded to 16 pixels.
unsafe fn convert(
    frame: &av::frame::Video,
    to: (Pixel, u32, u32),
    to_full_range: bool,
    planes: &[*mut u8],
    strides: &[i32],
) -> Result<()> {
    let conversion = Conversion {
        from: (frame.format(), frame.width(), frame.height()),
        to,
        space: if frame.color_space() == color::Space::RGB { color::Space::Unspecified } else { frame.color_space() },
        full_range: is_full_range(frame.format(), frame.color_range()),
        to_full_range,
    };
    let cached = LAST.take().filter(|(last, _)| *last == conversion);
    let mut context = cached.map_or_else(|| conversion.context(), |(_, context)| Ok(context))?;
    let raw = frame.raw();
    // SAFETY: the context was made for this frame's format and size, and the caller vouches for the output.
    let code = unsafe {
        let (data, sizes) = (raw.data.as_ptr().cast(), raw.linesize.as_ptr());
        ffi::sws_scale(context.as_mut_ptr(), data, sizes, 0, raw.height, planes.as_ptr(), strides.as_ptr())
    };
    LAST.set(Some((conversion, context)));
    ffmpeg::checked(code, DOING).map(drop)
}

/// Converts to a packed format of `pixel_bytes` bytes a pixel, with no padding.
pub fn to_packed(
    frame: &av::frame::Video,
    format: Pixel,
    (width, height): (usize, usize),
    pixel_bytes: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    // swscale's fast paths write whole vectors, and leave a row's end undone if they do not fit.
    let (row, stride) = (width * pixel_bytes, width.next_multiple_of(16) * pixel_bytes);
    out.resize(stride * height + 128, 0);
    let planes = [out.as_mut_ptr(), ptr::null_mut(), ptr::null_mut(), ptr::null_mut()];
    // SAFETY: `out` has `height` padded rows.
    unsafe { convert(frame, (format, width as u32, height as u32), true, &planes, &[stride as i32, 0, 0, 0])? };
    for y in (1..height).filter(|_| stride != row) {
        out.copy_within(y * stride..y * stride + row, y * row);
    }
    out.truncate(row * height);
    Ok(())
}

/// Converts to 4:2:0 of `size`. An odd width or height is made even by repeating the last column or row.
pub fn to_even_420(
    frame: &av::frame::Video,
    format: Pixel,
    size: (usize, usize),
    full: bool,
) -> Result<av::frame::Video> {
    let (width, height) = size;
    let mut out = av::frame::Video::new(format, width.next_multiple_of(2) as u32, height.next_multiple_of(2) as u32);
    let (stride, sample) = (out.stride(0), if format == Pixel::YUV420P10LE { 2 } else { 1 });
    // SAFETY: FFmpeg allocated `out` with aligned rows, at least as large as asked.
    unsafe { convert(frame, (format, width as u32, height as u32), full, &out.raw().data, &out.raw().linesize)? };
    let luma = out.data_mut(0);
    for row in luma.chunks_exact_mut(stride).filter(|_| width % 2 == 1) {
        row.copy_within((width - 1) * sample..width * sample, width * sample);
    }
    if height % 2 == 1 {
        luma.copy_within((height - 1) * stride..height * stride, height * stride);
    }
    Ok(out)
}
