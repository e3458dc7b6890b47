//! Media on their way into a table. In a column, each is a descriptor whose address only this run answers, so that
//! Paimon copies it piece by piece, and no bytes from the data can pass for one.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use paimon::spec::BlobDescriptor;
use parking_lot::Mutex;
use tamis_core::Result;
use tamis_core::storage::Ranged;
use tamis_io::{Blob, Place};

pub struct Loans {
    /// The files that their step has begun.
    pub begun: super::Begun,
    prefix: String,
    next: AtomicU64,
    open: Mutex<HashMap<u64, Arc<Blob>>>,
}

/// Its descriptor is answered for as long as it lasts.
pub struct Loan {
    loans: Arc<Loans>,
    number: u64,
    pub size: u64,
}

impl Default for Loans {
    fn default() -> Self {
        Self {
            begun: Default::default(),
            prefix: format!("lent://{:016x}/", fastrand::u64(..)),
            next: 0.into(),
            open: Mutex::default(),
        }
    }
}

impl Loan {
    /// The address in its descriptor, and where another process finds its bytes.
    pub fn place(&self) -> Option<(String, Place)> {
        Some((format!("{}{}", self.loans.prefix, self.number), self.loans.open.lock().get(&self.number)?.place()?))
    }
}

impl Loans {
    /// Those of another process, by their addresses.
    pub fn taken_over(blobs: Vec<(String, Blob)>) -> Self {
        let mut loans = Self::default();
        for (address, blob) in blobs {
            let (prefix, number) = address.rsplit_once('/').unwrap_or_default();
            loans.prefix = format!("{prefix}/");
            loans.open.get_mut().insert(number.parse().unwrap_or_default(), blob.into());
        }
        loans
    }

    /// The descriptor of `blob`, whose loan joins `held`.
    pub fn lend(self: &Arc<Self>, blob: Arc<Blob>, held: &mut Vec<Loan>) -> Result<Vec<u8>> {
        let (size, number) = (blob.size()?, self.next.fetch_add(1, Relaxed));
        self.open.lock().insert(number, blob);
        held.push(Loan { loans: self.clone(), number, size });
        Ok(BlobDescriptor::new(format!("{}{number}", self.prefix), 0, size as i64).serialize())
    }

    pub fn blob_at(&self, address: &str) -> Option<Arc<Blob>> {
        let number = address.strip_prefix(&self.prefix)?.parse().ok()?;
        self.open.lock().get(&number).cloned()
    }

    pub fn blob_of(&self, cell: &[u8]) -> Option<Arc<Blob>> {
        let descriptor = BlobDescriptor::is_blob_descriptor(cell).then(|| BlobDescriptor::deserialize(cell))?;
        self.blob_at(descriptor.ok()?.uri())
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.loans.open.lock().remove(&self.number);
    }
}
