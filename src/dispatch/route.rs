//! The routes, and the order in which they are offered a product: a pure function of types, extents,
//! strides and settings. `blas.rs` and `device.rs` have the rules that also depend on the process.

use crate::backend::{blas, device, native, sliced};
use crate::element::Category;
use crate::host::settings::{Backend, BlasChoice, Settings};
use crate::update::Update;

/// A product with an extent up to this is called skinny: reading its operands rivals its arithmetic.
const SKINNY_EXTENT: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// No product to compute: the result is empty, or the sums are zero.
    Empty,
    /// The arithmetic of flang's runtime, because the settings ask for it.
    Loops,
    /// Kinds 10 and 16, term by term, on threads.
    Direct,
    /// The loops again, because they need no working memory.
    LastResort,
    Blas,
    Cublas,
    OpenCl,
    Small,
    Vector,
    Skinny,
    Packed,
    /// Half of a symmetric or Hermitian product.
    Gram,
    Bits,
    Sliced,
    /// Many small products of one kind, with one choice of tiles.
    Batch,
}

impl Route {
    /// As the profile spells it. Three routes run the loops' code, and differ in their reason.
    pub fn name(self) -> &'static str {
        match self {
            Route::Empty => "empty",
            Route::Loops | Route::Direct | Route::LastResort => "loops",
            Route::Blas => "blas",
            Route::Cublas => "cublas",
            Route::OpenCl => "opencl",
            Route::Small => "native/small",
            Route::Vector => "native/vector",
            Route::Skinny => "native/skinny",
            Route::Packed => "native/packed",
            Route::Gram => "native/gram",
            Route::Bits => "native/bits",
            Route::Sliced => "native/sliced",
            Route::Batch => "native/batch",
        }
    }

    #[inline(always)]
    pub(super) fn because(self, reason: &'static str) -> Decision {
        Decision {
            route: self,
            reason,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub route: Route,
    /// Why this route; or if an earlier choice declined, why that did.
    pub reason: &'static str,
}

/// Whether [`first_choice`] is the native engine for every product that a shortcut takes.
#[inline]
pub fn keeps_small_products_native(settings: &Settings) -> bool {
    matches!(settings.backend, Backend::Auto | Backend::Native)
}

#[inline]
pub fn first_choice(update: &Update, settings: &Settings) -> Decision {
    let product = &update.product;
    match settings.backend {
        _ if !product.c.kind.is_blas_type() => on_cpu(update, settings),
        Backend::Cublas if product.work() > 0 => Route::Cublas.because(ASKED_FOR),
        Backend::OpenCl if product.work() > 0 => Route::OpenCl.because(ASKED_FOR),
        Backend::Auto if settings.gpu && device::may_gain(product) => {
            Route::Cublas.because("the GPU is estimated to be faster")
        }
        _ => on_cpu(update, settings),
    }
}

/// The route to try when `declined` has left the result untouched.
pub fn next_choice(declined: Route, update: &Update, settings: &Settings) -> Route {
    match declined {
        Route::Cublas | Route::OpenCl => on_cpu(update, settings).route,
        Route::Blas => on_our_own(update, settings).route,
        Route::Gram => by_shape(update.product.shape()).route,
        _ => Route::LastResort,
    }
}

const ASKED_FOR: &str = "FMATMUL_BACKEND asks for it";

#[inline]
fn on_cpu(update: &Update, settings: &Settings) -> Decision {
    let (m, k, n) = update.product.shape();
    let shortest = m.min(k).min(n);
    let blas_can = || settings.blas != BlasChoice::None && blas::can_take(&update.product);
    match settings.backend {
        _ if shortest == 0 => Route::Empty.because("an extent is zero"),
        Backend::Loops => Route::Loops.because(ASKED_FOR),
        Backend::Blas if blas_can() => Route::Blas.because(ASKED_FOR),
        Backend::Auto | Backend::Cublas | Backend::OpenCl
            if shortest >= settings.tuning.blas_from_extent && blas_can() =>
        {
            Route::Blas.because("every extent is large, and a BLAS needs no copy")
        }
        _ => on_our_own(update, settings),
    }
}

/// The best route that needs no other library.
#[inline]
fn on_our_own(update: &Update, settings: &Settings) -> Decision {
    let (product, tuning) = (&update.product, settings.tuning);
    let ((m, k, _), kind) = (product.shape(), product.c.kind);
    if kind.category() == Category::Logical {
        Route::Bits.because("it is logical")
    } else if sliced::pays(product, tuning) {
        Route::Sliced.because("it is large enough to repay slicing")
    } else if kind.is_wide() {
        Route::Direct.because("it is too small or thin to repay slicing")
    } else if m >= tuning.gram_from_rows
        && k >= tuning.gram_from_depth
        && !native::small::takes(product.shape())
        && update.gram().is_some()
    {
        Route::Gram.because("it is a matrix times its own transpose or adjoint")
    } else {
        by_shape(update.product.shape())
    }
}

#[inline]
pub(super) fn by_shape((m, k, n): (usize, usize, usize)) -> Decision {
    if native::is_small((m, k, n)) {
        Route::Small.because("it needs no blocking")
    } else if m == 1 || n == 1 {
        Route::Vector.because("the result is one row or column")
    } else if m.min(k).min(n) <= SKINNY_EXTENT {
        Route::Skinny.because("an extent is short")
    } else {
        Route::Packed.because("every extent is long enough to repay packing")
    }
}
