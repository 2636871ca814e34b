//! The one owner of routing: it decides what runs a product, can say why, and runs it.
//!
//! Doors come in by [`execute`], or for small products by [`Shortcuts`].

mod batch;
mod blas;
mod device;
pub mod info;
mod owner;
mod profile;
pub mod route;
mod run;
mod separate;
mod shortcut;
mod site;
mod verbose;
mod watch;

pub use batch::execute_batch;
pub use run::{Request, execute_with};
pub use shortcut::{Caller, Prepared, Shortcuts};
pub use site::{File, Site};

use crate::host::settings::Settings;

/// Runs a request under the process's settings.
pub fn execute(request: &Request) {
    let settings = Settings::of_process();
    if !watch::is_on(settings) {
        Shortcuts::open(settings);
    }
    owner::execute(request, settings);
}
