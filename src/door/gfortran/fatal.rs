//! Stopping the program as libgfortran does, in its words and with its exit status.

use super::descriptor::{Descriptor, Dimension};
use super::threads::require_thread_functions;
use crate::host::linker::weak_function;
use crate::host::report;
use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fmt, ptr};

// Both are out of reach in a C program, and where Python has loaded libgfortran for one module alone.
weak_function!(
    fn runtime_error() -> unsafe extern "C" fn(*const c_char, ...) = "_gfortran_runtime_error"
);
weak_function!(
    /// Prints the text of `errno` too.
    fn os_error() -> unsafe extern "C" fn(*const c_char) = "_gfortran_os_error"
);

const OS_ERROR_STATUS: c_int = 1;
const RUNTIME_ERROR_STATUS: c_int = 2;

#[cold]
pub fn stop(message: fmt::Arguments<'_>) -> ! {
    // Every entry point can get here, and no product pays for it.
    require_thread_functions();
    if let Some(report) = runtime_error() {
        let mut buffer = [0; 256];
        let text = report::format_into(&mut buffer, message, 0);
        // SAFETY: a printf format, and the C string that it takes.
        unsafe { report(c"%s".as_ptr(), text.as_ptr()) };
    }
    report::line(format_args!("Fortran runtime error: {message}"));
    exit(RUNTIME_ERROR_STATUS)
}

#[cold]
pub fn no_memory(size_overflows: bool) -> ! {
    let message = match size_overflows {
        true => c"Integer overflow in xmallocarray",
        false => c"Memory allocation failed in xmallocarray",
    };
    if let Some(report) = os_error() {
        // SAFETY: this thread's `errno`, and a C string.
        unsafe {
            *libc::__errno_location() = libc::ENOMEM;
            report(message.as_ptr());
        }
    }
    let message = message.to_string_lossy();
    report::line(format_args!(
        "Operating system error: Cannot allocate memory\n{message}"
    ));
    exit(OS_ERROR_STATUS)
}

fn exit(status: c_int) -> ! {
    // SAFETY: no preconditions. It runs libgfortran's destructor, which flushes Fortran's units.
    unsafe { libc::exit(status) }
}

/// A result in place whose shape is not the product's. A vector is one column.
pub struct Mismatch {
    pub rank: u8,
    pub is_logical: bool,
    pub found: [usize; 2],
    pub wanted: [usize; 2],
}

impl Mismatch {
    /// Without `-fcheck=bounds`, gfortran fills a corner of a result that is too large, and old programs
    /// count on that. Past the end of one that is too small we never write.
    #[cold]
    pub fn stop_unless_tolerated(&self) {
        static BOUNDS_ARE_UNCHECKED: AtomicBool = AtomicBool::new(false);
        let Self { found, wanted, .. } = self;
        let writes_nothing = wanted.contains(&0);
        if !writes_nothing && (found[0] < wanted[0] || found[1] < wanted[1]) {
            stop(format_args!("{self}"));
        }
        if !BOUNDS_ARE_UNCHECKED.load(Relaxed) {
            self.show_to_libgfortran();
            BOUNDS_ARE_UNCHECKED.store(true, Relaxed);
        }
    }

    /// Only libgfortran knows whether `-fcheck=bounds` is on. So its own MATMUL, where the process has
    /// one, gets these shapes with an empty sum: it either stops the program or writes zeros to one word.
    fn show_to_libgfortran(&self) {
        #[repr(C)]
        struct Full(Descriptor, [Dimension; 2]);
        type Matmul = unsafe extern "C" fn(*mut Full, *mut Full, *mut Full, c_int, c_int, usize);

        let name = match self.is_logical {
            true => c"_gfortran_matmul_l4",
            false => c"_gfortran_matmul_i4",
        };
        // SAFETY: a C string. Null is `None`, and anything else is that function.
        let Some(matmul): Option<Matmul> =
            (unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, name.as_ptr())) })
        else {
            return;
        };
        let mut word = 0u32;
        let base = ptr::from_mut(&mut word).cast();
        let array = |rank, extents: [usize; 2]| {
            let header = Descriptor {
                base,
                element_bytes: size_of::<u32>(),
                rank,
                ..Descriptor::default()
            };
            let dimension = |extent| Dimension {
                stride: 0,
                lower_bound: 1,
                upper_bound: extent as isize,
            };
            Full(header, extents.map(dimension))
        };
        let mut result = array(self.rank, self.found);
        let mut a = array(2, [self.wanted[0], 0]);
        let mut b = array(self.rank, [0, self.wanted[1]]);
        // SAFETY: valid descriptors, whose every element is `word`. The zeros decline an external BLAS.
        unsafe { matmul(&mut result, &mut a, &mut b, 0, 0, 0) };
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axis = usize::from(self.found[0] == self.wanted[0]);
        let (dimension, found, wanted) = (axis + 1, self.found[axis], self.wanted[axis]);
        if !self.is_logical {
            return write!(
                f,
                "Array bound mismatch for dimension {dimension} of array ({found}/{wanted}) "
            );
        }
        write!(f, "Incorrect extent in return array in MATMUL intrinsic")?;
        if self.rank == 2 {
            write!(f, " for dimension {dimension}")?;
        }
        write!(f, ": is {found}, should be {wanted}")
    }
}
