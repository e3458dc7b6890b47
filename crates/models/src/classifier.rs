//! `ViTForImageClassification`.

use std::collections::HashMap;

use tamis_core::{Image, Result};

use crate::files::ModelFiles;
use crate::transformer::{VIT, VisionTower, Weights};
use crate::{FastPath, Precision, Runtime};

pub struct Classifier {
    tower: VisionTower,
    labels: Vec<String>,
}

impl Classifier {
    /// Whether `load` builds this model. Only its config is fetched.
    pub fn supports(runtime: &Runtime, name: &str) -> Result<bool> {
        ModelFiles::read(runtime, name, |files| Ok(files.model_type()? == "vit"))
    }

    pub fn load(runtime: &Runtime, name: &str) -> Result<Self> {
        ModelFiles::read(runtime, name, |files| {
            if files.model_type()? != "vit" {
                return Err(files.wrong_type("a ViT image classifier (model_type `vit`)"));
            }
            let weights = Weights::new(files.checkpoint()?);
            let mut names: HashMap<String, String> = files.config.get_or("id2label", HashMap::new())?;
            let label = |id: usize| names.remove(&id.to_string()).unwrap_or_else(|| format!("LABEL_{id}"));
            let labels = (0..weights.rows("classifier")?).map(label).collect();
            let tower = VisionTower::load(files, &weights, &VIT, Precision::Fast, |graph, x, shape, _| {
                weights.linear(graph, x, "classifier", shape.width, true)
            })?;
            Ok(Self { tower, labels })
        })
    }

    /// The classes, in the order of the logits.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    pub fn logits(&self, image: &Image, precision: Precision) -> Result<Vec<f32>> {
        self.tower.run(image, precision)
    }

    pub fn fast_path(&self) -> FastPath {
        self.tower.fast_path()
    }
}
