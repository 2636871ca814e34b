//! The stationary distribution of a Markov chain, by a power iteration that stays on the device.
//!
//!     cargo run --release --example power_iteration

use fmatmul::{DeviceMatrix, Error, View};

const STATES: usize = 250;

/// A walker stays with probability 1/2, and else jumps to a state in proportion to its number.
fn stationary(state: usize) -> f64 {
    (2 * (state + 1)) as f64 / (STATES * (STATES + 1)) as f64
}

fn main() -> Result<(), Error> {
    let chance = |to, from| 0.5 * (stationary(to) + f64::from(to == from));
    let moves = Vec::from_iter((0..STATES * STATES).map(|at| chance(at % STATES, at / STATES)));
    let moves = DeviceMatrix::new(View::column_major(&moves, STATES, STATES)?)?;
    let mut x = DeviceMatrix::new(View::column(&[1.0 / STATES as f64; STATES]))?;

    let mut steps = 0;
    loop {
        for _ in 0..10 {
            x = moves.matmul(&x)?;
        }
        steps += 10;
        // Only one number comes back: the square of the length of x - moves · x.
        let mut change = x.clone();
        change.update(-1.0, &moves, &x, Some(1.0))?;
        if change.transposed().matmul(&change)?.to_vec()?[0] < 1e-28 {
            break;
        }
        assert!(steps < 100, "the iteration does not converge");
    }

    let errors = x
        .to_vec()?
        .into_iter()
        .enumerate()
        .map(|(state, p)| (p - stationary(state)).abs());
    let (error, place) = (
        errors.fold(0.0, f64::max),
        if x.is_on_gpu() {
            "on the GPU"
        } else {
            "in host memory"
        },
    );
    println!("{steps} steps {place}; the largest error is {error:.1e}");
    assert!(error < 1e-13);
    Ok(())
}

#[test]
fn the_distribution_is_right() -> Result<(), Error> {
    main()
}
