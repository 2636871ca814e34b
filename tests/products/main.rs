//! The native engine and the loops against an independent reference, on every instruction set that
//! this CPU has. Needs no flang and no BLAS, so it also runs under emulation.

#[path = "../trial/mod.rs"]
mod trial;

mod aligned;
mod api;
mod batch_api;
mod batches;
mod exact;
mod held;
mod numbers;
mod rounding;
mod routing;
mod strips;
mod thin;
mod updates;
mod whole_vectors;
mod word_pairs;

use fmatmul::internals::{Backend, CpuFamily, Isa, Settings};

/// The native back end, for each instruction set.
fn engines(threads: usize) -> impl Iterator<Item = Settings> {
    Isa::available().map(move |isa| Settings {
        backend: Backend::Native,
        threads: Some(threads),
        isa,
        ..Settings::default()
    })
}

/// Those of 512 bits with Intel's thresholds, which alone use their strips, aligned dot tiles and word pairs.
fn intel_engines() -> impl Iterator<Item = Settings> {
    engines(1)
        .filter(|settings| register_bytes(settings) == 64)
        .map(|settings| Settings {
            tuning: CpuFamily::IntelAvx512.tuning(),
            ..settings
        })
}

/// Of the widest tiles. Emulated AVX-512 has them at 64 bytes too.
fn register_bytes(settings: &Settings) -> usize {
    match settings.isa.to_string().contains("512") {
        true => 64,
        false => settings.isa.vector_bytes(),
    }
}
