//! The GPU route in real programs, against a mock of CUDA. `scripts/gpu-test` uses a real card.

mod failures;
mod guest;
mod products;
mod resident;
mod rig;
mod routing;
mod scenarios;
mod streamed;
#[path = "../support/mod.rs"]
mod support;
