//! The back ends alone, with no Fortran around them: GFLOP/s on one thread.
//!
//!     cargo bench --bench kernels                                    a set of shapes
//!     cargo bench --bench kernels -- 'real(8):500x500x500:tn' ...    your own; `t` transposes that operand
//!     cargo bench --bench kernels -- --isa=avx2 ...                  with an older instruction set
//!
//! Set `FMATMUL_NUM_THREADS` for more threads, and `FMATMUL_BLAS` to choose the rival.

#[path = "common/operands.rs"]
mod operands;

use fmatmul::internals::{Backend, Isa, Kind, Route, Settings, multiply};
use operands::{Cell, Operands};
use std::time::{Duration, Instant};

const SHAPES: [&str; 8] = [
    "3x3x3:nn",
    "27x27x27:nn",
    "27x27x27:tn",
    "2000x700x1:nn",
    "2000x700x1:tn",
    "1000x16x1000:nn",
    "200x200x200:nn",
    "1000x1000x1000:nn",
];
const KINDS: [&str; 5] = [
    "real(4)",
    "real(8)",
    "complex(8)",
    "integer(1)",
    "integer(8)",
];
const ROUNDS: usize = 7;
const ROUND_TIME: Duration = Duration::from_millis(4);

fn main() {
    let mut cells: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    let isa = match std::env::args().find_map(|arg| Some(arg.strip_prefix("--isa=")?.to_owned())) {
        None => Isa::best(),
        Some(name) => Isa::available()
            .find(|isa| isa.to_string() == name)
            .unwrap_or_else(|| {
                eprintln!("this CPU has no instruction set {name:?}");
                std::process::exit(2);
            }),
    };
    if cells.is_empty() {
        cells = KINDS
            .iter()
            .flat_map(|kind| SHAPES.map(|shape| format!("{kind}:{shape}")))
            .collect();
    }
    println!(
        "{:34} {:>15} {:>9} {:>9} {:>12}",
        "cell", "route", "native", "blas", "native/blas"
    );
    for cell in cells {
        let Some(parsed) = parse(&cell) else {
            eprintln!("cannot read {cell:?}; an example is 'real(8):500x500x500:tn'");
            std::process::exit(2);
        };
        let (route, [native, blas]) = measure(parsed, isa);
        match blas {
            0.0 => println!("{cell:34} {:>15} {native:9.2}", route.name()),
            _ => println!(
                "{cell:34} {:>15} {native:9.2} {blas:9.2} {:12.2}",
                route.name(),
                native / blas
            ),
        }
    }
}

fn parse(cell: &str) -> Option<Cell> {
    let [kind, shape, form] = cell.split(':').collect::<Vec<_>>().try_into().ok()?;
    let extents: Option<Vec<usize>> = shape.split('x').map(|extent| extent.parse().ok()).collect();
    let kind = Kind::ALL.into_iter().find(|k| k.to_string() == kind)?;
    Cell::new(kind, extents?.try_into().ok()?, form)
}

/// The native route, and the best rates of both back ends in alternating rounds. A BLAS that cannot
/// take the product gets zero.
fn measure(cell: Cell, isa: Isa) -> (Route, [f64; 2]) {
    let operands = Operands::new(cell);
    let product = operands.product;
    let given = Settings::of_process();
    let settings = [Backend::Native, Backend::Blas].map(|backend| Settings {
        backend,
        isa,
        threads: given.threads.or(Some(1)),
        ..*given
    });
    let routes = settings.map(|settings| multiply(&product, &settings));
    let contenders = if routes[1] == Route::Blas { 2 } else { 1 };
    let batch = (100_000 / product.work().max(1)).clamp(1, 1000);
    let mut best = [0f64; 2];
    for contender in (0..ROUNDS).flat_map(|_| 0..contenders) {
        let (start, mut calls) = (Instant::now(), 0);
        while start.elapsed() < ROUND_TIME {
            (0..batch).for_each(|_| _ = multiply(&product, &settings[contender]));
            calls += batch;
        }
        let rate = 2.0 * (calls * product.work()) as f64 / start.elapsed().as_nanos() as f64;
        best[contender] = best[contender].max(rate);
    }
    (routes[0], best)
}
