//! Which fetching tiles are compiled: the wide ones, since narrow members have no arithmetic to hide a miss.

use crate::arithmetic::Arithmetic;
use crate::simd::Register;
use crate::tile::{Fetching, FetchingRun, MOST};

/// # Safety
/// As for an outer [`Tile`](crate::Tile) of dense columns.
pub type FetchingTile = unsafe fn(&FetchingRun);

/// Those of one type and register, from two registers high.
pub struct FetchingTiles {
    /// Elements in a register.
    pub lanes: usize,
    /// The most registers in a column.
    pub height: usize,
    /// The most results that a tile holds, in registers.
    sums: usize,
    /// By height less two, and width less one.
    tiles: [[Option<FetchingTile>; MOST]; 3],
}

impl FetchingTiles {
    /// The most columns at this height. There are tiles down to half as many.
    pub fn width(&self, height: usize) -> usize {
        widest(self.sums, height)
    }

    pub fn tile(&self, height: usize, width: usize) -> Option<FetchingTile> {
        *(self.tiles.get(height.checked_sub(2)?)?).get(width.checked_sub(1)?)?
    }

    pub(crate) const fn of<M: Arithmetic<R>, R: Register>() -> Self {
        let (height, width) = M::TILES[R::COUNT / 32];
        macro_rules! by_width {
            ($height:literal: $($width:literal)*) => {[$(
                match widest(height * width, $height) {
                    most if $height <= height && most / 2 <= $width && $width <= most => {
                        Some(R::enter::<Fetching<M, R, $height, $width>> as FetchingTile)
                    }
                    _ => None,
                }
            ),*]};
            ($height:literal) => { by_width!($height: 1 2 3 4 5 6 7 8) };
        }
        Self {
            lanes: R::BYTES / M::SIZES[0],
            height,
            sums: height * width,
            tiles: [by_width!(2), by_width!(3), by_width!(4)],
        }
    }
}

const fn widest(sums: usize, height: usize) -> usize {
    if sums / height < MOST {
        sums / height
    } else {
        MOST
    }
}
