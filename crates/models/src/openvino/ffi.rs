//! Loading the library, its errors, and ownership of its objects.

use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};

use openvino_sys as ov;
use parking_lot::Mutex;
use tamis_core::{Error, Result};

use crate::Runtime;

pub(crate) fn load_library(runtime: &Runtime) -> Result<()> {
    // The bindings would let two threads load it at once, and unload the first one's copy.
    static LOADING: Mutex<()> = Mutex::new(());
    let _only_thread = LOADING.lock();
    let Some(library) = runtime.openvino_libs.as_deref().and_then(c_library) else {
        return Err(Error::run("OpenVINO is not installed").hint("install it with `pip install openvino`"));
    };
    ov::library::load_from(library).map_err(|cause| {
        Error::run(format!("cannot load OpenVINO: {cause}")).hint("update it with `pip install --upgrade openvino`")
    })
}

/// The wheel has the library only under a versioned name.
fn c_library(folder: &Path) -> Option<PathBuf> {
    let mut entries = folder.read_dir().ok()?.flatten();
    entries.find(|entry| entry.file_name().to_string_lossy().starts_with("libopenvino_c.")).map(|entry| entry.path())
}

pub(super) fn check(status: ov::ov_status_e) -> Result<()> {
    if status == ov::ov_status_e::OK {
        return Ok(());
    }
    // SAFETY: the message is null or a C string that the caller must free.
    let detail = unsafe {
        let message = ov::ov_get_last_err_msg();
        let detail = (!message.is_null()).then(|| CStr::from_ptr(message).to_string_lossy().into_owned());
        ov::ov_free(message);
        detail.unwrap_or_else(|| format!("{status:?}"))
    };
    Err(Error::run(format!("OpenVINO failed: {}", detail.split_whitespace().collect::<Vec<_>>().join(" "))))
}

/// An OpenVINO object that is freed on drop.
pub(super) struct Owned<T> {
    pointer: *mut T,
    free: unsafe fn(*mut T),
}

// SAFETY: OpenVINO's objects are not tied to a thread.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: sharing hands out only a raw pointer, whose users answer for what they do with it.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Owned<T> {
    /// # Safety
    /// On success, `create` must store an object that `free` frees.
    pub unsafe fn new(create: impl FnOnce(*mut *mut T) -> ov::ov_status_e, free: unsafe fn(*mut T)) -> Result<Self> {
        let mut pointer = std::ptr::null_mut();
        check(create(&raw mut pointer))?;
        Ok(Self { pointer, free })
    }

    pub fn get(&self) -> *mut T {
        self.pointer
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: `new` paired the object with its `free`.
        unsafe { (self.free)(self.pointer) }
    }
}

/// A tensor over memory that stays ours.
///
/// # Safety
/// Whatever OpenVINO reads through the tensor must be valid at that time.
pub(super) unsafe fn lend(
    element: ov::ov_element_type_e,
    shape: &[usize],
    data: *const c_void,
) -> Result<Owned<ov::ov_tensor_t>> {
    let mut dims: Vec<i64> = shape.iter().map(|&dim| dim as i64).collect();
    let shape = ov::ov_shape_t { rank: dims.len() as i64, dims: dims.as_mut_ptr() };
    // SAFETY: the shape is copied during the call, and the caller answers for `data`.
    unsafe {
        Owned::new(|out| ov::ov_tensor_create_from_host_ptr(element, shape, data.cast_mut(), out), ov::ov_tensor_free)
    }
}
