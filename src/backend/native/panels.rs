//! A block of `a`, packed in the order that the main tile reads it.

use super::engine::Engine;
use crate::copy::{copy, try_pack, try_pack_panels};
use crate::view::{Matrix, chunks};
use fmatmul_kernels::Kernels;

/// `count` panels of the main tile's height, back to back, and the rows left over.
pub struct Panels {
    pub first: Matrix,
    pub count: usize,
    pub edge: Matrix,
}

/// How many tiles of `tile` rows to cut from `rows`. Up to `few` rows left over would make a slow
/// tile of their own, so they get the last whole one to share with.
#[inline(always)]
pub fn whole_tiles(rows: usize, tile: usize, few: usize) -> usize {
    (rows / tile).saturating_sub((1..=few).contains(&(rows % tile)).into())
}

/// Copies `from` to `to`, which has dense columns, in the widest register that they fill.
#[inline(always)]
pub fn pack(kernels: &Kernels, from: &Matrix, to: &Matrix) {
    let packer = kernels.outer_for(to.rows).packer.as_ref();
    if !packer.is_some_and(|packer| try_pack(packer, from, to)) {
        copy(from, to);
    }
}

impl Panels {
    /// # Safety
    /// `memory` must have room for `a` in the kernels' kind, with its rows rounded up to whole panels.
    pub unsafe fn pack(engine: Engine, a: &Matrix, memory: *mut u8) -> Self {
        let kernels = engine.kernels;
        let (kind, height, lanes) = (
            kernels.kinds[0],
            kernels.main_tile().0,
            kernels.widest().lanes,
        );
        let count = whole_tiles(a.rows, height, lanes);
        let top = count * height;
        // SAFETY: the caller's promise. A register is no taller than a panel.
        let (first, padded_edge) = unsafe {
            (
                Matrix::dense(memory, kind, height, a.cols),
                Matrix::dense(
                    memory.add(top * a.cols * kind.size()),
                    kind,
                    (a.rows - top).next_multiple_of(lanes),
                    a.cols,
                ),
            )
        };
        let panels = Self {
            first,
            count,
            edge: padded_edge.block(0..a.rows - top, 0..a.cols),
        };
        // Where columns are the short way through memory, read a few of them to their ends.
        let by_columns = count > 2 && a.row_stride.abs() < a.col_stride.abs();
        for cols in chunks(
            a.cols,
            if by_columns {
                engine.tuning.packed_columns_at_a_time
            } else {
                a.cols
            },
        ) {
            let (from, mut panel) = (
                a.block(0..top, cols.clone()),
                first.block(0..height, cols.clone()),
            );
            let packer = kernels.widest().packer.as_ref();
            // SAFETY: there is room for `count` panels.
            if !packer.is_some_and(|packer| unsafe {
                try_pack_panels(packer, &from, &panel, panels.bytes())
            }) {
                for rows in chunks(top, height) {
                    copy(&from.block(rows, 0..from.cols), &panel);
                    panel.ptr = panel.ptr.wrapping_offset(panels.bytes());
                }
            }
            if top < a.rows {
                pack(
                    kernels,
                    &a.block(top..a.rows, cols.clone()),
                    &panels.edge.block(0..a.rows - top, cols),
                );
            }
        }
        panels
    }

    /// Without the first `skipped` panels.
    pub fn after(&self, skipped: usize) -> Self {
        let mut first = self.first;
        first.ptr = first.ptr.wrapping_offset(skipped as isize * self.bytes());
        Self {
            first,
            count: self.count - skipped,
            edge: self.edge,
        }
    }

    /// From one panel to the next.
    pub fn bytes(&self) -> isize {
        self.first.col_stride * self.first.cols as isize
    }
}
