//! The CPU's ways for a batch. Each choice depends on the batch alone, and the threads only on who
//! computes which member, so the bits are the same with any number of them.

use super::{gathered, members};
use crate::backend::native::{self, batch::Way};
use crate::dispatch::route::{self, Decision, Route};
use crate::host::settings::Settings;
use crate::update::Batch;

/// For a batch that is not empty.
pub fn multiply(batch: &Batch, settings: &Settings) -> Decision {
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
    let way = native::batch::multiply(batch, cpu, members::threads_for(batch, settings));
    Route::Batch.because(match way {
        Way::Fetching => "its members are small, and fetched ahead",
        Way::Held => "its members fit the registers",
        Way::Single => "its members need no blocking",
    })
}
