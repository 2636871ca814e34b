//! The Fortran module and the C header, from an installation, with every compiler.

#[allow(dead_code, reason = "only its mock libraries are needed")]
#[path = "../gpu/rig.rs"]
mod rig;
#[path = "../support/mod.rs"]
mod support;

mod builds;
mod compiler;
mod examples;
mod machine;
mod programs;
