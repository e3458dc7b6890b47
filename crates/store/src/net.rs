//! The threads and connections that a plan's stores share. They start when first needed, so a fork inherits none.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use opendal::{HttpTransporter, OperationContext};
use opendal_http_transport_reqwest::ReqwestTransport;
use parking_lot::Mutex;
use tamis_core::{Error, Result};
use tokio::runtime::{Builder, Runtime};

use crate::object::Fetched;

/// Where an object keeps its blocks.
type Slot = Mutex<Option<Arc<Fetched>>>;

pub struct Net {
    threads: usize,
    /// Where nameless files go.
    scratch: PathBuf,
    runtime: OnceLock<Runtime>,
    context: OnceLock<Result<OperationContext>>,
    pub outage: OnceLock<Error>,
    /// The objects that have blocks on disk, oldest first.
    cached: Mutex<VecDeque<Weak<Slot>>>,
}

impl Net {
    pub fn new(threads: usize, scratch: PathBuf) -> Self {
        let (runtime, context, outage, cached) = Default::default();
        Self { threads, scratch, runtime, context, outage, cached }
    }

    pub fn runtime(&self) -> &Runtime {
        let mut builder = Builder::new_multi_thread();
        let builder = builder.worker_threads(self.threads).thread_name("tamis-store").enable_all();
        self.runtime.get_or_init(|| builder.build().expect("threads can be started"))
    }

    /// Runs `work` on this thread. Unlike the runtime's own, such calls may be nested.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let _inside = self.runtime().enter();
        pollster::block_on(tokio::task::unconstrained(work))
    }

    pub fn context(&self) -> Result<OperationContext> {
        let make = || {
            let client = reqwest::Client::builder().connect_timeout(crate::bucket::CONNECT_TIME).build();
            let client = client.map_err(|cause| Error::run(format!("cannot set up connections: {cause}")))?;
            Ok(OperationContext::new().with_http_transport(HttpTransporter::new(ReqwestTransport::new(client))))
        };
        self.context.get_or_init(make).clone()
    }

    pub fn scratch_file(&self) -> Result<File> {
        let folder = &self.scratch;
        fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map_err(Error::writing(folder))
    }

    /// Notes an object that now has blocks on disk. Steps that hold many rows would otherwise keep a file for each.
    pub fn now_cached(&self, object: Weak<Slot>) {
        let mut cached = self.cached.lock();
        cached.retain(|known| known.strong_count() > 0);
        cached.push_back(object);
        let oldest = (cached.len() > 64 + 4 * self.threads).then(|| cached.pop_front()?.upgrade()).flatten();
        drop(cached);
        oldest.inspect(|oldest| *oldest.lock() = None);
    }
}

impl Drop for Net {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
