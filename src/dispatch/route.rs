//! Which back end a product goes to: a pure function of types, extents, strides and settings.

use crate::backend::{blas, device, native, sliced};
use crate::element::Category;
use crate::host::settings::{Backend, BlasChoice, Settings};
use crate::view::Product;

/// `auto` gives a BLAS only products with every extent at least this. Below it, the native engine
/// led every BLAS on Zen 3 by a margin that should carry over. `blas::multiply` knows more cases.
const BLAS_FROM_EXTENT: usize = 512;
/// A product with an extent up to this is skinny: reading its operands rivals its arithmetic.
const SKINNY_EXTENT: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// No arithmetic: the result is empty, or zero.
    Empty,
    Loops,
    Blas,
    Cublas,
    Small,
    Vector,
    Skinny,
    Packed,
    Bits,
    Sliced,
}

impl Route {
    pub fn name(self) -> &'static str {
        match self {
            Route::Empty => "empty",
            Route::Loops => "loops",
            Route::Blas => "blas",
            Route::Cublas => "cublas",
            Route::Small => "native/small",
            Route::Vector => "native/vector",
            Route::Skinny => "native/skinny",
            Route::Packed => "native/packed",
            Route::Bits => "native/bits",
            Route::Sliced => "native/sliced",
        }
    }
}

/// The first choice. If the GPU then declines, the product takes `cpu_route`.
#[inline]
pub fn route(product: &Product, settings: &Settings) -> Route {
    let offer_to_gpu = match settings.backend {
        Backend::Cublas => product.work() > 0,
        Backend::Auto => settings.gpu && device::may_gain(product),
        _ => false,
    };
    if offer_to_gpu && product.c.kind.is_blas_type() {
        Route::Cublas
    } else {
        cpu_route(product, settings)
    }
}

/// The best route without a GPU. If a BLAS then declines, the product takes [`native_route`].
#[inline]
pub fn cpu_route(product: &Product, settings: &Settings) -> Route {
    let (m, k, n) = product.shape();
    let shortest = m.min(k).min(n);
    let blas_can = || settings.blas != BlasChoice::None && blas::can_take(product);
    match settings.backend {
        _ if shortest == 0 => Route::Empty,
        Backend::Loops => Route::Loops,
        Backend::Blas if blas_can() => Route::Blas,
        Backend::Auto | Backend::Cublas if shortest >= BLAS_FROM_EXTENT && blas_can() => {
            Route::Blas
        }
        _ => native_route(product),
    }
}

/// The best route that needs no other library.
#[inline]
pub fn native_route(product: &Product) -> Route {
    let (m, k, n) = product.shape();
    let kind = product.c.kind;
    if kind.category() == Category::Logical {
        Route::Bits
    } else if sliced::pays(product) {
        Route::Sliced
    } else if kind.is_wide() {
        Route::Loops
    } else if native::small::is_small((m, k, n)) {
        Route::Small
    } else if m == 1 || n == 1 {
        Route::Vector
    } else if m.min(k).min(n) <= SKINNY_EXTENT {
        Route::Skinny
    } else {
        Route::Packed
    }
}
