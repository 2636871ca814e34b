//! Whether a product that a GPU could take goes to one.

use crate::backend::{Outcome, device};
use crate::host::settings::Settings;
use crate::update::Update;

pub fn offer(update: &Update, settings: &Settings, threads: usize) -> Outcome {
    match update.is_bare() && device::multiply(&update.product, settings, threads) {
        true => Outcome::Done,
        false => Outcome::Declined("no GPU took it"),
    }
}
