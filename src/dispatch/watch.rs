//! The way of a product while the profile or verbose output is on.

use super::profile::{self, Class};
use super::route::{Decision, first_choice};
use super::run::{Request, execute_with};
use super::verbose;
use crate::host::settings::{Profile, Settings};
use crate::view::Product;

#[inline]
pub fn is_on(settings: &Settings) -> bool {
    settings.verbose || settings.profile != Profile::Off
}

#[inline(never)]
pub fn execute(request: &Request, settings: &Settings) {
    if settings.verbose {
        verbose::announce(settings);
    }
    let decision = match settings.profile {
        Profile::Off => execute_with(request, settings),
        _ => execute_profiled(request, settings),
    };
    if settings.verbose {
        verbose::announce_decision(decision, &request.update.product);
    }
}

#[inline]
fn execute_profiled(request: &Request, settings: &Settings) -> Decision {
    let Some(recorder) = profile::recorder() else {
        return execute_with(request, settings);
    };
    let product = &request.update.product;
    let expected = first_choice(&request.update, settings);
    let mut taken = expected;
    recorder.record(&request.site, product, class(product, expected), || {
        taken = execute_with(request, settings);
        (taken != expected).then(|| class(product, taken))
    });
    taken
}

#[inline]
fn class(product: &Product, decision: Decision) -> Class {
    Class {
        kinds: [product.a.kind, product.b.kind],
        route: decision.route.name(),
        reason: decision.reason,
    }
}
