//! Times optical flow between consecutive frames: `flow WIDTH HEIGHT FILE`, with raw grey frames back to back in FILE.
//!
//! Prints one JSON line with the number of pairs, the seconds they took and the mean of their mean magnitudes.

use std::error::Error;
use std::time::Instant;

use tamis_kernels::flow::{Farneback, Grey};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [width, height, file] = &arguments[..] else { return Err("usage: flow WIDTH HEIGHT FILE".into()) };
    let (width, height): (usize, usize) = (width.parse()?, height.parse()?);
    let (bytes, frame_bytes) = (std::fs::read(file)?, width * height);
    if frame_bytes == 0 || bytes.len() < 2 * frame_bytes || !bytes.len().is_multiple_of(frame_bytes) {
        return Err(format!("{file} does not hold two or more whole frames of {width}x{height}").into());
    }
    let frames: Vec<_> =
        bytes.chunks(frame_bytes).map(|frame| Grey { width, height, pixels: frame.to_vec() }).collect();

    let farneback = Farneback::default();
    let start = Instant::now();
    let mut before = farneback.expand(&frames[0]);
    let mut total = 0.0;
    for frame in &frames[1..] {
        let after = farneback.expand(frame);
        total += farneback.flow(&before, &after).mean_magnitude();
        before = after;
    }
    let (pairs, seconds) = (frames.len() - 1, start.elapsed().as_secs_f64());
    println!(r#"{{"pairs":{pairs},"seconds":{seconds},"mean":{}}}"#, total / pairs as f64);
    Ok(())
}
