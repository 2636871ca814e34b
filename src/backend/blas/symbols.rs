//! The functions of one library, by name.

use libloading::os::unix::Library as Handle;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem;

/// A function that takes nothing and gives a number. Where that has 64 bits, its low half is enough.
pub type Query = unsafe extern "C" fn() -> c_int;

#[derive(Clone, Copy)]
pub enum Symbols<'a> {
    /// A shared library, and those that it depends on.
    Shared(&'a Handle),
    #[cfg(feature = "openblas")]
    Linked,
}

impl Symbols<'_> {
    pub fn address(self, name: &str) -> Option<*const c_void> {
        match self {
            // SAFETY: every symbol has an address.
            Self::Shared(handle) => unsafe { handle.get(name) }.ok().map(|symbol| *symbol),
            #[cfg(feature = "openblas")]
            Self::Linked => super::linked::address(name),
        }
    }

    /// Under the plain name, or with the suffix of some ILP64 builds.
    fn either_address(self, name: &str) -> Option<*const c_void> {
        self.address(name)
            .or_else(|| self.address(&format!("{name}64_")))
    }

    pub fn has(self, name: &str) -> bool {
        self.either_address(name).is_some()
    }

    /// # Safety
    /// `F` must be the type of a pointer to this function, and the library must stay loaded.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*const c_void>()) };
        // SAFETY: the caller's promise.
        (self.either_address(name)).map(|address| unsafe { mem::transmute_copy(&address) })
    }

    /// What a function says, or nothing if it is absent.
    ///
    /// # Safety
    /// It must take no arguments, and return a C string.
    pub unsafe fn text(self, name: &str) -> String {
        // SAFETY: the caller's promise.
        unsafe {
            let query = self.function::<unsafe extern "C" fn() -> *const c_char>(name);
            query.map_or("".into(), |query| {
                CStr::from_ptr(query()).to_string_lossy().into()
            })
        }
    }
}
