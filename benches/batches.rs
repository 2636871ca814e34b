//! Batches beside a loop of our own products and MKL's `?gemm_batch_strided`: nanoseconds for a member.
//!
//!     cargo bench --bench batches                                   every type, form and size
//!     cargo bench --bench batches -- d z nn Sn 9 60x60x1 count=500  only these
//!
//! Types are s, d, c and z. A form has a letter for each operand: `n`, `t` if it is transposed, and `S` or
//! `T` for one of those that the batch shares. `lists` gives our batch and loop shuffled offsets, and leaves
//! MKL out, as `alone` does.
//! `FMATMUL_NUM_THREADS` and `MKL_NUM_THREADS` set the threads, and `MKL` names `libmkl_rt.so`.

use fmatmul::internals::{
    Batch, Kind, Matrix, Places, Product, Series, Shortcuts, Site, execute_batch, execute_update,
};
use std::ffi::c_int;
use std::hint::black_box;
use std::time::{Duration, Instant};

const TYPES: [(&str, Kind); 4] = [
    ("s", Kind::Real4),
    ("d", Kind::Real8),
    ("c", Kind::Complex4),
    ("z", Kind::Complex8),
];
const FORMS: [&str; 5] = ["nn", "tn", "nt", "Sn", "nS"];
const SIDES: [usize; 9] = [4, 6, 8, 11, 16, 20, 24, 27, 32];
const ROUNDS: usize = 3;
/// A contender is repeated for this long in each round, and at least twice.
const ROUND_TIME: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
struct Cell<'a> {
    name: &'a str,
    kind: Kind,
    form: [u8; 2],
    /// m, k and n.
    shape: [usize; 3],
    count: usize,
    has_lists: bool,
}

fn main() {
    let words = Vec::from_iter(
        std::env::args()
            .skip(1)
            .filter(|word| !word.starts_with('-')),
    );
    let words = || words.iter().map(String::as_str);
    let types = or_all(
        words().filter_map(|word| TYPES.into_iter().find(|(name, _)| *name == word)),
        TYPES,
    );
    let is_form =
        |word: &&str| word.len() == 2 && word.chars().all(|letter| "ntST".contains(letter));
    let forms = or_all(words().filter(is_form), FORMS);
    let shapes = or_all(words().filter_map(parse_shape), SIDES.map(|side| [side; 3]));
    let count = words()
        .find_map(|word| word.strip_prefix("count=")?.parse().ok())
        .unwrap_or(10_000);
    let has_lists = words().any(|word| word == "lists");
    let mkl = (!has_lists && !words().any(|word| word == "alone")).then(Mkl::open);

    println!(
        "{:18} {:>9} {:>9} {:>9} {:>6}",
        "cell", "batch", "loop", "MKL", "ratio"
    );
    let mut ratios = Vec::new();
    for (name, kind) in types {
        let largest = shapes
            .iter()
            .map(|&[m, k, n]| (m * k).max(k * n).max(m * n))
            .max();
        let mut memory = [(); 3].map(|()| random(kind, largest.unwrap() * count));
        for (form, &shape) in forms
            .iter()
            .flat_map(|form| shapes.iter().map(move |shape| (form, shape)))
        {
            let cell = Cell {
                name,
                kind,
                form: form.as_bytes().try_into().unwrap(),
                shape,
                count,
                has_lists,
            };
            let [batch, own, peer] = measure(cell, &mut memory, mkl.as_ref());
            let ([m, k, n], ratio) = (shape, own.min(peer) / batch);
            let label = format!("{name} {form} {m}x{k}x{n}");
            println!("{label:18} {batch:9.1} {own:9.1} {peer:9.1} {ratio:6.2}");
            ratios.push(ratio);
        }
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let worst = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    println!(
        "the better rival's time over the batch's: geometric mean {mean:.2}, worst {worst:.2}"
    );
}

fn or_all<T>(chosen: impl Iterator<Item = T>, all: impl Into<Vec<T>>) -> Vec<T> {
    Some(Vec::from_iter(chosen))
        .filter(|chosen| !chosen.is_empty())
        .unwrap_or(all.into())
}

fn parse_shape(word: &str) -> Option<[usize; 3]> {
    let extents: Vec<usize> = word
        .split('x')
        .map(|extent| extent.parse().ok())
        .collect::<Option<_>>()?;
    extents
        .repeat(if extents.len() == 1 { 3 } else { 1 })
        .try_into()
        .ok()
}

/// Whole numbers below 8, so that all contenders get the same bits. Aligned as `malloc` would.
fn random(kind: Kind, len: usize) -> Vec<u64> {
    let word = || match (kind.part(), fastrand::u8(..)) {
        (Kind::Real4, bits) => {
            u64::from(f32::from(bits & 7).to_bits()) << 32
                | u64::from(f32::from(bits >> 5).to_bits())
        }
        (_, bits) => f64::from(bits & 7).to_bits(),
    };
    std::iter::repeat_with(word)
        .take((len * kind.size()).div_ceil(8))
        .collect()
}

/// `a`, `b` or `c`, as it is stored.
#[derive(Clone, Copy)]
struct Array {
    start: *mut u8,
    kind: Kind,
    shape: [usize; 2],
    is_transposed: bool,
    /// Elements from one member to the next.
    step: usize,
}

impl Array {
    fn new(memory: &mut [u64], kind: Kind, [rows, cols]: [usize; 2], letter: u8) -> Self {
        let is_transposed = letter.eq_ignore_ascii_case(&b't');
        Self {
            start: memory.as_mut_ptr().cast(),
            kind,
            shape: if is_transposed {
                [cols, rows]
            } else {
                [rows, cols]
            },
            is_transposed,
            step: if letter.is_ascii_uppercase() {
                0
            } else {
                rows * cols
            },
        }
    }

    fn first(&self) -> Matrix {
        // SAFETY: the memory holds a member.
        let stored = unsafe { Matrix::dense(self.start, self.kind, self.shape[0], self.shape[1]) };
        if self.is_transposed {
            stored.transposed()
        } else {
            stored
        }
    }
}

/// The best times of the batch, the loop and MKL, in alternating rounds.
fn measure(cell: Cell, [a, b, c]: &mut [Vec<u64>; 3], mkl: Option<&Mkl>) -> [f64; 3] {
    let (
        Cell {
            kind, form, count, ..
        },
        [m, k, n],
    ) = (cell, cell.shape);
    let arrays = [
        Array::new(a, kind, [m, k], form[0]),
        Array::new(b, kind, [k, n], form[1]),
        Array::new(c, kind, [m, n], b'n'),
    ];
    let offsets = arrays.map(|array| {
        let mut offsets = Vec::from_iter((0..count).map(|index| (index * array.step) as isize));
        if cell.has_lists {
            fastrand::shuffle(&mut offsets);
        }
        offsets
    });
    let [x, y, z] = [0, 1, 2].map(|side| {
        let places = match arrays[side].step {
            1.. if cell.has_lists => Places::Offsets(&offsets[side]),
            step => Places::Stride((step * kind.size()) as isize),
        };
        // SAFETY: the memory holds every member.
        unsafe { Series::new(arrays[side].first(), places) }
    });
    let batch = Batch::new(count, z, x, y).unwrap();
    let contenders: [&dyn Fn(); 3] = [
        &|| execute_batch(&batch, Site::UNKNOWN),
        &|| match kind {
            Kind::Real4 => one_by_one(&arrays, &offsets, Kind::Real4),
            Kind::Real8 => one_by_one(&arrays, &offsets, Kind::Real8),
            Kind::Complex4 => one_by_one(&arrays, &offsets, Kind::Complex4),
            _ => one_by_one(&arrays, &offsets, Kind::Complex8),
        },
        &|| mkl.unwrap().multiply(cell, &arrays),
    ];
    let (mut best, mut first_sum) = ([f64::INFINITY; 3], None);
    let words = (m * n * count * kind.size()) / 8;
    for round in 0..ROUNDS {
        for contender in 0..2 + usize::from(mkl.is_some()) {
            // One that is this far behind cannot be the better rival.
            if round > 0 && contender == 2 && best[2] > 2.0 * best[1] {
                continue;
            }
            let checked = |round: usize| (0..if round == 0 { words } else { 0 }).step_by(61);
            checked(round).for_each(|at| c[at] = u64::MAX);
            let (began, mut calls) = (Instant::now(), 0);
            while calls < 2 || began.elapsed() < ROUND_TIME {
                let start = Instant::now();
                contenders[contender]();
                best[contender] =
                    best[contender].min(start.elapsed().as_nanos() as f64 / count as f64);
                calls += 1;
            }
            // Without the sign bits, since a zero may have either.
            let sum = checked(round).fold(0u64, |sum, at| {
                sum.rotate_left(1) ^ c[at] & 0x7fff_ffff_7fff_ffff
            });
            assert!(
                round > 0 || sum == *first_sum.get_or_insert(sum),
                "contender {contender} differs"
            );
        }
        // MKL's threads go to sleep meanwhile.
        std::thread::sleep(Duration::from_millis(2));
    }
    best
}

/// The least that a door does for each product, with the kind known while compiling.
#[inline(always)]
fn one_by_one(arrays: &[Array; 3], offsets: &[Vec<isize>; 3], kind: Kind) {
    let [a, b, c] = arrays.map(|array| array.first());
    let layout = Product::new(c, a, b).layout();
    let place = |side: usize, offset: &isize| {
        let bytes = offset * kind.size() as isize;
        arrays[side].start.wrapping_offset(bytes)
    };
    for ((a, b), c) in offsets[0].iter().zip(&offsets[1]).zip(&offsets[2]) {
        let (places, layout) = ([place(2, c), place(0, a), place(1, b)], black_box(&layout));
        // SAFETY: these are the places of a member, which has this layout.
        let product = || unsafe { Product::laid_out(places, kind, layout) };
        match Shortcuts::of_process().and_then(|all| all.for_kind(kind)) {
            // SAFETY: the shortcut takes it.
            Some(shortcut) if shortcut.takes((layout.m, layout.k, layout.n)) => unsafe {
                shortcut.multiply(&product())
            },
            _ => execute_update(&product().into(), Site::UNKNOWN),
        }
    }
}

struct Mkl(libloading::Library);

impl Mkl {
    fn open() -> Self {
        let usual = || {
            std::env::home_dir()
                .unwrap()
                .join(".cache/fmatmul/peers/lib/libmkl_rt.so")
                .into()
        };
        let path = std::env::var_os("MKL").unwrap_or_else(usual);
        // SAFETY: there is no other thread yet, and the library is MKL.
        let library = unsafe {
            // Else its idle threads would keep the other contenders' CPUs for 200 ms.
            std::env::set_var("KMP_BLOCKTIME", "1");
            libloading::Library::new(&path)
        };
        Self(library.unwrap_or_else(|error| {
            panic!("no MKL at {path:?}; run `scripts/setup bench`, or pass `alone`: {error}")
        }))
    }

    fn multiply(&self, cell: Cell, [a, b, c]: &[Array; 3]) {
        const COLUMN_MAJOR: c_int = 102;
        let operation = |array: &Array| if array.is_transposed { 112 } else { 111 };
        let [m, k, n] = cell.shape.map(|extent| extent as c_int);
        let name = format!("cblas_{}gemm_batch_strided", cell.name);
        macro_rules! call {
            ($factor:ty, $one:expr, $zero:expr) => {{
                type I = c_int;
                type Gemm = unsafe extern "C" fn(
                    I,
                    I,
                    I,
                    I,
                    I,
                    I,
                    $factor,
                    *mut u8,
                    I,
                    I,
                    *mut u8,
                    I,
                    I,
                    $factor,
                    *mut u8,
                    I,
                    I,
                    I,
                );
                let ([x, y, z], count) = (
                    [a, b, c].map(|array| [array.shape[0] as I, array.step as I]),
                    cell.count as I,
                );
                // SAFETY: MKL's signature, and arrays that hold every member.
                unsafe {
                    self.0.get::<Gemm>(name.as_bytes()).unwrap()(
                        COLUMN_MAJOR,
                        operation(a),
                        operation(b),
                        m,
                        n,
                        k,
                        $one,
                        a.start,
                        x[0],
                        x[1],
                        b.start,
                        y[0],
                        y[1],
                        $zero,
                        c.start,
                        z[0],
                        z[1],
                        count,
                    )
                }
            }};
        }
        match cell.kind {
            Kind::Real4 => call!(f32, 1.0, 0.0),
            Kind::Real8 => call!(f64, 1.0, 0.0),
            Kind::Complex4 => call!(&[f32; 2], &[1.0, 0.0], &[0.0; 2]),
            _ => call!(&[f64; 2], &[1.0, 0.0], &[0.0; 2]),
        }
    }
}
