//! What all models of a run share: where files come from, the thread budget and the arithmetic.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tamis_core::Result;
use tamis_kernels::cpu::{has_amx, has_avx512};
use tamis_kernels::encoder::Integers;

use crate::{Devices, Hub};

/// Receives messages for the user, such as the start of a download.
pub type Notify = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// The quickest arithmetic that this CPU has; see [`FastPath`].
    Fast,
    Float32,
}

/// What [`Precision::Fast`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum FastPath {
    /// OpenVINO in bfloat16.
    Bfloat16,
    /// Tamis's own 16-bit integer kernel.
    Int16,
    /// PyTorch in float16, on a GPU or an NPU.
    Float16,
    /// Float32, so there is nothing to gain from scoring again.
    None,
    /// Tamis's own 8-bit integer kernel, for the models that bear it.
    Int8,
    /// Tamis's own 16-bit integer kernel for AVX-512, with attention in bfloat16.
    WideInt16,
}

impl FastPath {
    /// The kernel that it stands for, if it is one of Tamis's own.
    pub(crate) fn integers(self) -> Option<Integers> {
        match self {
            Self::Int16 => Some(Integers::Int16),
            Self::WideInt16 => Some(Integers::WideInt16),
            Self::Int8 => Some(Integers::Int8),
            Self::Bfloat16 | Self::Float16 | Self::None => None,
        }
    }

    fn of_this_cpu() -> Self {
        #[cfg(target_arch = "x86_64")]
        if has_avx512() && is_x86_feature_detected!("avx512bf16") {
            // OpenVINO on AMX has several times the peak rate of VNNI.
            return if has_amx() { Self::Bfloat16 } else { Self::WideInt16 };
        } else if !has_avx512() && is_x86_feature_detected!("avx2") {
            return Self::Int16;
        }
        Self::None
    }
}

#[derive(Clone)]
pub struct Runtime {
    pub(crate) openvino_libs: Option<PathBuf>,
    pub(crate) threads: usize,
    pub(crate) notify: Notify,
    pub(crate) hub: Hub,
    pub(crate) fast_path: FastPath,
    pub(crate) devices: Option<Arc<Devices>>,
}

impl Runtime {
    /// Loads nothing. `openvino_libs` is the wheel's `openvino/libs` folder, if it is installed, and `threads` is
    /// how many calls may run at once.
    pub fn new(openvino_libs: Option<PathBuf>, threads: usize, notify: Notify) -> Self {
        let hub = Hub::from_variables(|name| std::env::var(name).ok());
        Self { openvino_libs, threads: threads.max(1), notify, hub, fast_path: FastPath::of_this_cpu(), devices: None }
    }

    /// Has the layers of vision towers run there, if there are any.
    #[must_use]
    pub fn with_devices(self, devices: Option<Arc<Devices>>) -> Self {
        Self { devices, ..self }
    }

    pub fn devices(&self) -> Result<&[String]> {
        self.devices.as_deref().map_or(Ok(&[]), Devices::all)
    }

    pub(crate) fn fast_path(&self) -> Result<FastPath> {
        Ok(if self.devices()?.is_empty() { self.fast_path } else { FastPath::Float16 })
    }

    /// Takes 8 bits where they are quicker. A score that is linear in the embedding bears them, and a probability
    /// does not.
    pub(crate) fn for_linear_scores(&self) -> Self {
        let gains = self.fast_path == FastPath::WideInt16;
        self.clone().with_fast_path(if gains { FastPath::Int8 } else { self.fast_path })
    }

    /// Replaces the hub that the environment describes.
    #[must_use]
    pub fn with_hub(self, hub: Hub) -> Self {
        Self { hub, ..self }
    }

    /// Replaces the fast path chosen for this CPU. One that the CPU lacks computes in float32.
    #[must_use]
    pub fn with_fast_path(self, fast_path: FastPath) -> Self {
        Self { fast_path, ..self }
    }
}
