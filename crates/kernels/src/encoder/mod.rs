//! Pre-norm transformer encoder layers in integers, for x86 CPUs.
//!
//! Norms, softmax, activations and the residual stream stay in float32. A call runs on the calling thread. Any number
//! of threads may share one [`Encoder`]; each thread keeps its own scratch memory between calls.

#[cfg(not(target_arch = "x86_64"))]
mod unsupported;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(not(target_arch = "x86_64"))]
use unsupported::Stack;
#[cfg(target_arch = "x86_64")]
use x86::Stack;

/// What weights and activations are rounded to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integers {
    /// Finer than bfloat16. Needs AVX2 and FMA.
    Int16,
    /// The same with attention in bfloat16. Needs AVX-512 with VNNI and bfloat16.
    WideInt16,
    /// About three times as coarse as bfloat16. Needs the same.
    Int8,
}

/// The shape shared by all layers of an [`Encoder`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Config {
    /// Values per token.
    pub width: usize,
    /// Attention heads; they divide `width` evenly.
    pub heads: usize,
    /// Outputs of `fc1`.
    pub mlp_width: usize,
    /// The function between `fc1` and `fc2`.
    pub activation: Activation,
    /// Added to the variance in both layer norms.
    pub norm_eps: f32,
}

/// The variants of GELU that vision transformers use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// `x · Φ(x)`, as in ViT.
    Gelu,
    /// The tanh approximation, as in SigLIP.
    GeluTanh,
    /// `x · sigmoid(1.702 x)`, as in CLIP.
    QuickGelu,
}

/// The parameters of `y = weight · x + bias`.
#[derive(Clone, Copy)]
pub struct Linear<'a> {
    /// `[outputs, inputs]`, row-major.
    pub weight: &'a [f32],
    /// One value per output, or empty.
    pub bias: &'a [f32],
}

/// The parameters of a layer norm, `width` values each.
#[derive(Clone, Copy)]
pub struct Norm<'a> {
    pub weight: &'a [f32],
    pub bias: &'a [f32],
}

/// One layer: `x += out(attention(norm1(x)))`, then `x += fc2(activation(fc1(norm2(x))))`.
#[derive(Clone, Copy)]
pub struct LayerWeights<'a> {
    pub norm1: Norm<'a>,
    pub query: Linear<'a>,
    pub key: Linear<'a>,
    pub value: Linear<'a>,
    pub out: Linear<'a>,
    pub norm2: Norm<'a>,
    pub fc1: Linear<'a>,
    pub fc2: Linear<'a>,
}

/// Which tokens the caller reads after [`Encoder::forward`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    All,
    /// Only row 0 goes through the last layer; the other rows are left as the layer before wrote them.
    FirstToken,
}

/// A stack of layers with unmasked attention.
pub struct Encoder(Stack);

impl Encoder {
    /// An encoder without layers. `None` if the CPU lacks the instructions, a size is zero or the heads do not divide
    /// the width.
    pub fn new(config: Config, integers: Integers) -> Option<Self> {
        let valid = config.width > 0 && config.mlp_width > 0 && config.width.is_multiple_of(config.heads);
        valid.then(|| Stack::new(config, integers)).flatten().map(Self)
    }

    /// Appends a layer, keeping its own rounded copy of the weights.
    ///
    /// # Panics
    /// If a tensor's length does not fit the [`Config`].
    pub fn push_layer(&mut self, weights: &LayerWeights) {
        self.0.push_layer(weights);
    }

    /// Runs one sequence, `[tokens, width]`, through all layers in place. A NaN or an infinity makes every value
    /// that depends on it non-finite.
    ///
    /// # Panics
    /// If `tokens` is not a whole number of rows.
    pub fn forward(&self, tokens: &mut [f32], keep: Keep) {
        self.0.forward(tokens, keep);
    }
}
