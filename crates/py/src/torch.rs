//! PyTorch models, through the `tamis._torch` package.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};
use tamis_core::caption::{CaptionRequest, Captioner, DEFAULT_PROMPT};
use tamis_core::torch::{BatchCaptioner, LayerForm, Layers, Prepared, TorchArchitecture, TorchModel, TorchRuntime};
use tamis_core::{Error, Result};

const PACKAGES: [&str; 4] = ["torch", "torchvision", "transformers", "PIL"];

pub struct Torch;

impl TorchRuntime for Torch {
    fn check(&self) -> Result<()> {
        Python::attach(|py| {
            let finder = py.import("importlib.util").map_err(Error::run)?;
            let is_missing = |name: &&str| finder.call_method1("find_spec", (name,)).is_ok_and(|spec| spec.is_none());
            PACKAGES.into_iter().find(is_missing).map_or(Ok(()), |name| {
                Err(Error::run(format!("the package `{name}` is not installed"))
                    .hint("install Tamis with its `torch` extra: `pip install 'tamis[torch]'`"))
            })
        })
    }

    fn devices(&self, kind: &str) -> Result<Vec<String>> {
        Python::attach(|py| py.import("tamis._torch.devices")?.call_method1("visible", (kind,))?.extract())
            .map_err(Error::run)
    }

    fn load_layers(
        &self,
        form: &LayerForm,
        weights: &dyn Fn(usize) -> Result<Vec<Vec<f32>>>,
        device: &str,
        is_half: bool,
    ) -> Result<Box<dyn Layers>> {
        let failed = |cause: PyErr| Error::run(format!("on the device `{device}`: {cause}"));
        let arguments = (serde_json::to_string(form).map_err(Error::run)?, device, is_half);
        let made =
            Python::attach(|py| py.import("tamis._torch.layers")?.call_method1("Layers", arguments).map(Bound::unbind));
        let layers = made.map_err(failed)?;
        for index in 0..form.layers {
            let tensors = weights(index)?;
            let added = Python::attach(|py| {
                let tensors: Vec<_> = tensors.iter().map(|it| PyByteArray::new(py, bytemuck::cast_slice(it))).collect();
                layers.call_method1(py, "add", (tensors,)).map(drop)
            });
            added.map_err(failed)?;
        }
        Ok(Box::new(TorchLayers(layers)))
    }

    fn load_captioner(&self, model: &TorchModel) -> Result<Box<dyn BatchCaptioner>> {
        let architecture = match model.architecture {
            TorchArchitecture::VideoBlip => "video_blip",
            TorchArchitecture::Chat => "chat",
        };
        let arguments = (architecture, &model.name, model.trust_remote_code, model.threads, &model.device);
        let loaded = Python::attach(|py| {
            PyResult::Ok(py.import("tamis._torch.captioners")?.call_method1("load_captioner", arguments)?.unbind())
        });
        let captioner = loaded.map_err(|cause| {
            Error::run(format!("cannot load `{}`: {cause}", model.name))
                .hint("check the model's name, or give a folder that holds it")
        })?;
        let default_prompt = (model.architecture == TorchArchitecture::Chat).then_some(DEFAULT_PROMPT);
        Ok(Box::new(TorchCaptioner { captioner, default_prompt }))
    }
}

struct TorchLayers(Py<PyAny>);

impl Layers for TorchLayers {
    fn forward(&self, tokens: &[f32]) -> Result<Option<Vec<f32>>> {
        let output = Python::attach(|py| -> PyResult<_> {
            let output =
                self.0.bind(py).call_method1("forward", (PyByteArray::new(py, bytemuck::cast_slice(tokens)),))?;
            Ok(output.cast::<PyBytes>().ok().map(|bytes| bytemuck::pod_collect_to_vec(bytes.as_bytes())))
        });
        output.map_err(|cause| Error::run(format!("the model failed: {cause}")))
    }
}

struct TorchCaptioner {
    captioner: Py<PyAny>,
    default_prompt: Option<&'static str>,
}

impl TorchCaptioner {
    fn attached<T>(&self, call: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| {
            // A `ValueError` is about this input, such as a prompt that is too long.
            call(self.captioner.bind(py)).map_err(|cause| match cause.is_instance_of::<PyValueError>(py) {
                true => Error::row(cause),
                false => Error::run(format!("the model failed: {cause}")),
            })
        })
    }

    fn ask(&self, method: &str, request: &CaptionRequest) -> Result<Py<PyAny>> {
        let decoding = serde_json::to_string(request.decoding).map_err(Error::run)?;
        self.attached(|captioner| {
            let (py, CaptionRequest { frames, prompt, system_prompt, count, seed, .. }) = (captioner.py(), request);
            let frames: Vec<_> = frames.iter().map(|it| (it.width, it.height, PyBytes::new(py, &it.rgb))).collect();
            let decoding = py.import("json")?.call_method1("loads", (decoding,))?;
            let arguments = (frames, prompt.or(self.default_prompt), system_prompt, count, seed, decoding);
            captioner.call_method1(method, arguments).map(Bound::unbind)
        })
    }
}

impl Captioner for TorchCaptioner {
    fn caption(&self, request: &CaptionRequest) -> Result<Vec<String>> {
        let captions = self.ask("caption", request)?;
        self.attached(|captioner| captions.extract(captioner.py()))
    }
}

impl BatchCaptioner for TorchCaptioner {
    fn prepare(&self, request: &CaptionRequest) -> Result<Prepared> {
        Ok(Box::new(self.ask("prepare", request)?))
    }

    fn write(&self, clips: &[Prepared]) -> Result<Option<Vec<Vec<String>>>> {
        let clips: Vec<_> = clips.iter().filter_map(|clip| clip.downcast_ref::<Py<PyAny>>()).collect();
        self.attached(|captioner| captioner.call_method1("write", (clips,))?.extract())
    }
}
