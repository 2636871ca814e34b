//! What runs a batch, and why.

mod cpu;
mod gathered;
mod members;
mod streamed;

use super::route::{Decision, Route};
use super::site::Site;
use super::watch;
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
    if streamed::is_offered(batch, settings) {
        return streamed::multiply(batch, settings);
    }
    cpu::multiply(batch, settings)
}
