//! Which held tiles are compiled, and the look-up of the one for a product.

use crate::arithmetic::Arithmetic;
use crate::epilogue::Epilogue;
use crate::simd::Register;
use crate::tile::{BARE, BY_COLUMNS, BY_ROWS, Held, Layout};

/// Computes a whole product from the addresses of `c`, `a` and `b`.
///
/// # Safety
/// The matrices must have the layout for which the tile was found.
pub type HeldTile = unsafe extern "C" fn(*mut u8, *mut u8, *mut u8, &Layout, *const Epilogue);

/// The most rows and columns of an `a` that is held.
pub const HELD_ROWS: usize = 32;
pub const HELD_DEPTH: usize = 16;

/// Narrow registers go no deeper, nor does a complex or transposed `a`: there outer and dot tiles are as fast.
const SHALLOW: usize = 8;

/// The tiles for a range of rows, by form and by depth less one.
pub(crate) struct Height {
    /// The fewest and the most.
    rows: [usize; 2],
    tiles: [[Option<HeldTile>; HELD_DEPTH]; 3],
}

impl Height {
    const NONE: Self = Self {
        rows: [1, 0],
        tiles: [[None; HELD_DEPTH]; 3],
    };

    /// Columns that reach into the last of `HEIGHT` registers. With `HEIGHT` = 1 they fill it, or with
    /// `HALVES` more than half of it.
    pub(crate) const fn of<
        M: Arithmetic<R>,
        R: Register,
        const HEIGHT: usize,
        const HALVES: bool,
    >() -> Self {
        let bytes = match (HEIGHT, HALVES) {
            // Half of a wider register is a whole narrower one.
            (_, true) => [R::BYTES / 2 + (R::BYTES > 16) as usize, R::BYTES - 1],
            (1, _) => [R::BYTES; 2],
            _ => [(HEIGHT - 1) * R::BYTES + 1, HEIGHT * R::BYTES],
        };
        let rows = [bytes[0].div_ceil(M::SIZES[0]), bytes[1] / M::SIZES[0]];
        if rows[0] > rows[1] || rows[0] > HELD_ROWS || rows[1] < 2 {
            return Self::NONE;
        }
        macro_rules! by_depth {
            ($form:ident: $($depth:literal)*) => {[$(
                if $depth <= Self::deepest::<M, R>(HEIGHT, $form) {
                    Some(R::enter_whole::<Held<M, R, HEIGHT, HALVES, $form, $depth>> as HeldTile)
                } else {
                    None
                }
            ),*]};
            ($form:ident) => { by_depth!($form: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16) };
        }
        Self {
            rows,
            tiles: [by_depth!(BARE), by_depth!(BY_COLUMNS), by_depth!(BY_ROWS)],
        }
    }

    const fn deepest<M: Arithmetic<R>, R: Register>(height: usize, form: u8) -> usize {
        let most = if height > 2 && (form == BY_ROWS || !M::IS_REAL) {
            0
        } else if R::BYTES == 64 && form != BY_ROWS && M::IS_REAL {
            HELD_DEPTH
        } else {
            SHALLOW
        };
        // With all registers taken the compiler spills a few, which costs less than a second tile.
        let fitting = R::COUNT / height;
        if fitting < most { fitting } else { most }
    }
}

/// The held tiles of one type, by rows less one.
pub struct HeldTiles([&'static Height; HELD_ROWS]);

impl HeldTiles {
    pub(crate) const NONE: Self = Self([&Height::NONE; HELD_ROWS]);

    /// One row is left to dot tiles.
    pub(crate) const fn of(heights: &[&'static Height]) -> Self {
        let mut all = Self::NONE;
        let mut pair = 0;
        while pair < heights.len() * HELD_ROWS {
            let (height, rows) = (heights[pair / HELD_ROWS], pair % HELD_ROWS + 1);
            if rows > 1 && height.rows[0] <= rows && rows <= height.rows[1] {
                all.0[rows - 1] = height;
            }
            pair += 1;
        }
        all
    }

    /// The tile for a product of elements of `size` bytes, whatever its number of columns. `is_bare` says
    /// that its epilogue has no steps.
    #[inline(always)]
    pub fn find(&self, layout: &Layout, size: isize, is_bare: bool) -> Option<HeldTile> {
        let height = self.0.get(layout.m.wrapping_sub(1))?;
        let tile = |form: u8| *height.tiles[usize::from(form)].get(layout.k.wrapping_sub(1))?;
        if layout.c[0] != size {
            None
        } else if layout.a[0] != size {
            tile(BY_ROWS).filter(|_| layout.a[1] == size)
        } else if is_bare && layout.b[0] == size {
            tile(BARE)
        } else {
            tile(BY_COLUMNS)
        }
    }
}
