//! Everything about running flang: asking it for its jobs, and replaying them.

mod compile;
mod job;
pub mod libtool;
mod mark;
mod plan;

pub use crate::wrapper::scratch::Scratch;
pub use plan::FlangJobs;
