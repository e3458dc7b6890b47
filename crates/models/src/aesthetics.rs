//! The LAION aesthetics predictors: a small head on CLIP's image embedding.

use tamis_core::{Error, Image, Result};

use crate::dual_encoder::{CLIP_PROJECTION, clip_embedding};
use crate::files::ModelFiles;
use crate::transformer::{CLIP_VISION, VisionTower, Weights};
use crate::{FastPath, Precision, Runtime};

struct Head {
    modules: &'static [&'static str],
    /// Whether ReLU stands between the modules.
    relu: bool,
}

/// Version 1, version 2 linear, and version 2 with ReLU.
const HEADS: [Head; 3] = [
    Head { modules: &["predictor"], relu: false },
    Head { modules: &["layers.0", "layers.2", "layers.4", "layers.6", "layers.7"], relu: false },
    Head { modules: &["layers.0", "layers.3", "layers.6", "layers.9", "layers.11"], relu: true },
];

pub struct Aesthetics {
    tower: VisionTower,
}

impl Aesthetics {
    pub fn load(runtime: &Runtime, name: &str) -> Result<Self> {
        ModelFiles::read(&runtime.for_linear_scores(), name, |files| {
            let weights = Weights::new(files.checkpoint()?);
            let is_present = |head: &&Head| head.modules.iter().all(|module| weights.has(&format!("{module}.weight")));
            let head = HEADS.iter().find(is_present).ok_or_else(|| {
                Error::run("its weights hold no aesthetics head")
                    .hint("choose a model in the format of simple-aesthetics-predictor (v1, v2 linear or v2 ReLU)")
            })?;
            let tower = VisionTower::load(files, &weights, &CLIP_VISION, Precision::Fast, |graph, x, shape, _| {
                let mut x = clip_embedding(graph, x, shape, &weights)?;
                let mut width = weights.rows(CLIP_PROJECTION)?;
                for (index, module) in head.modules.iter().enumerate() {
                    if head.relu && index > 0 {
                        x = graph.relu(x);
                    }
                    x = weights.linear(graph, x, module, width, true)?;
                    width = weights.rows(module)?;
                }
                if width == 1 { Ok(x) } else { Err(Error::run(format!("its head gives {width} numbers, not one"))) }
            })?;
            Ok(Self { tower })
        })
    }

    /// The head's output, which the published models give on a scale of 1 to 10.
    pub fn raw_score(&self, image: &Image, precision: Precision) -> Result<f32> {
        Ok(self.tower.run(image, precision)?[0])
    }

    pub fn fast_path(&self) -> FastPath {
        self.tower.fast_path()
    }
}
