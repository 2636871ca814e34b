//! The schedule of a batch in host memory. Each step multiplies a *group* of whole members.

use super::columns::for_each_block;
use super::copies::conjugate;
use super::interface::{DeviceBlock, DeviceTile, TileProduct, TileSpacing};
use super::result_pages::ResultPages;
use super::schedule::{Piece, Pieces, Schedule, WhichMatrix, turned};
use super::tiling::{LAUNCH_BYTES, MAX_SIDE, RING, SLOT_ALIGNMENT, leading};
use crate::backend::Block;
use crate::copy::copy;
use crate::element::Kind;
use crate::update::{Batch, Series};
use crate::view::{Matrix, Product};
use WhichMatrix::{A, B, C};
use num_complex::Complex64;
use std::ops::Range;

/// The bytes of a group's matrices: enough to hide a launch, and few enough that filling and
/// emptying the pipeline does not show.
const GROUP_BYTES: usize = 16 * LAUNCH_BYTES;
/// With fewer groups than stages, a large member overlaps its own copies better as a tiled product.
const LEAST_LARGE_MEMBERS: usize = 5;

pub struct BatchSchedule<'a> {
    /// Turned so that its results lie by columns, as the device's do.
    batch: Batch<'a>,
    is_turned: bool,
    /// For `c`, `a` and `b`.
    parts: [Part<'a>; 3],
    /// The members in each group but the last, which may have fewer.
    group: usize,
}

/// One of the three series, turned so that its columns are those that the device stores.
#[derive(Clone, Copy)]
struct Part<'a> {
    series: Series<'a>,
    transposed: bool,
    leading: usize,
    /// On the device.
    member_bytes: usize,
    /// It crosses the bus once, and has one slot of one member.
    is_shared: bool,
}

impl<'a> BatchSchedule<'a> {
    /// For a batch that is not empty. `None` if its members are better taken one by one.
    pub fn new(batch: &Batch<'a>, memory: usize) -> Option<Self> {
        let is_turned = batch.c.matrix.prefers_rows();
        let batch = if is_turned {
            batch.transposed()
        } else {
            *batch
        };
        let (m, k, n) = batch.member(0).product.shape();
        if k == 0 || m.max(k).max(n) > MAX_SIDE {
            return None;
        }
        let size = batch.c.matrix.kind.size();
        let parts = [(C, batch.c), (A, batch.a), (B, batch.b)].map(|(which, series)| {
            let transposed = which != C && series.matrix.prefers_rows();
            let series = if transposed {
                series.transposed()
            } else {
                series
            };
            let leading = leading(series.matrix.rows, size);
            Part {
                series,
                transposed,
                leading,
                member_bytes: leading * series.matrix.cols * size,
                // Every step needs something to upload.
                is_shared: match which {
                    C => false,
                    A => batch.a.is_shared(),
                    B => batch.b.is_shared() && !batch.a.is_shared(),
                },
            }
        });
        let [once, each] = [true, false].map(|is_shared| {
            let chosen = parts.iter().filter(|part| part.is_shared == is_shared);
            chosen.map(|part| part.member_bytes).sum::<usize>()
        });
        let fitting = memory.checked_sub(once + 3 * RING * SLOT_ALIGNMENT)? / (RING * each);
        let group = (GROUP_BYTES / each).clamp(1, batch.count.div_ceil(RING));
        let is_few = each > GROUP_BYTES && batch.count < LEAST_LARGE_MEMBERS;
        (fitting > 0 && !is_few).then_some(Self {
            batch,
            is_turned,
            parts,
            group: group.min(fitting),
        })
    }

    /// The traffic, and the bytes that could have crossed in the time of the launches.
    pub fn effort(&self) -> u128 {
        self.traffic() + self.result_tiles() as u128 * LAUNCH_BYTES as u128
    }

    /// The members that are final once this many columns of sums have been delivered, and if the
    /// next is partly so, what is left of it.
    pub fn progress(&self, delivered: usize) -> (usize, Option<Block>) {
        let Matrix { rows, cols, .. } = self.batch.c.matrix;
        let rest = (!delivered.is_multiple_of(cols)).then(|| Block {
            rows: 0..rows,
            cols: delivered % cols..cols,
        });
        (
            delivered / cols,
            rest.map(|block| turned(block, self.is_turned)),
        )
    }

    fn members(&self, step: usize) -> Range<usize> {
        step * self.group..self.batch.count.min((step + 1) * self.group)
    }

    /// The number of a series' slots, and the bytes of each.
    fn slots(&self, part: &Part) -> (usize, usize) {
        let (count, members) = match part.is_shared {
            true => (1, 1),
            false => (RING, self.group),
        };
        let bytes = members * part.member_bytes;
        (count, bytes.next_multiple_of(SLOT_ALIGNMENT))
    }

    fn bytes_of(&self, parts: &[Part]) -> usize {
        let slots = parts.iter().map(|part| self.slots(part));
        slots.map(|(count, bytes)| count * bytes).sum()
    }

    fn tile(&self, which: WhichMatrix, step: usize) -> DeviceTile<'static> {
        let part = &self.parts[which as usize];
        let (count, bytes) = self.slots(part);
        let offset = self.bytes_of(&self.parts[..which as usize]) + step % count * bytes;
        DeviceTile {
            place: DeviceBlock::Workspace.at(offset),
            leading: part.leading,
            transposed: part.transposed,
            conjugated: false,
            spacing: TileSpacing::Stride(match part.is_shared {
                true => 0,
                false => part.leading * part.series.matrix.cols,
            }),
        }
    }

    /// A step's share of one series as a whole load, unless that is already on the device.
    fn whole(&self, matrix: WhichMatrix, load: usize) -> Option<Piece> {
        let part = &self.parts[matrix as usize];
        let Matrix { rows, cols, .. } = part.series.matrix;
        let members = match part.is_shared {
            true => 0..1,
            false => self.members(load),
        };
        (load == 0 || !part.is_shared).then(|| Piece {
            matrix,
            rows: 0..rows,
            cols: members.start * cols..members.end * cols,
            device: self.tile(matrix, load).place,
            column_bytes: part.leading * self.kind().size(),
            load,
            opens_load: true,
            closes_load: true,
        })
    }
}

impl Schedule for BatchSchedule<'_> {
    fn kind(&self) -> Kind {
        self.batch.c.matrix.kind
    }

    fn device_bytes(&self) -> usize {
        self.bytes_of(&self.parts)
    }

    fn traffic(&self) -> u128 {
        let crossings = |part: &Part| if part.is_shared { 1 } else { self.batch.count };
        let bytes = |part: &Part| crossings(part) as u128 * part.member_bytes as u128;
        self.parts.iter().map(bytes).sum()
    }

    fn result_tiles(&self) -> usize {
        self.batch.count.div_ceil(self.group)
    }

    fn steps_per_tile(&self) -> usize {
        1
    }

    fn uploads(&self, buffer_bytes: usize) -> Pieces<'_> {
        let wholes = (0..self.result_tiles()).flat_map(|load| {
            let mut both = [A, B].map(|which| self.whole(which, load));
            if let [Some(a), Some(b)] = &mut both {
                (a.closes_load, b.opens_load) = (false, false);
            }
            both.into_iter().flatten()
        });
        Box::new(wholes.flat_map(move |whole| whole.cut(self.kind(), buffer_bytes)))
    }

    fn downloads(&self, buffer_bytes: usize) -> Pieces<'_> {
        let wholes = (0..self.result_tiles()).flat_map(|load| self.whole(C, load));
        Box::new(wholes.flat_map(move |whole| whole.cut(self.kind(), buffer_bytes)))
    }

    fn tile_product(&self, step: usize) -> TileProduct<'static> {
        let (m, k, n) = self.batch.member(0).product.shape();
        let product = TileProduct {
            kind: self.kind(),
            shape: [m, k, n],
            count: self.members(step).len(),
            c: self.tile(C, step),
            a: self.tile(A, step),
            b: self.tile(B, step),
            alpha: Complex64::ONE,
            beta: Complex64::ZERO,
        };
        product.joined()
    }

    fn result_pages(&self) -> ResultPages {
        ResultPages::of_series(&self.batch.c, self.batch.count)
    }

    fn fill(&self, piece: &Piece, staged: &Matrix) {
        let series = &self.parts[piece.matrix as usize].series;
        for_each_block(series, piece.rows.clone(), piece.cols.start, staged, copy);
        if self.batch.conjugates[usize::from(piece.matrix == B)] {
            conjugate(staged);
        }
    }

    fn columns_before(&self, piece: &Piece) -> usize {
        piece.cols.start
    }

    fn is_unscaled(&self) -> bool {
        self.batch.member(0).is_unscaled()
    }

    fn finish(&self, piece: &Piece, skipped: usize, sums: &Matrix) {
        let operands = self.batch.member(0).product;
        // The last pass looks at no operand, so `c` may span several members.
        let finish = |&c: &Matrix, sums: &Matrix| {
            (self.batch.update_of(Product { c, ..operands })).finish(sums);
        };
        for_each_block(
            &self.batch.c,
            piece.rows.clone(),
            piece.cols.start + skipped,
            sums,
            finish,
        );
    }
}
