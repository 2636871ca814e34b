//! Running an update on its route, and what that leaves untouched on the next.

use super::route::{self, Decision, Route};
use super::shortcut::Shortcuts;
use super::site::Site;
use super::{blas, device, separate};
use crate::backend::{Block, Outcome, bits, loops, native, sliced};
use crate::host::budget;
use crate::host::settings::Settings;
use crate::update::Update;
use crate::view::Matrix;

/// An update, and what a door knows about it besides.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub update: Update,
    pub site: Site<'a>,
    /// Asks [`Route::Loops`] to sum single precision in double.
    pub sum_in_double: bool,
}

impl<'a> Request<'a> {
    #[inline(always)]
    pub fn new(update: impl Into<Update>, site: Site<'a>) -> Self {
        Self {
            update: update.into(),
            site,
            sum_in_double: false,
        }
    }
}

/// Returns the route that gave the result. If one stopped half-way, it is the next.
#[inline]
pub fn execute_with(request: &Request, settings: &Settings) -> Decision {
    let runner = Runner {
        settings,
        sum_in_double: request.sum_in_double,
    };
    runner.complete(
        route::first_choice(&request.update, settings),
        &request.update,
    )
}

struct Runner<'a> {
    settings: &'a Settings,
    sum_in_double: bool,
}

impl Runner<'_> {
    /// Computes all of the update, on this route or a later one.
    fn complete(&self, decision: Decision, update: &Update) -> Decision {
        let (route, product, cpu) = (decision.route, &update.product, self.settings.cpu());
        let is_native = matches!(
            route,
            Route::Small | Route::Vector | Route::Skinny | Route::Packed
        );
        if is_native && Shortcuts::on(cpu).try_update(update).is_some() {
            return decision;
        }
        let threads = self.threads(route, update);
        let sums = |sums: &Update| self.complete(decision, sums);
        let outcome = match route {
            Route::Empty => {
                update.finish(&Matrix::zeros_like(&product.c));
                Outcome::Done
            }
            Route::Blas => blas::offer(update, self.settings),
            Route::Cublas | Route::OpenCl => match device::offer(update, self.settings, threads) {
                Ok(route) => return route.because(decision.reason),
                Err(outcome) => outcome,
            },
            Route::Gram if !update.is_unscaled() => match separate::whole(update, threads, sums) {
                Some(decision) => return decision,
                None => Outcome::NO_MEMORY,
            },
            Route::Gram => {
                let symmetry = update.gram().expect("the route's condition");
                native::multiply_gram(update, symmetry, cpu, threads)
            }
            _ if is_native && update.suits_tiles() => native::multiply(update, cpu, threads),
            _ if !update.is_unscaled() => return separate::in_blocks(update, threads, sums),
            Route::Bits => bits::multiply(product, cpu, threads),
            Route::Sliced => {
                match separate::with_conjugated_copies(update, |p| {
                    sliced::multiply(p, cpu, threads)
                }) {
                    Some(0) => return Route::Direct.because("no element could be sliced"),
                    Some(_) => Outcome::Done,
                    None => Outcome::NO_MEMORY,
                }
            }
            Route::Direct => {
                let multiply = |product: &_| sliced::multiply_directly(product, cpu, threads);
                separate::with_conjugated_copies(update, multiply)
                    .map_or(Outcome::NO_MEMORY, |()| Outcome::Done)
            }
            Route::Loops | Route::LastResort => {
                let in_double = route == Route::Loops && self.sum_in_double;
                loops::multiply_conjugated(product, update.conjugates, in_double);
                Outcome::Done
            }
            Route::Small | Route::Vector | Route::Skinny | Route::Packed => {
                unreachable!("unscaled sums suit the tiles")
            }
            Route::Batch => unreachable!("no single product takes it"),
        };
        let pass_on = |update: &Update, reason| {
            self.complete(
                route::next_choice(route, update, self.settings).because(reason),
                update,
            )
        };
        match outcome {
            Outcome::Done => decision,
            Outcome::Declined(reason) => pass_on(update, reason),
            Outcome::Unfinished(reason, blocks) => {
                for Block { rows, cols } in blocks {
                    pass_on(&update.block(rows, cols), reason);
                }
                route::next_choice(route, update, self.settings).because(reason)
            }
        }
    }

    /// The budget, which takes a system call to learn, if the product has work for a second thread.
    fn threads(&self, route: Route, update: &Update) -> usize {
        let useful_threads = match route {
            Route::Empty | Route::Loops | Route::LastResort | Route::Small | Route::Blas => {
                return 1;
            }
            Route::Bits => bits::useful_threads,
            Route::Sliced | Route::Direct => sliced::useful_threads,
            _ => native::useful_threads,
        };
        match useful_threads(&update.product, self.settings.tuning) {
            1 => 1,
            _ => budget::threads(self.settings.threads),
        }
    }
}
