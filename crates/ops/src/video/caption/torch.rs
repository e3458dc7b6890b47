//! A captioner on PyTorch, which may not be installed. Each device has a copy.

use std::sync::Arc;

use tamis_core::caption::{CaptionRequest, Captioner};
use tamis_core::torch::{BatchCaptioner, Prepared, TorchModel, TorchRuntime};
use tamis_core::{Error, Result};
use tamis_models::{Batcher, Runtime};

pub const CLIPS_IN_A_BATCH: usize = 32;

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
            return Ok(torch.load_captioner(&self.model)?);
        }
        let load = |device: &String| torch.load_captioner(&TorchModel { device: device.clone(), ..self.model.clone() });
        let copies = devices.iter().map(|device| load(device).map(Arc::from)).collect::<Result<Vec<_>>>()?;
        let model = |copy: &Arc<dyn BatchCaptioner>| {
            let copy = copy.clone();
            move |clips: &[Prepared]| copy.write(clips)
        };
        let batcher = Batcher::new(copies.iter().map(model), CLIPS_IN_A_BATCH)?;
        Ok(Box::new(Batched { first: copies[0].clone(), batcher }))
    }
}

struct Batched {
    first: Arc<dyn BatchCaptioner>,
    batcher: Batcher<Prepared, Vec<String>>,
}

impl Captioner for Batched {
    fn caption(&self, request: &CaptionRequest) -> Result<Vec<String>> {
        self.batcher.call(self.first.prepare(request)?)
    }
}
