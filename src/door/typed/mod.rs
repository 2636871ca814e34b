//! The door for a wrapper that knows a statement's type, one of the BLAS's, and has checked its shapes.
//! Addresses come in registers, and the rest in one small record.

mod call;
mod exports;
mod record;

pub use call::TypedCall;
