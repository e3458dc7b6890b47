//! A captioner on PyTorch, which may not be installed. Each device has a copy.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tamis_core::caption::{CaptionRequest, Captioner};
use tamis_core::torch::{TorchModel, TorchRuntime};
use tamis_core::{Error, Result};
use tamis_models::Runtime;

thread_local! {
    /// The time that this thread's last caption took on a device.
    pub static SPENT: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

pub struct Torch {
    pub torch: Option<Arc<dyn TorchRuntime>>,
    pub runtime: Arc<Runtime>,
    pub model: TorchModel,
}

impl Torch {
    pub fn check(&self) -> Result<&dyn TorchRuntime> {
        let torch = self.torch.as_deref().ok_or_else(|| Error::run("PyTorch can be reached only from Python"));
        let checked = torch.and_then(|torch| torch.check().map(|()| torch));
        checked.map_err(|error| error.at(format!("`{}` runs on PyTorch", self.model.name)))
    }

    pub fn load(&self) -> Result<Box<dyn Captioner>> {
        let (torch, devices) = (self.check()?, self.runtime.devices()?);
        if devices.is_empty() {
            return torch.load_captioner(&self.model);
        }
        let load = |device: &String| torch.load_captioner(&TorchModel { device: device.clone(), ..self.model.clone() });
        Ok(Box::new(Copies {
            idle: Mutex::new(devices.iter().map(load).collect::<Result<_>>()?),
            freed: Condvar::new(),
        }))
    }
}

struct Copies {
    idle: Mutex<Vec<Box<dyn Captioner>>>,
    freed: Condvar,
}

impl Captioner for Copies {
    fn caption(&self, request: &CaptionRequest) -> Result<Vec<String>> {
        let mut idle = self.idle.lock();
        self.freed.wait_while(&mut idle, |idle| idle.is_empty());
        let (copy, began) = (idle.remove(0), Instant::now());
        drop(idle);
        let captions = copy.caption(request);
        SPENT.set(began.elapsed());
        self.idle.lock().push(copy);
        self.freed.notify_one();
        captions
    }
}
