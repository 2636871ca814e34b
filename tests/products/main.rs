//! The native engine and the loops against an independent reference, on every instruction set that
//! this CPU has. Needs no flang and no BLAS, so it also runs under emulation.

#[path = "../trial/mod.rs"]
mod trial;

mod api;
mod batch_api;
mod batches;
mod exact;
mod held;
mod rounding;
mod routing;
mod thin;
mod updates;

use fmatmul::internals::{Backend, Isa, Settings};

/// The native back end, for each instruction set.
fn engines(threads: usize) -> impl Iterator<Item = Settings> {
    Isa::available().map(move |isa| Settings {
        backend: Backend::Native,
        threads: Some(threads),
        isa,
        ..Settings::default()
    })
}

/// Of the widest tiles. Emulated AVX-512 has them at 64 bytes too.
fn register_bytes(settings: &Settings) -> usize {
    match settings.isa.to_string().contains("512") {
        true => 64,
        false => settings.isa.vector_bytes(),
    }
}
