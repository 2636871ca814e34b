//! Tests whether the scalars of a term such as `product*det*w/rho` may be combined into one.
//!
//! `1e-300*1e200*1e200` is finite from left to right, but its scalars overflow by themselves. The test
//! looks only at bits, so it raises no flag.

use super::arithmetic::parts;
use super::builder::Builder;
use crate::ir::{Element, Real};
use crate::rewrite::model::Factor;

/// `None` if there is nothing to test.
pub fn can_combine(code: &mut Builder, factors: &[Factor], ty: &str) -> Option<String> {
    let element = Element::parse(ty)?;
    let part = element.part()?;
    (factors.len() > 1 || factors.first()?.divides).then_some(())?;

    // No partial product is further from 1 than all the factors together.
    let [zero, too_far] = [0, bias(part)].map(|value| code.index(value));
    let mut total = zero.clone();
    for factor in factors {
        let numbers = match element {
            Element::Complex(_) => parts(code, &factor.value, ty, part).to_vec(),
            _ => vec![factor.value.clone()],
        };
        let mut own = zero.clone();
        for number in &numbers {
            let distance = binades_from_one(code, number, part);
            own = code.on_indices("addi", &own, &distance);
        }
        if factor.divides {
            let is_zero = code.compare("eq", &own, &zero);
            own = code.select(&is_zero, [&too_far, &own], "index");
            // A complex quotient has the squares of the divisor's parts in it.
            let count = code.index(numbers.len());
            own = code.on_indices("muli", &own, &count);
        }
        total = code.on_indices("addi", &total, &own);
    }
    // The rest of the range is for what cancels in a complex product.
    let limit = code.index(bias(part) * 3 / 4);
    Some(code.compare("ule", &total, &limit))
}

fn bias(real: Real) -> u64 {
    (1 << (real.exponent_bits - 1)) - 1
}

/// 0 for a zero, and at least 1 for any other. Subnormals, infinities and NaNs are furthest.
fn binades_from_one(code: &mut Builder, number: &str, real: Real) -> String {
    let integer = format!("i{}", real.bits);
    let bits = code.value(format_args!(
        "arith.bitcast {number} : {} to {integer}",
        real.name
    ));
    let [none, sign, fraction] =
        [0, 1, real.bits - real.exponent_bits].map(|count| code.constant(count, &integer));
    let magnitude = code.value(format_args!("arith.shli {bits}, {sign} : {integer}"));
    let is_zero = code.value(format_args!(
        "arith.cmpi eq, {magnitude}, {none} : {integer}"
    ));
    let exponent = code.value(format_args!(
        "arith.shrui {magnitude}, {fraction} : {integer}"
    ));
    let exponent = code.convert(&exponent, integer, "index");
    let [zero, below_one, above_one] = [0, bias(real) - 1, bias(real) + 1].map(|x| code.index(x));
    let up = code.on_indices("subi", &exponent, &below_one);
    let down = code.on_indices("subi", &above_one, &exponent);
    let distance = code.on_indices("maxsi", &up, &down);
    code.select(&is_zero, [&zero, &distance], "index")
}
