//! Scalar operations in a result's type.

use super::builder::{Builder, Typed};
use super::vector::fenced;
use crate::ir::{Element, Real};
use crate::rewrite::model::{Factor, Scaling};

pub struct ElementOps {
    /// The type of the sums.
    pub ty: String,
    /// Sums that share a loop. On Zen 3 that gains 10 to 60%, where a repeated sum costs little.
    pub sums_together: usize,
    element: Element,
    /// The type of the result's elements, and of the factors.
    stored: String,
    /// `<{...}>` for a floating-point operation.
    properties: String,
}

impl ElementOps {
    /// `None` for the 16-bit reals, which the library sums in a wider type.
    pub fn of(stored: &str, fastmath: Option<&str>) -> Option<Self> {
        let ty = match stored {
            // Two parts fill half a register, and junk in the other half would raise false flags.
            "complex<f32>" => "complex<f64>",
            "!fir.complex<4>" => "!fir.complex<8>",
            _ if stored.starts_with("!fir.logical<") => "i1",
            _ => stored.strip_prefix('u').unwrap_or(stored),
        };
        let element = Element::parse(ty)?;
        let sums_together = match element {
            Element::Real(Real { bits: 16, .. }) | Element::Complex(Real { bits: 16, .. }) => {
                return None;
            }
            Element::Real(Real { bits: ..=64, .. }) | Element::Integer { bits: ..=64 } => 4,
            Element::Complex(Real { bits: 64, .. }) => 2,
            _ => 1,
        };
        let fastmath = fastmath.filter(|_| element.part().is_some());
        Some(Self {
            ty: ty.to_owned(),
            sums_together,
            element,
            stored: stored.to_owned(),
            properties: fastmath.map_or(String::new(), |f| format!("<{{fastmath = {f}}}>")),
        })
    }

    /// One of the names for logicals, integers, reals and complex numbers.
    fn named<'n>(&self, [logical, integer, real, complex]: [&'n str; 4]) -> &'n str {
        match self.element {
            Element::Integer { bits: 1 } | Element::Logical { .. } => logical,
            Element::Integer { .. } => integer,
            Element::Real(_) => real,
            Element::Complex(_) => complex,
        }
    }

    fn apply(&self, code: &mut Builder, operation: &str, left: &str, right: &str) -> String {
        let Self { ty, properties, .. } = self;
        code.value(format_args!(
            "\"{operation}\"({left}, {right}) {properties} : ({ty}, {ty}) -> {ty}"
        ))
    }

    pub fn zero(&self, code: &mut Builder) -> String {
        code.value(format_args!("fir.zero_bits {}", self.ty))
    }

    pub fn add(&self, code: &mut Builder, x: &str, y: &str) -> String {
        let operation = self.named(["arith.ori", "arith.addi", "arith.addf", "fir.addc"]);
        self.apply(code, operation, x, y)
    }

    pub fn multiply(&self, code: &mut Builder, x: &str, y: &str) -> String {
        let operation = self.named(["arith.andi", "arith.muli", "arith.mulf", "fir.mulc"]);
        self.apply(code, operation, x, y)
    }

    /// `real` was widened to this type. Its zero must not meet an infinity of `x`.
    pub fn multiply_by_real(&self, code: &mut Builder, x: &str, real: &str) -> String {
        let Element::Complex(part) = self.element else {
            return self.multiply(code, x, real);
        };
        let ([real, _], name) = (parts(code, real, &self.ty, part), part.name);
        let mut product = x.to_owned();
        for (position, own) in (0..).zip(parts(code, x, &self.ty, part)) {
            let value = code.value(format_args!(
                "\"arith.mulf\"({own}, {real}) {} : ({name}, {name}) -> {name}",
                self.properties
            ));
            product = self.with_part(code, &product, position, &Typed::new(value, name));
        }
        product
    }

    /// Of reals or complex numbers. C's functions for the latter are what flang calls too.
    fn divide(&self, code: &mut Builder, x: &str, y: &str) -> String {
        let Element::Complex(part) = self.element else {
            return self.apply(code, "arith.divf", x, y);
        };
        let function = match part.bits {
            64 => "__divdc3",
            80 => "__divxc3",
            _ => "__divtc3",
        };
        let parts = [x, y].map(|value| parts(code, value, &self.ty, part));
        let arguments = parts
            .as_flattened()
            .iter()
            .map(|x| Typed::new(x, part.name));
        code.call(function, &arguments.collect::<Vec<_>>(), Some(&self.ty))
    }

    fn negate(&self, code: &mut Builder, x: &str) -> String {
        match self.element {
            Element::Real(_) => code.value(format_args!("arith.negf {x} : {}", self.ty)),
            Element::Complex(_) => code.value(format_args!("fir.negc {x} : {}", self.ty)),
            _ => {
                let zero = self.zero(code);
                self.apply(code, "arith.subi", &zero, x)
            }
        }
    }

    pub fn conjugate(&self, code: &mut Builder, x: &str) -> String {
        let Element::Complex(part) = self.element else {
            return x.to_owned();
        };
        let [_, imaginary] = parts(code, x, &self.ty, part);
        let negated = code.value(format_args!("arith.negf {imaginary} : {}", part.name));
        self.with_part(code, x, 1, &Typed::new(negated, part.name))
    }

    /// From a real and an imaginary part of the result's kind.
    pub fn complex(&self, code: &mut Builder, parts: [String; 2]) -> String {
        let [Some(stored), Some(own)] =
            [Element::parse(&self.stored), Some(self.element)].map(|x| x?.part())
        else {
            unreachable!("a complex type has parts");
        };
        let zero = self.zero(code);
        (0..).zip(parts).fold(zero, |whole, (position, part)| {
            let part = Typed::new(code.convert(&part, stored.name, own.name), own.name);
            self.with_part(code, &whole, position, &part)
        })
    }

    fn with_part(&self, code: &mut Builder, whole: &str, position: u8, part: &Typed) -> String {
        let ty = &self.ty;
        code.value(format_args!(
            "fir.insert_value {whole}, {}, [{position} : index] : ({ty}, {}) -> {ty}",
            part.value, part.ty
        ))
    }

    /// One factor after another, as the statement has them.
    pub fn scale(&self, code: &mut Builder, x: &str, scaling: &Scaling) -> String {
        let scaled = self.apply_factors(code, x.to_owned(), &scaling.factors);
        match scaling.is_negated {
            true => self.negate(code, &scaled),
            false => scaled,
        }
    }

    fn apply_factors(&self, code: &mut Builder, x: String, factors: &[Factor]) -> String {
        factors.iter().fold(x, |x, factor| {
            let value = self.widen(code, &factor.value, &self.stored);
            match factor.divides {
                true => self.divide(code, &x, &value),
                false => self.multiply(code, &x, &value),
            }
        })
    }

    /// All factors as one, in the result's type.
    pub fn combine(&self, code: &mut Builder, factors: &[Factor]) -> Option<String> {
        let (start, rest) = match factors.split_first()? {
            (first, []) if !first.divides => return Some(first.value.clone()),
            (first, rest) if !first.divides => (self.widen(code, &first.value, &self.stored), rest),
            _ => {
                let one = code.constant(1, "i32");
                (self.widen(code, &one, "i32"), factors)
            }
        };
        let combined = self.apply_factors(code, start, rest);
        Some(code.convert(&combined, &self.ty, &self.stored))
    }

    pub fn store(&self, code: &mut Builder, value: &str, address: &str) {
        let mut value = code.convert(value, &self.ty, &self.stored);
        if self.stored == "f32" {
            // From two neighbouring stores, LLVM would make a vector whose spare lanes raise false flags.
            value = fenced(code, &value, &self.stored);
        }
        code.effect(format_args!(
            "fir.store {value} to {address} : !fir.ref<{}>",
            self.stored
        ));
    }

    pub fn load(&self, code: &mut Builder, address: &str, element: &str) -> String {
        let value = code.value(format_args!("fir.load {address} : !fir.ref<{element}>"));
        self.widen(code, &value, element)
    }

    fn widen(&self, code: &mut Builder, value: &str, from: &str) -> String {
        match (self.element, Element::parse(from)) {
            (Element::Complex(part), Some(Element::Real(_) | Element::Integer { .. })) => {
                let (zero, real) = (self.zero(code), code.convert(value, from, part.name));
                self.with_part(code, &zero, 0, &Typed::new(real, part.name))
            }
            _ => code.convert(value, from, &self.ty),
        }
    }
}

/// The real and the imaginary part.
pub fn parts(code: &mut Builder, value: &str, ty: &str, part: Real) -> [String; 2] {
    [0, 1].map(|position| {
        code.value(format_args!(
            "fir.extract_value {value}, [{position} : index] : ({ty}) -> {}",
            part.name
        ))
    })
}
