//! What is known of a product while compiling.

use crate::ir::{Element, Real};
use crate::rewrite::model::Vectors;

/// The axes m, k and n.
pub const ROWS: usize = 0;
pub const INNER: usize = 1;
pub const COLUMNS: usize = 2;

/// Offsets along the three axes.
pub type Point = [usize; 3];

/// More lanes of narrow integers would make the shuffles long, and the ragged ends many.
const MAX_LANES: usize = 16;
/// More would leave longer columns to the kernel with three loops.
const MAX_LANES_DOWN_COLUMNS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Logical,
    Integer,
    Real,
}

/// An element, as one scalar or, if it is complex, two.
#[derive(Clone, Copy, PartialEq)]
pub struct Number {
    pub class: Class,
    /// Of one scalar.
    pub bytes: usize,
    pub parts: usize,
}

impl Number {
    /// `None` if vectors have no such lanes.
    pub fn of(ty: &str) -> Option<Self> {
        let element = Element::parse(ty).filter(|_| !ty.starts_with('u'))?;
        let (class, parts) = match element {
            Element::Logical { .. } => (Class::Logical, 1),
            Element::Integer { bits: ..=64 } => (Class::Integer, 1),
            Element::Real(Real { bits: 32 | 64, .. }) => (Class::Real, 1),
            Element::Complex(Real { bits: 32 | 64, .. }) => (Class::Real, 2),
            _ => return None,
        };
        Some(Self {
            class,
            bytes: element.bytes() as usize / parts,
            parts,
        })
    }

    pub fn element_bytes(self) -> usize {
        self.bytes * self.parts
    }

    /// The elements of a vector that holds `count` of them. Two of real(4) fill half a register, and
    /// LLVM would compute on whatever is in the other half.
    pub fn safe_width(self, count: usize) -> usize {
        let is_half = self.class == Class::Real && self.bytes == 4 && count * self.parts == 2;
        count << usize::from(is_half)
    }
}

/// Where a scalar is, from the first element of a tile.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Spot {
    /// So many of each stride that is known only at run time,
    pub steps: Point,
    /// and so many scalars.
    pub offset: i64,
}

impl Spot {
    pub fn after(self, scalars: usize) -> Self {
        let offset = self.offset + scalars as i64;
        Self { offset, ..self }
    }
}

/// How an array lies in memory.
#[derive(Clone, Copy)]
pub struct Layout {
    pub number: Number,
    /// In elements, if known. It is 0 along an axis that the array does not have.
    pub strides: [Option<i64>; 3],
}

impl Layout {
    /// Both parts of a real element are in one place.
    pub fn spot(&self, point: Point, part: usize) -> Spot {
        let parts = self.number.parts;
        let (mut steps, mut offset) = ([0; 3], (part % parts) as i64);
        for (axis, stride) in self.strides.into_iter().enumerate() {
            match stride {
                Some(stride) => offset += stride * (point[axis] * parts) as i64,
                None => steps[axis] = point[axis],
            }
        }
        Spot { steps, offset }
    }

    pub fn is_dense_along(&self, axis: usize) -> bool {
        self.strides[axis] == Some(1)
    }
}

pub struct Problem {
    pub extents: [Option<usize>; 3],
    pub operands: [Layout; 2],
    pub result: Layout,
    pub addend: Option<Layout>,
    /// The axes that each tile must span, because the result is also an operand.
    pub whole_axes: Vec<usize>,
    /// Whether the statement reads what it stored the last time.
    pub rereads_result: bool,
    /// Whether an element comes out the same if it is computed and stored twice.
    pub is_repeatable: bool,
    /// Whether it does more than store the sums.
    pub has_terms: bool,
    pub vectors: Vectors,
    /// Whether each tile is part of one long dense column, whose factors are prepared once. It needs no shuffles.
    pub goes_down_columns: bool,
}

impl Problem {
    /// The elements in a full vector of sums.
    pub fn width(&self) -> usize {
        let number = self.result.number;
        let lanes = self.vectors.bytes / number.bytes;
        if self.goes_down_columns {
            return lanes.min(MAX_LANES_DOWN_COLUMNS) / number.parts;
        }
        // Without AVX-512, a vector multiplication of these is slower than its scalar ones.
        if number.class == Class::Integer && number.bytes == 8 && !self.vectors.permutes_freely {
            return 1;
        }
        lanes.min(MAX_LANES) / number.parts
    }

    /// Whether a run-time number of rows may end in a whole vector, which costs as much as a single row.
    pub fn may_step_back(&self) -> bool {
        let is_dense = self.operands[0].is_dense_along(ROWS) && self.result.is_dense_along(ROWS);
        self.extents[ROWS].is_none() && is_dense && self.is_repeatable
    }

    /// Two complex operands need two sums for each packet: one for each part of a factor.
    pub fn halves(&self) -> usize {
        self.operands[0]
            .number
            .parts
            .min(self.operands[1].number.parts)
    }
}
