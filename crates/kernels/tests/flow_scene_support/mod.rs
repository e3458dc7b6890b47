//! What the tests of optical flow and of scene detection share: seeded pictures and the Python oracle.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use fastrand::Rng;
use tamis_core::Image;

/// A running `oracle.py`.
pub struct Oracle(Child);

impl Oracle {
    pub fn start() -> Self {
        let python = std::env::var_os("TAMIS_TEST_PYTHON").expect(
            "set TAMIS_TEST_PYTHON to a Python with opencv-python-headless and scenedetect, or run scripts/test",
        );
        let mut command = Command::new(python);
        command.args(["-c", include_str!("oracle.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(command.spawn().expect("TAMIS_TEST_PYTHON names a program"))
    }

    /// Calls a function of the oracle on an array of bytes and on `arguments`, the inside of a JSON list.
    pub fn ask(&mut self, function: &str, shape: &[usize], array: &[u8], arguments: &str) -> Vec<f64> {
        const STOPPED: &str = "the oracle stopped; its error is printed above";
        let (input, output) = (self.0.stdin.as_mut().unwrap(), self.0.stdout.as_mut().unwrap());
        writeln!(input, r#"["{function}", {shape:?}, [{arguments}]]"#).expect(STOPPED);
        input.write_all(array).expect(STOPPED);
        let mut count = [0; 8];
        output.read_exact(&mut count).expect(STOPPED);
        let mut reply = vec![[0; 8]; u64::from_le_bytes(count) as usize];
        output.read_exact(reply.as_flattened_mut()).expect(STOPPED);
        reply.into_iter().map(f64::from_le_bytes).collect()
    }
}

impl Drop for Oracle {
    fn drop(&mut self) {
        // Waiting closes the oracle's input, which ends it.
        let _ = self.0.wait();
    }
}

/// Runs tests of this binary again on the kernels that processors without AVX2 get.
pub fn rerun_on_portable_kernels(tests: &[&str]) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.arg("--exact").args(tests).env("TAMIS_PORTABLE_KERNELS", "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(&format!("ok. {} passed", tests.len())), "{report}");
}

pub fn noise(rng: &mut Rng, width: usize, height: usize) -> Image {
    let mut rgb = vec![0; 3 * width * height];
    rng.fill(&mut rgb);
    Image { width, height, rgb }
}

/// A smooth pattern with detail at several scales, which can be sampled anywhere.
pub struct Texture(Vec<[f32; 3]>);

impl Texture {
    pub fn new(rng: &mut Rng) -> Self {
        let wave = |index: i32| {
            let (frequency, angle) = (0.6 * 0.78_f32.powi(index), 2.4 * index as f32 + rng.f32());
            [frequency * angle.cos(), frequency * angle.sin(), 6.3 * rng.f32()]
        };
        Self((0..12).map(wave).collect())
    }

    /// Roughly from 0 to 255.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        128.0
            + 18.0
                * self.0.iter().map(|[along_x, along_y, phase]| (along_x * x + along_y * y + phase).sin()).sum::<f32>()
    }
}
