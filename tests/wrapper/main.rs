//! Tests of the installed commands, `fmatmul-flang` and `fmatmul`, with real compilers.

#[path = "../support/mod.rs"]
mod support;

mod check;
mod code;
mod command_line;
mod effort;
mod explain;
mod fallback;
mod folder;
mod frame;
mod generated;
mod generator;
mod kernels;
mod known_shapes;
mod semantics;
