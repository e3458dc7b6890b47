//! A graph and its text in OpenVINO's IR format. OpenVINO infers all shapes but those of inputs and constants.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use crate::files::{Element, Tensor};

/// The output of one operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Node(usize);

struct Operation {
    kind: &'static str,
    opset: u8,
    attributes: String,
    inputs: Vec<Node>,
    constant: Option<Range<usize>>,
}

/// The memory behind a graph's constants. It does not move, and must outlive whatever is compiled from the graph.
#[derive(Default)]
pub(super) struct Constants {
    tensors: Vec<Tensor>,
    literals: Vec<Box<[i64]>>,
}

impl Constants {
    pub fn release(&self) {
        self.tensors.iter().for_each(Tensor::release);
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    operations: Vec<Operation>,
    inputs: Vec<Node>,
    constants: Constants,
    /// Equal literals share a node, since compiling takes time for each.
    literal_nodes: HashMap<(&'static str, Vec<u8>), Node>,
}

/// A finished graph. Its tensors are named `input0`, `output0` and so on.
pub(super) struct Ir {
    pub xml: String,
    /// IR locates constants by their offsets in one buffer. That buffer is the stretch of addresses that holds them
    /// all, gaps included, so none of them is copied.
    pub addresses: Range<usize>,
    pub constants: Constants,
    pub input_count: usize,
}

impl Graph {
    pub(super) fn operation(&mut self, kind: &'static str, opset: u8, attributes: &str, inputs: &[Node]) -> Node {
        let (attributes, inputs) = (attributes.to_owned(), inputs.to_vec());
        self.operations.push(Operation { kind, opset, attributes, inputs, constant: None });
        Node(self.operations.len() - 1)
    }

    /// The next float32 input. A dimension of `None` may change between runs.
    pub fn input<D: Copy + Into<Option<usize>>>(&mut self, shape: &[D]) -> Node {
        let node = self.operation("Parameter", 1, &format!(r#"element_type="f32" shape="{}""#, dims(shape)), &[]);
        self.inputs.push(node);
        node
    }

    fn constant(&mut self, element: &str, shape: &[usize], bytes: &[u8]) -> Node {
        let node = self.operation("Const", 1, &format!(r#"element_type="{element}" shape="{}""#, dims(shape)), &[]);
        let start = bytes.as_ptr().expose_provenance();
        self.operations[node.0].constant = Some(start..start + bytes.len());
        node
    }

    /// A float32 constant, whichever way `tensor` is stored.
    pub fn weight(&mut self, tensor: Tensor) -> Node {
        let element = match tensor.element {
            Element::F32 => "f32",
            Element::F16 => "f16",
            Element::Bf16 => "bf16",
        };
        let node = self.constant(element, &tensor.shape, tensor.bytes());
        self.constants.tensors.push(tensor);
        if element == "f32" { node } else { self.operation("Convert", 1, r#"destination_type="f32""#, &[node]) }
    }

    fn literal(&mut self, element: &'static str, shape: &[usize], bytes: &[u8]) -> Node {
        let key = (element, bytes.to_vec());
        if let Some(&node) = self.literal_nodes.get(&key) {
            return node;
        }
        let mut words = vec![0i64; bytes.len().div_ceil(8)].into_boxed_slice();
        let copy = &mut bytemuck::cast_slice_mut(&mut words)[..bytes.len()];
        copy.copy_from_slice(bytes);
        let node = self.constant(element, shape, copy);
        self.constants.literals.push(words);
        self.literal_nodes.insert(key, node);
        node
    }

    pub(super) fn integers(&mut self, values: &[i64]) -> Node {
        self.literal("i64", &[values.len()], bytemuck::cast_slice(values))
    }

    pub(super) fn number(&mut self, value: f32) -> Node {
        self.literal("f32", &[], &value.to_ne_bytes())
    }

    pub(super) fn finish(mut self, outputs: &[Node]) -> Ir {
        for &output in outputs {
            self.operation("Result", 1, "", &[output]);
        }
        let spans = self.operations.iter().filter_map(|operation| operation.constant.clone());
        let addresses = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
        let (mut layers, mut edges) = (String::new(), String::new());
        for (id, Operation { kind, opset, attributes, inputs, constant }) in self.operations.iter().enumerate() {
            let place = constant.as_ref().map_or(String::new(), |constant| {
                format!(r#"offset="{}" size="{}""#, constant.start - addresses.start, constant.len())
            });
            let _ = write!(layers, r#"<layer id="{id}" name="n{id}" type="{kind}" version="opset{opset}">"#);
            let _ = write!(layers, "<data {attributes} {place}/><input>");
            for (port, &Node(from)) in inputs.iter().enumerate() {
                let from_port = self.operations[from].inputs.len();
                let _ = write!(layers, r#"<port id="{port}"/>"#);
                let _ = write!(
                    edges,
                    r#"<edge from-layer="{from}" from-port="{from_port}" to-layer="{id}" to-port="{port}"/>"#
                );
            }
            layers += "</input>";
            if *kind != "Result" {
                let name = |role, nodes: &[Node]| {
                    nodes.iter().position(|node| node.0 == id).map(|index| format!(r#"names="{role}{index}""#))
                };
                let name = name("input", &self.inputs).or_else(|| name("output", outputs)).unwrap_or_default();
                let _ = write!(layers, r#"<output><port id="{}" precision="FP32" {name}/></output>"#, inputs.len());
            }
            if *kind == "Convert" {
                // Keeps 16-bit weights at that size in memory.
                layers += r#"<rt_info><attribute name="decompression" version="0"/></rt_info>"#;
            }
            layers += "</layer>";
        }
        let xml = format!(r#"<net name="tamis" version="11"><layers>{layers}</layers><edges>{edges}</edges></net>"#);
        Ir { xml, addresses, constants: self.constants, input_count: self.inputs.len() }
    }
}

fn dims<D: Copy + Into<Option<usize>>>(shape: &[D]) -> String {
    let text = |&dim: &D| dim.into().map_or("?".to_owned(), |dim| dim.to_string());
    shape.iter().map(text).collect::<Vec<_>>().join(",")
}
