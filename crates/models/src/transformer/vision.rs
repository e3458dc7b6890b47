//! A vision transformer, from a picture to the output of a given head.

use tamis_core::{Error, Image, Result};

use super::family::Vision;
use super::stack::Stack;
use super::{Shape, Weights};
use crate::files::ModelFiles;
use crate::openvino::{Graph, Input, Node, Program};
use crate::pixels::Preprocessor;
use crate::{FastPath, Precision};

pub(crate) struct VisionTower {
    preprocessor: Preprocessor,
    patch: usize,
    stem: Program,
    stack: Stack,
    head: Program,
}

impl VisionTower {
    /// Makes the tower ready for `precision`. `head` receives the tokens after the final norm, the layers' shape,
    /// and the number of patches along a side.
    pub fn load(
        files: &ModelFiles,
        weights: &Weights,
        family: &'static Vision,
        precision: Precision,
        head: impl FnOnce(&mut Graph, Node, &Shape, usize) -> Result<Node>,
    ) -> Result<Self> {
        let config = files.config.section(family.encoder.section).unwrap_or_else(|| files.config.clone());
        let weights = weights.under(family.encoder.prefix);
        let (side, patch) = (config.size("image_size", 224)?, config.size("patch_size", family.default_patch)?);
        let preprocessor = Preprocessor::new(&files.settings("preprocessor_config.json")?, &family.processing, side)?;
        let (grid, has_class) = (side / patch, family.class_token.is_some());
        let (tokens, patch_values) = (grid * grid + usize::from(has_class), 3 * patch * patch);
        let stack = Stack::new(files.runtime, &config, &weights, &family.encoder, tokens, has_class)?;
        let shape = &stack.shape;

        let stem = Program::on_tokens(files.runtime, grid * grid, patch_values, |graph, patches| {
            let positions = weights.constant(graph, family.positions, &[1, tokens, shape.width])?;
            let mut x = weights.linear(graph, patches, family.patches, patch_values, family.patch_bias)?;
            if let Some(name) = family.class_token {
                let class = weights.constant(graph, name, &[1, 1, shape.width])?;
                x = graph.concat(&[class, x], 1);
            }
            let x = graph.add(x, positions);
            family.first_norm.map_or(Ok(x), |norm| weights.layer_norm(graph, x, norm, shape))
        })?;
        let head = Program::on_tokens(files.runtime, if has_class { 1 } else { tokens }, shape.width, |graph, x| {
            let x = weights.layer_norm(graph, x, family.encoder.final_norm, shape)?;
            head(graph, x, shape, grid)
        })?;
        stack.prepare(precision)?;
        Ok(Self { preprocessor, patch, stem, stack, head })
    }

    pub fn fast_path(&self) -> FastPath {
        self.stack.fast_path()
    }

    pub fn run(&self, image: &Image, precision: Precision) -> Result<Vec<f32>> {
        let patches = self.preprocessor.patches(image, self.patch)?;
        let tokens = self.stem.apply(&[Input::tokens(&patches, 3 * self.patch * self.patch)])?;
        let tokens = self.stack.forward(tokens, precision)?;
        let output = self.head.apply(&[Input::tokens(&tokens, self.stack.shape.width)])?;
        if output.iter().all(|value| value.is_finite()) {
            Ok(output)
        } else {
            Err(Error::row("the model's output is not a number"))
        }
    }
}
