//! The routing function, as a table.

use fmatmul::internals::{Backend, BlasChoice, Kind, Matrix, Product, Route, Settings, route};

/// `row_step` spaces the rows of `a`, in elements.
fn first_choice(
    backend: Backend,
    blas: BlasChoice,
    kinds: [Kind; 2],
    [m, k, n]: [usize; 3],
    row_step: usize,
) -> Route {
    let matrix = |kind: Kind, rows: usize, cols, step: usize| {
        let strides = [step * kind.size(), rows * step * kind.size()].map(|bytes| bytes as isize);
        // SAFETY: routing reads no element.
        unsafe {
            Matrix::new(
                std::ptr::without_provenance_mut(4096),
                kind,
                [rows, cols],
                strides,
            )
        }
    };
    let c = matrix(kinds[0].promote(kinds[1]).unwrap(), m, n, 1);
    let product = Product::new(
        c,
        matrix(kinds[0], m, k, row_step),
        matrix(kinds[1], k, n, 1),
    );
    route(
        &product,
        &Settings {
            backend,
            blas,
            ..Settings::default()
        },
    )
}

#[test]
fn each_product_has_its_route() {
    use Kind::*;
    const LARGE: [usize; 3] = [3000; 3];
    // The routes under `auto`, `blas` and `native`.
    for (kinds, shape, row_step, routes) in [
        ([Real8; 2], [3, 0, 3], 1, [Route::Empty; 3]),
        (
            [Real8; 2],
            [3, 3, 3],
            1,
            [Route::Small, Route::Blas, Route::Small],
        ),
        (
            [Complex4; 2],
            [64; 3],
            1,
            [Route::Small, Route::Blas, Route::Small],
        ),
        (
            [Real4; 2],
            [3000, 700, 1],
            1,
            [Route::Vector, Route::Blas, Route::Vector],
        ),
        (
            [Real4; 2],
            [1, 700, 3000],
            2,
            [Route::Vector, Route::Blas, Route::Vector],
        ),
        (
            [Real8; 2],
            [8, 4000, 8],
            1,
            [Route::Skinny, Route::Blas, Route::Skinny],
        ),
        (
            [Complex8; 2],
            LARGE,
            1,
            [Route::Blas, Route::Blas, Route::Packed],
        ),
        ([Real8; 2], LARGE, 2, [Route::Packed; 3]),
        ([Real4, Real8], LARGE, 1, [Route::Packed; 3]),
        ([Integer4; 2], LARGE, 1, [Route::Packed; 3]),
        ([Real2; 2], LARGE, 1, [Route::Packed; 3]),
        ([Real16; 2], [2, 2, 2], 1, [Route::Direct; 3]),
    ] {
        let choice = |backend, blas| first_choice(backend, blas, kinds, shape, row_step);
        let backends = [Backend::Auto, Backend::Blas, Backend::Native];
        assert_eq!(
            backends.map(|backend| choice(backend, BlasChoice::Search)),
            routes,
            "{kinds:?} {shape:?}"
        );
        assert_eq!(
            backends.map(|backend| choice(backend, BlasChoice::None)),
            [routes[2]; 3]
        );
        let loops = if shape.contains(&0) {
            Route::Empty
        } else {
            Route::Loops
        };
        assert_eq!(choice(Backend::Loops, BlasChoice::Search), loops);
    }
}
