//! Tells from an image file's structure whether all of it is there. Decoders fill in what is missing without a word.

use image::ImageFormat;
use tamis_core::{Error, Result};

const CUT_OFF: &str = "the file is truncated";

/// Fails for a file that is cut off or damaged. Returns false if only decoding can tell.
pub fn check(bytes: &[u8], format: ImageFormat) -> Result<bool> {
    let fault = match format {
        ImageFormat::Jpeg => jpeg_end(bytes).is_none().then_some(CUT_OFF),
        ImageFormat::Png => png_fault(bytes),
        ImageFormat::WebP => riff_end(bytes).is_none_or(|end| end > bytes.len()).then_some(CUT_OFF),
        _ => return Ok(false),
    };
    fault.map_or(Ok(true), |fault| Err(Error::row(fault).hint("copy or download it again")))
}

/// The place of the marker that ends the picture. Segments are stepped over, as a thumbnail in one has its own end.
fn jpeg_end(bytes: &[u8]) -> Option<usize> {
    let mut at = 2;
    loop {
        at += memchr::memchr(0xff, bytes.get(at..)?)? + 1;
        match *bytes.get(at)? {
            0xd9 => return Some(at),
            // An escaped byte, padding, and the markers that have no length.
            0x00 | 0x01 | 0xd0..=0xd8 | 0xff => {}
            _ => at += 1 + usize::from(u16::from_be_bytes(*bytes.get(at + 1..)?.first_chunk()?)),
        }
    }
}

fn png_fault(bytes: &[u8]) -> Option<&'static str> {
    let mut rest = bytes.get(8..).unwrap_or_default();
    loop {
        let chunk = rest.split_first_chunk().and_then(|(length, rest)| {
            let (chunk, rest) = rest.split_at_checked(4 + u32::from_be_bytes(*length) as usize)?;
            Some((chunk, rest.split_first_chunk()?))
        });
        let Some((chunk, (checksum, after))) = chunk else { return Some(CUT_OFF) };
        match &chunk[..4] {
            b"IEND" => return None,
            b"IDAT" if crc32fast::hash(chunk) != u32::from_be_bytes(*checksum) => {
                return Some("the image is corrupt: its pixels do not match their checksum");
            }
            _ => rest = after,
        }
    }
}

fn riff_end(bytes: &[u8]) -> Option<usize> {
    Some(8 + u32::from_le_bytes(*bytes.get(4..)?.first_chunk()?) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_is_noticed_and_no_damage_panics() {
        let image = image::RgbImage::from_fn(24, 16, |x, y| [(x * y * 37) as u8, (x * 91) as u8, y as u8].into());
        for format in [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::WebP] {
            let mut file = std::io::Cursor::new(Vec::new());
            image.write_to(&mut file, format).unwrap();
            let bytes = file.into_inner();
            assert!(check(&bytes, format).unwrap() && check(&[&bytes, &b"trailer"[..]].concat(), format).unwrap());
            for at in 0..bytes.len() {
                assert!(check(&bytes[..at], format).is_err(), "{format:?} cut at {at}");
                for byte in [0, 0xd9, 0xff] {
                    _ = check(&[&bytes[..at], &[byte], &bytes[at + 1..]].concat(), format);
                }
            }
        }
    }
}
