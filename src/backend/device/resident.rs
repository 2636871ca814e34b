//! What can be done with matrices that stay on the device.

use super::blocks::{self, SizedBlock};
use super::columns::for_each_block;
use super::copies::conjugate;
use super::haul::Haul;
use super::interface::{
    BusDirection, DeviceBlock, DeviceResult, DeviceTile, DeviceWorkspace, TileProduct, TileSpacing,
};
use super::result_pages::ResultPages;
use super::schedule::{Piece, WhichMatrix};
use super::staging::Staging;
use super::tiling::leading;
use crate::copy::copy;
use crate::element::Kind;
use crate::update::Series;
use crate::view::{Matrix, chunks};
use num_complex::Complex64;
use std::ops::Range;

/// Matrices of one shape, one after another, by columns that are padded for the device's kernels.
pub struct DeviceArray {
    pub layout: ArrayLayout,
    block: SizedBlock,
    /// An address, since another copy of fmatmul may drop what this one made.
    release: fn(SizedBlock),
}

#[derive(Clone, Copy, Debug)]
pub struct ArrayLayout {
    pub kind: Kind,
    pub shape: [usize; 2],
    pub members: usize,
}

impl ArrayLayout {
    fn leading(&self) -> usize {
        leading(self.shape[0], self.kind.size())
    }

    /// Elements from one member to the next.
    pub fn stride(&self) -> usize {
        self.leading() * self.shape[1]
    }

    /// `None` if they are more than any memory has.
    pub fn bytes(&self) -> Option<usize> {
        let elements = self
            .leading()
            .checked_mul(self.shape[1])?
            .checked_mul(self.members)?;
        (elements.checked_mul(self.kind.size())).filter(|&bytes| bytes <= isize::MAX as usize)
    }
}

impl DeviceArray {
    /// All its members in turn, as they are stored.
    pub fn tile(&self) -> DeviceTile<'static> {
        DeviceTile {
            place: self.block.block.at(0),
            leading: self.layout.leading(),
            transposed: false,
            conjugated: false,
            spacing: TileSpacing::Stride(self.layout.stride()),
        }
    }

    /// Some members, which have `earlier` others before them on the host.
    fn piece(&self, members: Range<usize>, earlier: usize) -> Piece {
        let ArrayLayout {
            kind,
            shape: [rows, cols],
            ..
        } = self.layout;
        Piece {
            // Only a download has result pages, which this asks for first.
            matrix: WhichMatrix::C,
            rows: 0..rows,
            cols: earlier * cols..(earlier + members.len()) * cols,
            device: (self.block.block).at(members.start * self.layout.stride() * kind.size()),
            column_bytes: self.layout.leading() * kind.size(),
            load: 0,
            opens_load: earlier == 0,
            closes_load: false,
        }
    }
}

impl Drop for DeviceArray {
    fn drop(&mut self) {
        (self.release)(self.block);
    }
}

/// The open device. Only transfers and [`wait`](Self::wait) wait for the work that is queued.
pub struct Residence<'a> {
    /// It meets the needs of `staging`.
    pub(super) workspace: &'a mut dyn DeviceWorkspace,
    pub(super) staging: Staging,
    /// For the bytes of all arrays.
    pub(super) cap: usize,
    /// A block that starts with a zero of every kind, from its first use on.
    pub(super) zero: &'a mut Option<DeviceBlock>,
    pub(super) release: fn(SizedBlock),
}

impl Residence<'_> {
    /// With any contents.
    ///
    /// # Panics
    /// If the layout has no size.
    pub fn allocate(&mut self, layout: ArrayLayout) -> DeviceResult<DeviceArray> {
        let bytes = layout.bytes().expect("the size was checked");
        Ok(DeviceArray {
            layout,
            block: blocks::take(self.workspace, bytes, self.cap)?,
            release: self.release,
        })
    }

    /// A copy of the first `members` of a series, converted to `kind`.
    pub fn upload(
        &mut self,
        source: &Series,
        members: usize,
        kind: Kind,
    ) -> DeviceResult<DeviceArray> {
        let shape = [source.matrix.rows, source.matrix.cols];
        let array = self.allocate(ArrayLayout {
            kind,
            shape,
            members,
        })?;
        self.fill(array.piece(0..members, 0), source, kind)?;
        Ok(array)
    }

    fn fill(&mut self, whole: Piece, source: &Series, kind: Kind) -> DeviceResult<()> {
        let job = |piece: &Piece, staged: &Matrix| {
            for_each_block(source, piece.rows.clone(), piece.cols.start, staged, copy);
        };
        let haul = Haul {
            direction: BusDirection::Upload,
            kind,
            staging: self.staging,
            pieces: Box::new(whole.cut(kind, self.staging.buffer_bytes)),
            job: &job,
            result_pages: ResultPages::default(),
        };
        // SAFETY: the workspace meets the staging's needs, and the piece is one block's.
        unsafe { haul.run(self.workspace) }
    }

    /// Writes runs of members to a series that has their shape and number.
    pub fn download(
        &mut self,
        array: &DeviceArray,
        runs: &[Range<usize>],
        conjugates: bool,
        target: &Series,
    ) -> DeviceResult<()> {
        let (kind, staging) = (array.layout.kind, self.staging);
        let job = |piece: &Piece, staged: &Matrix| {
            if conjugates {
                conjugate(staged);
            }
            let drain = |block: &Matrix, staged: &Matrix| copy(staged, block);
            for_each_block(target, piece.rows.clone(), piece.cols.start, staged, drain);
        };
        let pieces = placed(array, runs)
            .flat_map(|(run, earlier)| array.piece(run, earlier).cut(kind, staging.buffer_bytes));
        let haul = Haul {
            direction: BusDirection::Download,
            kind,
            staging,
            pieces: Box::new(pieces),
            job: &job,
            result_pages: ResultPages::of_series(target, runs.iter().map(Range::len).sum()),
        };
        // SAFETY: the workspace meets the staging's needs, and `placed` checks the runs.
        unsafe { haul.run(self.workspace) }
    }

    /// A new array of these runs of members.
    pub fn duplicate(
        &mut self,
        array: &DeviceArray,
        runs: &[Range<usize>],
    ) -> DeviceResult<DeviceArray> {
        let members = runs.iter().map(Range::len).sum();
        let copy = self.allocate(ArrayLayout {
            members,
            ..array.layout
        })?;
        for (run, earlier) in placed(array, runs) {
            let (from, to) = (array.piece(run, 0), copy.piece(earlier..earlier, 0));
            let bytes = from.cols.len() * from.column_bytes;
            if bytes > 0 {
                // SAFETY: the run is in the array, and the copy has room for all runs.
                unsafe { self.workspace.copy(from.device, to.device, bytes) }?;
            }
        }
        Ok(copy)
    }

    /// A new array of `0 * x` for each element: NaN where that is not finite. A BLAS would skip a
    /// factor of zero, but not an operand that holds one.
    pub fn times_zero(&mut self, array: &DeviceArray) -> DeviceResult<DeviceArray> {
        /// Keeps the places aligned, and the extent within a C `int`.
        const MOST_AT_ONCE: usize = 1 << 30;
        let (zero, result) = (self.zero()?, self.allocate(array.layout)?);
        let ArrayLayout { kind, members, .. } = array.layout;
        for run in chunks(array.layout.stride() * members, MOST_AT_ONCE) {
            let column = |block: DeviceBlock, run: &Range<usize>| DeviceTile {
                place: block.at(run.start * kind.size()),
                leading: leading(run.len(), kind.size()),
                ..array.tile()
            };
            let product = TileProduct {
                kind,
                shape: [run.len(), 1, 1],
                count: 1,
                c: column(result.block.block, &run),
                a: column(array.block.block, &run),
                b: column(zero, &(0..1)),
                alpha: Complex64::ONE,
                beta: Complex64::ZERO,
            };
            // SAFETY: the run is in both arrays.
            unsafe { self.multiply(&product) }?;
        }
        Ok(result)
    }

    fn zero(&mut self) -> DeviceResult<DeviceBlock> {
        if let Some(block) = self.zero.filter(|&block| self.workspace.holds(block)) {
            return Ok(block);
        }
        let (kind, mut zero) = (Kind::Complex8, Complex64::ZERO);
        let block =
            blocks::making_room(self.workspace, |workspace| workspace.allocate(kind.size()))?;
        let piece = Piece {
            matrix: WhichMatrix::B,
            rows: 0..1,
            cols: 0..1,
            device: block.at(0),
            column_bytes: kind.size(),
            load: 0,
            opens_load: false,
            closes_load: false,
        };
        // SAFETY: one element, which outlives the copy.
        let source = unsafe { Matrix::dense((&raw mut zero).cast(), kind, 1, 1) };
        self.fill(piece, &source.into(), kind)?;
        Ok(*self.zero.insert(block))
    }

    /// # Safety
    /// As for [`DeviceWorkspace::multiply`].
    pub unsafe fn multiply(&mut self, product: &TileProduct) -> DeviceResult<()> {
        let product = product.joined();
        // SAFETY: the caller's promise.
        blocks::making_room(self.workspace, |workspace| unsafe {
            workspace.multiply(&product)
        })
    }

    /// Until all queued work is done.
    pub fn wait(&mut self) -> DeviceResult<()> {
        self.workspace.finish()
    }
}

/// Each run, and how many members the runs before it have.
fn placed<'a>(
    array: &'a DeviceArray,
    runs: &'a [Range<usize>],
) -> impl Iterator<Item = (Range<usize>, usize)> + Send + 'a {
    runs.iter().scan(0, |earlier, run| {
        assert!(run.end <= array.layout.members);
        Some((
            run.clone(),
            std::mem::replace(earlier, *earlier + run.len()),
        ))
    })
}
