//! A stack of encoder layers, and the four ways to run it.

use std::sync::OnceLock;

use tamis_core::Result;
use tamis_core::torch::{LayerForm, Layers};
use tamis_kernels::encoder::{self as kernel, Activation, Keep, LayerWeights, Linear, Norm};

use super::family::Encoder;
use super::layer::{Parts, layer};
use super::{Shape, Weights};
use crate::files::{Element, Floats, Settings, Tensor};
use crate::openvino::{Arithmetic, Graph, Input, Node, Program};
use crate::{Batcher, FastPath, Precision, Runtime};

const MOST_IN_A_BATCH: usize = 64;

enum Engine {
    /// One OpenVINO graph that holds its own copy of all weights.
    Resident(Program),
    Integers(Box<kernel::Encoder>),
    Devices(Batcher<Vec<f32>, Vec<f32>>),
    /// Float32, one layer at a time with its weights as inputs, straight from the mapped file. It holds no weights,
    /// so it can stand beside a fast engine.
    Streamed {
        layer: Program,
        first_token_layer: Option<Program>,
    },
}

pub(super) struct Stack {
    pub shape: Shape,
    runtime: Runtime,
    weights: Weights,
    family: &'static Encoder,
    qkv_bias: bool,
    tokens: usize,
    /// Whether only the first token comes out.
    first_only: bool,
    fast_path: FastPath,
    fast: OnceLock<Result<Engine>>,
    float32: OnceLock<Result<Engine>>,
}

impl Stack {
    /// Checks the tensors' names and shapes, and reads none of them.
    pub fn new(
        runtime: &Runtime,
        config: &Settings,
        weights: &Weights,
        family: &'static Encoder,
        tokens: usize,
        first_only: bool,
    ) -> Result<Self> {
        let shape = Shape::read(config, &family.defaults)?;
        let fast_path = runtime.fast_path()?;
        let no_kernel = fast_path.integers().is_some() && empty_kernel(&shape, family, fast_path).is_none();
        let stack = Self {
            shape,
            runtime: runtime.clone(),
            weights: weights.clone(),
            family,
            qkv_bias: config.get_or("qkv_bias", true)?,
            tokens,
            first_only,
            fast_path: if no_kernel { FastPath::None } else { fast_path },
            fast: OnceLock::new(),
            float32: OnceLock::new(),
        };
        (0..shape.layers).try_for_each(|index| stack.parts(index, Ok).map(drop))?;
        Ok(stack)
    }

    pub fn fast_path(&self) -> FastPath {
        self.fast_path
    }

    /// Does now what the first `forward` at this precision would have to do.
    pub fn prepare(&self, precision: Precision) -> Result<()> {
        self.engine(precision).map(drop)
    }

    /// `x` is `[tokens, width]`.
    pub fn forward(&self, mut x: Vec<f32>, precision: Precision) -> Result<Vec<f32>> {
        let width = self.shape.width;
        match self.engine(precision)? {
            Engine::Resident(program) => return program.apply(&[Input::tokens(&x, width)]),
            Engine::Devices(batcher) => {
                let output = batcher.call(x.clone())?;
                // Float16 ends at 65,504.
                let has_overflowed = precision == Precision::Fast && !output.iter().all(|value| value.is_finite());
                return if has_overflowed { self.forward(x, Precision::Float32) } else { Ok(output) };
            }
            Engine::Integers(kernel) if self.first_only => {
                kernel.forward(&mut x, Keep::FirstToken);
                x.truncate(width);
            }
            Engine::Integers(kernel) => kernel.forward(&mut x, Keep::All),
            Engine::Streamed { layer, first_token_layer } => {
                for index in 0..self.shape.layers {
                    let program = first_token_layer.as_ref().filter(|_| self.is_last(index)).unwrap_or(layer);
                    let parts = self.parts(index, Tensor::into_floats)?;
                    let mut inputs = vec![Input::tokens(&x, width)];
                    inputs.extend(parts.as_flattened().iter().map(|part| Input::new(part.shape(), part.values())));
                    x = program.apply(&inputs)?;
                }
            }
        }
        Ok(x)
    }

    fn is_last(&self, index: usize) -> bool {
        index + 1 == self.shape.layers
    }

    fn engine(&self, precision: Precision) -> Result<&Engine> {
        let engine = match (precision, self.fast_path) {
            (_, FastPath::None) => self.fast.get_or_init(|| self.resident(Arithmetic::Float32)),
            (Precision::Fast, FastPath::Float16) => self.fast.get_or_init(|| self.on_devices(true)),
            (Precision::Float32, FastPath::Float16) => self.float32.get_or_init(|| self.on_devices(false)),
            (Precision::Fast, FastPath::Bfloat16) => self.fast.get_or_init(|| self.resident(Arithmetic::Bfloat16)),
            (Precision::Fast, _) => self.fast.get_or_init(|| self.in_integers()),
            (Precision::Float32, _) => self.float32.get_or_init(|| self.streamed()),
        };
        engine.as_ref().map_err(Clone::clone)
    }

    /// Maps the tensors of layer `index` and passes each through `convert`.
    fn parts<T>(&self, index: usize, mut convert: impl FnMut(Tensor) -> Result<T>) -> Result<Parts<T>> {
        let weights = self.weights.under(&format!("{}.{index}.", self.family.layers));
        let mut parts = Vec::new();
        for (place, (name, [shape, bias_shape])) in self.family.parts.iter().zip(self.shape.parts()).enumerate() {
            let weight = weights.tensor(&format!("{name}.weight"), &shape)?;
            let bias = match place {
                1..=3 if !self.qkv_bias => Tensor::filled(Element::F32, bias_shape, |_| ())?,
                _ => weights.tensor(&format!("{name}.bias"), &bias_shape)?,
            };
            parts.push([convert(weight)?, convert(bias)?]);
        }
        Ok(parts.try_into().unwrap_or_else(|_| unreachable!("there is a shape for every name")))
    }

    /// A causal stack takes any number of tokens, so that a short text costs little.
    fn input(&self, graph: &mut Graph) -> Node {
        graph.input(&[Some(1), (!self.family.causal).then_some(self.tokens), Some(self.shape.width)])
    }

    fn resident(&self, arithmetic: Arithmetic) -> Result<Engine> {
        let mut graph = Graph::default();
        let mut x = self.input(&mut graph);
        for index in 0..self.shape.layers {
            let parts = self.parts(index, |tensor| Ok(graph.weight(tensor)))?;
            x = layer(&mut graph, &self.shape, x, parts, self.family.causal, self.first_only && self.is_last(index));
        }
        Program::compile(&self.runtime, graph, &[x], arithmetic).map(Engine::Resident)
    }

    fn streamed(&self) -> Result<Engine> {
        let compile = |first_only| {
            let mut graph = Graph::default();
            let x = self.input(&mut graph);
            let parts = self.shape.parts().map(|part| part.map(|shape| graph.input(&shape)));
            let x = layer(&mut graph, &self.shape, x, parts, self.family.causal, first_only);
            Program::compile(&self.runtime, graph, &[x], Arithmetic::Float32)
        };
        let first_token_layer = self.first_only.then(|| compile(true)).transpose()?;
        Ok(Engine::Streamed { layer: compile(false)?, first_token_layer })
    }

    fn on_devices(&self, is_half: bool) -> Result<Engine> {
        let Shape { layers, width, heads, norm_eps, activation, .. } = self.shape;
        let activation = match activation {
            Activation::Gelu => "gelu",
            Activation::GeluTanh => "gelu_tanh",
            Activation::QuickGelu => "quick_gelu",
        };
        let form =
            LayerForm { layers, tokens: self.tokens, width, heads, activation, norm_eps, first_only: self.first_only };
        let weights = |index| {
            let parts = self.parts(index, Tensor::into_floats)?;
            Ok(parts.as_flattened().iter().map(|part| part.values().to_vec()).collect())
        };
        let torch = self.runtime.devices.as_ref().and_then(|it| it.torch.as_ref()).expect("it found the devices");
        // Not on the pool, where waiting for helpers would mean taking up pictures that wait for this.
        let copies = std::thread::scope(|threads| {
            let (form, weights) = (&form, &weights);
            let load = |device| threads.spawn(move || torch.load_layers(form, weights, device, is_half));
            let loading: Vec<_> = self.runtime.devices()?.iter().map(String::as_str).map(load).collect();
            loading.into_iter().map(|thread| thread.join().expect("it gives errors back")).collect::<Result<Vec<_>>>()
        });
        let model = |layers: Box<dyn Layers>| {
            move |pictures: &[Vec<f32>]| {
                let each = |all: Vec<f32>| all.chunks(all.len() / pictures.len()).map(<[f32]>::to_vec).collect();
                Ok(layers.forward(&pictures.concat())?.map(each))
            }
        };
        Batcher::new(copies?.into_iter().map(model), MOST_IN_A_BATCH).map(Engine::Devices)
    }

    fn in_integers(&self) -> Result<Engine> {
        fn linear([weight, bias]: &[Floats; 2]) -> Linear<'_> {
            Linear { weight: weight.values(), bias: bias.values() }
        }
        fn norm([weight, bias]: &[Floats; 2]) -> Norm<'_> {
            Norm { weight: weight.values(), bias: bias.values() }
        }
        let mut kernel = empty_kernel(&self.shape, self.family, self.fast_path).expect("`new` found the kernel to fit");
        for index in 0..self.shape.layers {
            let [norm1, query, key, value, out, norm2, fc1, fc2] = &self.parts(index, Tensor::into_floats)?;
            let [query, key, value, out, fc1, fc2] = [query, key, value, out, fc1, fc2].map(linear);
            let [norm1, norm2] = [norm1, norm2].map(norm);
            kernel.push_layer(&LayerWeights { norm1, query, key, value, out, norm2, fc1, fc2 });
        }
        Ok(Engine::Integers(Box::new(kernel)))
    }
}

fn empty_kernel(shape: &Shape, family: &Encoder, fast_path: FastPath) -> Option<kernel::Encoder> {
    let &Shape { width, heads, mlp_width, activation, norm_eps, .. } = shape;
    kernel::Encoder::new(kernel::Config { width, heads, mlp_width, activation, norm_eps }, fast_path.integers()?)
        .filter(|_| !family.causal)
}
