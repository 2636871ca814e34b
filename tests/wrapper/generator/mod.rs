//! Writes random Fortran programs full of MATMUL statements.
//!
//! All values are small whole numbers, so every order of summation gives the same output.

mod construct;
mod form;
mod helpers;
mod statement;
mod variable;

pub use helpers::helper_module;

use construct::{Inner, Outer};
use form::Form;
use statement::Recipe;

/// Ends the line of each product that is too large to stay inline.
pub const MUST_CALL: &str = "! library";
/// On the line of each statement that must need no temporary.
pub const MUST_FUSE: &str = "! fused";

/// The constructs around a statement. `None` is a random one.
const PAIRS: [(Inner, Option<Outer>); 12] = [
    (Inner::None, Some(Outer::None)),
    (Inner::None, Some(Outer::Workshare)),
    (Inner::Where, Some(Outer::Workshare)),
    (Inner::Forall, Some(Outer::Workshare)),
    (Inner::None, Some(Outer::Single)),
    (Inner::None, Some(Outer::ParallelDo)),
    (Inner::None, Some(Outer::Task)),
    (Inner::Where, None),
    (Inner::Forall, None),
    (Inner::Concurrent, None),
    (Inner::Associate, None),
    (Inner::Block, None),
];

/// Each form of statement, in each pair of constructs.
pub const CASES: usize = Form::ALL.len() * PAIRS.len();

pub fn program(seed: u64, is_for_flang_19: bool) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut procedures = String::new();
    let mut calls = String::new();
    for id in 0..CASES {
        let (form, round) = (id % Form::ALL.len(), id / Form::ALL.len());
        let (inner, outer) = PAIRS[round];
        let outer = outer.unwrap_or_else(|| pick(&mut random, &Outer::WITH_ANY_INNER));
        // flang 19 cannot compile DO CONCURRENT inside an OpenMP construct.
        let crashes_flang = is_for_flang_19 && inner == Inner::Concurrent;
        let recipe = Recipe {
            form: Form::ALL[form],
            inner,
            outer: if crashes_flang { Outer::None } else { outer },
        };
        let (procedure, call) = statement::case(&mut random, id, recipe);
        procedures += &procedure;
        calls += &call;
    }
    format!("{procedures}program generated\n{calls}end program\n")
}

fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
