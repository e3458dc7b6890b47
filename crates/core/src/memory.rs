//! The budget of the steps that hold many rows.

use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

#[derive(Debug)]
pub struct Memory {
    /// For the whole process, in bytes.
    pub limit: u64,
    /// Where what does not fit goes. It is made when it is first needed.
    pub spill_folder: PathBuf,
    /// How many steps and look-up tables share the limit.
    pub holders: AtomicUsize,
}

impl Memory {
    /// Without a `limit`, it is half of what the machine, or the process's cgroup, allows.
    pub fn new(limit: Option<u64>, spill_folder: PathBuf) -> Self {
        Self { limit: limit.unwrap_or_else(|| allowed() / 2), spill_folder, holders: AtomicUsize::new(0) }
    }
}

fn allowed() -> u64 {
    let mut system = System::new().expect("a supported system");
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let cgroup = sysinfo::get_current_pid().ok().and_then(|own| {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
        system.process(own)?.cgroup_limits()
    });
    cgroup.map_or(system.total_memory(), |limits| limits.total_memory.min(system.total_memory()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_limit_follows_from_the_machine() {
        assert!((64 << 20..1 << 46).contains(&Memory::new(None, PathBuf::new()).limit));
        assert_eq!(Memory::new(Some(5), PathBuf::new()).limit, 5);
    }
}
