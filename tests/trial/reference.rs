//! The reference product, in exact integer arithmetic that shares no code with the library.
//!
//! Real operands are whole numbers small enough for every partial sum to be exact, in any order.
//! So every route must match to the bit, and a term that is lost or counted twice always shows.

use fmatmul::internals::{Category, Kind};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Half, Quad, X87DoubleExtended};

/// Real and imaginary part. Integers are kept modulo 2¹²⁸.
pub type Value = [i128; 2];

pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 ^ (self.0 >> 29))
            .wrapping_mul(0xbf58476d1ce4e5b9)
            .rotate_left(32)
    }

    /// An element of an operand whose product has kind `result` and inner extent `depth`.
    pub fn value(&mut self, kind: Kind, result: Kind, depth: usize) -> Value {
        let unsigned = kind.category() == Category::Unsigned;
        let unused = 128 - 8 * kind.size().min(16) as u32;
        match result.category() {
            Category::Integer | Category::Unsigned => {
                let bits = (u128::from(self.next()) << 64 | u128::from(self.next())) << unused;
                [
                    if unsigned {
                        (bits >> unused) as i128
                    } else {
                        bits as i128 >> unused
                    },
                    0,
                ]
            }
            // About half the results are true, and a true value can be any single bit.
            Category::Logical => {
                let truth = self.next().is_multiple_of(depth.isqrt() as u64 + 1);
                [
                    i128::from(truth) << (self.next() % (8 * kind.size() as u64)),
                    0,
                ]
            }
            _ => {
                let mut part = || (self.next() % 15) as i128 - if unsigned { 0 } else { 7 };
                [part(), if kind.is_complex() { part() } else { 0 }]
            }
        }
    }
}

/// `a` by rows and `b` by columns, each line `depth` long.
pub fn element(a: &[Value], b: &[Value], result: Kind) -> Value {
    let terms = a.iter().zip(b);
    match result.category() {
        Category::Logical => [terms.clone().any(|(x, y)| x[0] != 0 && y[0] != 0).into(), 0],
        Category::Complex => terms.fold([0, 0], |[re, im], (x, y)| {
            [
                re + x[0] * y[0] - x[1] * y[1],
                im + x[0] * y[1] + x[1] * y[0],
            ]
        }),
        _ => [
            terms.fold(0i128, |sum, (x, y)| {
                sum.wrapping_add(x[0].wrapping_mul(y[0]))
            }),
            0,
        ],
    }
}

/// A value as its kind holds it. Only kinds 2 and 3 are too short for the trials' sums.
pub fn rounded(value: Value, kind: Kind) -> Value {
    value.map(|part| match kind.part() {
        Kind::Real2 => Half::from_i128(part).value.to_i128(128).value,
        Kind::Real3 => BFloat::from_i128(part).value.to_i128(128).value,
        _ => part,
    })
}

/// The bytes of a value, rounded once if its kind is too short for it.
pub fn encode(value: Value, kind: Kind, bytes: &mut [u8]) {
    let size = kind.part().size();
    for (part, bytes) in value.into_iter().zip(bytes.chunks_mut(size)) {
        let bits = match kind.part() {
            Kind::Real2 => Half::from_i128(part).value.to_bits(),
            Kind::Real3 => BFloat::from_i128(part).value.to_bits(),
            Kind::Real4 => (part as i64 as f32).to_bits().into(),
            Kind::Real8 => (part as i64 as f64).to_bits().into(),
            Kind::Real10 => X87DoubleExtended::from_i128(part).value.to_bits(),
            Kind::Real16 => Quad::from_i128(part).value.to_bits(),
            _ => part as u128,
        };
        bytes.copy_from_slice(&bits.to_le_bytes()[..size]);
    }
}

/// Equal bytes, but for the sign of a real zero.
pub fn same(found: &[u8], wanted: &[u8], kind: Kind) -> bool {
    let size = kind.part().size();
    let sign = if kind.part() == Kind::Real10 {
        9
    } else {
        size - 1
    };
    let is_real = matches!(kind.category(), Category::Real | Category::Complex);
    let is_zero = |x: &[u8]| {
        x.iter()
            .enumerate()
            .all(|(i, &byte)| byte == 0 || (i == sign && byte == 0x80))
    };
    found
        .chunks(size)
        .zip(wanted.chunks(size))
        .all(|(x, y)| x == y || (is_real && is_zero(x) && is_zero(y)))
}
