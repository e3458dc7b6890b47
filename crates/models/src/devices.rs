//! The GPUs or NPUs that models run on.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use tamis_core::torch::{Accelerator, TorchRuntime};
use tamis_core::{Error, Result};

use crate::Notify;

/// Names PyTorch's devices, in place of all that are visible.
const VARIABLE: &str = "TAMIS_DEVICES";

pub struct Devices {
    pub torch: Option<Arc<dyn TorchRuntime>>,
    wanted: Option<Accelerator>,
    notify: Notify,
    found: OnceLock<Result<Vec<String>>>,
}

/// The kind whose driver is there, unless the user has hidden its devices. Asking PyTorch would take seconds.
fn visible() -> Option<&'static str> {
    let kinds = [
        ("cuda", "/dev/nvidiactl", "CUDA_VISIBLE_DEVICES"),
        ("npu", "/dev/davinci_manager", "ASCEND_RT_VISIBLE_DEVICES"),
    ];
    let is_hidden = |variable: &str| std::env::var(variable).is_ok_and(|list| ["", "-1"].contains(&list.trim()));
    kinds.into_iter().find(|(_, driver, variable)| Path::new(driver).exists() && !is_hidden(variable)).map(|it| it.0)
}

impl Devices {
    pub fn new(torch: Option<Arc<dyn TorchRuntime>>, wanted: Option<Accelerator>, notify: Notify) -> Self {
        Self { torch, wanted, notify, found: OnceLock::new() }
    }

    fn torch(&self) -> Result<&dyn TorchRuntime> {
        let torch = self.torch.as_deref().ok_or_else(|| Error::run("PyTorch can be reached only from Python"))?;
        torch.check().map(|()| torch)
    }

    fn find(&self) -> Result<Vec<String>> {
        let kind = match (self.wanted, std::env::var(VARIABLE)) {
            (Some(Accelerator::Cpu), _) => None,
            (_, Ok(named)) => {
                self.torch().map_err(|error| error.at(VARIABLE))?;
                return Ok(named.split(',').map(|name| name.trim().to_owned()).filter(|it| !it.is_empty()).collect());
            }
            (Some(Accelerator::Cuda), _) => Some("cuda"),
            (Some(Accelerator::Npu), _) => Some("npu"),
            (None, _) => visible(),
        };
        let Some(kind) = kind else { return Ok(Vec::new()) };
        let why = match self.torch().and_then(|torch| torch.devices(kind)) {
            Ok(devices) if !devices.is_empty() => return Ok(devices),
            Ok(_) => "PyTorch finds no such device".to_owned(),
            Err(error) => error.to_string(),
        };
        (self.notify)(&format!("warning: models run on the CPU and not on `{kind}`: {why}"));
        Ok(Vec::new())
    }

    /// None stands for the CPU, without PyTorch.
    pub fn all(&self) -> Result<&[String]> {
        self.found.get_or_init(|| self.find()).as_deref().map_err(Clone::clone)
    }
}
