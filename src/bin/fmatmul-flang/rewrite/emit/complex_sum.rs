//! A complex sum in one vector, with a lane for each product of two parts. They meet only at the end.

use super::arithmetic::ElementOps;
use super::builder::Builder;
use super::lanes::LaneOps;
use super::update::Update;
use super::vector::{ADDRESS, Vector};
use crate::rewrite::kernel::Number;

/// The part of x and of y in each lane.
const PARTS: [[usize; 4]; 2] = [[0, 1, 0, 1], [0, 0, 1, 1]];

pub struct ComplexSum<'a> {
    element: &'a str,
    number: Number,
    ops: LaneOps,
    /// Of the imaginary parts of x and y.
    signs: [i8; 2],
}

impl<'a> ComplexSum<'a> {
    /// With this many in a loop, no multiply-add waits for the one before.
    pub const TOGETHER: usize = 4;

    /// For two operands of one complex type that vectors can hold.
    pub fn of(update: &Update<'a>) -> Option<Self> {
        let element = update.result.ty.element;
        let number = Number::of(element).filter(|number| number.parts == 2)?;
        (update.operands.iter().all(|x| x.ty.element == element)).then(|| Self {
            element,
            number,
            ops: LaneOps::of(update),
            signs: update.conjugated.map(|is| if is { -1 } else { 1 }),
        })
    }

    pub fn zero(&self, code: &mut Builder) -> Vector {
        Vector::constant(code, self.number, PARTS[0].len(), &[0])
    }

    /// Whether it beats scalar code in the shortest sums too. That converts each part of a complex(4) to double.
    pub fn suits_any_depth(&self) -> bool {
        self.number.bytes == 4
    }

    /// An element of x or of y, in its lanes.
    pub fn factor(&self, code: &mut Builder, side: usize, address: &str) -> Vector {
        let address = code.convert(address, format!("!fir.ref<{}>", self.element), ADDRESS);
        let parts = Vector::load(code, &address, self.number, 2);
        parts.picked(code, PARTS[side].into_iter())
    }

    /// It takes a factor from each side. A sum that `is_alone` waits less for an addition.
    pub fn add_term(
        &self,
        code: &mut Builder,
        sum: &Vector,
        [x, y]: [&Vector; 2],
        is_alone: bool,
    ) -> Vector {
        if !is_alone {
            return self.ops.multiply_add(code, sum, x, y);
        }
        let term = self.ops.multiply(code, x, y).fenced(code);
        self.ops.add(code, sum, &term)
    }

    /// As a scalar of `arithmetic`.
    pub fn total(&self, code: &mut Builder, sum: &Vector, arithmetic: &ElementOps) -> String {
        let ([x, y], sum) = (self.signs, sum.fenced(code));
        let lanes = 2 * self.number.safe_width(1);
        let halves = [([0, 1], [1, x]), ([3, 2], [-x * y, y])];
        let [by_real, by_imaginary] = halves.map(|(picks, signs)| {
            let half = sum.picked(code, picks.into_iter().cycle().take(lanes));
            let half = half.fenced(code);
            self.ops.with_signs(code, &half, signs)
        });
        let total = self.ops.add(code, &by_real, &by_imaginary).fenced(code);
        let parts = [0, 1].map(|lane| total.picked(code, [lane].into_iter()).first(code));
        arithmetic.complex(code, parts)
    }
}
