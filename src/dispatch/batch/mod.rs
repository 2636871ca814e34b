//! What runs a batch, and why. Each choice depends on the batch alone, and the threads only on who
//! computes which member, so the bits are the same with any number of them.

mod gathered;
mod members;

use super::route::{self, Decision, Route};
use super::site::Site;
use super::watch;
use crate::backend::native;
use crate::host::budget;
use crate::host::settings::Settings;
use crate::update::Batch;

pub struct BatchRequest<'a> {
    batch: &'a Batch<'a>,
    site: Site<'a>,
}

impl<'a> BatchRequest<'a> {
    pub fn new(batch: &'a Batch<'a>, site: Site<'a>) -> Self {
        Self { batch, site }
    }
}

/// In this copy of fmatmul.
pub fn execute(request: &BatchRequest, settings: &Settings) {
    let BatchRequest { batch, site } = request;
    let run = || complete(request, settings);
    watch::batch(site, &batch.pattern(), batch.count, settings, run);
}

/// Returns the route that gave the results, or if they took several, that of the first.
pub fn execute_batch_with(batch: &Batch, settings: &Settings) -> Decision {
    complete(&BatchRequest::new(batch, Site::UNKNOWN), settings)
}

fn complete(request: &BatchRequest, settings: &Settings) -> Decision {
    let batch = request.batch;
    if batch.is_empty() {
        return Route::Empty.because("the batch has no element");
    }
    on_cpu(batch, settings)
}

fn on_cpu(batch: &Batch, settings: &Settings) -> Decision {
    let cpu = settings.cpu();
    if batch.pattern().work() == 0 {
        return members::one_by_one(batch, settings);
    }
    // The rules for a shared `a` serve a shared `b` in the transposed batch.
    let sides = [*batch, batch.transposed()];
    let is_small = route::keeps_small_products_native(settings) && native::batch::takes(batch, cpu);
    if let Some(update) = sides.iter().find_map(Batch::joined) {
        return members::run(
            &update,
            settings,
            "a shared operand makes the batch one product",
        );
    }
    if let Some(side) = sides.iter().find(|side| gathered::pays(side, is_small)) {
        return gathered::multiply(side, settings);
    }
    if !is_small {
        return members::one_by_one(batch, settings);
    }
    let threads = match native::batch::useful_threads(batch, cpu.tuning) {
        1 => 1,
        useful => useful.min(budget::threads(settings.threads)),
    };
    native::batch::multiply(batch, cpu, threads);
    Route::Batch.because("its members need no blocking")
}
