//! Whether a product that a BLAS could take goes to one.

use crate::backend::{Outcome, blas};
use crate::host::settings::Settings;
use crate::update::Update;

pub fn offer(update: &Update, settings: &Settings) -> Outcome {
    match update.is_bare() && blas::multiply(&update.product, settings) {
        true => Outcome::Done,
        false => Outcome::Declined("no BLAS took it"),
    }
}

/// The BLAS that the largest products would get, and why others were passed over.
pub fn describe(settings: &Settings) -> Vec<String> {
    blas::describe(settings)
}
