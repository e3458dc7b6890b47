//! What a step asks of each worker of a cluster.

use std::path::PathBuf;

use serde_json::Value as Json;

use crate::params::{Mistake, Params};
use crate::{Error, Result};

/// The parameters that say it, with Data-Juicer's older names for them.
pub const RESOURCES: [&str; 7] =
    ["num_cpus", "cpu_required", "num_gpus", "gpu_required", "memory", "mem_required", "num_proc"];

#[derive(Clone, Debug, Default)]
pub struct Demand {
    pub cpus: Option<f64>,
    pub gpus: Option<f64>,
    /// In bytes.
    pub memory: u64,
    /// The least and the most workers.
    pub workers: Option<[usize; 2]>,
    /// Whether it would use a GPU or an NPU.
    pub has_model: bool,
    /// Whether its model must run on a GPU or an NPU, or must not. By default it does if there is one.
    pub on_device: Option<bool>,
    pub is_python: bool,
    /// Those that it writes lasting files to.
    pub folders: Vec<PathBuf>,
}

fn number(given: &Json) -> Option<f64> {
    given.as_f64().or_else(|| given.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

/// A plain number counts gigabytes, as in Data-Juicer.
fn bytes(given: &Json) -> Option<u64> {
    match number(given) {
        Some(gigabytes) => (gigabytes >= 0.0).then_some((gigabytes * f64::from(1 << 30)) as u64),
        None => given.as_str()?.trim().parse().ok().map(|size: bytesize::ByteSize| size.as_u64()),
    }
}

impl Demand {
    /// `None` for -1, which leaves the number open.
    pub fn count(given: &Json) -> Result<Option<[usize; 2]>> {
        let listed = given.as_str().and_then(|text| serde_json::from_str::<Json>(text).ok());
        let given = listed.as_ref().unwrap_or(given);
        let items = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        let whole = |item| number(item).filter(|it| it.fract() == 0.0).map(|it| it as i64);
        match items.iter().map(whole).collect::<Option<Vec<_>>>().as_deref() {
            Some([-1]) => Ok(None),
            Some(&[count]) if count > 0 => Ok(Some([count as usize; 2])),
            Some(&[least, most]) if 0 < least && least <= most => Ok(Some([least as usize, most as usize])),
            _ => Err(Error::usage(format!("a number of workers is a whole number or `[least, most]`, not {given}"))),
        }
    }

    /// Takes what `params` say of it.
    pub fn read(&mut self, params: &Params, mistakes: &mut Vec<Mistake>) {
        for (key, given) in params.iter().filter(|(key, given)| RESOURCES.contains(&&***key) && !given.is_null()) {
            let amount = number(given).filter(|amount| *amount >= 0.0);
            let wrong = |takes: &str| Error::usage(format!("`{key}` takes {takes}, not {given}"));
            let read = match key.as_str() {
                "num_proc" => Self::count(given).map(|count| self.workers = count),
                "num_cpus" | "cpu_required" => {
                    amount.map(|cpus| self.cpus = (cpus > 0.0).then_some(cpus)).ok_or_else(|| wrong("a number"))
                }
                "num_gpus" | "gpu_required" => (amount.filter(|gpus| *gpus <= 1.0 || gpus.fract() == 0.0))
                    .map(|gpus| self.gpus = Some(gpus))
                    .ok_or_else(|| wrong("a whole number, or a share of one")),
                _ => bytes(given).map(|bytes| self.memory = bytes).ok_or_else(|| wrong("a size such as `2GB`")),
            };
            mistakes.extend(read.err().map(|error| Mistake::new(key, error)));
        }
    }
}
