//! Arithmetic on vectors.

use super::arithmetic::parts;
use super::builder::Builder;
use super::update::Update;
use super::vector::Vector;
use crate::rewrite::kernel::Class;
use crate::rewrite::model::Scaling;

#[derive(Clone, Copy)]
pub struct LaneOps {
    /// Whether the user's options allow fused multiply-adds.
    contracts: bool,
}

impl LaneOps {
    pub fn of(update: &Update) -> Self {
        let allows = |flags: &str| flags.contains("contract") || flags.contains("<fast>");
        Self {
            contracts: update.fastmath.is_some_and(allows),
        }
    }

    /// `names` are for logicals, integers and reals.
    fn apply(self, code: &mut Builder, names: [&str; 3], x: &Vector, y: &Vector) -> Vector {
        let (operation, ty) = (names[x.number.class as usize], x.ty());
        let flags = match x.number.class == Class::Real && self.contracts {
            true => "<{fastmathFlags = #llvm.fastmath<contract>}> ",
            false => "",
        };
        x.renamed(code.value(format_args!(
            "\"llvm.{operation}\"({}, {}) {flags}: ({ty}, {ty}) -> {ty}",
            x.name, y.name
        )))
    }

    pub fn add(self, code: &mut Builder, x: &Vector, y: &Vector) -> Vector {
        self.apply(code, ["or", "add", "fadd"], x, y)
    }

    pub fn multiply(self, code: &mut Builder, x: &Vector, y: &Vector) -> Vector {
        self.apply(code, ["and", "mul", "fmul"], x, y)
    }

    /// Only reals are divided.
    pub fn divide(self, code: &mut Builder, x: &Vector, y: &Vector) -> Vector {
        self.apply(code, ["fdiv"; 3], x, y)
    }

    pub fn multiply_add(self, code: &mut Builder, sum: &Vector, x: &Vector, y: &Vector) -> Vector {
        if sum.number.class != Class::Real || !self.contracts {
            let product = self.multiply(code, x, y);
            return self.add(code, sum, &product);
        }
        let ty = sum.ty();
        sum.renamed(code.value(format_args!(
            "llvm.intr.fmuladd({}, {}, {}) : ({ty}, {ty}, {ty}) -> {ty}",
            x.name, y.name, sum.name
        )))
    }

    pub fn negate(self, code: &mut Builder, x: &Vector) -> Vector {
        if x.number.class == Class::Real {
            return x.renamed(code.value(format_args!("llvm.fneg {} : {}", x.name, x.ty())));
        }
        let zero = Vector::constant(code, x.number, x.lanes, &[0]);
        self.apply(code, ["sub"; 3], &zero, x)
    }

    /// Times 1 or -1, for the real and for the imaginary parts.
    pub fn with_signs(self, code: &mut Builder, x: &Vector, signs: [i8; 2]) -> Vector {
        if signs == [1, 1] {
            return x.clone();
        }
        let signs = Vector::constant(code, x.number, x.lanes, &signs);
        self.multiply(code, x, &signs)
    }

    /// One vector with the sum of the lanes of each of these.
    pub fn across_lanes(self, code: &mut Builder, mut vectors: Vec<Vector>) -> Vector {
        let number = vectors[0].number;
        let (lanes, wanted) = (vectors[0].lanes, vectors.len() * number.parts);
        let mut bit = number.parts;
        while vectors.len() > 1 {
            // Lanes with this bit set go to the second vector of a pair.
            let merge = |pair: &[Vector]| {
                let [low, high] = [0, bit].map(|from| {
                    let pick =
                        |x: usize| Some(x & !bit | from).map(|y| y + (x & bit) / bit * lanes);
                    let picks: Vec<_> = (0..lanes).map(pick).collect();
                    pair[0].shuffled(code, &pair[1], &picks).fenced(code)
                });
                self.add(code, &low, &high)
            };
            vectors = vectors.chunks(2).map(merge).collect();
            bit *= 2;
        }
        let mut sum = vectors.remove(0);
        // Half a register of real(4) is folded in a whole one.
        let mut distinct = lanes;
        while distinct > wanted {
            distinct /= 2;
            let parts = number.parts;
            let lanes = number.safe_width(distinct / parts) * parts;
            let [low, high] = [0, distinct].map(|from| {
                let picks = (0..lanes).map(|x| from + x % distinct);
                sum.picked(code, picks).fenced(code)
            });
            sum = self.add(code, &low, &high).fenced(code);
        }
        sum
    }

    /// One factor after another, as the statement has them.
    pub fn scaled(
        self,
        code: &mut Builder,
        update: &Update,
        mut value: Vector,
        scaling: &Scaling,
    ) -> Vector {
        let (number, lanes) = (value.number, value.lanes);
        let filled = |code: &mut Builder, scalar: &str| Vector::filled(code, number, lanes, scalar);
        for factor in &scaling.factors {
            let complex = update.element.part().filter(|_| number.parts == 2);
            value = if let Some(part) = complex {
                let parts = parts(code, &factor.value, update.result.ty.element, part);
                let [real, imaginary] = parts.map(|x| filled(code, &x));
                let imaginary = self.with_signs(code, &imaginary, [-1, 1]);
                let (straight, swapped) = (self.multiply(code, &value, &real), value.swapped(code));
                self.multiply_add(code, &straight, &swapped, &imaginary)
            } else {
                let operation = if factor.divides {
                    Self::divide
                } else {
                    Self::multiply
                };
                let factor = filled(code, &factor.value);
                operation(self, code, &value, &factor)
            };
        }
        match scaling.is_negated {
            true => self.negate(code, &value),
            false => value,
        }
    }
}
