//! The budget of the steps that hold many rows.

use std::path::PathBuf;

#[derive(Debug)]
pub struct Memory {
    /// For the whole process, in bytes.
    pub limit: u64,
    /// Where what does not fit goes. It is made when it is first needed.
    pub spill_folder: PathBuf,
}

impl Memory {
    /// Without a `limit`, it follows from the machine.
    pub fn new(limit: Option<u64>, spill_folder: PathBuf) -> Self {
        Self { limit: limit.unwrap_or(4 << 30), spill_folder }
    }
}
