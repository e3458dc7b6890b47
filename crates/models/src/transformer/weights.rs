//! Named modules of a checkpoint as parts of a graph.

use tamis_core::Result;

use crate::files::{Checkpoint, Tensor};
use crate::openvino::{Graph, Node};

/// The tensors whose names start with one prefix.
#[derive(Clone)]
pub(crate) struct Weights {
    checkpoint: Checkpoint,
    prefix: String,
}

impl Weights {
    pub fn new(checkpoint: Checkpoint) -> Self {
        Self { checkpoint, prefix: String::new() }
    }

    pub fn under(&self, prefix: &str) -> Self {
        Self { checkpoint: self.checkpoint.clone(), prefix: self.full(prefix) }
    }

    fn full(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn has(&self, name: &str) -> bool {
        self.checkpoint.has(&self.full(name))
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        self.checkpoint.tensor(&self.full(name), shape)
    }

    pub fn scalar(&self, name: &str) -> Result<f32> {
        Ok(self.tensor(name, &[1])?.into_floats()?.values()[0])
    }

    /// The outputs of a linear module, or the entries of an embedding table.
    pub fn rows(&self, module: &str) -> Result<usize> {
        self.checkpoint.rows(&self.full(&format!("{module}.weight")))
    }

    /// The weight of a linear module or an embedding table, with as many rows as it has.
    pub fn matrix(&self, module: &str, width: usize) -> Result<Tensor> {
        self.tensor(&format!("{module}.weight"), &[self.rows(module)?, width])
    }

    pub fn constant(&self, graph: &mut Graph, name: &str, shape: &[usize]) -> Result<Node> {
        Ok(graph.weight(self.tensor(name, shape)?))
    }

    /// The weight, of `shape`, and the bias of a linear module or a norm.
    pub fn module(&self, graph: &mut Graph, module: &str, shape: &[usize]) -> Result<[Node; 2]> {
        let weight = self.constant(graph, &format!("{module}.weight"), shape)?;
        Ok([weight, self.constant(graph, &format!("{module}.bias"), &shape[..1])?])
    }

    /// Applies a linear module to `x`, which is `width` wide.
    pub fn linear(&self, graph: &mut Graph, x: Node, module: &str, width: usize, bias: bool) -> Result<Node> {
        if bias {
            let module = self.module(graph, module, &[self.rows(module)?, width])?;
            return Ok(graph.linear(x, module));
        }
        let weight = graph.weight(self.matrix(module, width)?);
        Ok(graph.project(x, weight))
    }

    pub fn layer_norm(&self, graph: &mut Graph, x: Node, module: &str, shape: &super::Shape) -> Result<Node> {
        let module = self.module(graph, module, &[shape.width])?;
        Ok(graph.layer_norm(x, module, shape.norm_eps))
    }
}
