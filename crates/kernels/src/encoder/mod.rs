//! Pre-norm transformer encoder layers in 16-bit integers, for CPUs with AVX2.
//!
//! Each row of activations and of weights is scaled so that integer dot products cannot overflow. The products are
//! then exact, and the only loss is the rounding of the rows, which is finer than bfloat16's. Norms, softmax,
//! activations and the residual stream stay in float32.
//!
//! A call runs on the calling thread. Any number of threads may share one [`Encoder`] or [`Dense`]; each thread
//! keeps its own scratch memory between calls.

#[cfg_attr(target_arch = "x86_64", path = "avx2/mod.rs")]
#[cfg_attr(not(target_arch = "x86_64"), path = "unsupported.rs")]
mod backend;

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
pub struct Encoder(backend::Stack);

impl Encoder {
    /// An encoder without layers. `None` if the CPU lacks AVX2 and FMA, a size is zero or the heads do not divide
    /// the width.
    pub fn new(config: Config) -> Option<Self> {
        let valid = config.width > 0 && config.mlp_width > 0 && config.width.is_multiple_of(config.heads);
        valid.then(|| backend::Stack::new(config)).flatten().map(Self)
    }

    /// Appends a layer, keeping its own copy of the weights at two bytes each.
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

/// A linear map on its own, such as a patch embedding or a projection.
pub struct Dense(backend::Dense);

impl Dense {
    /// `None` if the CPU lacks AVX2 and FMA or a size is zero.
    ///
    /// # Panics
    /// If the lengths in `linear` do not fit `inputs` and `outputs`.
    pub fn new(linear: Linear, inputs: usize, outputs: usize) -> Option<Self> {
        (inputs > 0 && outputs > 0).then(|| backend::Dense::new(linear, inputs, outputs)).flatten().map(Self)
    }

    /// Maps `[rows, inputs]` to `[rows, outputs]`. A row's result does not depend on the other rows.
    ///
    /// # Panics
    /// If the two slices do not hold the same whole number of rows.
    pub fn apply(&self, input: &[f32], output: &mut [f32]) {
        self.0.apply(input, output);
    }
}
