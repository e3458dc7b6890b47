//! A Llama decoder. One graph reads the prompt and then one token at a time; keys and values are kept outside it.

use tamis_core::{Error, Result};

use crate::Runtime;
use crate::files::{Settings, Tensor};
use crate::openvino::{Arithmetic, Graph, Input, Node, Program};
use crate::transformer::Weights;

/// Added to the attention scores of later tokens and empty slots. Finite in bfloat16 too.
const MASKED: f32 = -1e30;
/// The past is padded to a multiple of this many tokens, because OpenVINO plans again whenever a shape changes.
const SLOT_STEP: usize = 32;

struct Shape {
    width: usize,
    mlp_width: usize,
    layers: usize,
    heads: usize,
    kv_heads: usize,
    head_width: usize,
    norm_eps: f32,
    rope_theta: f32,
}

impl Shape {
    fn read(config: &Settings) -> Result<Self> {
        let (width, heads) = (config.size("hidden_size", 4096)?, config.size("num_attention_heads", 32)?);
        let kv_heads = config.size("num_key_value_heads", heads)?;
        let rope = config.section("rope_parameters").unwrap_or_else(|| config.clone());
        let is_plain = heads.is_multiple_of(kv_heads)
            && config.get_or("model_type", "llama".to_owned())? == "llama"
            && config.get_or("hidden_act", "silu".to_owned())? == "silu"
            && !config.get_or("attention_bias", false)?
            && !config.get_or("mlp_bias", false)?
            && config.section("rope_scaling").is_none()
            && rope.get_or("rope_type", "default".to_owned())? == "default";
        if !is_plain {
            return Err(Error::run("its text model is not a plain Llama (SiLU, no biases, unscaled positions)")
                .hint("choose a SmolVLM2 model"));
        }
        Ok(Self {
            width,
            mlp_width: config.size("intermediate_size", 11008)?,
            layers: config.size("num_hidden_layers", 32)?,
            heads,
            kv_heads,
            head_width: config.size("head_dim", width / heads)?,
            norm_eps: config.get_or("rms_norm_eps", 1e-6)?,
            rope_theta: rope.get_or("rope_theta", 10000.0)?,
        })
    }
}

/// The keys and values of the tokens read so far.
#[derive(Clone, Default)]
pub(super) struct Memory {
    tokens: usize,
    /// Keys, then values, of each layer, as `[slots, kv_heads, head_width]`, so that a step only appends.
    layers: Vec<Vec<f32>>,
}

pub(super) struct Llama {
    shape: Shape,
    /// Most tokens of a prompt and its answer together.
    pub context: usize,
    words: Tensor,
    layers: Program,
    head: Program,
}

impl Llama {
    pub fn load(runtime: &Runtime, config: &Settings, weights: &Weights, arithmetic: Arithmetic) -> Result<Self> {
        let shape = Shape::read(config)?;
        let body = weights.under("model.text_model.");
        let words = body.matrix("embed_tokens", shape.width)?;
        let head = Program::on_tokens(runtime, 1, shape.width, |graph, x| {
            let norm = body.constant(graph, "norm.weight", &[shape.width])?;
            let x = graph.rms_norm(x, norm, shape.norm_eps);
            let (owner, table) =
                if weights.has("lm_head.weight") { (weights, "lm_head") } else { (&body, "embed_tokens") };
            owner.linear(graph, x, table, shape.width, false)
        })?;

        let mut graph = Graph::default();
        let mut x = graph.input(&[Some(1), None, Some(shape.width)]);
        let rotation = [(); 2].map(|()| graph.input(&[Some(1), None, Some(1), Some(shape.head_width)]));
        let mask = graph.input(&[Some(1), Some(1), None, None]);
        let mut outputs = Vec::new();
        for index in 0..shape.layers {
            let weights = body.under(&format!("layers.{index}."));
            let mut layer = Layer { graph: &mut graph, shape: &shape, weights };
            x = layer.attend(x, rotation, mask, &mut outputs)?;
            x = layer.feed_forward(x)?;
        }
        outputs.push(graph.slice(x, 1, -1, i64::MAX));
        let layers = Program::compile(runtime, graph, &outputs, arithmetic)?;
        Ok(Self { shape, context: config.size("max_position_embeddings", 2048)?, words, layers, head })
    }

    pub fn width(&self) -> usize {
        self.shape.width
    }

    /// Appends the embeddings of `ids` to `x`.
    pub fn embed(&self, ids: &[u32], x: &mut Vec<f32>) -> Result<()> {
        self.words.look_up(ids, x)
    }

    /// Reads the embedded tokens `x` into `memory`, and gives the logits of the token after them.
    pub fn read(&self, x: &[f32], memory: &mut Memory) -> Result<Vec<f32>> {
        let Shape { width, heads, kv_heads, head_width, .. } = self.shape;
        let (new, group) = (x.len() / width, heads / kv_heads);
        let [cos, sin] = self.rotation(memory.tokens..memory.tokens + new);
        let slots = memory.tokens.next_multiple_of(SLOT_STEP);
        let mut mask = vec![MASKED; group * new * (slots + new)];
        for (row, token) in mask.chunks_mut(slots + new).zip((0..new).cycle()) {
            row[..memory.tokens].fill(0.0);
            row[slots..=slots + token].fill(0.0);
        }
        let slot_width = kv_heads * head_width;
        memory.layers.resize(2 * self.shape.layers, Vec::new());
        memory.layers.iter_mut().for_each(|past| past.resize(slots * slot_width, 0.0));

        let mut inputs = vec![
            Input::tokens(x, width),
            Input::new(&[1, new, 1, head_width], &cos),
            Input::new(&[1, new, 1, head_width], &sin),
            Input::new(&[1, 1, group * new, slots + new], &mask),
        ];
        inputs.extend(memory.layers.iter().map(|past| Input::new(&[1, slots, kv_heads, head_width], past)));
        let outputs = self.layers.run(&inputs)?;
        for (past, added) in memory.layers.iter_mut().zip(&outputs) {
            past.truncate(memory.tokens * slot_width);
            past.extend(added);
        }
        memory.tokens += new;
        self.head.apply(&[Input::tokens(&outputs[memory.layers.len()], width)])
    }

    /// The cosines and sines of the rotary embedding, with the sines of each head's first half negated.
    fn rotation(&self, positions: std::ops::Range<usize>) -> [Vec<f32>; 2] {
        let half = self.shape.head_width / 2;
        let rates: Vec<f32> = (0..half).map(|i| 1.0 / self.shape.rope_theta.powf(i as f32 / half as f32)).collect();
        let (mut cos, mut sin) = (Vec::new(), Vec::new());
        for position in positions {
            for sign in [-1.0, 1.0] {
                cos.extend(rates.iter().map(|rate| (position as f32 * rate).cos()));
                sin.extend(rates.iter().map(|rate| sign * (position as f32 * rate).sin()));
            }
        }
        [cos, sin]
    }
}

struct Layer<'a> {
    graph: &'a mut Graph,
    shape: &'a Shape,
    weights: Weights,
}

impl Layer<'_> {
    fn norm(&mut self, x: Node, module: &str) -> Result<Node> {
        let weight = self.weights.constant(self.graph, &format!("{module}.weight"), &[self.shape.width])?;
        Ok(self.graph.rms_norm(x, weight, self.shape.norm_eps))
    }

    fn project(&mut self, x: Node, module: &str, shape: [usize; 2]) -> Result<Node> {
        let weight = self.weights.constant(self.graph, &format!("{module}.weight"), &shape)?;
        Ok(self.graph.project(x, weight))
    }

    /// Gives `[1, tokens, heads, head_width]`.
    fn project_heads(&mut self, x: Node, module: &str, heads: usize) -> Result<Node> {
        let projected = self.project(x, module, [heads * self.shape.head_width, self.shape.width])?;
        Ok(self.graph.reshape(projected, &[1, -1, heads as i64, self.shape.head_width as i64]))
    }

    fn rotate(&mut self, x: Node, [cos, sin]: [Node; 2]) -> Node {
        let half = self.shape.head_width as i64 / 2;
        let halves = [half, 0].map(|start| self.graph.slice(x, 3, start, start + half));
        let swapped = self.graph.concat(&halves, 3);
        let (straight, turned) = (self.graph.multiply(x, cos), self.graph.multiply(swapped, sin));
        self.graph.add(straight, turned)
    }

    /// Adds inputs for the past keys and values to the graph, and the new ones to `outputs`.
    fn attend(&mut self, x: Node, rotation: [Node; 2], mask: Node, outputs: &mut Vec<Node>) -> Result<Node> {
        let &Shape { width, heads, kv_heads, head_width, .. } = self.shape;
        let normed = self.norm(x, "input_layernorm")?;
        let query = self.project_heads(normed, "self_attn.q_proj", heads)?;
        let key = self.project_heads(normed, "self_attn.k_proj", kv_heads)?;
        let value = self.project_heads(normed, "self_attn.v_proj", kv_heads)?;
        let (query, key) = (self.rotate(query, rotation), self.rotate(key, rotation));
        outputs.extend([key, value]);

        let graph = &mut *self.graph;
        let [keys, values] = [key, value].map(|new| {
            let past = graph.input(&[Some(1), None, Some(kv_heads), Some(head_width)]);
            let all = graph.concat(&[past, new], 1);
            graph.swap_middle(all)
        });
        // Heads that share their keys count as more queries of one head, so keys and values are not repeated.
        let query = graph.swap_middle(query);
        let query = graph.reshape(query, &[1, kv_heads as i64, -1, head_width as i64]);
        let mixed = graph.attention(&[query, keys, values, mask], false);
        let mixed = graph.reshape(mixed, &[1, heads as i64, -1, head_width as i64]);
        let mixed = graph.join_heads(mixed, heads * head_width);
        let change = self.project(mixed, "self_attn.o_proj", [width, heads * head_width])?;
        Ok(self.graph.add(x, change))
    }

    fn feed_forward(&mut self, x: Node) -> Result<Node> {
        let &Shape { width, mlp_width, .. } = self.shape;
        let normed = self.norm(x, "post_attention_layernorm")?;
        let gate = self.project(normed, "mlp.gate_proj", [mlp_width, width])?;
        let gate = self.graph.silu(gate);
        let up = self.project(normed, "mlp.up_proj", [mlp_width, width])?;
        let hidden = self.graph.multiply(gate, up);
        let change = self.project(hidden, "mlp.down_proj", [width, mlp_width])?;
        Ok(self.graph.add(x, change))
    }
}
