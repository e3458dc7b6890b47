//! The operations that models are made of, in the forms that OpenVINO knows how to fuse.

use tamis_kernels::encoder::Activation;

use super::{Graph, Node};

impl Graph {
    pub fn add(&mut self, a: Node, b: Node) -> Node {
        self.operation("Add", 1, r#"auto_broadcast="numpy""#, &[a, b])
    }

    pub fn multiply(&mut self, a: Node, b: Node) -> Node {
        self.operation("Multiply", 1, r#"auto_broadcast="numpy""#, &[a, b])
    }

    /// `weight` is `[outputs, inputs]`, as in PyTorch.
    pub fn project(&mut self, x: Node, weight: Node) -> Node {
        self.operation("MatMul", 1, r#"transpose_a="false" transpose_b="true""#, &[x, weight])
    }

    pub fn linear(&mut self, x: Node, [weight, bias]: [Node; 2]) -> Node {
        let projected = self.project(x, weight);
        self.add(projected, bias)
    }

    pub fn layer_norm(&mut self, x: Node, [weight, bias]: [Node; 2], eps: f32) -> Node {
        let axes = self.integers(&[-1]);
        let attributes = format!(r#"eps="{eps:e}" normalize_variance="true" eps_mode="INSIDE_SQRT""#);
        let standard = self.operation("MVN", 6, &attributes, &[x, axes]);
        let scaled = self.multiply(standard, weight);
        self.add(scaled, bias)
    }

    fn power(&mut self, x: Node, exponent: f32) -> Node {
        let exponent = self.number(exponent);
        self.operation("Power", 1, r#"auto_broadcast="numpy""#, &[x, exponent])
    }

    pub fn rms_norm(&mut self, x: Node, weight: Node, eps: f32) -> Node {
        let (squares, axes, eps) = (self.power(x, 2.0), self.integers(&[-1]), self.number(eps));
        let mean = self.operation("ReduceMean", 1, r#"keep_dims="true""#, &[squares, axes]);
        let mean = self.add(mean, eps);
        let root = self.operation("Sqrt", 1, "", &[mean]);
        let inverse = self.power(root, -1.0);
        let standard = self.multiply(x, inverse);
        self.multiply(weight, standard)
    }

    pub fn unit_length(&mut self, x: Node) -> Node {
        let axes = self.integers(&[-1]);
        self.operation("NormalizeL2", 1, r#"eps="1e-24" eps_mode="max""#, &[x, axes])
    }

    pub fn activate(&mut self, x: Node, activation: Activation) -> Node {
        match activation {
            Activation::Gelu => self.operation("Gelu", 7, r#"approximation_mode="ERF""#, &[x]),
            Activation::GeluTanh => self.operation("Gelu", 7, r#"approximation_mode="TANH""#, &[x]),
            Activation::QuickGelu => {
                let slope = self.number(1.702);
                self.operation("Swish", 4, "", &[x, slope])
            }
        }
    }

    pub fn silu(&mut self, x: Node) -> Node {
        self.operation("Swish", 4, "", &[x])
    }

    pub fn relu(&mut self, x: Node) -> Node {
        self.operation("ReLU", 1, "", &[x])
    }

    /// A dimension of -1 takes what is left.
    pub fn reshape(&mut self, x: Node, shape: &[i64]) -> Node {
        let shape = self.integers(shape);
        self.operation("Reshape", 1, r#"special_zero="false""#, &[x, shape])
    }

    /// Exchanges the two middle axes of four.
    pub fn swap_middle(&mut self, x: Node) -> Node {
        let order = self.integers(&[0, 2, 1, 3]);
        self.operation("Transpose", 1, "", &[x, order])
    }

    /// A negative bound counts from the end.
    pub fn slice(&mut self, x: Node, axis: i64, start: i64, end: i64) -> Node {
        let [start, end, step, axis] = [start, end, 1, axis].map(|value| self.integers(&[value]));
        self.operation("Slice", 8, "", &[x, start, end, step, axis])
    }

    pub fn concat(&mut self, parts: &[Node], axis: i64) -> Node {
        self.operation("Concat", 1, &format!(r#"axis="{axis}""#), parts)
    }

    /// From `[1, tokens, heads * head_width]` to `[1, heads, tokens, head_width]`.
    pub fn split_heads(&mut self, x: Node, heads: usize, head_width: usize) -> Node {
        let split = self.reshape(x, &[1, -1, heads as i64, head_width as i64]);
        self.swap_middle(split)
    }

    /// The reverse of `split_heads`.
    pub fn join_heads(&mut self, x: Node, width: usize) -> Node {
        let swapped = self.swap_middle(x);
        self.reshape(swapped, &[1, -1, width as i64])
    }

    /// `inputs` are the query, key and value with their heads split, and optionally a mask to add to the scores.
    pub fn attention(&mut self, inputs: &[Node], causal: bool) -> Node {
        self.operation("ScaledDotProductAttention", 13, &format!(r#"causal="{causal}""#), inputs)
    }
}
