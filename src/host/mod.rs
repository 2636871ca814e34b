//! Living in someone else's process: settings, threads, memory and floating-point state.

pub mod budget;
pub mod caches;
pub mod exclusive;
pub mod float_env;
pub mod linker;
pub mod once;
pub mod pages;
pub mod pool;
pub mod process;
pub mod report;
pub mod scratch;
pub mod settings;
pub mod temporary;
