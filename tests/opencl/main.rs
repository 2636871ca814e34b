//! The OpenCL route: on a real device, which in CI is PoCL's, and on a mock loader that has faults.

#[path = "../support/mod.rs"]
mod support;
#[path = "../trial/mod.rs"]
mod trial;

mod cache;
mod choice;
mod device;
mod faults;
mod rig;
#[path = "../gpu/scenarios/mod.rs"]
mod scenarios;
