//! The FIR and HLFIR types of the arrays that MATMUL takes and gives.

use super::syntax::{split_outside, take_group};
use std::fmt;

/// Displays as a `!fir.array`.
#[derive(Clone, Debug, PartialEq)]
pub struct ArrayType<'a> {
    /// `None` where only known at run time.
    pub extents: Vec<Option<u64>>,
    pub element: &'a str,
}

impl<'a> ArrayType<'a> {
    /// Reads `3x?xf64`.
    fn parse(text: &'a str) -> Option<Self> {
        let mut extents = Vec::new();
        let mut element = text;
        while element.starts_with(|first: char| first == '?' || first.is_ascii_digit()) {
            let (extent, rest) = element.split_once('x')?;
            extents.push(match extent {
                "?" => None,
                digits => Some(digits.parse().ok()?),
            });
            element = rest;
        }
        Some(Self { extents, element })
    }

    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    /// The number of elements, if it is a constant.
    pub fn size(&self) -> Option<u64> {
        let mut extents = self.extents.iter();
        extents.try_fold(1u64, |size, extent| Some(size.saturating_mul((*extent)?)))
    }

    /// HLFIR names a variable by its address only if the type holds its whole shape.
    pub fn variable_type(&self, address_type: &str) -> String {
        match self.size() {
            Some(_) => address_type.to_owned(),
            None => format!("!fir.box<{self}>"),
        }
    }

    /// The same rank and element, with no constant extent.
    pub fn dynamic(&self) -> Self {
        Self {
            extents: vec![None; self.rank()],
            element: self.element,
        }
    }
}

impl fmt::Display for ArrayType<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "!fir.array<")?;
        for extent in &self.extents {
            match extent {
                Some(extent) => write!(out, "{extent}x")?,
                None => write!(out, "?x")?,
            }
        }
        write!(out, "{}>", self.element)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    /// A value with no address yet.
    Expression,
    Descriptor,
    /// The address of a contiguous array of constant shape.
    Address,
    /// The address of an allocatable's descriptor.
    Allocatable,
}

/// A value that stands for an array.
#[derive(Clone, Debug)]
pub struct Entity<'a> {
    pub value: String,
    /// The whole type, as flang wrote it.
    pub ty: &'a str,
    pub storage: Storage,
    pub array: ArrayType<'a>,
    pub is_volatile: bool,
}

impl<'a> Entity<'a> {
    /// Of rank 1 or 2.
    pub fn parse(value: &str, ty: &'a str) -> Option<Self> {
        Self::of_any_rank(value, ty).filter(|entity| matches!(entity.array.rank(), 1 | 2))
    }

    pub fn parse_batch(value: &str, ty: &'a str) -> Option<Self> {
        Self::of_any_rank(value, ty).filter(|entity| entity.array.rank() == 3)
    }

    fn of_any_rank(value: &str, ty: &'a str) -> Option<Self> {
        let mut wrappers = Vec::new();
        let mut is_volatile = false;
        let mut rest = ty;
        while !matches!(wrappers.last(), Some(&("!fir.array" | "!hlfir.expr"))) {
            let (name, parameters) = rest.split_at(rest.find('<')?);
            wrappers.push(name);
            rest = take_group(parameters, '<')?.0;
            if let Some((inner, qualifier)) = split_outside(rest, ", ") {
                is_volatile = (qualifier == "volatile").then_some(true)?;
                rest = inner;
            }
        }
        let array = ArrayType::parse(rest)?;
        let storage = match wrappers[..] {
            ["!hlfir.expr"] => Storage::Expression,
            ["!fir.box", _] | ["!fir.box", "!fir.heap" | "!fir.ptr", _] => Storage::Descriptor,
            ["!fir.ref" | "!fir.heap" | "!fir.ptr", _] => array.size().map(|_| Storage::Address)?,
            ["!fir.ref", "!fir.box", "!fir.heap", _] => Storage::Allocatable,
            _ => return None,
        };
        Some(Self {
            value: value.to_owned(),
            ty,
            storage,
            array,
            is_volatile,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn array_types_are_classified() {
        let storage = |ty| Entity::parse("%0", ty).map(|entity| entity.storage);
        let expression = Entity::parse("%0", "!hlfir.expr<?x3xcomplex<f32>>").unwrap();
        assert_eq!(expression.array.to_string(), "!fir.array<?x3xcomplex<f32>>");
        let volatile = "!fir.box<!fir.ptr<!fir.array<?xf64>>, volatile>";
        assert_eq!(storage(volatile), Some(Storage::Descriptor));
        assert_eq!(
            storage("!fir.ref<!fir.array<2xi8>>"),
            Some(Storage::Address)
        );
        assert_eq!(storage("!fir.ref<!fir.array<?xi8>>"), None);
        assert_eq!(storage("!fir.class<!fir.heap<!fir.array<?xnone>>>"), None);
    }
}
