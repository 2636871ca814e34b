//! A fast matrix product for every shape, layout and Fortran kind.
//!
//! Linked into a program built by gfortran or LLVM flang, this crate replaces the runtime's `MATMUL`.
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
//! [`matmul_update`] computes `c ← α·a·b + β·c` in place, for one matrix or a [`Batch`].
//! A [`DeviceMatrix`] stays on the GPU from one product to the next.
//!
//! The `FMATMUL_*` environment variables apply to both.

mod backend;
mod copy;
mod dispatch;
mod door;
mod element;
mod host;
mod tiles;
mod tuning;
mod update;
mod view;

pub use door::rust::{
    Batch, BatchMut, DeviceElement, DeviceMatrix, Error, View, ViewMut, matmul, matmul_into,
    matmul_update,
};
pub use element::{Element, Extended, Quad};

/// For this project's own commands, tests and benchmarks. It may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::backend::Outcome;
    pub use crate::backend::device::opencl::{chosen_device as opencl_device, search::find_tiles};
    pub use crate::backend::loops;
    pub use crate::backend::{bits, sliced};
    pub use crate::dispatch::info::info;
    pub use crate::dispatch::route::{Decision, Route};
    pub use crate::dispatch::{
        Request, Shortcuts, Site, execute_batch, execute_batch_with, execute_update, execute_with,
    };
    pub use crate::door::flang::{Call, Descriptor, Dimension, Form, Terms};
    pub use crate::door::typed::TypedCall;
    pub use crate::element::{Category, Kind};
    pub use crate::host::float_env;
    pub use crate::host::launcher::rank;
    pub use crate::host::settings::{Backend, BlasChoice, Settings};
    pub use crate::tuning::{Cpu, CpuFamily, Tuning};
    pub use crate::update::{Batch, BatchError, Places, Scale, Series, Update};
    pub use crate::view::{Matrix, Product};
    pub use fmatmul_kernels::simd::Isa;

    /// The route that a product is offered to first.
    pub fn route(product: &Product, settings: &Settings) -> Route {
        crate::dispatch::route::first_choice(&(*product).into(), settings).route
    }

    /// Runs a product or an update under `settings`, and returns the route that it took.
    pub fn multiply(update: &(impl Into<Update> + Copy), settings: &Settings) -> Route {
        let request = Request::new(*update, Site::UNKNOWN);
        execute_with(&request, settings).route
    }
}
