//! A resident matrix as a value: shared elements, and the way to look at them.

use super::error::{LARGEST, ResidentError, Result};
use crate::backend::device::{ArrayLayout, DeviceArray};
use crate::element::Kind;
use crate::host::float_env::shielded;
use crate::host::temporary::Temporary;
use num_complex::Complex64;
use std::ops::Range;
use std::sync::Arc;

/// Whether to transpose, and whether to conjugate.
pub type Turn = [bool; 2];

#[derive(Clone)]
pub struct Value {
    pub(super) stored: Arc<Stored>,
    /// From what is stored to the value. A real one is never conjugated.
    pub(super) turn: Turn,
    pub(super) members: Members,
}

#[derive(Clone)]
pub(super) enum Members {
    /// The only one that is stored.
    Single,
    All,
    Listed(Arc<Vec<usize>>),
}

pub(super) enum Stored {
    Gpu(DeviceArray),
    /// With no padding. Halves are held in single precision, in which they are multiplied.
    Host(ArrayLayout, Temporary),
}

// SAFETY: the memory is written only through a value that does not share it.
unsafe impl Send for Stored {}
// SAFETY: as above.
unsafe impl Sync for Stored {}

impl Value {
    pub(super) fn new(stored: Stored, turn: Turn, is_batch: bool) -> Self {
        Self {
            stored: Arc::new(stored),
            turn,
            members: if is_batch {
                Members::All
            } else {
                Members::Single
            },
        }
    }

    /// The same value, with all its members stored anew.
    pub(super) fn moved_to(&self, stored: Stored) -> Self {
        Self::new(stored, self.turn, self.count().is_some())
    }

    pub(super) fn layout(&self) -> ArrayLayout {
        match *self.stored {
            Stored::Gpu(DeviceArray { layout, .. }) | Stored::Host(layout, _) => layout,
        }
    }

    pub fn kind(&self) -> Kind {
        self.layout().kind
    }

    pub fn shape(&self) -> [usize; 2] {
        turned_shape(self.layout().shape, self.turn)
    }

    pub fn count(&self) -> Option<usize> {
        match &self.members {
            Members::Single => None,
            Members::All => Some(self.layout().members),
            Members::Listed(list) => Some(list.len()),
        }
    }

    pub fn members(&self) -> usize {
        self.count().unwrap_or(1)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.members() == 0 || self.shape().contains(&0)
    }

    pub fn is_on_gpu(&self) -> bool {
        matches!(*self.stored, Stored::Gpu(_))
    }

    /// Whether its elements can be written with no other value changing.
    pub fn is_sole_owner(&mut self) -> bool {
        self.list().is_none() && Arc::get_mut(&mut self.stored).is_some()
    }

    pub(super) fn list(&self) -> Option<&[usize]> {
        match &self.members {
            Members::Listed(list) => Some(list),
            _ => None,
        }
    }

    /// Where its members are among the stored ones, as runs of neighbours.
    pub(super) fn runs(&self) -> Result<Vec<Range<usize>>> {
        let Some(list) = self.list() else {
            return collect(std::iter::once(0..self.members()));
        };
        let runs = list.chunk_by(|first, second| first + 1 == *second);
        collect(runs.map(|run| run[0]..run[0] + run.len()))
    }

    pub fn turned(&self, [transposes, conjugates]: Turn) -> Self {
        let conjugates = conjugates && self.kind().is_complex();
        Self {
            turn: [self.turn[0] ^ transposes, self.turn[1] ^ conjugates],
            ..self.clone()
        }
    }

    /// The indices must be below [`Self::members`].
    pub fn select(&self, indices: &[usize]) -> Result<Self> {
        let stored = |&index: &usize| self.list().map_or(index, |list| list[index]);
        Ok(Self {
            members: Members::Listed(Arc::new(collect(indices.iter().map(stored))?)),
            ..self.clone()
        })
    }
}

/// A new value on its way to the copy of fmatmul that asked for it, which may have another allocator.
pub struct Unshared {
    stored: Stored,
    turn: Turn,
    is_batch: bool,
}

impl From<Value> for Unshared {
    fn from(value: Value) -> Self {
        Self {
            is_batch: value.count().is_some(),
            turn: value.turn,
            stored: Arc::into_inner(value.stored).expect("the value is new"),
        }
    }
}

impl From<Unshared> for Value {
    fn from(new: Unshared) -> Self {
        Self::new(new.stored, new.turn, new.is_batch)
    }
}

/// Where the result of a product goes.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// Into new elements, of one matrix or of this many.
    New(Option<usize>),
    /// Into a copy of these.
    CopyOf(&'a Value),
    /// Into these, which no other value shares.
    InPlace(&'a Value),
}

pub(super) fn turned_shape([rows, cols]: [usize; 2], [transposes, _]: Turn) -> [usize; 2] {
    if transposes {
        [cols, rows]
    } else {
        [rows, cols]
    }
}

/// The operands that give a product as it is stored, if it is that turned by `turn`.
pub(super) fn operands_as_stored([a, b]: [&Value; 2], turn: Turn) -> [Value; 2] {
    let in_order = if turn[0] { [b, a] } else { [a, b] };
    in_order.map(|operand| operand.turned(turn))
}

/// A list as long as a batch may not fit in memory.
pub(super) fn collect<T>(items: impl Iterator<Item = T> + Clone) -> Result<Vec<T>> {
    let mut list = Vec::new();
    (list.try_reserve_exact(items.clone().count())).or(Err(ResidentError::HostFull))?;
    list.extend(items);
    Ok(list)
}

/// The limits are the same with and without a GPU, and whichever way round it is stored.
pub fn check_size(kind: Kind, shape: [usize; 2], count: Option<usize>) -> Result<()> {
    let members = count.unwrap_or(1);
    let has_size = |transposes| {
        let (kind, shape) = (sum_kind(kind), turned_shape(shape, [transposes, false]));
        ArrayLayout {
            kind,
            shape,
            members,
        }
        .bytes()
        .is_some()
    };
    let fits = shape[0].max(shape[1]).max(members) <= LARGEST && has_size(false) && has_size(true);
    fits.then_some(()).ok_or(ResidentError::TooLarge)
}

/// In which a kind is summed and scaled.
pub(super) fn sum_kind(kind: Kind) -> Kind {
    match kind {
        Kind::Real2 | Kind::Real3 => Kind::Real4,
        _ => kind,
    }
}

/// α and β. With no β, the old result is not read; a zero is a number like any other.
#[derive(Clone, Copy, Debug)]
pub struct Factors {
    pub alpha: Complex64,
    pub beta: Option<Complex64>,
}

impl Factors {
    /// Rounded to the precision of a kind's sums.
    pub fn for_kind(self, kind: Kind) -> Result<Self> {
        let round = |part: f64| match kind.part() {
            Kind::Real8 => part,
            _ => f64::from(part as f32),
        };
        let rounded = |Complex64 { re, im }| match kind.is_complex() || im == 0.0 {
            true => Ok(Complex64::new(round(re), round(im))),
            false => Err(ResidentError::ComplexFactor),
        };
        shielded(|| {
            Ok(Self {
                alpha: rounded(self.alpha)?,
                beta: self.beta.map(rounded).transpose()?,
            })
        })
    }

    /// For the result as it is stored.
    pub(super) fn turned(self, [_, conjugates]: Turn) -> Self {
        let turn = |factor: Complex64| if conjugates { factor.conj() } else { factor };
        Self {
            alpha: turn(self.alpha),
            beta: self.beta.map(turn),
        }
    }
}
