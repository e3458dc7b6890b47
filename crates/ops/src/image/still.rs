//! The images in a row: their files, their sizes as shown, and their pixels.

use std::io::Cursor;

use bytes::Bytes;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use tamis_core::{Context, Error, Image, Result, Row, Settings};
use tamis_media::Source;
use xxhash_rust::xxh3::xxh3_128;

use super::whole;
use crate::files;

/// Data-Juicer's column for the contents of the files that `images` names.
const CONTENTS: &str = "image_bytes";
/// Where Pillow, too, stops reading.
const MAX_PIXELS: u64 = 178_956_970;
pub(super) const MAX_FILE_BYTES: u64 = 1 << 30;
/// Four channels of 16 bits.
const MAX_DECODED_BYTES: u64 = 8 * MAX_PIXELS;

/// The contents of an image file that is whole, and within the limits.
pub struct Still {
    pub bytes: Bytes,
    /// Width and height as shown, after EXIF rotation.
    pub size: (u32, u32),
    format: ImageFormat,
    orientation: Orientation,
}

fn corrupt(cause: ImageError) -> Error {
    match cause {
        ImageError::Unsupported(cause) => Error::row(cause).hint("convert it to JPEG or PNG"),
        ImageError::Limits(_) => Error::row("the image needs too much memory").hint("make it smaller"),
        _ => {
            Error::row(format!("the image is corrupt: {}", cause.to_string().trim())).hint("copy or download it again")
        }
    }
}

fn decoder(bytes: &[u8], format: ImageFormat) -> Result<impl ImageDecoder> {
    let (mut reader, mut limits) = (ImageReader::with_format(Cursor::new(bytes), format), Limits::no_limits());
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);
    reader.into_decoder().map_err(corrupt)
}

/// Fails for an image over the limit.
pub(super) fn shown_size((width, height): (u32, u32), orientation: Orientation) -> Result<(u32, u32)> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    match (u64::from(width) * u64::from(height), orientation) {
        (0, _) => Err(Error::row("the image has no pixels")),
        (1..=MAX_PIXELS, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) => Ok((height, width)),
        (1..=MAX_PIXELS, _) => Ok((width, height)),
        _ => Err(Error::row(format!("an image of {width}x{height} is over the limit of {MAX_PIXELS} pixels"))
            .hint("make it smaller")),
    }
}

impl Still {
    /// The format is known from the contents alone. Pixels are decoded only if nothing else shows that all are there.
    pub fn open(source: &Source) -> Result<Self> {
        let bytes = match source.size()? {
            0 => return Err(Error::row("the file is empty").hint("copy or download it again")),
            1..=MAX_FILE_BYTES => source.contents()?,
            _ => return Err(Error::row("the file is over the limit of 1 GiB for an image")),
        };
        let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled).ok_or_else(|| {
            Error::row("the file is not a JPEG, PNG, WebP, GIF, BMP or TIFF image").hint("convert it to one of these")
        })?;
        let is_checked = whole::check(&bytes, format)?;
        let ((width, height), orientation) = {
            let mut decoder = decoder(&bytes, format)?;
            (decoder.dimensions(), decoder.orientation().unwrap_or(Orientation::NoTransforms))
        };
        let still = Self { bytes, size: shown_size((width, height), orientation)?, format, orientation };
        if is_checked { Ok(still) } else { still.stored().map(|_| still) }
    }

    fn stored(&self) -> Result<DynamicImage> {
        let decoder = decoder(&self.bytes, self.format)?;
        if decoder.total_bytes() > MAX_DECODED_BYTES {
            return Err(Error::row("the image needs too much memory").hint("make it smaller"));
        }
        DynamicImage::from_decoder(decoder).map_err(corrupt)
    }

    /// As shown, without transparency. Of an animation, the first frame.
    pub fn decode(&self) -> Result<Image> {
        let mut image = DynamicImage::from(self.stored()?.into_rgb8());
        image.apply_orientation(self.orientation);
        Ok(Image { width: image.width() as usize, height: image.height() as usize, rgb: image.into_bytes() })
    }

    /// A hash of the file's contents, for the keys of remembered results.
    pub fn digest(&self) -> u128 {
        xxh3_128(&self.bytes)
    }
}

/// `work` for each file in the row's image column, one after another. An error names the image.
pub(super) fn each_file<T>(
    row: &Row,
    settings: &Settings,
    cx: &Context,
    work: impl Fn(&Source) -> Result<T>,
) -> Result<Vec<T>> {
    let count = |key: &str| row.get(key).map_or(0, |column| column.items().iter().filter(|it| it.is_truthy()).count());
    let has_contents = count(CONTENTS) > 0 && count(CONTENTS) == count(&settings.image_key);
    let key = if has_contents && settings.image_key == "images" { CONTENTS } else { &settings.image_key };
    let done = files::each(row, key, settings, cx, work)?;
    cx.count("rows_without_image", usize::from(done.is_empty()));
    Ok(done)
}

/// The same for each image.
pub fn each<T>(row: &Row, settings: &Settings, cx: &Context, work: impl Fn(Still) -> Result<T>) -> Result<Vec<T>> {
    each_file(row, settings, cx, |source| work(Still::open(source)?))
}
