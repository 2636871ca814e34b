//! The way of a product while the profile or verbose output is on.

use super::profile::{self, Class, ProfiledCall, Recorder, Ticket};
use super::route::{Decision, by_shape, first_choice};
use super::run::{Request, execute_with};
use super::shortcut::{Caller, RunProfiled};
use super::verbose;
use crate::backend::native::{Engine, small};
use crate::host::settings::{Profile, Settings};
use crate::view::Product;
use fmatmul_kernels::Epilogue;

/// Products of up to this many multiply-adds are sampled, like all that a shortcut takes. Larger ones
/// take over 1 µs on Ice Lake, where timing one adds 0.1 µs.
const SAMPLED_WORK: usize = 32 * 32 * 32;

#[inline]
pub fn is_on(settings: &Settings) -> bool {
    settings.verbose || settings.profile != Profile::Off
}

/// How shortcuts are to run their products, if there is a profile and nothing else to watch.
pub fn for_shortcuts(settings: &Settings) -> Option<RunProfiled> {
    (settings.profile != Profile::Off && !settings.verbose).then_some(run_shortcut)
}

/// # Safety
/// As for [`small::multiply`].
unsafe extern "C" fn run_shortcut(
    caller: &Caller,
    engine: &Engine,
    product: &Product,
    epilogue: &Epilogue,
) {
    let class = class(product, by_shape(product.shape()));
    let counted =
        profile::recorder().map(|recorder| (recorder, recorder.count(&caller.site, class)));
    // SAFETY: the caller's promise.
    let run = move || unsafe { multiply_small(engine, product, epilogue) };
    match counted {
        Some((recorder, ticket)) if ticket.is_timed() => {
            time_shortcut(recorder, ticket, caller, product, &run)
        }
        _ => run(),
    }
}

/// Out of line, like the next, so that the counting keeps its values in registers.
#[inline(never)]
unsafe fn multiply_small(engine: &Engine, product: &Product, epilogue: &Epilogue) {
    // SAFETY: the caller's promise.
    unsafe { small::multiply(*engine, product, epilogue) }
}

#[cold]
#[inline(never)]
fn time_shortcut(
    recorder: &Recorder,
    ticket: Ticket,
    caller: &Caller,
    product: &Product,
    run: &dyn Fn(),
) {
    let call = ProfiledCall {
        site: &caller.site,
        product,
        is_transposed: caller.is_transposed,
        class: class(product, by_shape(product.shape())),
    };
    recorder.sample(call, ticket, || {
        run();
        None
    });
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
    let call = ProfiledCall {
        site: &request.site,
        product,
        is_transposed: false,
        class: class(product, expected),
    };
    let run = || {
        taken = execute_with(request, settings);
        (taken != expected).then(|| class(product, taken))
    };
    match product.work() {
        ..=SAMPLED_WORK => recorder.sample(call, recorder.count(call.site, call.class), run),
        _ => recorder.time(call, run),
    }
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
