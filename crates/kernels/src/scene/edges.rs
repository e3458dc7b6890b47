//! Canny edges as OpenCV finds them: 3x3 Sobel gradients, measured as |dx| + |dy|.

use crate::simd::dispatch;

const WEAK: u8 = 1;
const EDGE: u8 = 255;

/// 255 within a square of side `kernel_size` around each edge, else 0. The thresholds follow the median level.
pub fn thick_edges(plane: &[u8], width: usize, kernel_size: Option<usize>) -> Vec<u8> {
    let kernel_size = kernel_size.unwrap_or(4 + ((plane.len() as f64).sqrt() / 192.0).round_ties_even() as usize);
    let (median, spread) = (median(plane), 1.0 / 3.0);
    let (low, high) = (((1.0 - spread) * median) as i16, ((1.0 + spread) * median).min(255.0) as i16);
    let mut marks = mark_ridges(plane, width, low, high);
    follow_edges(&mut marks, width + 2);
    dilate(&marks, width, plane.len() / width, kernel_size / 2)
}

fn median(plane: &[u8]) -> f64 {
    let mut counts = [0; 256];
    for &level in plane {
        counts[usize::from(level)] += 1;
    }
    for level in 1..counts.len() {
        counts[level] += counts[level - 1];
    }
    let level_at = |rank: usize| counts.partition_point(|&up_to| up_to <= rank);
    (level_at((plane.len() - 1) / 2) + level_at(plane.len() / 2)) as f64 / 2.0
}

/// The plane inside a one-pixel frame that repeats its border.
fn framed(plane: &[u8], width: usize) -> Vec<u8> {
    let rows = [&plane[..width]].into_iter().chain(plane.chunks_exact(width)).chain([&plane[plane.len() - width..]]);
    rows.flat_map(|row| [&row[..1], row, &row[width - 1..]]).collect::<Vec<_>>().concat()
}

/// For row `y` of a framed plane, the nine shifted rows that hold each pixel's neighbours, in reading order.
#[inline(always)]
fn neighbours<T>(framed: &[T], width: usize, y: usize) -> [&[T]; 9] {
    let row = |down: usize, right: usize| &framed[(y + down) * (width + 2) + right..][..width];
    [row(0, 0), row(0, 1), row(0, 2), row(1, 0), row(1, 1), row(1, 2), row(2, 0), row(2, 1), row(2, 2)]
}

dispatch! {
    /// Marks pixels whose gradient peaks along its own direction: `EDGE` above `high`, else `WEAK` above `low`.
    /// The result has a one-pixel frame of zeros.
    fn mark_ridges<V>(plane: &[u8], width: usize, low: i16, high: i16) -> Vec<u8> {
        const TAN_22_5_DEGREES: i32 = 13573;
        let (height, levels) = (plane.len() / width, framed(plane, width));
        let (mut gradients, mut strengths) = (vec![[0; 2]; plane.len()], vec![0; levels.len()]);
        for (y, gradients) in gradients.chunks_exact_mut(width).enumerate() {
            let around = neighbours(&levels, width, y);
            let strengths = &mut strengths[(y + 1) * (width + 2) + 1..][..width];
            for x in 0..width {
                let at = |index: usize| i16::from(around[index][x]);
                let dx = at(2) - at(0) + 2 * (at(5) - at(3)) + at(8) - at(6);
                let dy = at(6) - at(0) + 2 * (at(7) - at(1)) + at(8) - at(2);
                (gradients[x], strengths[x]) = ([dx, dy], dx.abs() + dy.abs());
            }
        }
        let mut marks = vec![0; levels.len()];
        for y in 0..height {
            let (around, gradients) = (neighbours(&strengths, width, y), &gradients[y * width..][..width]);
            let marks = &mut marks[(y + 1) * (width + 2) + 1..][..width];
            for x in 0..width {
                let ([dx, dy], strength) = (gradients[x], around[4][x]);
                let (run, rise) = (i32::from(dx.abs()), i32::from(dy.abs()) << 15);
                let (flat, steep) = (rise < run * TAN_22_5_DEGREES, rise > run * (TAN_22_5_DEGREES + (2 << 15)));
                let (diagonal, falling) = (!flat & !steep, (dx ^ dy) >= 0);
                let beats = |index: usize| strength > around[index][x];
                let reaches = |index: usize| strength >= around[index][x];
                let peak = (flat & beats(3) & reaches(5))
                    | (steep & beats(1) & reaches(7))
                    | (diagonal & falling & beats(0) & beats(8))
                    | (diagonal & !falling & beats(2) & beats(6));
                let mark = if strength > high { EDGE } else { WEAK };
                marks[x] = if peak & (strength > low) { mark } else { 0 };
            }
        }
        marks
    }
}

/// Promotes every `WEAK` mark that is connected to an `EDGE`.
fn follow_edges(marks: &mut [u8], stride: usize) {
    let mut pending: Vec<usize> = (0..marks.len()).filter(|&at| marks[at] == EDGE).collect();
    while let Some(at) = pending.pop() {
        for row in [at - stride, at, at + stride] {
            for next in [row - 1, row, row + 1] {
                if marks[next] == WEAK {
                    marks[next] = EDGE;
                    pending.push(next);
                }
            }
        }
    }
}

/// Spreads each `EDGE` of the framed `marks` by `radius` pixels each way, and drops the frame.
fn dilate(marks: &[u8], width: usize, height: usize, radius: usize) -> Vec<u8> {
    let (across, down) = (radius.min(width), radius.min(height));
    let mut thick = vec![0; width * height];
    let mut columns = vec![0; width + 2 * across];
    for (y, out) in thick.chunks_exact_mut(width).enumerate() {
        columns.fill(0);
        for row in y.saturating_sub(down)..(y + down + 1).min(height) {
            for (column, &mark) in columns[across..].iter_mut().zip(&marks[(row + 1) * (width + 2) + 1..][..width]) {
                *column |= if mark == EDGE { EDGE } else { 0 };
            }
        }
        for shifted in columns.windows(width) {
            out.iter_mut().zip(shifted).for_each(|(out, column)| *out |= column);
        }
    }
    thick
}
