//! The one owner of routing: it decides what runs a product, can say why, and runs it.
//!
//! Doors come in by [`execute`] or [`execute_batch`], or for small products by [`Shortcuts`].

mod batch;
mod blas;
mod device;
pub mod info;
mod owner;
mod profile;
mod residency;
pub mod resident;
pub mod route;
mod run;
mod separate;
mod shortcut;
mod site;
mod verbose;
mod watch;

pub use crate::backend::bits::Surroundings;
pub use batch::execute_batch_with;
pub use run::{Request, execute_with};
pub use shortcut::{Caller, Prepared, Shortcut, Shortcuts};
pub use site::{File, Site};

use crate::host::settings::Settings;
use crate::update::{Batch, Update};
use batch::BatchRequest;
use owner::Job;

/// Runs a request under the process's settings.
pub fn execute(request: &Request) {
    hand_over(&Job::Product(request));
}

/// Runs an update by a shortcut if one takes it, and else as `execute` does.
#[inline(always)]
pub fn execute_update(update: &Update, site: Site) {
    let is_taken_by = |shortcuts: Shortcuts| shortcuts.try_update(update).is_some();
    if Shortcuts::of_process().is_some_and(is_taken_by) {
        return;
    }
    let is_transposed = false;
    if !Shortcuts::profiled(&Caller {
        site,
        is_transposed,
    })
    .is_some_and(is_taken_by)
    {
        execute(&Request::new(*update, site));
    }
}

/// Runs a batch under the process's settings. No result may overlap an operand.
pub fn execute_batch(batch: &Batch, site: Site) {
    match batch.count {
        1 => execute_update(&batch.member(0), site),
        _ => hand_over(&Job::Batch(&BatchRequest::new(batch, site))),
    }
}

#[inline(always)]
fn hand_over(job: &Job) {
    let settings = Settings::of_process();
    if !watch::is_on(settings) {
        Shortcuts::open(settings);
    }
    owner::execute(job, settings);
}
