//! Living in someone else's process: settings, threads, memory and floating-point state.

pub mod budget;
pub mod caches;
pub mod code;
pub mod cpus;
pub mod environment;
pub mod exclusive;
pub mod float_env;
pub mod launcher;
pub mod linker;
pub mod loaded;
pub mod once;
pub mod openmp;
pub mod pages;
pub mod pool;
pub mod process;
pub mod report;
pub mod scheduler;
pub mod scratch;
pub mod settings;
pub mod shares;
pub mod temporary;
pub mod thread;
pub mod users;
