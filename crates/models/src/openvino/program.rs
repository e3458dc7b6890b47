//! A compiled graph that many threads run at once, each on one core, over one copy of the weights.

use std::ffi::CString;
use std::sync::{Once, OnceLock, mpsc};
use std::time::Duration;

use openvino_sys as ov;
use parking_lot::Mutex;
use tamis_core::Result;

use super::ffi::{Owned, check, lend, load_library};
use super::graph::{Constants, Graph, Ir, Node};
use crate::Runtime;

/// How often the pages of the checkpoint are given back while OpenVINO repacks them.
const RELEASE_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Float32,
    Bfloat16,
}

pub(crate) struct Input<'a> {
    shape: Vec<usize>,
    values: &'a [f32],
}

impl<'a> Input<'a> {
    pub fn new(shape: &[usize], values: &'a [f32]) -> Self {
        assert_eq!(shape.iter().product::<usize>(), values.len(), "input of shape {shape:?}");
        Self { shape: shape.to_vec(), values }
    }

    /// `[1, tokens, width]`.
    pub fn tokens(values: &'a [f32], width: usize) -> Self {
        Self::new(&[1, values.len() / width, width], values)
    }
}

// Fields are dropped in this order: each needs those below it.
pub(crate) struct Program {
    idle_requests: Mutex<Vec<Owned<ov::ov_infer_request_t>>>,
    compiled: Owned<ov::ov_compiled_model_t>,
    _core: Owned<ov::ov_core_t>,
    constants: Constants,
    input_names: Vec<CString>,
    output_names: Vec<CString>,
    first_run: Once,
}

impl Program {
    pub fn compile(runtime: &Runtime, graph: Graph, outputs: &[Node], arithmetic: Arithmetic) -> Result<Self> {
        static IS_SAFE: OnceLock<Result<()>> = OnceLock::new();
        load_library(runtime)?;
        IS_SAFE.get_or_init(switch_off_shared_kernels).clone()?;
        Self::for_threads(runtime.threads, graph, outputs, arithmetic)
    }

    fn for_threads(threads: usize, graph: Graph, outputs: &[Node], arithmetic: Arithmetic) -> Result<Self> {
        let Ir { xml, addresses, constants, input_count } = graph.finish(outputs);
        let core = configured_core(threads, arithmetic)?;
        // SAFETY: each object is paired with its `free`. OpenVINO reads `weights` only at the offsets in `xml`,
        // which are those of `constants`, and these outlive the compiled model.
        let compiled = releasing(&constants, || unsafe {
            let start = std::ptr::with_exposed_provenance(addresses.start);
            let weights = lend(ov::ov_element_type_e::U8, &[addresses.len()], start)?;
            let (core, text) = (core.get(), xml.as_ptr().cast());
            let read = |out| ov::ov_core_read_model_from_memory_buffer(core, text, xml.len(), weights.get(), out);
            let model = Owned::new(read, ov::ov_model_free)?;
            let compile = |out| ov::ov_core_compile_model(core, model.get(), c"CPU".as_ptr(), 0, out);
            Owned::new(compile, ov::ov_compiled_model_free)
        })?;
        let names = |role, count| (0..count).map(|index| c_string(&format!("{role}{index}"))).collect();
        Ok(Self {
            idle_requests: Mutex::default(),
            compiled,
            _core: core,
            constants,
            input_names: names("input", input_count),
            output_names: names("output", outputs.len()),
            first_run: Once::new(),
        })
    }

    /// Compiles a float32 graph from one input of `[1, tokens, width]` to one output.
    pub fn on_tokens(
        runtime: &Runtime,
        tokens: usize,
        width: usize,
        build: impl FnOnce(&mut Graph, Node) -> Result<Node>,
    ) -> Result<Self> {
        let mut graph = Graph::default();
        let input = graph.input(&[1, tokens, width]);
        let output = build(&mut graph, input)?;
        Self::compile(runtime, graph, &[output], Arithmetic::Float32)
    }

    /// Runs a program that has one output.
    pub fn apply(&self, inputs: &[Input]) -> Result<Vec<f32>> {
        Ok(self.run(inputs)?.swap_remove(0))
    }

    pub fn run(&self, inputs: &[Input]) -> Result<Vec<Vec<f32>>> {
        // A reused request still points at its last inputs, so every one of them must be replaced.
        assert_eq!(inputs.len(), self.input_names.len());
        let idle = self.idle_requests.lock().pop();
        let request = idle.map_or_else(|| self.new_request(), Ok)?;
        // SAFETY: no other thread has the request, and it has finished before the borrowed inputs go. OpenVINO does
        // not write to inputs.
        unsafe {
            for (name, input) in self.input_names.iter().zip(inputs) {
                let tensor = lend(ov::ov_element_type_e::F32, &input.shape, input.values.as_ptr().cast())?;
                check(ov::ov_infer_request_set_tensor(request.get(), name.as_ptr(), tensor.get()))?;
            }
            // A synchronous call is tied to a stream by its thread's number, so two callers could queue for one
            // stream while another is idle. An asynchronous one takes any free stream.
            check(ov::ov_infer_request_start_async(request.get()))?;
            check(ov::ov_infer_request_wait(request.get()))?;
        }
        let outputs = self.output_names.iter().map(|name| read_output(&request, name)).collect();
        self.idle_requests.lock().push(request);
        // Some weights are repacked only now.
        self.first_run.call_once(|| self.constants.release());
        outputs
    }

    fn new_request(&self) -> Result<Owned<ov::ov_infer_request_t>> {
        // SAFETY: a compiled model may make requests on any thread.
        unsafe {
            let create = |out| ov::ov_compiled_model_create_infer_request(self.compiled.get(), out);
            Owned::new(create, ov::ov_infer_request_free)
        }
    }
}

/// Two streams that plan the same product at once may choose different layouts for its weights. The cache of
/// OpenVINO's oneDNN (3.13) then gives one of them the other's kernel, and all its results are wrong. Each stream has
/// a cache of its own, so little is lost without that one.
///
/// Its size can be set only by a variable, which is read at the first product. PyTorch's oneDNN reads it too, so it
/// must not stay.
fn switch_off_shared_kernels() -> Result<()> {
    const CAPACITY: &str = "ONEDNN_PRIMITIVE_CACHE_CAPACITY";
    let mut graph = Graph::default();
    let [x, weight] = [(); 2].map(|()| graph.input(&[2, 2]));
    // OpenVINO reads no graph without a constant.
    let bias = graph.number(1.0);
    let product = graph.linear(x, [weight, bias]);
    let given = std::env::var_os(CAPACITY);
    // SAFETY: Rust's readers hold its lock. For C's this is as any change to `os.environ`, which the process's Python
    // libraries make freely.
    unsafe {
        std::env::set_var(CAPACITY, "0");
        let compiled = Program::for_threads(1, graph, &[product], Arithmetic::Float32);
        given.map_or_else(|| std::env::remove_var(CAPACITY), |value| std::env::set_var(CAPACITY, value));
        compiled.map(drop)
    }
}

/// A core per program: the bindings can set properties only on a core, and programs compile side by side.
fn configured_core(threads: usize, arithmetic: Arithmetic) -> Result<Owned<ov::ov_core_t>> {
    let threads = threads.to_string();
    let properties = [
        (c"INFERENCE_PRECISION_HINT", if arithmetic == Arithmetic::Bfloat16 { "bf16" } else { "f32" }),
        // As many streams as threads gives each stream one thread.
        (c"NUM_STREAMS", &threads),
        (c"INFERENCE_NUM_THREADS", &threads),
        (c"ENABLE_HYPER_THREADING", "YES"),
        (c"ENABLE_CPU_PINNING", "NO"),
    ];
    // SAFETY: the core is paired with its `free`, and the strings outlive the calls.
    unsafe {
        let core = Owned::new(|out| ov::ov_core_create(out), ov::ov_core_free)?;
        for (key, value) in properties {
            check(ov::ov_core_set_property(core.get(), c"CPU".as_ptr(), key.as_ptr(), c_string(value).as_ptr()))?;
        }
        Ok(core)
    }
}

/// Runs `work`, which reads `constants`, without ever having all of them resident beside OpenVINO's own copy.
fn releasing<T>(constants: &Constants, work: impl FnOnce() -> T) -> T {
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while done.recv_timeout(RELEASE_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                constants.release();
            }
            constants.release();
        });
        let _working = working;
        work()
    })
}

fn read_output(request: &Owned<ov::ov_infer_request_t>, name: &CString) -> Result<Vec<f32>> {
    let (mut data, mut count) = (std::ptr::null_mut(), 0);
    // SAFETY: the request has finished, and every output of a graph is float32 and not empty.
    unsafe {
        let get = |out| ov::ov_infer_request_get_tensor(request.get(), name.as_ptr(), out);
        let tensor = Owned::new(get, ov::ov_tensor_free)?;
        check(ov::ov_tensor_get_size(tensor.get(), &raw mut count))?;
        check(ov::ov_tensor_data(tensor.get(), &raw mut data))?;
        Ok(std::slice::from_raw_parts(data.cast::<f32>(), count).to_vec())
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names and numbers hold no NUL")
}
