//! The queue that gathers work from all clips into batches for devices.

use std::cell::Cell;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tamis_core::{Error, ErrorKind, Result};

/// How long a thread of the pool that has no other work waits before it looks for some again.
const NAP: Duration = Duration::from_millis(1);

thread_local! {
    static SPENT: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The time that devices have spent for this thread's calls since it last asked.
pub fn device_time() -> Duration {
    SPENT.take()
}

/// An input, and where its result goes with its share of the device's time.
type Request<T, U> = (T, mpsc::Sender<(Result<U>, Duration)>);

/// Each device has a thread, which takes whatever is waiting.
pub struct Batcher<T, U> {
    requests: mpsc::Sender<Request<T, U>>,
}

fn serve<T, U>(
    model: impl Fn(&[T]) -> Result<Option<Vec<U>>>,
    mut most: usize,
    requests: &Mutex<mpsc::Receiver<Request<T, U>>>,
) {
    let mut waiting = (Vec::new(), Vec::new());
    // How many are to be tried alone, since one of them has failed their batch.
    let mut suspects = 0;
    loop {
        if waiting.0.is_empty() {
            let requests = requests.lock();
            let Ok(first) = requests.recv() else { return };
            waiting.extend([first].into_iter().chain(requests.try_iter()).take(most));
        }
        let (count, began) = (if suspects > 0 { 1 } else { waiting.0.len().min(most) }, Instant::now());
        let mut outputs = match model(&waiting.0[..count]) {
            Ok(None) if count > 1 => {
                most = count / 2;
                continue;
            }
            Err(error) if count > 1 && error.kind == ErrorKind::Row => {
                suspects = count;
                continue;
            }
            Ok(None) => Err(Error::run("the device has no memory left for one picture or clip")
                .hint("free it, or set `accelerator: cpu`")),
            other => other.map(|outputs| outputs.into_iter().flatten()),
        };
        suspects = suspects.saturating_sub(1);
        waiting.0.drain(..count);
        for reply in waiting.1.drain(..count) {
            let output = outputs.as_mut().map(|all| all.next().expect("one for each")).map_err(|error| error.clone());
            let _ = reply.send((output, began.elapsed() / count as u32));
        }
    }
}

impl<T: Send + 'static, U: Send + 'static> Batcher<T, U> {
    /// Each of the model's `copies` takes up to `most` inputs, and gives `None` if its memory does not hold them.
    pub fn new<M>(copies: impl IntoIterator<Item = M>, most: usize) -> Result<Self>
    where
        M: Fn(&[T]) -> Result<Option<Vec<U>>> + Send + 'static,
    {
        let (requests, queue) = mpsc::channel();
        let queue = Arc::new(Mutex::new(queue));
        for model in copies {
            let (thread, queue) = (std::thread::Builder::new().stack_size(16 << 20), queue.clone());
            thread.name("tamis-device".into()).spawn(move || serve(model, most, &queue)).map_err(Error::run)?;
        }
        Ok(Self { requests })
    }

    /// Meanwhile a thread of the pool goes on with other frames and clips, which fills the next batch.
    pub fn call(&self, input: T) -> Result<U> {
        let (reply, result) = mpsc::channel();
        self.requests.send((input, reply)).map_err(Error::run)?;
        loop {
            let patience = match rayon::yield_local() {
                Some(rayon::Yield::Executed) => Duration::ZERO,
                Some(rayon::Yield::Idle) => NAP,
                None => Duration::MAX,
            };
            match result.recv_timeout(patience) {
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

    /// The sizes of the batches that `model` is given for the numbers below 10, and its results.
    fn served(model: fn(&[u8]) -> Result<Option<Vec<u8>>>) -> (Vec<usize>, Vec<Option<u8>>) {
        let ((requests, queue), sizes) = (mpsc::channel(), Mutex::new(Vec::new()));
        let ask = |number| {
            let (reply, result) = mpsc::channel();
            requests.send((number, reply)).unwrap();
            result
        };
        let results: Vec<_> = (0..10).map(ask).collect();
        drop(requests);
        serve(|numbers| (sizes.lock().push(numbers.len()), model(numbers)).1, 8, &queue.into());
        (sizes.into_inner(), results.iter().map(|it| it.recv().unwrap().0.ok()).collect())
    }

    #[test]
    fn a_batch_that_does_not_fit_is_halved() {
        let (sizes, results) = served(|numbers| Ok((numbers.len() <= 3).then(|| numbers.to_vec())));
        assert_eq!((sizes, results), (vec![8, 4, 2, 2, 2, 2, 2], (0..10).map(Some).collect()));
    }

    #[test]
    fn a_bad_input_fails_alone() {
        let (sizes, results) =
            served(|it| if it.contains(&2) { Err(Error::row("bad")) } else { Ok(Some(it.to_vec())) });
        assert_eq!(sizes, [8, 1, 1, 1, 1, 1, 1, 1, 1, 2]);
        assert_eq!(results, (0..10).map(|it| (it != 2).then_some(it)).collect::<Vec<_>>());
    }
}
