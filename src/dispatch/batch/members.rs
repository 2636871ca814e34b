//! Members that take the routes of single products: many, each on one thread, or few, each on all.

use crate::backend::native;
use crate::dispatch::route::{self, Decision, Route};
use crate::dispatch::run::{Request, execute_with};
use crate::dispatch::site::Site;
use crate::host::settings::Settings;
use crate::host::{budget, shares};
use crate::update::{Batch, Update};
use std::sync::OnceLock;

/// How many times as long a term of kind 10 or 16 takes as one of real(8), at the least: the ratio
/// of the tuning's `direct_x87_time` to its `engine_time`.
const WIDE_COST: usize = 32;

/// `reason` stands in for the route's own, unless an earlier choice declined.
pub fn run(update: &Update, settings: &Settings, reason: &'static str) -> Decision {
    let decision = execute_with(&Request::new(*update, Site::UNKNOWN), settings);
    match decision == route::first_choice(update, settings) {
        true => decision.route.because(reason),
        false => decision,
    }
}

pub fn one_by_one(batch: &Batch, settings: &Settings) -> Decision {
    spread(
        batch,
        batch.count,
        &batch.member(0),
        settings,
        &|index, settings| {
            run(
                &batch.member(index),
                settings,
                "each member of the batch takes it",
            )
        },
    )
}

/// Has `compute` do each of the batch's `pieces`, which are like `sample`. Returns the first's decision.
pub fn spread(
    batch: &Batch,
    pieces: usize,
    sample: &Update,
    settings: &Settings,
    compute: &(dyn Fn(usize, &Settings) -> Decision + Sync),
) -> Decision {
    let threads = threads(batch, sample, settings);
    // A last round that would leave threads idle is better divided inside its pieces.
    let (left, useful) = (
        pieces % threads,
        native::useful_threads(&sample.product, settings.tuning),
    );
    let together = if useful.min(threads) > left { left } else { 0 };
    let apart = if threads > 1 { pieces - together } else { 0 };
    let first = OnceLock::new();
    let compute = |index, settings: &Settings| {
        let decision = compute(index, settings);
        if index == 0 {
            first.get_or_init(|| decision);
        }
    };
    let alone = Settings {
        threads: Some(1),
        ..*settings
    };
    shares::run(threads, apart, &|range| {
        range.for_each(|index| compute(index, &alone))
    });
    (apart..pieces).for_each(|index| compute(index, settings));
    first.into_inner().expect("the batch is not empty")
}

fn threads(batch: &Batch, sample: &Update, settings: &Settings) -> usize {
    use Route::{Bits, Direct, Empty, Gram, Loops, Packed, Skinny, Sliced, Small, Vector};
    let cost = match route::first_choice(sample, settings).route {
        Sliced | Direct => WIDE_COST,
        Empty | Loops | Small | Vector | Skinny | Packed | Gram | Bits => 1,
        // A BLAS or a GPU has threads of its own, and serves one caller at a time.
        _ => return 1,
    };
    let as_long = Batch {
        count: batch.count.saturating_mul(cost),
        ..*batch
    };
    threads_for(&as_long, settings)
}

/// The threads that the batch has work for, within the budget, which takes a system call to learn.
pub fn threads_for(batch: &Batch, settings: &Settings) -> usize {
    match native::batch::useful_threads(batch, settings.tuning) {
        1 => 1,
        useful => useful.min(budget::threads(settings.threads)),
    }
}
