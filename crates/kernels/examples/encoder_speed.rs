//! Times the encoder on one thread, with seeded weights in the shapes of common vision transformers.
//!
//! `cargo run --release -p tamis-kernels --example encoder_speed [MODEL…]`

use std::time::Instant;

use tamis_kernels::encoder::{Activation, Config, Encoder, Integers, Keep, LayerWeights, Linear, Norm};

/// Name, tokens, width, layers, activation, and the tokens that the model's head reads.
const MODELS: [(&str, usize, usize, usize, Activation, Keep); 4] = [
    ("vit-b", 197, 768, 12, Activation::Gelu, Keep::FirstToken),
    ("clip-l", 257, 1024, 24, Activation::QuickGelu, Keep::FirstToken),
    ("siglip-b", 196, 768, 12, Activation::GeluTanh, Keep::All),
    ("smolvlm", 1024, 768, 12, Activation::GeluTanh, Keep::All),
];
const RUNS: usize = 5;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = |len: usize, size: f32| (0..len).map(|_| (rng.f32() - 0.5) * size).collect::<Vec<_>>();
    let cases = MODELS
        .into_iter()
        .flat_map(|model| [Integers::Int16, Integers::WideInt16, Integers::Int8].map(|integers| (model, integers)));
    for ((name, tokens, width, layers, activation, keep), integers) in cases {
        if !wanted.is_empty() && !wanted.iter().any(|model| model == name) {
            continue;
        }
        let config = Config { width, heads: width / 64, mlp_width: 4 * width, activation, norm_eps: 1e-5 };
        let Some(mut encoder) = Encoder::new(config, integers) else { continue };
        let (values, ones) = (random(12 * width * width, 0.1), vec![1.0; width]);
        let linear =
            |from: usize, to: usize| Linear { weight: &values[from * width * width..to * width * width], bias: &[] };
        let norm = Norm { weight: &ones, bias: &values[..width] };
        let [query, key, value, out] = [0, 1, 2, 3].map(|index| linear(index, index + 1));
        let weights =
            LayerWeights { norm1: norm, query, key, value, out, norm2: norm, fc1: linear(4, 8), fc2: linear(8, 12) };
        let packing = seconds(|| (0..layers).for_each(|_| encoder.push_layer(&weights)));

        let input = random(tokens * width, 2.0);
        let mut times = [(); RUNS].map(|()| seconds(|| encoder.forward(&mut input.clone(), keep)));
        times.sort_by(f64::total_cmp);
        let (best, median) = (times[0], times[RUNS / 2]);
        let operations = 2 * layers * tokens * width * (12 * width + 2 * tokens);
        let rate = operations as f64 / median / 1e9;
        println!(
            "{name:9} {integers:?} {median:.4} s per image (best {best:.4}), {rate:.0} nominal GOP/s, packed in {packing:.2} s"
        );
    }
}

/// The thread's CPU time where Linux reports it, so that other work on the machine does not count; else wall time.
fn seconds(work: impl FnOnce()) -> f64 {
    let cpu_nanoseconds = || {
        // Yielding brings the kernel's count up to date.
        std::thread::yield_now();
        std::fs::read_to_string("/proc/thread-self/schedstat").ok()?.split(' ').next()?.parse::<f64>().ok()
    };
    let (cpu, wall) = (cpu_nanoseconds(), Instant::now());
    work();
    cpu.zip(cpu_nanoseconds()).map_or(wall.elapsed().as_secs_f64(), |(start, end)| (end - start) / 1e9)
}
