//! Measures a plain JPEG file from its head and its last two bytes, without reading the rest.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use image::metadata::Orientation;

use super::still::{MAX_FILE_BYTES, shown_size};

const HEAD_BYTES: usize = 2 << 10;

/// Its size as shown, and its bytes. `None` for any other file, or one that has anything unusual about it.
pub fn glance(path: &Path) -> Option<((u32, u32), u64)> {
    let length = path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?.len();
    Some((jpeg_size(BufReader::with_capacity(HEAD_BYTES, File::open(path).ok()?))?, length))
}

fn next<const N: usize>(file: &mut impl Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

fn jpeg_size(mut file: BufReader<impl Read + Seek>) -> Option<(u32, u32)> {
    let (mut size, mut orientation) = (None, None);
    next(&mut file).filter(|start| *start == [0xff, 0xd8])?;
    loop {
        let [0xff, marker, high, low] = next(&mut file)? else { return None };
        let length = u16::from_be_bytes([high, low]).checked_sub(2)?;
        match marker {
            // The pixels start here.
            0xda => break,
            0xc0..=0xc2 if size.is_none() => {
                let [8, a, b, c, d, 1 | 3] = next(&mut file)? else { return None };
                size = Some((u16::from_be_bytes([c, d]).into(), u16::from_be_bytes([a, b]).into()));
                file.seek_relative(length.checked_sub(6)?.into()).ok()?;
            }
            0xe1 => {
                let mut segment = vec![0; length.into()];
                file.read_exact(&mut segment).ok()?;
                if let Some(exif) = segment.strip_prefix(b"Exif\0\0")
                    && orientation.replace(Orientation::from_exif_chunk(exif)).is_some()
                {
                    return None;
                }
            }
            0xc4 | 0xdb | 0xdd | 0xe0..=0xef | 0xfe => file.seek_relative(length.into()).ok()?,
            _ => return None,
        }
    }
    // Among the pixels, these two bytes stand only at the end.
    file.seek(SeekFrom::End(-2)).ok()?;
    next(&mut file).filter(|end| *end == [0xff, 0xd9])?;
    shown_size(size?, orientation.flatten().unwrap_or(Orientation::NoTransforms)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_file_is_measured_and_no_damage_panics() {
        let jpeg = tamis_core::Image { width: 24, height: 8, rgb: vec![99; 24 * 8 * 3] }.to_jpeg(80).unwrap();
        let size = |bytes: &[u8]| jpeg_size(BufReader::new(std::io::Cursor::new(bytes)));
        assert_eq!(size(&jpeg), Some((24, 8)));
        for at in 0..jpeg.len() {
            assert_eq!(size(&jpeg[..at]), None);
            for byte in [0, 1, 0xc0, 0xe1, 0xff] {
                size(&[&jpeg[..at], &[byte], &jpeg[at + 1..]].concat());
            }
        }
    }
}
