//! What the engine knows of its compiled tiles. Everything above this module works on bytes and
//! function pointers, and exists once.

use crate::fetching_tiles::FetchingTiles;
use crate::held_tiles::HeldTiles;
use crate::in_place::InPlace;
use crate::kind::Kind;
use crate::pack::Packer;
use crate::tile::{MOST, Tile};
use crate::vector_tiles::VectorTiles;
use crate::whole_strips::WholeStrips;

/// Tiles of every shape for one register width.
pub struct Family {
    /// Elements in a register, a power of two. For dot tiles they lie along the inner index.
    pub lanes: usize,
    /// The usual height: registers for outer tiles, rows for dot tiles.
    pub height: usize,
    /// The height for a short inner extent, where a second strip would cost more than narrow tiles do.
    pub shallow: usize,
    /// The height for a single column.
    pub tall: usize,
    /// Packs `a` for outer tiles of vector registers.
    pub packer: Option<Packer>,
    /// Tiles of one column with several chains of sums, by height less one. The widest dot family has them. Of the outer
    /// ones, those of real types do, and the complex family of single elements.
    pub chained: &'static [Tile],
    /// By height less one.
    pub(crate) widths: [u8; MOST],
    pub(crate) tiles: [[Option<Tile>; MOST]; MOST],
}

impl Family {
    #[inline(always)]
    pub fn width(&self, height: usize) -> usize {
        self.widths[(height - 1) % MOST].into()
    }

    #[inline(always)]
    pub fn tile(&self, height: usize, width: usize) -> Tile {
        self.tiles[(height - 1) % MOST][(width - 1) % MOST].expect("a tile of this shape")
    }

    /// The registers that cover `rows`.
    #[inline(always)]
    pub fn registers(&self, rows: usize) -> usize {
        (rows + self.lanes - 1) >> self.lanes.trailing_zeros()
    }
}

/// For each small number of rows, the tiles that cover them in one strip: the same that a search of
/// the families would find, in one look-up.
pub struct SingleStrips([(Option<&'static [Option<Tile>; MOST]>, usize); 33]);

impl SingleStrips {
    /// From families that get narrower, and one for the rows that fill none of them.
    pub(crate) const fn of(
        families: &'static [Family],
        narrowest: Option<&'static Family>,
    ) -> Self {
        let mut strips = Self([(None, 0); _]);
        let mut rows = 2;
        while rows < strips.0.len() {
            let mut index = 0;
            while index < families.len() && families[index].lanes > rows {
                index += 1;
            }
            let family = if index < families.len() {
                Some(&families[index])
            } else {
                narrowest
            };
            if let Some(family) = family
                && family.lanes <= rows
            {
                let height = rows.div_ceil(family.lanes);
                if height <= family.tall {
                    // Whether a taller strip of several columns pays depends on the depth.
                    let width = if height <= family.height {
                        family.widths[height - 1]
                    } else {
                        1
                    };
                    strips.0[rows] = (Some(&family.tiles[height - 1]), width as usize);
                }
            }
            rows += 1;
        }
        strips
    }

    /// Gives the rows that suit a family of overlapping halves to that one.
    pub(crate) const fn with_halves(mut self, halves: Option<&'static Family>) -> Self {
        if let Some(family) = halves {
            let mut rows = family.lanes / 2 + 1;
            while rows < family.lanes {
                self.0[rows] = (Some(&family.tiles[0]), family.widths[0] as usize);
                rows += 1;
            }
        }
        self
    }

    /// The one tile that covers a whole result, which is not empty.
    #[inline(always)]
    pub fn tile(&self, rows: usize, cols: usize) -> Option<Tile> {
        let &(tiles, width) = self.0.get(rows)?;
        // SAFETY: only an entry with tiles has a width, and it has every tile up to that.
        (cols.wrapping_sub(1) < width).then(|| unsafe {
            tiles
                .unwrap_unchecked()
                .get_unchecked(cols - 1)
                .unwrap_unchecked()
        })
    }
}

/// Everything for one pair of operand types.
pub struct Kernels {
    /// Of `a`, `b` and `c`.
    pub kinds: [Kind; 3],
    /// Of `a`, at hand for small products.
    pub element_bytes: isize,
    /// For dense columns of `a` and `c`, widest first.
    pub outer: &'static [Family],
    /// For such rows that fill 8 to 15 bytes, of real(4) or of narrow integers.
    pub eight_bytes: Option<&'static Family>,
    /// For rows that fill more than half of the widest register, but not all of it.
    pub halves: Option<&'static Family>,
    /// Beside 512-bit registers, the same type's kernels for 256 bits. Only the BLAS types have them.
    pub half_width: Option<&'static Kernels>,
    /// For a whole product whose `a` fits the registers. Only the BLAS types have them.
    pub held: HeldTiles,
    /// For all columns of a small product. Only the BLAS types have them, in registers of 32 bytes or more.
    pub whole_strips: &'static WholeStrips,
    /// For a whole matrix of moderate size times a vector. Only the BLAS types have them, in 256-bit registers.
    pub vector: &'static VectorTiles,
    /// For the members of a large batch. Only the BLAS types have them, in registers of 32 bytes or more.
    pub fetching: Option<&'static FetchingTiles>,
    /// For dense columns of `c` and any `a`, widest first, down to single elements. Only the BLAS
    /// types have them.
    pub gathered: &'static [Family],
    /// One element a register, at any strides.
    pub single: &'static Family,
    /// Widest first. Empty for types that have none.
    pub dot: &'static [Family],
    /// For long rows times a vector, as high as the tallest dot tile. The BLAS types have it in 512-bit
    /// registers, and the real ones in 256.
    pub aligned_dot: Option<Tile>,
    /// For a matrix times a vector, in the widest register, by depth less one. Empty if `dot` is.
    pub columns: &'static [Tile],
    /// For short rows times a vector, by depth less two. Real types and some integers have them.
    pub rows: &'static [Tile],
    /// For a matrix of any stride or lower kind times a vector. Empty for complex types.
    pub in_place: &'static [InPlace],
    /// The widest family's main tile, for a packed panel of `a` and dense columns of `b`.
    pub packed: Tile,
    /// The same for integer(4), by multiplications of 16 bits.
    pub word_pairs: Option<Tile>,
    /// The epilogue alone.
    pub combine: Tile,
    /// Of the outer and of the gathering families.
    pub dense_strips: SingleStrips,
    pub gathered_strips: SingleStrips,
}

impl Kernels {
    /// The widest outer family that `rows` can fill.
    #[inline(always)]
    pub fn outer_for(&self, rows: usize) -> &Family {
        for family in self.outer {
            if family.lanes <= rows {
                return family;
            }
        }
        self.eight_bytes
            .filter(|family| family.lanes <= rows)
            .unwrap_or(self.single)
    }

    /// The family whose tiles cover `rows` in the fewest registers.
    #[inline(always)]
    pub fn covering(&self, rows: usize) -> &Family {
        match self.halves {
            Some(halves) if rows < halves.lanes && 2 * rows > halves.lanes => halves,
            _ => self.outer_for(rows),
        }
    }

    /// The widest gathering family that `rows` can fill.
    #[inline(always)]
    pub fn gathered_for(&self, rows: usize) -> Option<&Family> {
        self.gathered.iter().find(|family| family.lanes <= rows)
    }

    /// The widest dot family that `depth` can fill.
    #[inline(always)]
    pub fn dot_for(&self, depth: usize) -> Option<&Family> {
        self.dot.iter().find(|family| family.lanes <= depth)
    }

    /// Those of [`Self::in_place`] for an `a` of this kind. A lower unsigned kind has none.
    #[inline(always)]
    pub fn in_place_for(&self, a: Kind) -> Option<&'static InPlace> {
        let is_own = a.signed() == self.kinds[0];
        self.in_place.iter().find(|each| is_own || each.kind == a)
    }

    #[inline(always)]
    pub fn widest(&self) -> &Family {
        self.outer.first().unwrap_or(self.single)
    }

    /// The main tile's rows and columns.
    #[inline(always)]
    pub fn main_tile(&self) -> (usize, usize) {
        let family = self.widest();
        (family.height * family.lanes, family.width(family.height))
    }
}
