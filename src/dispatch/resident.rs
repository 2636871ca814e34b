//! Matrices that stay where they are multiplied: on the GPU, or without one, in host memory.
//!
//! The checks are made here, in the caller's copy of fmatmul. [`residency`] does the work, in the owner.

use super::owner::{self, Job};
use super::residency::{self, Call, Destination, Task, Value};
use super::site::Site;
use crate::element::Kind;
use crate::host::settings::Settings;
use crate::update::{Batch, BatchError, Series};
use crate::view::Matrix;
use num_complex::Complex64;
use std::cell::Cell;

pub use super::residency::{Factors, ResidentError};

type Result<T> = std::result::Result<T, ResidentError>;

/// One matrix, or a batch. It is a value: a clone shares the elements until either is updated.
/// After an error, every matrix is as it was.
#[derive(Clone)]
pub struct Resident(Value);

impl Resident {
    /// A copy of one matrix, or with a `count`, of a batch. `storage` may ask for a real source to
    /// be rounded to half precision.
    pub fn new(source: &Series, count: Option<usize>, storage: Option<Kind>) -> Result<Self> {
        use Kind::*;
        let from = source.matrix.kind;
        let kind = match (from, storage.unwrap_or(from)) {
            (Real4 | Real8, to @ (Real2 | Real3)) => to,
            (Real2 | Real3 | Real4 | Real8 | Complex4 | Complex8, to) if to == from => to,
            (Real2 | Real3 | Real4 | Real8 | Complex4 | Complex8, to) => {
                return Err(ResidentError::Storage { from, to });
            }
            _ => return Err(ResidentError::UnsupportedType(from)),
        };
        residency::check_size(kind, [source.matrix.rows, source.matrix.cols], count)?;
        made_by(Task::Store {
            source,
            count,
            kind,
        })
    }

    pub fn shape(&self) -> [usize; 2] {
        self.0.shape()
    }

    /// `None` for one matrix, which serves every member of a batch.
    pub fn count(&self) -> Option<usize> {
        self.0.count()
    }

    pub fn kind(&self) -> Kind {
        self.0.kind()
    }

    pub fn is_on_gpu(&self) -> bool {
        self.0.is_on_gpu()
    }

    pub fn transposed(&self) -> Self {
        Self(self.0.turned([true, false]))
    }

    pub fn conjugated(&self) -> Self {
        Self(self.0.turned([false, true]))
    }

    /// The batch of these members, which count from zero and may repeat. Nothing is copied.
    pub fn select(&self, indices: &[usize]) -> Result<Self> {
        let count = self.0.members();
        if let Some(&index) = indices.iter().find(|&&index| index >= count) {
            return Err(ResidentError::NoSuchMember { index, count });
        }
        residency::check_size(self.kind(), self.shape(), Some(indices.len()))?;
        self.0.select(indices).map(Self)
    }

    /// `a · b`: a batch if either is.
    pub fn product(a: &Self, b: &Self, site: Site) -> Result<Self> {
        Self::scaled_product(Complex64::ONE, a, b, site)
    }

    /// `α·a·b`.
    pub fn scaled_product(alpha: Complex64, a: &Self, b: &Self, site: Site) -> Result<Self> {
        let (shape, count) = conform(a, b)?;
        residency::check_size(a.kind(), shape, count)?;
        made_by(Task::Multiply {
            destination: Destination::New(count),
            factors: Factors { alpha, beta: None }.for_kind(a.kind())?,
            operands: [&a.0, &b.0],
            site,
        })
    }

    /// `self ← α·a·b + β·self`.
    pub fn update(&mut self, factors: Factors, a: &Self, b: &Self, site: Site) -> Result<()> {
        let (shape, count) = conform(a, b)?;
        same_kind(self.kind(), a.kind())?;
        same_shape(self.shape(), shape)?;
        if let Some(wanted) = count {
            same_count(self.0.members(), wanted)?;
        }
        let factors = factors.for_kind(self.kind())?;
        let destination = match (self.0.is_sole_owner(), factors.beta) {
            (true, _) => Destination::InPlace(&self.0),
            (false, Some(_)) => Destination::CopyOf(&self.0),
            (false, None) => Destination::New(self.count()),
        };
        let operands = [&a.0, &b.0];
        if let Some(made) = run(Task::Multiply {
            destination,
            factors,
            operands,
            site,
        })? {
            self.0 = made;
        }
        Ok(())
    }

    /// Waits for the elements, and writes them to one matrix, or to `count`. Halves may be widened.
    pub fn to_host(&self, target: &Series, count: Option<usize>) -> Result<()> {
        let Matrix {
            kind, rows, cols, ..
        } = target.matrix;
        if !matches!(
            (self.kind(), kind),
            (Kind::Real2 | Kind::Real3, Kind::Real4 | Kind::Real8)
        ) {
            same_kind(kind, self.kind())?;
        }
        same_shape([rows, cols], self.shape())?;
        same_count(count.unwrap_or(1), self.0.members())?;
        // A batch with no terms checks the target like any other.
        let [a, b] =
            [(rows, 0), (0, cols)].map(|(rows, cols)| target.matrix.block(0..rows, 0..cols));
        match Batch::new(self.0.members(), *target, a, b) {
            Ok(_) => run(Task::Fetch {
                value: &self.0,
                target,
            })
            .map(drop),
            Err(BatchError::NoMemory) => Err(ResidentError::HostFull),
            Err(BatchError::Count { found, wanted }) => {
                Err(ResidentError::Counts { found, wanted })
            }
            Err(_) => Err(ResidentError::ResultsOverlap),
        }
    }

    /// Until the elements have been computed.
    pub fn wait(&self) -> Result<()> {
        run(Task::Wait(&self.0)).map(drop)
    }
}

/// The shape and count of a product.
fn conform(a: &Resident, b: &Resident) -> Result<([usize; 2], Option<usize>)> {
    same_kind(b.kind(), a.kind())?;
    let shape = match (a.shape(), b.shape()) {
        ([m, k], [l, n]) if k == l => [m, n],
        (a, b) => return Err(ResidentError::OperandShapes { a, b }),
    };
    if let (Some(wanted), Some(found)) = (a.count(), b.count()) {
        same_count(found, wanted)?;
    }
    Ok((shape, a.count().or(b.count())))
}

fn same_kind(found: Kind, wanted: Kind) -> Result<()> {
    (found == wanted)
        .then_some(())
        .ok_or(ResidentError::Types { found, wanted })
}

fn same_shape(found: [usize; 2], wanted: [usize; 2]) -> Result<()> {
    (found == wanted)
        .then_some(())
        .ok_or(ResidentError::ResultShape { found, wanted })
}

fn same_count(found: usize, wanted: usize) -> Result<()> {
    (found == wanted)
        .then_some(())
        .ok_or(ResidentError::Counts { found, wanted })
}

fn made_by(task: Task) -> Result<Resident> {
    run(task).map(|made| Resident(made.expect("this task makes a matrix")))
}

fn run(task: Task) -> Result<Option<Value>> {
    let call = Call {
        task,
        answer: Cell::new(Ok(None)),
    };
    owner::execute(&Job::Resident(&call), Settings::of_process());
    Ok(call.answer.into_inner()?.map(Value::from))
}
