//! A model for single pictures on PyTorch, as an object of `tamis._torch.pictures`.

use std::sync::Arc;

use tamis_core::torch::TorchRuntime;
use tamis_core::{Build, Error, ErrorKind, Image, Interpreter, Result, Value};
use tamis_models::Runtime;

use crate::model;

pub struct Loader {
    host: Option<(Arc<dyn TorchRuntime>, Arc<dyn Interpreter>)>,
    pub runtime: Arc<Runtime>,
    pub name: String,
    trust_remote_code: bool,
    threads: usize,
}

impl Loader {
    pub fn new(name: &str, trust_remote_code: bool, build: &mut Build) -> Self {
        let (host, threads) = (build.host.torch.clone().zip(build.host.python.clone()), build.settings.threads);
        Self { host, runtime: model::runtime(build), name: name.to_owned(), trust_remote_code, threads }
    }

    /// What `maker` gives for this model, on the first device.
    pub fn load(&self, maker: &str) -> Result<TorchObject> {
        let host = self.host.as_ref().ok_or_else(|| Error::run("PyTorch can be reached only from Python"));
        let checked = host.and_then(|(torch, python)| torch.check().map(|()| python.clone()));
        let python = checked.map_err(|error| error.at(format!("`{}` runs on PyTorch", self.name)))?;
        let device = self.runtime.devices()?.first().map_or("cpu", String::as_str);
        let arguments =
            vec![self.name.as_str().into(), self.trust_remote_code.into(), self.threads.into(), device.into()];
        let module = python.evaluate("__import__('importlib').import_module('tamis._torch.pictures')", &[]);
        let object = module.and_then(|object| TorchObject { python: python.clone(), object }.attempt(maker, arguments));
        let object = object.map_err(|cause| {
            Error::run(format!("cannot load `{}`: {}", self.name, cause.message))
                .hint("check the model's name, or give a folder that holds it")
        })?;
        Ok(TorchObject { python, object })
    }
}

pub struct TorchObject {
    python: Arc<dyn Interpreter>,
    object: Value,
}

impl TorchObject {
    fn attempt(&self, method: &str, arguments: Vec<Value>) -> Result<Value> {
        let names = [("it", self.object.clone()), ("method", method.into()), ("arguments", arguments.into())];
        self.python.evaluate("getattr(it, method)(*arguments)", &names.map(|(name, value)| (name.into(), value)))
    }

    /// Only a `ValueError` is about this input, such as a prompt that is too long.
    pub fn call(&self, method: &str, arguments: Vec<Value>) -> Result<Value> {
        self.attempt(method, arguments).map_err(|error| match error.kind {
            ErrorKind::Row if !error.message.starts_with("ValueError") => {
                Error::run(format!("the model failed: {error}"))
            }
            _ => error,
        })
    }
}

/// Its width, height and bytes.
pub fn frame(image: &Image) -> Value {
    Value::tuple(vec![image.width.into(), image.height.into(), Value::Bytes(Arc::new(image.rgb.clone().into()))])
}
