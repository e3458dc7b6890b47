//! Divides a sound of any length into stretches that Whisper takes whole, parting it where it is quietest.

use tamis_core::Result;
use tamis_media::audio::RATE;

const LONGEST: usize = 30 * RATE;
/// A stretch ends in a pause after this many samples.
const SHORTEST: usize = 22 * RATE;
const PAUSE: usize = RATE / 5;
/// Below this (-60 dB) there is nothing to hear, and a model would make words up.
const SILENCE: f32 = 0.001;

pub struct Stretches<F> {
    waiting: Vec<f32>,
    take: F,
}

fn loudness(samples: &[f32]) -> f32 {
    (samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len() as f32).sqrt()
}

impl<F: FnMut(&[f32]) -> Result<()>> Stretches<F> {
    /// `take` is given those that are not silent.
    pub fn new(take: F) -> Self {
        Self { waiting: Vec::new(), take }
    }

    fn give(&mut self, length: usize) -> Result<()> {
        if length >= PAUSE / 2 && self.waiting[..length].chunks(PAUSE).any(|part| loudness(part) > SILENCE) {
            (self.take)(&self.waiting[..length])?;
        }
        self.waiting.drain(..length);
        Ok(())
    }

    pub fn add(&mut self, samples: &[f32]) -> Result<()> {
        self.waiting.extend(samples.iter().map(|&sample| if sample.is_finite() { sample } else { 0.0 }));
        while self.waiting.len() > LONGEST {
            let level = |start: &usize| loudness(&self.waiting[*start..][..PAUSE]).to_bits();
            let quietest = (SHORTEST..=LONGEST - PAUSE).step_by(PAUSE / 4).min_by_key(level).unwrap_or(SHORTEST);
            self.give(quietest + PAUSE / 2)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.give(self.waiting.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_is_given_once_and_stretches_end_in_pauses() {
        let is_pause = |at: usize| at % (7 * RATE) < RATE / 2;
        let sound: Vec<_> = (0..95 * RATE).map(|at| if is_pause(at) { 0.0 } else { (at as f32).sin() }).collect();
        for piece in [1024, 50 * RATE] {
            let mut given = Vec::new();
            let mut stretches = Stretches::new(|stretch: &[f32]| {
                assert!(stretch.len() <= LONGEST && is_pause(given.len()));
                given.extend_from_slice(stretch);
                Ok(())
            });
            sound.chunks(piece).try_for_each(|piece| stretches.add(piece)).and_then(|()| stretches.finish()).unwrap();
            assert!(given == sound);
        }
    }
}
