//! The limit on what an archive unpacks to, with all that is packed inside it.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tamis_core::{Error, Result};

const FREE_BYTES: u64 = 256 << 20;
const RATIO: u64 = 200;

/// The bytes that may still be unpacked.
#[derive(Clone)]
pub struct Allowance(Arc<AtomicU64>);

impl Allowance {
    /// A pipe has no size, and no limit.
    pub fn of(size: Option<u64>) -> Self {
        Self(Arc::new(size.map_or(u64::MAX, |size| size.saturating_mul(RATIO).saturating_add(FREE_BYTES)).into()))
    }

    /// Whether so much is left.
    pub fn check(&self, bytes: u64) -> Result<()> {
        if bytes < self.0.load(Relaxed) {
            return Ok(());
        }
        Err(Error::row(format!("it unpacks to more than the limit of 256 MiB plus {RATIO} times its size"))
            .hint("if you trust it, unpack it first"))
    }

    /// Asking for too much spends all, so that nothing more is unpacked.
    pub fn spend(&self, bytes: u64) -> Result<()> {
        self.0.update(Relaxed, Relaxed, |left| left.saturating_sub(bytes));
        self.check(0)
    }

    /// Spends the sizes that an archive declares, which its library holds it to.
    pub fn spend_all(&self, sizes: impl Iterator<Item = u64>) -> Result<()> {
        self.spend(sizes.fold(0, u64::saturating_add))
    }
}

pub struct Metered<R>(pub R, pub Allowance);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(out)?;
        self.1.spend(length as u64).map(|()| length).map_err(io::Error::other)
    }
}
