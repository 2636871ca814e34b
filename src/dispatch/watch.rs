//! The way of a product while the profile or verbose output is on.

use super::run::{Request, execute_with};
use super::{info, profile};
use crate::host::float_env::shielded;
use crate::host::settings::{Profile, Settings};
use std::time::Instant;

pub fn is_on(settings: &Settings) -> bool {
    settings.verbose || settings.profile != Profile::Off
}

#[cold]
pub fn execute(request: &Request, settings: &Settings) {
    if settings.verbose {
        shielded(|| info::announce(settings));
    }
    let start = Instant::now();
    let route = execute_with(request, settings).route;
    let time = start.elapsed();
    let product = &request.update.product;
    if settings.verbose {
        info::announce_route(route, product);
    }
    if settings.profile != Profile::Off {
        profile::record(&request.site, product, route.name(), time);
    }
}
