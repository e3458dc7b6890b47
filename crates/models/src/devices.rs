//! The GPUs or NPUs that models run on, and the queue that gathers pictures from all clips into batches for them.

use std::cell::Cell;
use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tamis_core::torch::{Accelerator, Layers, TorchRuntime};
use tamis_core::{Error, Result};

use crate::Notify;

/// Names PyTorch's devices, in place of all that are visible.
const VARIABLE: &str = "TAMIS_DEVICES";
const MOST_IN_A_BATCH: usize = 64;
/// How long a thread without other work waits before it looks for some again.
const NAP: Duration = Duration::from_millis(1);

thread_local! {
    static SPENT: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The time that devices have spent for this thread's calls since it last asked.
pub fn device_time() -> Duration {
    SPENT.take()
}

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

/// A picture's tokens, and where its result goes with its share of the device's time.
type Request = (Vec<f32>, mpsc::Sender<(Result<Vec<f32>>, Duration)>);

/// Each device has a thread, which takes whatever is waiting.
pub(crate) struct Batcher {
    requests: mpsc::Sender<Request>,
}

fn serve(layers: &dyn Layers, requests: &Mutex<mpsc::Receiver<Request>>) {
    let (mut most, mut waiting) = (MOST_IN_A_BATCH, VecDeque::new());
    loop {
        if waiting.is_empty() {
            let requests = requests.lock();
            let Ok(first) = requests.recv() else { return };
            waiting.extend([first].into_iter().chain(requests.try_iter()).take(most));
        }
        let (count, began) = (waiting.len().min(most), Instant::now());
        let tokens: Vec<_> = waiting.range(..count).map(|(tokens, _): &Request| &tokens[..]).collect();
        let output = match layers.forward(&tokens.concat()).transpose() {
            None if count > 1 => {
                most = count / 2;
                continue;
            }
            other => other.unwrap_or_else(|| {
                Err(Error::run("the device has no memory left for one picture")
                    .hint("free it, or set `accelerator: cpu`"))
            }),
        };
        for (place, (_, reply)) in waiting.drain(..count).enumerate() {
            let own = |all: &Vec<f32>| all[place * all.len() / count..][..all.len() / count].to_vec();
            let _ = reply.send((output.as_ref().map(own).map_err(Clone::clone), began.elapsed() / count as u32));
        }
    }
}

impl Batcher {
    pub fn new(copies: Vec<Box<dyn Layers>>) -> Result<Self> {
        let (requests, queue) = mpsc::channel();
        let queue = Arc::new(Mutex::new(queue));
        for layers in copies {
            let (thread, queue) = (std::thread::Builder::new().stack_size(16 << 20), queue.clone());
            thread.name("tamis-device".into()).spawn(move || serve(&*layers, &queue)).map_err(Error::run)?;
        }
        Ok(Self { requests })
    }

    /// Meanwhile this thread goes on with other frames and clips, which fills the next batch.
    pub fn forward(&self, tokens: Vec<f32>) -> Result<Vec<f32>> {
        let (reply, result) = mpsc::channel();
        self.requests.send((tokens, reply)).map_err(Error::run)?;
        loop {
            let has_worked = rayon::yield_local() == Some(rayon::Yield::Executed);
            match result.recv_timeout(if has_worked { Duration::ZERO } else { NAP }) {
                Ok((output, spent)) => {
                    SPENT.set(SPENT.get() + spent);
                    return output;
                }
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(cause) => return Err(Error::run(cause)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Doubles, and holds at most three pictures.
    struct Small(Arc<Mutex<Vec<usize>>>);

    impl Layers for Small {
        fn forward(&self, tokens: &[f32]) -> Result<Option<Vec<f32>>> {
            self.0.lock().push(tokens.len() / 2);
            Ok((tokens.len() <= 6).then(|| tokens.iter().map(|it| 2.0 * it).collect()))
        }
    }

    #[test]
    fn a_batch_that_does_not_fit_is_halved() {
        let ((requests, queue), sizes) = (mpsc::channel(), Arc::default());
        let ask = |number: u8| {
            let (reply, result) = mpsc::channel();
            requests.send((vec![number.into(), 1.0], reply)).unwrap();
            result
        };
        let results: Vec<_> = (0..10).map(ask).collect();
        drop(requests);
        serve(&Small(Arc::clone(&sizes)), &queue.into());
        assert_eq!(*sizes.lock(), [10, 5, 2, 2, 2, 2, 2]);
        assert!((0u8..).zip(results).all(|(number, it)| it.recv().unwrap().0.unwrap() == [f32::from(2 * number), 2.0]));
    }
}
