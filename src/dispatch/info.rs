//! What `fmatmul info` and `FMATMUL_VERBOSE` say.

use super::blas;
use super::route::Route;
use crate::backend::device;
use crate::host::once::Once;
use crate::host::report::note;
use crate::host::{budget, settings::Settings};
use crate::view::Product;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The text of `fmatmul info`. It opens the BLAS.
pub fn info() -> String {
    let settings = Settings::of_process();
    let mut lines = vec![
        format!("version: {VERSION}"),
        format!("instruction set: {}", settings.isa),
        format!("threads: {}", budget::threads(settings.threads)),
        format!("back end: {}", settings.backend.name()),
    ];
    lines.extend(blas::describe(settings));
    lines.push(format!("GPU: {}", device::describe(settings)));
    lines.join("\n") + "\n"
}

/// Once, at the first product.
pub fn announce(settings: &Settings) {
    static DONE: Once<()> = Once::new();
    DONE.get_or_init(|| {
        let (threads, backend) = (budget::threads(settings.threads), settings.backend.name());
        note!(
            "version {VERSION}, instruction set {}, threads {threads}, back end {backend}",
            settings.isa
        );
        note!("BLAS: none in use so far; one is looked for when a product needs it");
    });
}

/// Once for each route.
pub fn announce_route(route: Route, product: &Product) {
    static SEEN: AtomicU32 = AtomicU32::new(0);
    let bit = 1 << route as u32;
    if SEEN.load(Relaxed) & bit == 0 && SEEN.fetch_or(bit, Relaxed) & bit == 0 {
        let (Product { a, b, .. }, (m, k, n)) = (product, product.shape());
        note!(
            "route {}: first taken by {} x {}, {m}x{k}x{n}",
            route.name(),
            a.kind,
            b.kind
        );
    }
}
