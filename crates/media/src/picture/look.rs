//! The size of a video's frames, and the turn and mirroring that it asks of a player.

use serde::{Deserialize, Serialize};
use tamis_core::Image;

use crate::Filter;
use crate::ffmpeg::DisplayMatrix;

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Look {
    width: usize,
    height: usize,
    /// Applied first.
    transpose: bool,
    flip_x: bool,
    flip_y: bool,
}

impl Look {
    /// An angle between quarter turns counts as the nearest of them.
    pub fn new(width: usize, height: usize, matrix: Option<DisplayMatrix>) -> Self {
        // A stored point (x, y) is shown at (a·x + c·y, b·x + d·y).
        let [a, b, _, c, d, ..] = matrix.unwrap_or([1, 0, 0, 0, 1, 0, 0, 0, 1]);
        let transpose = b.unsigned_abs() > a.unsigned_abs();
        let (flip_x, flip_y) = if transpose { (c < 0, b < 0) } else { (a < 0, d < 0) };
        Self { width, height, transpose, flip_x, flip_y }
    }

    /// The size at the start of the video. Frames of another size are scaled to it.
    pub fn stored_size(&self) -> (usize, usize) {
        (self.width, self.height)
    }

    pub fn shown_size(&self) -> (usize, usize) {
        if self.transpose { (self.height, self.width) } else { (self.width, self.height) }
    }

    pub fn is_upright(&self) -> bool {
        !(self.transpose || self.flip_x || self.flip_y)
    }

    /// Those that do as `turn` does.
    pub fn filters(&self) -> impl Iterator<Item = Filter> {
        let steps = [(self.transpose, "transpose"), (self.flip_x, "hflip"), (self.flip_y, "vflip")];
        steps.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, name)| Filter::new(name, &[]))
    }

    /// Turns an image of the stored size into the one shown.
    pub fn turn(&self, image: &mut Image) {
        if self.transpose {
            let (pixels, _) = image.rgb.as_chunks::<3>();
            let mut turned = vec![[0; 3]; pixels.len()];
            // In bands, so that both sides stay in the cache.
            for top in (0..self.height).step_by(32) {
                for (x, column) in turned.chunks_exact_mut(self.height).enumerate() {
                    for (y, pixel) in column.iter_mut().enumerate().skip(top).take(32) {
                        *pixel = pixels[y * self.width + x];
                    }
                }
            }
            *image = Image { width: self.height, height: self.width, rgb: turned.into_flattened() };
        }
        image.flip(self.flip_x, self.flip_y);
    }
}
