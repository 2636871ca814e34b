//! The pool, the lazy values and the step sharing with their unit tests, for Miri and the thread
//! sanitiser.

#![cfg(test)]
// The library, which uses the rest of these files, is not here.
#![allow(dead_code, unused_imports)]

mod host;
#[path = "../../../src/backend/native/steps.rs"]
mod steps;
