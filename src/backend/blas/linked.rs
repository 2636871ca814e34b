//! The OpenBLAS that the cargo feature `openblas` links at build time.

use blas_src as _;
use std::ffi::c_void;

macro_rules! linked {
    ($($function:ident)*) => {
        // Only the addresses are taken here. Whoever calls one gives it its type.
        unsafe extern "C" {
            $(fn $function();)*
        }

        pub fn address(name: &str) -> Option<*const c_void> {
            match name {
                $(stringify!($function) => Some($function as *const c_void),)*
                _ => None,
            }
        }
    };
}

linked! {
    sgemm_ dgemm_ cgemm_ zgemm_ sgemv_ dgemv_ cgemv_ zgemv_
    ssyrk_ dsyrk_ csyrk_ zsyrk_ cherk_ zherk_ isamax_
    openblas_get_num_threads openblas_get_parallel openblas_get_config openblas_get_corename
}
