//! Which of the CPU's instructions may be used.

use std::sync::LazyLock;

/// Whether the CPU has AVX-512, and `ONEDNN_MAX_CPU_ISA`, which OpenVINO obeys too, does not rule it out.
pub fn has_avx512() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        let is_ruled_out = std::env::var("ONEDNN_MAX_CPU_ISA").is_ok_and(|it| it.to_uppercase().starts_with("AVX2"));
        cfg_select! {
            target_arch = "x86_64" => { !is_ruled_out && is_x86_feature_detected!("avx512f") }
            _ => { false }
        }
    });
    *ANSWER
}

/// Whether the CPU has Intel's matrix unit for bfloat16, for which the standard library has no stable test.
pub fn has_amx() -> bool {
    cfg_select! {
        target_arch = "x86_64" => { has_avx512() && std::arch::x86_64::__cpuid_count(7, 0).edx >> 22 & 1 == 1 }
        _ => { false }
    }
}
