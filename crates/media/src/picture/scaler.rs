//! swscale, told each frame's colour matrix and range.

use std::cell::RefCell;
use std::ops::Range;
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
/// `rows` must be all of `frame`'s, or start at an even one of a planar 4:2:0 frame. `planes` and `strides` must
/// describe a picture of format and size `to`, with rows padded to 16 pixels.
unsafe fn convert(
    frame: &av::frame::Video,
    rows: Range<usize>,
    to: (Pixel, u32, u32),
    to_full_range: bool,
    planes: &[*mut u8],
    strides: &[i32],
) -> Result<()> {
    let conversion = Conversion {
        from: (frame.format(), frame.width(), rows.len() as u32),
        to,
        space: if frame.color_space() == color::Space::RGB { color::Space::Unspecified } else { frame.color_space() },
        full_range: is_full_range(frame.format(), frame.color_range()),
        to_full_range,
    };
    let cached = LAST.take().filter(|(last, _)| *last == conversion);
    let mut context = cached.map_or_else(|| conversion.context(), |(_, context)| Ok(context))?;
    let (mut data, sizes) = (frame.raw().data, frame.raw().linesize);
    for (plane, first_row) in [rows.start, rows.start / 2, rows.start / 2].into_iter().enumerate() {
        data[plane] = data[plane].wrapping_offset(first_row as isize * sizes[plane] as isize);
    }
    // SAFETY: the context was made for this frame's format and these rows, and the caller vouches for the rest.
    let code = unsafe {
        let (data, count) = (data.as_ptr().cast(), rows.len() as i32);
        ffi::sws_scale(context.as_mut_ptr(), data, sizes.as_ptr(), 0, count, planes.as_ptr(), strides.as_ptr())
    };
    LAST.set(Some((conversion, context)));
    ffmpeg::checked(code, DOING).map(drop)
}

/// Whether swscale converts each pair of the frame's rows by itself.
pub fn has_separate_rows(frame: &av::frame::Video) -> bool {
    matches!(frame.format(), Pixel::YUV420P | Pixel::YUVJ420P) && (frame.width() | frame.height()).is_multiple_of(2)
}

/// Converts just `rows`, which must rise, of a frame that [`has_separate_rows`], to their places in `rgb`.
pub fn rows_to_rgb(frame: &av::frame::Video, rows: &[usize], rgb: &mut [u8]) -> Result<()> {
    assert!(has_separate_rows(frame) && rows.iter().all(|row| *row < frame.height() as usize));
    let (length, stride) = (3 * frame.width() as usize, 3 * frame.width().next_multiple_of(16) as usize);
    let mut pair = vec![0; 2 * stride + 128];
    for rows in rows.chunk_by(|a, b| a / 2 == b / 2) {
        let (top, planes) = (rows[0] & !1, [pair.as_mut_ptr(), ptr::null_mut(), ptr::null_mut(), ptr::null_mut()]);
        // SAFETY: the frame has both rows, and `pair` has two padded ones.
        unsafe {
            convert(frame, top..top + 2, (Pixel::RGB24, frame.width(), 2), true, &planes, &[stride as i32, 0, 0, 0])?
        };
        for row in rows {
            rgb[row * length..][..length].copy_from_slice(&pair[row % 2 * stride..][..length]);
        }
    }
    Ok(())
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
    let (rows, to) = (0..frame.height() as usize, (format, width as u32, height as u32));
    // SAFETY: `out` has `height` padded rows.
    unsafe { convert(frame, rows, to, true, &planes, &[stride as i32, 0, 0, 0])? };
    for y in (1..height).filter(|_| stride != row) {
        out.copy_within(y * stride..y * stride + row, y * row);
    }
    out.truncate(row * height);
    Ok(())
}

/// Converts to 4:2:0 of `size`, and repeats the last column and row up to `padded`, which must be even.
pub fn to_padded_420(
    frame: &av::frame::Video,
    format: Pixel,
    size: (usize, usize),
    padded: (u32, u32),
    full: bool,
) -> Result<av::frame::Video> {
    assert!(size.0 <= padded.0 as usize && size.1 <= padded.1 as usize);
    let mut out = av::frame::Video::new(format, padded.0, padded.1);
    let (rows, to) = (0..frame.height() as usize, (format, size.0 as u32, size.1 as u32));
    // SAFETY: FFmpeg allocated `out` with aligned rows, at least as large as asked.
    unsafe { convert(frame, rows, to, full, &out.raw().data, &out.raw().linesize)? };
    let sample = if format == Pixel::YUV420P10LE { 2 } else { 1 };
    for (plane, step) in [1, 2, 2].into_iter().enumerate() {
        let (width, height, stride) = (size.0.div_ceil(step), size.1.div_ceil(step), out.stride(plane));
        let data = out.data_mut(plane);
        for row in data.chunks_exact_mut(stride).take(height) {
            for x in width..padded.0 as usize / step {
                row.copy_within((width - 1) * sample..width * sample, x * sample);
            }
        }
        for y in height..padded.1 as usize / step {
            data.copy_within((height - 1) * stride..height * stride, y * stride);
        }
    }
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chosen_rows_are_those_of_the_whole_picture() {
        ffmpeg::init().unwrap();
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..200 {
            let (width, height) = (2 * random.usize(1..200), 2 * random.usize(1..40));
            let format = random.choice([Pixel::YUV420P, Pixel::YUVJ420P]).unwrap();
            let mut frame = av::frame::Video::new(format, width as u32, height as u32);
            frame.set_color_space(random.choice([color::Space::BT709, color::Space::Unspecified]).unwrap());
            (0..3).for_each(|plane| random.fill(frame.data_mut(plane)));
            let rows: Vec<_> = (0..height).filter(|_| random.bool()).collect();
            let (mut whole, mut chosen) = (Vec::new(), vec![0; 3 * width * height]);
            to_packed(&frame, Pixel::RGB24, (width, height), 3, &mut whole).unwrap();
            rows_to_rgb(&frame, &rows, &mut chosen).unwrap();
            let row = |rgb: &[u8], row: usize| rgb[3 * width * row..][..3 * width].to_vec();
            assert!(rows.iter().all(|&y| row(&whole, y) == row(&chosen, y)), "{width}x{height}");
        }
    }
}
