//! Which tiles are compiled for a whole matrix times a vector, and the look-up of the one for a product.

use crate::arithmetic::Lanewise;
use crate::held_tiles::HeldTile;
use crate::simd::Register;
use crate::tile::{Layout, RowSums, Tall};

/// These tiles work in two halves of 16 bytes, which is what `malloc` aligns to.
const REGISTER_BYTES: usize = 32;
/// In a column. With more, column tiles are as fast (Zen 3).
const MOST_REGISTERS: usize = 64;

/// Those of one type. They are called as held tiles are, but `c` may overlap no operand.
pub struct VectorTiles {
    /// By registers in a column.
    tall: [Option<HeldTile>; MOST_REGISTERS + 1],
    /// The most that one strip covers.
    strip_registers: usize,
    row_sums: Option<HeldTile>,
}

impl VectorTiles {
    pub(crate) const NONE: Self = Self {
        tall: [None; _],
        strip_registers: 0,
        row_sums: None,
    };

    pub(crate) const fn of<M: Lanewise<R>, R: Register>() -> &'static Self {
        macro_rules! tiles {
            ($row_sums:expr, upper: $upper:literal, lower: $($lower:literal)*) => {
                const {
                    &Self::new(
                        $upper,
                        &[$(($lower, R::enter_whole::<Tall<M, R, $upper, $lower>>)),*],
                        $row_sums,
                    )
                }
            };
        }
        match M::IS_REAL {
            _ if R::BYTES != REGISTER_BYTES || M::IS_INTEGER => &Self::NONE,
            true => {
                tiles!(Some(Self::row_sums::<M, R>()), upper: 8, lower: 1 2 3 4 5 6 7 8 9 10 11 12 13 14)
            }
            // Complex rows gain as often as they lose (Zen 3).
            false => tiles!(None, upper: 4, lower: 1 2 3 4 5),
        }
    }

    const fn row_sums<M: Lanewise<R>, R: Register>() -> HeldTile {
        match M::SIZES[0] {
            4 => R::enter_whole::<RowSums<M, R, 8>>,
            _ => R::enter_whole::<RowSums<M, R, 4>>,
        }
    }

    /// Each column gets the highest last strip that leaves whole upper ones.
    const fn new(upper: usize, by_lower: &[(usize, HeldTile)], row_sums: Option<HeldTile>) -> Self {
        let (mut all, mut index) = (Self::NONE, 0);
        all.row_sums = row_sums;
        while index < by_lower.len() {
            let (lower, tile) = by_lower[index];
            let mut registers = lower + 1;
            all.strip_registers = registers;
            while registers <= MOST_REGISTERS {
                all.tall[registers] = Some(tile);
                registers += upper;
            }
            index += 1;
        }
        all
    }

    /// For dense columns of `a` and `c`, and elements of `size` bytes. One strip reads `a` in order.
    /// Several do not, so they need an `a` of at most `small_bytes`.
    #[inline(always)]
    pub fn for_columns(
        &self,
        layout: &Layout,
        size: usize,
        small_bytes: usize,
    ) -> Option<HeldTile> {
        let bytes = layout.m * size;
        let registers = bytes.wrapping_sub(1) / REGISTER_BYTES + 1;
        let suits = registers <= self.strip_registers || bytes * layout.k <= small_bytes;
        if suits {
            *self.tall.get(registers)?
        } else {
            None
        }
    }

    /// The same for dense rows of `a`, which are not read in order either, and a dense `b`.
    #[inline(always)]
    pub fn for_rows(&self, layout: &Layout, size: usize, small_bytes: usize) -> Option<HeldTile> {
        let &Layout { m, k, c, .. } = layout;
        let fills_registers = m.min(k) * size >= REGISTER_BYTES && c[0] == size as isize;
        if fills_registers && m * k * size <= small_bytes {
            self.row_sums
        } else {
            None
        }
    }
}
