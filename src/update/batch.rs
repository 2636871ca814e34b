//! `cᵢ ← α·op(aᵢ)·op(bᵢ) + β·cᵢ` for many `i`: what a door asks for when it has a batch.

use super::clash;
use super::scale::Scale;
use super::series::Series;
use super::statement::Update;
use crate::copy::copy;
use crate::element::Kind;
use crate::host::temporary::Temporary;
use crate::view::{Matrix, Product};
use std::fmt;
use std::ops::Range;

/// Updates of one shape, whose results share no element. The arithmetic is that of [`Update`].
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    pub(crate) count: usize,
    pub(crate) c: Series<'a>,
    pub(crate) a: Series<'a>,
    pub(crate) b: Series<'a>,
    /// Whether to conjugate `a` and `b`. Never set for one that is not complex.
    pub(crate) conjugates: [bool; 2],
    pub(crate) alpha: Scale,
    /// With `None`, `c` is not read.
    pub(crate) beta: Option<Scale>,
}

/// Why a batch was refused. Nothing has been written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchError {
    OperandShapes {
        a: [usize; 2],
        b: [usize; 2],
    },
    ResultShape {
        found: [usize; 2],
        wanted: [usize; 2],
    },
    ResultType {
        a: Kind,
        b: Kind,
        found: Kind,
    },
    /// A list has `found` entries, and the batch `wanted` members.
    Count {
        found: usize,
        wanted: usize,
    },
    /// Two elements of the results, in one member or in two, share memory.
    ResultsOverlap,
    NoMemory,
}

impl fmt::Display for BatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OperandShapes {
                a: [m, k],
                b: [l, n],
            } => write!(f, "cannot multiply {m}x{k} by {l}x{n}"),
            Self::ResultShape {
                found: [p, q],
                wanted: [m, n],
            } => write!(f, "the result is {p}x{q}, not {m}x{n}"),
            Self::ResultType { a, b, found } => write!(f, "{a} times {b} does not give {found}"),
            Self::Count { found, wanted } => {
                write!(f, "one batch has {wanted} matrices and another {found}")
            }
            Self::ResultsOverlap => write!(f, "elements of the result overlap each other"),
            Self::NoMemory => write!(f, "not enough memory"),
        }
    }
}

impl<'a> Batch<'a> {
    /// `cᵢ ← aᵢ · bᵢ` for `i < count`. A [`Matrix`] in place of a series serves every member.
    pub fn new(
        count: usize,
        c: impl Into<Series<'a>>,
        a: impl Into<Series<'a>>,
        b: impl Into<Series<'a>>,
    ) -> Result<Self, BatchError> {
        let (c, a, b) = (c.into(), a.into(), b.into());
        conform(&c.matrix, &a.matrix, &b.matrix)?;
        let mut lengths = [&a, &b, &c].into_iter().filter_map(Series::listed);
        if let Some(found) = lengths.find(|&length| length != count) {
            return Err(BatchError::Count {
                found,
                wanted: count,
            });
        }
        if !clash::are_distinct(&c, count).ok_or(BatchError::NoMemory)? {
            return Err(BatchError::ResultsOverlap);
        }
        Ok(Self {
            count,
            c,
            a,
            b,
            conjugates: [false; 2],
            alpha: Scale::One,
            beta: None,
        })
    }

    /// Conjugating a real operand does nothing.
    pub fn conjugating(self, [first, second]: [bool; 2]) -> Self {
        let [a, b] = [self.a, self.b].map(|series| series.matrix.kind.is_complex());
        let conjugates = [first && a, second && b];
        Self { conjugates, ..self }
    }

    pub fn scaled(self, alpha: Scale) -> Self {
        Self { alpha, ..self }
    }

    /// Adds `β·cᵢ`, or with `None` nothing. A zero β keeps the NaNs of `c`.
    pub fn plus(self, beta: Option<Scale>) -> Self {
        Self { beta, ..self }
    }

    /// Whether there is no element to write.
    pub fn is_empty(&self) -> bool {
        self.count == 0 || self.c.matrix.rows == 0 || self.c.matrix.cols == 0
    }

    /// The kinds, shapes and strides of each member. Only a shared matrix has a usable address.
    #[inline(always)]
    pub(crate) fn pattern(&self) -> Product {
        let (c, a, b) = (self.c.matrix, self.a.matrix, self.b.matrix);
        Product { c, a, b }
    }

    /// # Panics
    /// If there is no such member.
    #[inline(always)]
    pub fn member(&self, index: usize) -> Update {
        assert!(index < self.count);
        let [c, a, b] = [&self.c, &self.a, &self.b].map(|series| series.member(index));
        self.update_of(Product { c, a, b })
    }

    /// Of a member's `c`, `a` and `b`.
    #[inline(always)]
    pub(crate) fn addresses(&self, index: usize) -> [*mut u8; 3] {
        [
            self.c.address(index),
            self.a.address(index),
            self.b.address(index),
        ]
    }

    /// Bytes from each member's `c`, `a` and `b` to the next one's, unless a list places any.
    pub(crate) fn strides(&self) -> Option<[isize; 3]> {
        Some([self.c.stride()?, self.a.stride()?, self.b.stride()?])
    }

    /// The batch's conjugates and factors, on this product.
    #[inline(always)]
    pub(crate) fn update_of(&self, product: Product) -> Update {
        let update = Update::from(product)
            .conjugating(self.conjugates)
            .scaled(self.alpha);
        self.beta
            .map_or(update, |beta| update.plus(beta, product.c))
    }

    /// # Panics
    /// If there are no such members.
    pub fn part(&self, members: Range<usize>) -> Self {
        assert!(members.start <= members.end && members.end <= self.count);
        let [c, a, b] = [&self.c, &self.a, &self.b].map(|series| series.part(members.clone()));
        Self {
            count: members.len(),
            c,
            a,
            b,
            ..*self
        }
    }

    /// The same batch, written `cᵢᵀ ← α·op(bᵢ)ᵀ·op(aᵢ)ᵀ + β·cᵢᵀ`.
    pub fn transposed(&self) -> Self {
        Self {
            c: self.c.transposed(),
            a: self.b.transposed(),
            b: self.a.transposed(),
            conjugates: [self.conjugates[1], self.conjugates[0]],
            ..*self
        }
    }

    /// The batch as one wide product, if `a` is shared and the others' members lie side by side.
    pub(crate) fn joined(&self) -> Option<Update> {
        let a = self.a.is_shared().then_some(self.a.matrix)?;
        let (c, b) = (
            self.c.side_by_side(self.count)?,
            self.b.side_by_side(self.count)?,
        );
        Some(self.update_of(Product { c, a, b }))
    }

    /// Hands `execute` the batch, with a copy in place of each operand that a result may overlap. So,
    /// as in a Fortran assignment, all operands count as read before any result is written.
    pub fn without_overlap<T>(&self, execute: impl FnOnce(&Batch) -> T) -> Result<T, BatchError> {
        let mut apart = *self;
        let mut copies = [None, None];
        let overlaps = clash::may_meet(&self.c, [&self.a, &self.b], self.count);
        for (side, operand) in [&mut apart.a, &mut apart.b].into_iter().enumerate() {
            if overlaps[side] {
                let (memory, dense) =
                    dense_copy(operand, self.count).ok_or(BatchError::NoMemory)?;
                (*operand, copies[side]) = (dense, Some(memory));
            }
        }
        Ok(execute(&apart))
    }
}

#[inline]
fn conform(c: &Matrix, a: &Matrix, b: &Matrix) -> Result<(), BatchError> {
    let shape = |matrix: &Matrix| [matrix.rows, matrix.cols];
    if a.kind.promote(b.kind).map(Kind::signed) != Some(c.kind.signed()) {
        Err(BatchError::ResultType {
            a: a.kind,
            b: b.kind,
            found: c.kind,
        })
    } else if a.cols != b.rows {
        Err(BatchError::OperandShapes {
            a: shape(a),
            b: shape(b),
        })
    } else if shape(c) != [a.rows, b.cols] {
        Err(BatchError::ResultShape {
            found: shape(c),
            wanted: [a.rows, b.cols],
        })
    } else {
        Ok(())
    }
}

/// A series with the same values, which lasts as long as its memory.
fn dense_copy(series: &Series, count: usize) -> Option<(Temporary, Series<'static>)> {
    let Matrix {
        kind, rows, cols, ..
    } = series.matrix;
    let count = if series.is_shared() { 1 } else { count };
    let memory = Temporary::new(series.matrix.bytes()?.checked_mul(count)?)?;
    // SAFETY: the memory holds every element of every member.
    let dense = unsafe { Series::dense(Matrix::dense(memory.as_ptr(), kind, rows, cols)) };
    (0..count).for_each(|index| copy(&series.member(index), &dense.member(index)));
    Some((
        memory,
        if count == 1 {
            dense.matrix.into()
        } else {
            dense
        },
    ))
}
