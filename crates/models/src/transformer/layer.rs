//! One pre-norm encoder layer.

use tamis_core::{Error, Result};
use tamis_kernels::encoder::Activation;

use crate::files::Settings;
use crate::openvino::{Graph, Node};

/// The weight and bias of each of: first norm, query, key, value, attention output, second norm, and the two linear
/// modules of the MLP.
pub(super) type Parts<T> = [[T; 2]; 8];

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub width: usize,
    pub heads: usize,
    pub mlp_width: usize,
    pub layers: usize,
    pub activation: Activation,
    pub norm_eps: f32,
}

impl Shape {
    pub(crate) fn read(config: &Settings, defaults: &Self) -> Result<Self> {
        let activation = match config.get::<String>("hidden_act")?.as_deref() {
            None => defaults.activation,
            Some("gelu") => Activation::Gelu,
            Some("gelu_pytorch_tanh" | "gelu_new" | "gelu_fast") => Activation::GeluTanh,
            Some("quick_gelu") => Activation::QuickGelu,
            Some(other) => {
                return Err(Error::run(format!("the activation `{other}` is not supported"))
                    .hint("choose a model that uses gelu, gelu_pytorch_tanh or quick_gelu"));
            }
        };
        let width = config.size("hidden_size", defaults.width)?;
        let heads = config.size("num_attention_heads", defaults.heads)?;
        if !width.is_multiple_of(heads) {
            return Err(Error::run(format!("a hidden_size of {width} cannot be split into {heads} heads")));
        }
        Ok(Self {
            width,
            heads,
            mlp_width: config.size("intermediate_size", defaults.mlp_width)?,
            layers: config.size("num_hidden_layers", defaults.layers)?,
            activation,
            norm_eps: config.get_or("layer_norm_eps", defaults.norm_eps)?,
        })
    }

    /// The shapes of a layer's weights and biases.
    pub(super) fn parts(&self) -> Parts<Vec<usize>> {
        let &Self { width, mlp_width, .. } = self;
        let (norm, square): (&[usize], &[usize]) = (&[width], &[width, width]);
        [norm, square, square, square, square, norm, &[mlp_width, width], &[width, mlp_width]]
            .map(|weight| [weight.to_vec(), vec![weight[0]]])
    }
}

/// Multi-head attention of `queries` over `tokens`, given the query, key, value and output modules.
pub(crate) fn attend(
    graph: &mut Graph,
    shape: &Shape,
    [queries, tokens]: [Node; 2],
    [query, key, value, out]: [[Node; 2]; 4],
    causal: bool,
) -> Node {
    let inputs = [(queries, query), (tokens, key), (tokens, value)].map(|(x, module)| {
        let projected = graph.linear(x, module);
        graph.split_heads(projected, shape.heads, shape.width / shape.heads)
    });
    let mixed = graph.attention(&inputs, causal);
    let mixed = graph.join_heads(mixed, shape.width);
    graph.linear(mixed, out)
}

/// `x` plus the MLP of its norm.
pub(crate) fn feed_forward(graph: &mut Graph, shape: &Shape, x: Node, [norm, fc1, fc2]: [[Node; 2]; 3]) -> Node {
    let normed = graph.layer_norm(x, norm, shape.norm_eps);
    let hidden = graph.linear(normed, fc1);
    let hidden = graph.activate(hidden, shape.activation);
    let change = graph.linear(hidden, fc2);
    graph.add(x, change)
}

/// With `first_only`, the other tokens are attended to but not computed.
pub(super) fn layer(
    graph: &mut Graph,
    shape: &Shape,
    x: Node,
    parts: Parts<Node>,
    causal: bool,
    first_only: bool,
) -> Node {
    let [norm1, query, key, value, out, norm2, fc1, fc2] = parts;
    let normed = graph.layer_norm(x, norm1, shape.norm_eps);
    let [x, queries] = [x, normed].map(|all| if first_only { graph.slice(all, 1, 0, 1) } else { all });
    let change = attend(graph, shape, [queries, normed], [query, key, value, out], causal);
    let x = graph.add(x, change);
    feed_forward(graph, shape, x, [norm2, fc1, fc2])
}
