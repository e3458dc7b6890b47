//! Dense optical flow by Farnebäck's method, with the conventions of OpenCV's `calcOpticalFlowFarneback`.
//!
//! Around every pixel, each frame is approximated by a quadratic `x'Ax + b'x + c`. A shift by `d` changes `b` by
//! `-2Ad`, so comparing the two frames' quadratics gives two equations for `d` at each pixel. They are solved by
//! least squares over a window, several times over, from a coarse copy of the frames up to the full size.
//!
//! Results differ from OpenCV's by rounding. Along a long straight edge that changes in brightness, such as that of a
//! letterbox during a fade, the method itself is unstable and rounding can move the mean by several percent. OpenCV's
//! irregularities with a `winsize` of 1, and in frames with a side under 10 pixels, are not reproduced.
//!
//! `pyramid` and `polynomial` do the work for one frame. `refine` does the work for a pair, with `equations` and
//! `window`, on rows laid out as `strips` describes.

mod area;
mod equations;
mod grey;
mod polynomial;
mod pool;
mod pyramid;
mod refine;
mod strips;
mod window;

pub use area::resize_area;
pub use grey::Grey;
use polynomial::{Fit, Quadratics};
use pool::{Buffer, Pool};
use pyramid::Level;
use refine::Field;

/// The method's settings, under OpenCV's names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Farneback {
    /// The size of each level of the pyramid relative to the one below, between 0 and 1.
    pub pyr_scale: f64,
    /// The most levels above the full size. None is made with a side under 32 pixels.
    pub levels: usize,
    /// The side of the window over which a displacement is estimated.
    pub winsize: usize,
    /// Estimates made at each level.
    pub iterations: usize,
    /// The radius of the neighbourhood to which a quadratic is fitted.
    pub poly_n: usize,
    /// The standard deviation of the weights in that neighbourhood; 0 stands for `0.3 * poly_n`.
    pub poly_sigma: f64,
    /// Weigh the window by a Gaussian instead of evenly, as OpenCV does with `flags=256`.
    pub gaussian: bool,
}

impl Default for Farneback {
    fn default() -> Self {
        Self { pyr_scale: 0.5, levels: 3, winsize: 15, iterations: 3, poly_n: 5, poly_sigma: 1.2, gaussian: false }
    }
}

/// A frame prepared for [`Farneback::flow`]. With the default settings it takes about 27 bytes a pixel.
pub struct Expansion {
    /// From the full size to the coarsest.
    levels: Vec<Level>,
    /// The [`Quadratics`] of each level in turn.
    values: Buffer,
}

impl Expansion {
    pub fn width(&self) -> usize {
        self.levels[0].width
    }

    pub fn height(&self) -> usize {
        self.levels[0].height
    }

    fn quadratics(&self, index: usize) -> Quadratics<'_> {
        let start = self.levels[..index].iter().map(Quadratics::floats).sum();
        Quadratics::new(&self.levels[index], &self.values[start..])
    }
}

/// How far each pixel of one frame has moved in the next.
pub struct Flow {
    pub width: usize,
    pub height: usize,
    /// The [`Field`] of each level in turn, the full size first.
    values: Buffer,
    total_magnitude: f64,
}

impl Flow {
    /// The mean length of the displacements, in pixels.
    pub fn mean_magnitude(&self) -> f64 {
        self.total_magnitude / (self.width * self.height).max(1) as f64
    }

    /// `[dx, dy]` for each pixel of row `y`, positive to the right and down.
    pub fn row(&self, y: usize) -> &[[f32; 2]] {
        assert!(y < self.height, "row {y} is outside a flow of {} rows", self.height);
        self.values[y * Field::stride(self.width)..][..2 * self.width].as_chunks().0
    }
}

impl Farneback {
    /// Does the work that depends on one frame alone, so that both pairs that the frame is in can share it.
    pub fn expand(&self, frame: &Grey) -> Expansion {
        static POOL: Pool = Pool::new();
        assert_eq!(frame.pixels.len(), frame.width * frame.height, "a frame needs one byte for each pixel");
        let levels = Level::pyramid(frame.width, frame.height, self.pyr_scale, self.levels);
        let mut values = POOL.take(levels.iter().map(Quadratics::floats).sum());
        if !frame.pixels.is_empty() {
            let fit = Fit::new(self.poly_n, self.poly_sigma);
            let mut rest = &mut values[..];
            for level in &levels {
                let (out, coarser) = rest.split_at_mut(Quadratics::floats(level));
                polynomial::expand(frame, level, &fit, out);
                rest = coarser;
            }
        }
        Expansion { levels, values }
    }

    /// # Panics
    /// If the frames differ in size, or were expanded with different pyramids.
    pub fn flow(&self, before: &Expansion, after: &Expansion) -> Flow {
        static POOL: Pool = Pool::new();
        let (levels, width, height) = (&before.levels, before.width(), before.height());
        assert_eq!(levels, &after.levels, "optical flow needs two frames of one size");
        let mut values = POOL.take(levels.iter().map(Field::floats).sum());
        let mut total_magnitude = 0.0;
        if width * height > 0 {
            for (index, level) in levels.iter().enumerate().rev() {
                let start = levels[..index].iter().map(Field::floats).sum();
                let (out, rest) = values[start..].split_at_mut(Field::floats(level));
                let coarser = levels.get(index + 1).map(|level| Field { level, values: rest });
                total_magnitude = refine::refine(self, before.quadratics(index), after.quadratics(index), coarser, out);
            }
        }
        Flow { width, height, values, total_magnitude }
    }
}
