//! A fade from black or white at one end of a clip.

use crate::flow::Grey;

/// Black and white.
const GROUNDS: [f64; 2] = [0.0, 255.0];
/// A frame this near to black or white, and with less contrast than this, is blank.
const BLANK_LEVEL: f64 = 8.0;
const BLANK_CONTRAST: f64 = 2.0;
/// A fade goes on while the level grows by this factor within `reach` frames.
const GROWTH: f64 = 1.02;
/// A clip that starts above this share of the full level and contrast only gets brighter.
const DEEPEST_START: f64 = 0.7;
/// A frame at this share of the full level is kept.
const FULL: f64 = 0.97;

/// The mean and the standard deviation of a frame's pixels.
#[derive(Clone, Copy, Debug)]
pub struct Tone {
    pub mean: f64,
    pub contrast: f64,
}

impl Tone {
    pub fn of(frame: &Grey) -> Self {
        let sum = |power| frame.pixels.iter().map(|&pixel| u64::from(pixel).pow(power)).sum::<u64>() as f64;
        let [mean, squares] = [sum(1), sum(2)].map(|sum| sum / frame.pixels.len() as f64);
        Self { mean, contrast: (squares - mean * mean).max(0.0).sqrt() }
    }

    /// Whether a fade may begin with this frame, given a sample of the clip's others.
    pub fn may_be_faded(&self, others: &[Tone]) -> bool {
        // The fade may lead to a brighter frame than any of the sample.
        let share = (1.0 + DEEPEST_START) / 2.0;
        self.is_blank() || others.iter().any(|other| GROUNDS.iter().any(|&it| self.is_within(share, other, it)))
    }

    /// Whether it has at most this `share` of the contrast of `full`, and of its distance from `ground`.
    fn is_within(&self, share: f64, full: &Tone, ground: f64) -> bool {
        (self.mean - ground).abs() <= share * (full.mean - ground).abs() && self.contrast <= share * full.contrast
    }

    /// How far it is from black or white.
    fn level(&self) -> f64 {
        self.mean.min(255.0 - self.mean)
    }

    fn is_blank(&self) -> bool {
        self.level() <= BLANK_LEVEL && self.contrast < BLANK_CONTRAST
    }
}

#[derive(Debug, PartialEq)]
pub struct Fade {
    /// How many frames are blank or faded.
    pub frames: usize,
    /// Whether more frames could not change that.
    pub is_certain: bool,
}

/// `tones` start at the end in question and go inwards. A change that takes over `longest` frames is no fade.
pub fn fade_length(tones: &[Tone], reach: usize, longest: usize) -> Fade {
    // A cut may lie a little before the darkest point, in the last traces of the shot before.
    let traces =
        tones.iter().take(reach + 1).take_while(|tone| tone.level() <= 2.0 * BLANK_LEVEL).position(Tone::is_blank);
    let blank = traces.map_or(0, |start| start + tones[start..].iter().take_while(|tone| tone.is_blank()).count());
    let rest = &tones[blank..];
    let mut fade = Fade { frames: blank, is_certain: !rest.is_empty() };
    for ground in GROUNDS.into_iter().filter(|_| !rest.is_empty()) {
        let level = |at: usize| (rest[at].mean - ground).abs();
        let next = |at: &usize| (at + 1..rest.len()).take(reach).find(|&next| level(next) > level(*at) * GROWTH);
        let top = std::iter::successors(Some(0), next).last().unwrap_or(0);
        fade.is_certain &= top > longest || top + reach < rest.len();
        // After blank frames, any rise is the rest of the fade.
        let is_deep = rest[0].is_within(DEEPEST_START, &rest[top], ground);
        if top <= longest && (is_deep || blank > 0 && (tones[blank - 1].mean - ground).abs() <= BLANK_LEVEL) {
            fade.frames = fade.frames.max(blank + (0..top).take_while(|&at| level(at) < FULL * level(top)).count());
        }
    }
    fade
}
