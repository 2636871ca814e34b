//! Times device matrices, or with the argument `host` a batch in host memory, beside cuBLAS called directly.
//!
//! It prints rows of a Markdown table. The exit status is 1 if a target is missed.

mod cublas;

use cublas::{Cublas, Placing, Types};
use fmatmul::{Batch, BatchMut, DeviceElement, DeviceMatrix, View, matmul_update};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use std::process::ExitCode;
use std::time::Instant;

/// Our time over that of cuBLAS.
const WORST_RATIO: f64 = 1.1;
const WORST_HOST_MILLISECONDS: f64 = 100.0;

trait Number: DeviceElement {
    const NAME: &str;
    const TYPES: Types;
    /// How far two right answers may differ, beside the largest element.
    const TOLERANCE: f64;
    fn of(x: Complex64) -> Self;
    fn widened(self) -> Complex64;
}

macro_rules! numbers {
    ($($type:ty: $name:literal, $types:expr, $tolerance:literal, $of:expr, $widened:expr;)*) => {$(
        impl Number for $type {
            const NAME: &str = $name;
            const TYPES: Types = $types;
            const TOLERANCE: f64 = $tolerance;
            fn of(x: Complex64) -> Self {
                $of(x.re, x.im)
            }
            fn widened(self) -> Complex64 {
                $widened(self).into()
            }
        }
    )*};
}

numbers! {
    f64: "real(8)", [1, 70], 1e-12, |re, _| re, f64::from;
    f32: "real(4)", [0, 68], 1e-4, |re, _| re as f32, f64::from;
    Complex64: "complex(8)", [5, 70], 1e-12, Complex64::new, Complex64::from;
    Complex32: "complex(4)", [4, 68], 1e-4, |re, im| Complex32::new(re as f32, im as f32), <Self as DeviceElement>::widen;
    f16: "half", [2, 68], 3e-2, |re, _| f16::from_f64(re), f16::to_f64;
    bf16: "bfloat16", [14, 68], 2e-1, |re, _| bf16::from_f64(re), bf16::to_f64;
}

/// Random matrices whose powers neither grow nor shrink quickly. A long batch repeats with a prime period.
fn random<T: Number>(seed: u64, side: usize, count: usize) -> Vec<T> {
    let (mut rng, len) = (fastrand::Rng::with_seed(seed), side * side * count);
    let mut part = |size: f64| size * (rng.f64() - 0.5) / (side as f64).sqrt();
    let period = Vec::from_iter(
        (0..len.min(2_000_003)).map(|_| T::of(Complex64::new(part(3.3), part(1.0)))),
    );
    let mut all = period.repeat(len.div_ceil(period.len()));
    all.truncate(len);
    all
}

fn on_device<T: Number>(data: &[T], side: usize, count: usize) -> DeviceMatrix<T> {
    let matrix = match count {
        1 => DeviceMatrix::new(View::column_major(data, side, side).unwrap()),
        _ => DeviceMatrix::new(Batch::column_major(data, side, side, count).unwrap()),
    };
    matrix
        .ok()
        .filter(DeviceMatrix::is_on_gpu)
        .expect("a GPU with room")
}

fn assert_agree<T: Number>(ours: &[T], theirs: &[T]) {
    let pairs = ours
        .iter()
        .zip(theirs)
        .step_by(101)
        .map(|(x, y)| (x.widened(), y.widened()));
    let largest = pairs.clone().map(|(_, y)| y.norm()).fold(0.0, f64::max);
    assert!(
        pairs
            .into_iter()
            .all(|(x, y)| (x - y).norm() < T::TOLERANCE * largest)
    );
}

/// The median milliseconds of two contenders that take turns.
fn race(rounds: usize, mut contenders: [&mut dyn FnMut(); 2]) -> [f64; 2] {
    let mut times = [vec![], vec![]];
    for _ in 0..=rounds {
        for (contender, times) in contenders.iter_mut().zip(&mut times) {
            let start = Instant::now();
            contender();
            times.push(1e3 * start.elapsed().as_secs_f64());
        }
    }
    times.map(|mut times| {
        *times[1..]
            .select_nth_unstable_by(rounds / 2, f64::total_cmp)
            .1
    })
}

fn report<T: Number>(work: &str, [ours, theirs]: [f64; 2]) -> f64 {
    println!(
        "| {work} | {} | {ours:.3} | {theirs:.3} | {:.2} |",
        T::NAME,
        ours / theirs
    );
    ours / theirs
}

/// Listed, the members of the first operand are taken backwards.
fn batch<T: Number>(cublas: &Cublas, side: usize, count: usize, placing: Placing) -> f64 {
    let [a, mut b] = [1, 2].map(|seed| random::<T>(seed, side, count));
    let [mut our_a, our_b] = [&a, &b].map(|data| on_device(data, side, count));
    let theirs = [&a, &a, &b].map(|data| cublas.copy_of(data));
    let (forwards, backwards) = (Vec::from_iter(0..count), Vec::from_iter((0..count).rev()));
    let lists = [(0, &forwards), (1, &backwards), (2, &forwards)].map(|(which, order)| {
        let address =
            |member: &usize| theirs[which].start + (member * side * side * size_of::<T>()) as u64;
        cublas.copy_of(&Vec::from_iter(order.iter().map(address)))
    });
    let (operands, how) = match placing {
        Placing::BackToBack => (theirs.each_ref(), ""),
        Placing::Listed => {
            our_a = our_a.select(&backwards).unwrap();
            (lists.each_ref(), ", listed")
        }
    };
    let mut direct = || {
        cublas.multiply(T::TYPES, side, count, placing, operands);
        cublas.wait();
    };
    let times = race(
        31,
        [
            &mut || our_a.matmul(&our_b).unwrap().wait().unwrap(),
            &mut direct,
        ],
    );
    theirs[0].read(&mut b);
    assert_agree(&our_a.matmul(&our_b).unwrap().to_vec().unwrap(), &b);
    report::<T>(&format!("{count} of {side}³{how}"), times)
}

/// `x ← x·b`, a hundred times.
fn chain<T: Number>(cublas: &Cublas, side: usize) -> f64 {
    const LINKS: usize = 100;
    let [mut a, b] = [3, 4].map(|seed| random::<T>(seed, side, 1));
    let [our_a, our_b] = [&a, &b].map(|data| on_device(data, side, 1));
    let [their_a, their_b, even, odd] = [&a, &b, &a, &a].map(|data| cublas.copy_of(data));
    let ours = || (0..LINKS).fold(our_a.clone(), |x, _| x.matmul(&our_b).unwrap());
    let mut direct = || {
        let mut x = &their_a;
        for next in [&even, &odd].into_iter().cycle().take(LINKS) {
            cublas.multiply(T::TYPES, side, 1, Placing::BackToBack, [next, x, &their_b]);
            x = next;
        }
        cublas.wait();
    };
    let times = race(11, [&mut || ours().wait().unwrap(), &mut direct]);
    odd.read(&mut a);
    assert_agree(&ours().to_vec().unwrap(), &a);
    report::<T>(&format!("a chain of {LINKS} of {side}³"), times)
}

fn resident(cublas: &Cublas) -> bool {
    let mut ratios = vec![];
    for batch in [
        batch::<f64>,
        batch::<f32>,
        batch::<Complex64>,
        batch::<Complex32>,
        batch::<f16>,
        batch::<bf16>,
    ] {
        ratios.push(batch(cublas, 256, 1000, Placing::BackToBack));
    }
    ratios.push(batch::<f16>(cublas, 8192, 1, Placing::BackToBack));
    ratios.extend([chain::<f64>, chain::<f32>].map(|chain| chain(cublas, 1024)));
    // These have no target: they show the cost of a list, and in chains that wait for their launches, that of a call.
    batch::<f64>(cublas, 256, 1000, Placing::Listed);
    batch::<f64>(cublas, 16, 100_000, Placing::BackToBack);
    chain::<f64>(cublas, 64);
    chain::<f16>(cublas, 1024);
    ratios.iter().all(|&ratio| ratio <= WORST_RATIO)
}

/// On the route that the settings give, against copy, cuBLAS, copy.
fn from_host(cublas: &Cublas) -> bool {
    const SIDE: usize = 256;
    const COUNT: usize = 1000;
    let [a, b, mut our_c, mut their_c] = [5, 6, 7, 8].map(|seed| random::<f64>(seed, SIDE, COUNT));
    let theirs = [&their_c, &a, &b].map(|data| cublas.copy_of(data));
    let mut ours = || {
        let [a, b] = [&a, &b].map(|data| Batch::column_major(data, SIDE, SIDE, COUNT).unwrap());
        let c = BatchMut::column_major(&mut our_c, SIDE, SIDE, COUNT).unwrap();
        matmul_update(c, 1.0, a, b, None).unwrap();
    };
    let mut direct = || {
        theirs[1].write(&a);
        theirs[2].write(&b);
        cublas.multiply(
            f64::TYPES,
            SIDE,
            COUNT,
            Placing::BackToBack,
            theirs.each_ref(),
        );
        theirs[0].read(&mut their_c);
    };
    let times = race(7, [&mut ours, &mut direct]);
    assert_agree(&our_c, &their_c);
    let backend = std::env::var("FMATMUL_BACKEND").unwrap_or("auto".into());
    report::<f64>(
        &format!("{COUNT} of {SIDE}³, host to host, `{backend}`"),
        times,
    );
    times[0] <= WORST_HOST_MILLISECONDS
}

fn main() -> ExitCode {
    let cublas = Cublas::open();
    let is_met = match std::env::args().nth(1).as_deref() {
        None => resident(&cublas),
        Some("host") => from_host(&cublas),
        Some(_) => panic!("usage: resident-bench [host]"),
    };
    ExitCode::from(u8::from(!is_met))
}
