//! Takes the combing out of an interlaced frame.

use ffmpeg_next::frame::Video;

/// Each sample of an odd row is held between those above and below it. Where nothing has moved it mostly lies there
/// already, and where something has, the even rows' field is what remains.
fn clamp_odd_rows<T: Ord + Copy>(plane: &mut [T], stride: usize, height: usize) {
    for y in (1..height).step_by(2) {
        let (above, rest) = plane[(y - 1) * stride..].split_at_mut(stride);
        let (row, below) = rest.split_at_mut(stride);
        let below = if y + 1 < height { &*below } else { &*above };
        for ((sample, &a), &b) in row.iter_mut().zip(&*above).zip(below) {
            *sample = (*sample).clamp(a.min(b), a.max(b));
        }
    }
}

pub fn deinterlaced(frame: &Video) -> Video {
    // SAFETY: descriptors are static.
    let is_deep = frame.format().descriptor().is_some_and(|format| unsafe { (*format.as_ptr()).comp[0].depth > 8 });
    let mut copy = frame.clone();
    for plane in 0..copy.planes() {
        let (stride, height) = (copy.stride(plane), copy.plane_height(plane) as usize);
        match is_deep {
            true => clamp_odd_rows::<u16>(bytemuck::cast_slice_mut(copy.data_mut(plane)), stride / 2, height),
            false => clamp_odd_rows(copy.data_mut(plane), stride, height),
        }
    }
    copy
}
