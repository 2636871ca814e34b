//! What `FMATMUL_VERBOSE` says.

use super::route::Decision;
use crate::host::float_env::shielded;
use crate::host::once::Once;
use crate::host::report::note;
use crate::host::{budget, settings::Settings};
use crate::view::Product;

/// More than there are pairs of a route and a reason.
const MOST_DECISIONS: usize = 128;

/// Once, at the first product.
pub fn announce(settings: &Settings) {
    static DONE: Once<()> = Once::new();
    let say = || {
        let (version, isa) = (env!("CARGO_PKG_VERSION"), settings.isa);
        let (threads, backend) = (budget::threads(settings.threads), settings.backend.name());
        note!("version {version}, instruction set {isa}, threads {threads}, back end {backend}");
        note!("BLAS: none in use so far; one is looked for when a product needs it");
    };
    DONE.get_or_init(|| shielded(say));
}

/// Once for each route and reason.
pub fn announce_decision(decision: Decision, product: &Product, members: usize) {
    static SEEN: [Once<Decision>; MOST_DECISIONS] = [const { Once::new() }; _];
    let say = || {
        let (Product { a, b, .. }, (m, k, n)) = (product, product.shape());
        let (route, reason) = (decision.route.name(), decision.reason);
        let batch = (members != 1).then(|| format!("a batch of {members} of "));
        note!(
            "route {route}: first taken by {} x {}, {}{m}x{k}x{n}: {reason}",
            a.kind,
            b.kind,
            batch.unwrap_or_default()
        );
        decision
    };
    // The search ends at this decision, or at the first free place, which it then takes.
    let _ = SEEN.iter().any(|seen| *seen.get_or_init(say) == decision);
}
