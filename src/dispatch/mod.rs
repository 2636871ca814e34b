//! Running a product on its route, and on the next if that one declines.

pub mod info;
pub mod profile;
pub mod route;

use crate::backend::native::{self, KernelSet, Kernels};
use crate::backend::{bits, blas, device, loops, sliced};
use crate::copy;
use crate::element::Kind;
use crate::host::settings::{Backend, Profile, Settings};
use crate::host::{budget, float_env::shielded};
use crate::view::Product;
use profile::Site;
use route::{Route, cpu_route, native_route, route};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::time::Instant;

/// A product, and what a front door knows about it besides.
pub struct Request<'a> {
    pub product: Product,
    pub site: Site<'a>,
    /// Asks the `loops` back end to sum single precision in double.
    pub sum_in_double: bool,
}

/// Set by the first product, if small ones go to the native engine and nobody is watching.
static SHORTCUT: AtomicPtr<KernelSet> = AtomicPtr::new(ptr::null_mut());

/// The kernels with which a front door may run a small product of one kind by itself. This load is
/// all that settings and the profile cost such a product.
#[inline(always)]
pub fn shortcut(kind: Kind) -> Option<&'static Kernels> {
    // SAFETY: null, or the address of a constant.
    unsafe { SHORTCUT.load(Relaxed).as_ref() }?.uniform(kind)
}

/// Runs a request under the process's settings.
pub fn execute(request: &Request) {
    let settings = Settings::of_process();
    if settings.verbose || settings.profile != Profile::Off {
        return execute_watched(request, settings);
    }
    if SHORTCUT.load(Relaxed).is_null()
        && !matches!(
            settings.backend,
            Backend::Blas | Backend::Cublas | Backend::Loops
        )
    {
        SHORTCUT.store(
            ptr::from_ref(KernelSet::of(settings.isa)).cast_mut(),
            Relaxed,
        );
    }
    execute_with(request, settings);
}

#[cold]
fn execute_watched(request: &Request, settings: &Settings) {
    if settings.verbose {
        shielded(|| info::announce(settings));
    }
    let start = Instant::now();
    let route = execute_with(request, settings);
    let time = start.elapsed();
    if settings.verbose {
        info::announce_route(route, &request.product);
    }
    if settings.profile != Profile::Off {
        profile::record(&request.site, &request.product, route.name(), time);
    }
}

/// Returns the route that gave the result.
pub fn execute_with(request: &Request, settings: &Settings) -> Route {
    let product = &request.product;
    let threads = |useful: fn(&Product) -> usize| match useful(product) {
        1 => 1,
        _ => budget::threads(settings.threads),
    };
    let mut route = route(product, settings);
    loop {
        let next = match route {
            Route::Empty => {
                if product.c.rows > 0 && product.c.cols > 0 {
                    copy::clear(&product.c);
                }
                None
            }
            Route::Loops if product.c.kind.is_wide() && settings.backend != Backend::Loops => {
                sliced::multiply_directly(product, threads(sliced::useful_threads));
                None
            }
            Route::Loops if request.sum_in_double => {
                loops::multiply_in_double(product);
                None
            }
            Route::Loops => {
                loops::multiply(product);
                None
            }
            Route::Blas => (!blas::multiply(product, settings)).then(|| native_route(product)),
            Route::Cublas => {
                (!device::multiply(product, settings, threads(native::useful_threads)))
                    .then(|| cpu_route(product, settings))
            }
            Route::Bits => (!bits::multiply(product, settings.isa, threads(bits::useful_threads)))
                .then_some(Route::Loops),
            Route::Sliced => {
                if sliced::multiply(product, settings.isa, threads(sliced::useful_threads)) == 0 {
                    return Route::Loops;
                }
                None
            }
            Route::Small | Route::Vector | Route::Skinny | Route::Packed => {
                let threads = if route == Route::Small {
                    1
                } else {
                    threads(native::useful_threads)
                };
                if !native::multiply(product, settings.isa, threads) {
                    return Route::Loops;
                }
                None
            }
        };
        match next {
            Some(next) => route = next,
            None => return route,
        }
    }
}
