//! A fast matrix product for every shape, layout and Fortran kind.
//!
//! Linked into a program built by LLVM flang, this crate replaces the runtime's `MATMUL`.
//! From Rust, call [`matmul`] or [`matmul_into`] on strided [`View`]s:
//!
//! ```
//! use fmatmul::{View, matmul};
//!
//! let a = View::column_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2, 3)?;
//! let gram: Vec<f64> = matmul(a, a.transposed())?;
//! assert_eq!(gram, [35.0, 44.0, 44.0, 56.0]);
//! # Ok::<(), fmatmul::Error>(())
//! ```
//!
//! The `FMATMUL_*` environment variables apply to both.

mod backend;
mod copy;
mod dispatch;
mod door;
mod element;
mod host;
mod view;

pub use door::rust::{Error, View, ViewMut, matmul, matmul_into};
pub use element::{Element, Extended, Quad};

/// For this project's own commands, tests and benchmarks. It may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::backend::loops;
    pub use crate::backend::{bits, sliced};
    pub use crate::dispatch::info::info;
    pub use crate::dispatch::route::{Route, route};
    pub use crate::dispatch::{Request, execute_with};
    pub use crate::door::flang::{Call, Descriptor, Dimension, Form};
    pub use crate::element::{Category, Kind};
    pub use crate::host::float_env;
    pub use crate::host::settings::{Backend, BlasChoice, Settings};
    pub use crate::view::{Matrix, Product};
    pub use fmatmul_kernels::simd::Isa;

    /// Runs a product under `settings`, and returns the route that it took.
    pub fn multiply(product: &Product, settings: &Settings) -> Route {
        use crate::dispatch::profile::{File, Site};
        let site = Site {
            file: File::C(None),
            line: 0,
        };
        execute_with(
            &Request {
                product: *product,
                site,
                sum_in_double: false,
            },
            settings,
        )
    }
}
