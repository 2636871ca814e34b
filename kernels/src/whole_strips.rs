//! Which strip tiles are compiled, and the look-up of the one for a product.

use crate::arithmetic::Arithmetic;
use crate::held_tiles::HeldTile;
use crate::simd::Register;
use crate::tile::{DENSE, HALVES, Strip};

/// One more would leave a real tile three columns.
const STRIP_REGISTERS: usize = 6;

/// The strip tiles of one type, by rows. They are called as held tiles are, but `c` may overlap no operand.
pub struct WholeStrips([Option<HeldTile>; STRIP_REGISTERS * 16 + 1]);

impl WholeStrips {
    pub(crate) const fn of<M: Arithmetic<R>, R: Register>() -> &'static Self {
        match R::BYTES {
            64 => const { &Self::all::<M, R>() },
            32 => const { &Self::low::<M, R>() },
            _ => &Self::NONE,
        }
    }

    /// Sixteen registers leave a higher strip too few columns.
    const fn low<M: Arithmetic<R>, R: Register>() -> Self {
        let (mut all, lanes) = (Self::NONE, R::BYTES / M::SIZES[0]);
        let mut rows = lanes + 1;
        while rows <= 3 * lanes {
            all.0[rows] = Some(match rows <= 2 * lanes {
                true => R::enter_whole::<Strip<M, R, DENSE, 2>>,
                false => R::enter_whole::<Strip<M, R, DENSE, 3>>,
            });
            rows += 1;
        }
        all
    }

    pub(crate) const NONE: Self = Self([None; _]);

    const fn all<M: Arithmetic<R>, R: Register>() -> Self {
        macro_rules! by_height {
            ($($height:literal)*) => { [$(R::enter_whole::<Strip<M, R, DENSE, $height>>),*] };
        }
        let by_height: [HeldTile; STRIP_REGISTERS] = by_height!(1 2 3 4 5 6);
        let (mut all, lanes) = (Self::NONE, R::BYTES / M::SIZES[0]);
        let mut rows = lanes / 2 + 1;
        while rows <= STRIP_REGISTERS * lanes && rows < all.0.len() {
            all.0[rows] = Some(match rows < lanes {
                true => R::enter_whole::<Strip<M, R, HALVES, 1>>,
                false => by_height[rows.div_ceil(lanes) - 1],
            });
            rows += 1;
        }
        all
    }

    /// The tile for so many rows, where `a` and `c` have dense columns.
    #[inline(always)]
    pub fn find(&self, rows: usize) -> Option<HeldTile> {
        *self.0.get(rows)?
    }
}
