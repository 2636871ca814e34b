//! Scalar operations for the products that stay inline.

use super::builder::Builder;

/// How to multiply and add for a result's type.
pub struct Arithmetic<'a> {
    pub ty: &'a str,
    /// Sums that share a loop. On Zen 3 that gains 10 to 60%, where a repeated sum costs little.
    pub sums_together: usize,
    multiply: &'static str,
    add: &'static str,
    attributes: String,
}

fn complex_part(ty: &str) -> Option<&str> {
    ty.strip_prefix("complex<")?.strip_suffix('>')
}

impl<'a> Arithmetic<'a> {
    /// `None` for the 16-bit reals, which the library sums in a wider type.
    pub fn of(element: &'a str, fastmath: Option<&str>) -> Option<Self> {
        let is_real = matches!(
            complex_part(element).unwrap_or(element),
            "f32" | "f64" | "f80" | "f128"
        );
        let signed = element.strip_prefix('u').unwrap_or(element);
        let (ty, multiply, add) = match element {
            // Two parts fill half a register, and junk in the other half would raise false flags.
            "complex<f32>" => ("complex<f64>", "fir.mulc", "fir.addc"),
            _ if is_real && complex_part(element).is_some() => (element, "fir.mulc", "fir.addc"),
            _ if is_real => (element, "arith.mulf", "arith.addf"),
            _ if signed.starts_with('i') => (signed, "arith.muli", "arith.addi"),
            _ if element.starts_with("!fir.logical<") => ("i1", "arith.andi", "arith.ori"),
            _ => return None,
        };
        let attributes = fastmath
            .filter(|_| is_real)
            .map(|flags| format!("{{fastmath = {flags}}}"));
        let sums_together = match ty {
            "f32" | "f64" | "i8" | "i16" | "i32" | "i64" => 4,
            "complex<f64>" => 2,
            _ => 1,
        };
        Some(Self {
            ty,
            sums_together,
            multiply,
            add,
            attributes: attributes.unwrap_or_default(),
        })
    }

    pub fn zero(&self, code: &mut Builder) -> String {
        code.value(format_args!("fir.zero_bits {}", self.ty))
    }

    pub fn multiply_add(&self, code: &mut Builder, sum: &str, x: &str, y: &str) -> String {
        let term = self.apply(code, self.multiply, x, y);
        self.apply(code, self.add, sum, &term)
    }

    pub fn store(&self, code: &mut Builder, value: &str, address: &str, element: &str) {
        let value = code.convert(value, self.ty, element);
        code.effect(format_args!(
            "fir.store {value} to {address} : !fir.ref<{element}>"
        ));
    }

    fn apply(&self, code: &mut Builder, operation: &str, left: &str, right: &str) -> String {
        let Self { ty, attributes, .. } = self;
        code.value(format_args!(
            "\"{operation}\"({left}, {right}) {attributes} : ({ty}, {ty}) -> {ty}"
        ))
    }

    pub fn load(&self, code: &mut Builder, address: &str, element: &str) -> String {
        let ty = self.ty;
        let value = code.value(format_args!("fir.load {address} : !fir.ref<{element}>"));
        let (Some(part), None) = (complex_part(ty), complex_part(element)) else {
            return code.convert(&value, element, ty);
        };
        let (zero, real) = (self.zero(code), code.convert(&value, element, part));
        code.value(format_args!(
            "fir.insert_value {zero}, {real}, [0 : index] : ({ty}, {part}) -> {ty}"
        ))
    }
}
