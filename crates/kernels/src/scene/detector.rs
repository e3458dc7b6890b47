//! From one number per frame to cuts.

/// A rule for placing cuts, named after the PySceneDetect detector that it follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detector {
    /// Cuts where the content score reaches `threshold`, merging bursts such as flashes.
    Content { threshold: f64 },
    /// Cuts where the content score reaches `min_content_val`, and `threshold` times the mean of the `window_width`
    /// frames on each side.
    Adaptive { threshold: f64, window_width: usize, min_content_val: f64 },
    /// Cuts inside each fade: a run of frames darker than `threshold`, or with `ceiling` at least that bright.
    /// `fade_bias` moves the cut from the start of the run (-1) to its end (1).
    Threshold { threshold: f64, fade_bias: f64, add_final_scene: bool, ceiling: bool },
}

impl Detector {
    /// The frames that open a new scene, as strictly increasing indices from 1 on.
    ///
    /// `values` holds each frame's content score (0 for the first), or its brightness for [`Detector::Threshold`].
    /// `positions` holds each frame's time in nominal frames, never decreasing; `min_scene_len` is in the same unit.
    pub fn cuts(&self, values: &[f64], positions: &[i64], min_scene_len: usize) -> Vec<usize> {
        assert_eq!(values.len(), positions.len(), "each frame needs a value and a position");
        if values.is_empty() {
            return Vec::new();
        }
        let frames = Frames { values, positions, min_scene_len };
        let mut cuts = match *self {
            Self::Content { threshold } => frames.content_cuts(threshold),
            Self::Adaptive { threshold, window_width, min_content_val } => {
                frames.adaptive_cuts(threshold, window_width, min_content_val)
            }
            Self::Threshold { threshold, fade_bias, add_final_scene, ceiling } => {
                frames.fade_cuts(|brightness| (brightness < threshold.trunc()) != ceiling, fade_bias, add_final_scene)
            }
        };
        cuts.retain(|cut| (1..values.len()).contains(cut));
        cuts.sort_unstable();
        cuts.dedup();
        cuts
    }
}

struct Frames<'a> {
    values: &'a [f64],
    positions: &'a [i64],
    min_scene_len: usize,
}

impl Frames<'_> {
    fn far_apart(&self, earlier: usize, later: usize) -> bool {
        self.positions[later].abs_diff(self.positions[earlier]) >= self.min_scene_len as u64
    }

    /// High frames that follow a cut too closely start a burst. It ends once it has lasted `min_scene_len` and been
    /// followed by as much calm, with a cut at its last high frame. Unlike in PySceneDetect, the end of the video
    /// counts as calm.
    fn content_cuts(&self, threshold: f64) -> Vec<usize> {
        let mut cuts = Vec::new();
        let mut last_high = 0;
        let mut burst_start = None;
        for (frame, &score) in self.values.iter().enumerate() {
            let (high, after_calm) = (score >= threshold, self.far_apart(last_high, frame));
            if high {
                last_high = frame;
            }
            match burst_start {
                Some(start) if !high && after_calm && self.far_apart(start, last_high) => {
                    cuts.push(last_high);
                    burst_start = None;
                }
                None if high && after_calm => cuts.push(frame),
                None if high && !cuts.is_empty() => burst_start = Some(frame),
                _ => {}
            }
        }
        if burst_start.is_some_and(|start| self.far_apart(start, last_high)) {
            cuts.push(last_high);
        }
        cuts
    }

    fn adaptive_cuts(&self, threshold: f64, window_width: usize, min_content_val: f64) -> Vec<usize> {
        const MAX_RATIO: f64 = 255.0;
        let mut cuts = Vec::new();
        for frame in window_width..self.values.len().saturating_sub(window_width) {
            let score = self.values[frame];
            let around =
                self.values[frame - window_width..frame].iter().chain(&self.values[frame + 1..][..window_width]);
            let mean = around.sum::<f64>() / (2 * window_width).max(1) as f64;
            let ratio = if mean.abs() < 1e-5 { MAX_RATIO } else { (score / mean).min(MAX_RATIO) };
            if ratio >= threshold && score >= min_content_val && self.far_apart(*cuts.last().unwrap_or(&0), frame) {
                cuts.push(frame);
            }
        }
        cuts
    }

    fn fade_cuts(&self, is_out: impl Fn(f64) -> bool, fade_bias: f64, add_final_scene: bool) -> Vec<usize> {
        let mut cuts = Vec::new();
        let mut last_return = 0;
        let mut out_since = None;
        for (frame, &brightness) in self.values.iter().enumerate() {
            if is_out(brightness) {
                out_since.get_or_insert(frame);
            } else if let Some(start) = out_since.take()
                && self.far_apart(last_return, frame)
            {
                let length = (self.positions[frame] - self.positions[start]) as f64;
                let offset = (length * (1.0 + fade_bias) / 2.0).round_ties_even() as i64;
                let cut = self.positions[start].saturating_add(offset);
                cuts.push(self.positions.partition_point(|&position| position < cut));
                last_return = frame;
            }
        }
        if add_final_scene && self.far_apart(last_return, self.values.len() - 1) {
            cuts.extend(out_since);
        }
        cuts
    }
}
