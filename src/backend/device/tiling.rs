//! How a product is cut into tiles, and where each lies on the device: pure arithmetic.
//!
//! The result is computed one tile at a time, along each band of rows; a tile takes one step for
//! each slice of the inner extent. Tiles take turns in a few slots of device memory. If there is
//! room, a band of `a` stays on the device while all of `b` streams past it.

use std::ops::Range;

/// Slots for each matrix: one being filled, one in use, and one of slack. A step's operands may be
/// uploaded once the step `RING` before it is done, and so with result tiles and their downloads.
pub const RING: usize = 3;
/// The longest side of a tile. It keeps extents within a C `int`, and a column within one buffer.
pub const MAX_SIDE: usize = 16384;
/// The least device memory that serves any product.
pub const MIN_MEMORY: usize = 1 << 20;
/// Sides are multiples of this, which the blocks of a device's GEMM fill well.
const SIDE_UNIT: usize = 64;
/// A device's fastest kernels need columns and matrices with these alignments, in bytes.
const COLUMN_ALIGNMENT: usize = 16;
pub const SLOT_ALIGNMENT: usize = 256;
/// The bytes that could cross the bus while a step is launched: about 20 µs, at about 50 GB/s.
pub const LAUNCH_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceTiling {
    /// m, k and n.
    shape: [usize; 3],
    /// The same for a tile. The last along each extent may be shorter.
    tile: [usize; 3],
    /// Bytes of one element.
    element: usize,
    /// Whether a band of `a` stays on the device.
    keeps_a: bool,
}

/// One call of GEMM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileStep {
    pub rows: Range<usize>,
    pub depth: Range<usize>,
    pub cols: Range<usize>,
    /// Where the tiles of `c`, `a` and `b` start in device memory.
    pub offsets: [usize; 3],
    /// False if an earlier step has left the tile of `a` on the device.
    pub uploads_a: bool,
}

/// The distance in elements between columns of `rows` elements, on the device and in buffers.
pub fn leading(rows: usize, element: usize) -> usize {
    rows.next_multiple_of(COLUMN_ALIGNMENT / element)
}

impl DeviceTiling {
    /// For a product that is not empty, within `memory` of at least [`MIN_MEMORY`].
    pub fn new(shape: [usize; 3], element: usize, memory: usize) -> Self {
        let preferred = Self::preferred(shape, element);
        if preferred.device_bytes() <= memory {
            return preferred;
        }
        let sides = || (SIDE_UNIT.ilog2()..=MAX_SIDE.ilog2()).map(|power| 1 << power);
        sides()
            .flat_map(|m| sides().flat_map(move |k| sides().map(move |n| [m, k, n])))
            .flat_map(|limits| [true, false].map(|keep| Self::cut(shape, element, limits, keep)))
            .filter(|tiling| tiling.device_bytes() <= memory)
            .min_by_key(Self::effort)
            .expect("the smallest tiles fit the least memory")
    }

    /// With enough memory. Tiles span whole columns, which are contiguous on the host. There are
    /// several to a band, so that the first are downloaded while the last are uploaded.
    fn preferred(shape @ [m, _, n]: [usize; 3], element: usize) -> Self {
        // On an H200, halving or doubling any of these moved real(8) at n = 1024 to 16384 by under 15%.
        const TILES_PER_BAND: usize = 8;
        const MAX_WIDTH: usize = 2048;
        const MAX_DEPTH: usize = 4096;
        const MIN_TILE_BYTES: usize = 4 << 20;
        const MIN_WIDTH: usize = 256;
        let narrowest = MIN_TILE_BYTES
            .div_ceil(m.min(MAX_SIDE) * element)
            .max(MIN_WIDTH);
        let width = (n / TILES_PER_BAND)
            .min(MAX_WIDTH)
            .max(narrowest)
            .min(MAX_SIDE);
        Self::cut(
            shape,
            element,
            [MAX_SIDE, MAX_DEPTH, width.next_multiple_of(SIDE_UNIT)],
            true,
        )
    }

    /// As few tiles as `limits` allow, of nearly equal size.
    pub fn cut(shape: [usize; 3], element: usize, limits: [usize; 3], keep_a: bool) -> Self {
        let tile = [0, 1, 2].map(|axis| {
            let (extent, count) = (shape[axis], shape[axis].div_ceil(limits[axis]));
            extent
                .div_ceil(count)
                .next_multiple_of(SIDE_UNIT)
                .min(extent)
        });
        Self {
            shape,
            tile,
            element,
            keeps_a: keep_a && tile[2] < shape[2],
        }
    }

    /// The number of tiles along m, k and n.
    fn counts(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.shape[axis].div_ceil(self.tile[axis]))
    }

    /// The rows of every band but the last, which may have fewer.
    pub fn band_rows(&self) -> usize {
        self.tile[0]
    }

    pub fn result_tiles(&self) -> usize {
        let [bands, _, across] = self.counts();
        bands * across
    }

    pub fn steps_per_tile(&self) -> usize {
        self.counts()[1]
    }

    pub fn steps(&self) -> usize {
        self.result_tiles().saturating_mul(self.steps_per_tile())
    }

    /// The number of slots and the bytes of each, for `c`, `a` and `b`.
    fn slots(&self) -> [(usize, usize); 3] {
        let ([bands, slices, _], [m, k, n]) = (self.counts(), self.tile);
        let for_a = match self.keeps_a {
            true => slices.max(RING).min(bands * slices),
            false => RING.min(self.steps()),
        };
        // Both sides are padded, since an operand may be stored either way round.
        let bytes = |rows, cols| {
            let elements = leading(rows, self.element) * leading(cols, self.element);
            (elements * self.element).next_multiple_of(SLOT_ALIGNMENT)
        };
        let [for_c, for_b] = [self.result_tiles(), self.steps()].map(|uses| uses.min(RING));
        [
            (for_c, bytes(m, n)),
            (for_a, bytes(m, k)),
            (for_b, bytes(k, n)),
        ]
    }

    pub fn device_bytes(&self) -> usize {
        self.slots().iter().fold(0, |sum, &(count, bytes)| {
            sum.saturating_add(count.saturating_mul(bytes))
        })
    }

    /// Bytes that cross the bus, both ways.
    pub fn traffic(&self) -> u128 {
        let ([bands, _, across], [m, k, n]) = (self.counts(), self.shape.map(|x| x as u128));
        let passes_over_a = if self.keeps_a { 1 } else { across as u128 };
        (m * k * passes_over_a + k * n * bands as u128 + m * n) * self.element as u128
    }

    /// The traffic, and for each step, the bytes that could have crossed in the time that it adds.
    pub fn effort(&self) -> u128 {
        /// Each step reads and writes its result tile, in memory some 60 times as fast as the bus.
        const TILE_DISCOUNT: usize = 32;
        let per_step = LAUNCH_BYTES + self.slots()[0].1 / TILE_DISCOUNT;
        self.traffic() + self.steps() as u128 * per_step as u128
    }

    pub fn step(&self, index: usize) -> TileStep {
        let [_, slices, across] = self.counts();
        let (result_tile, slice) = (index / slices, index % slices);
        let (band, column) = (result_tile / across, result_tile % across);
        let range = |axis: usize, position: usize| {
            position * self.tile[axis]..self.shape[axis].min((position + 1) * self.tile[axis])
        };
        let turn_of_a = if self.keeps_a {
            band * slices + slice
        } else {
            index
        };
        let (slots, mut start) = (self.slots(), 0);
        let offsets = [(0, result_tile), (1, turn_of_a), (2, index)].map(|(matrix, turn)| {
            let (count, bytes) = slots[matrix];
            let offset = start + turn % count * bytes;
            start += count * bytes;
            offset
        });
        TileStep {
            rows: range(0, band),
            depth: range(1, slice),
            cols: range(2, column),
            offsets,
            uploads_a: !self.keeps_a || column == 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::collections::BTreeMap;

    /// What a stretch of device memory holds, and the last step that used it.
    struct Tenant {
        end: usize,
        holds: (usize, Range<usize>, Range<usize>),
        used_at: usize,
    }

    /// Plays the steps against a model of device memory.
    fn replay(tiling: &DeviceTiling) {
        let ([m, k, n], slices) = (tiling.shape, tiling.steps_per_tile());
        let mut memory = BTreeMap::<usize, Tenant>::new();
        let mut summed = BTreeMap::<(usize, usize), usize>::new();
        let (mut area, mut moved) = (0, 0);
        for index in 0..tiling.steps() {
            let TileStep {
                rows,
                depth,
                cols,
                offsets,
                uploads_a,
            } = tiling.step(index);
            let so_far = summed.entry((rows.start, cols.start)).or_default();
            assert_eq!(*so_far, depth.start, "a slice is missed or repeated");
            assert_eq!(depth.end == k, index % slices == slices - 1);
            assert!(rows.end <= m && cols.end <= n);
            *so_far = depth.end;
            area += if depth.end == k {
                rows.len() * cols.len()
            } else {
                0
            };
            let tiles = [
                (&rows, &cols, depth.start == 0, (RING - 1) * slices + 1),
                (&rows, &depth, uploads_a, RING),
                (&depth, &cols, true, RING),
            ];
            for (matrix, (down, across, is_new, rest)) in tiles.into_iter().enumerate() {
                let (start, holds) = (offsets[matrix], (matrix, down.clone(), across.clone()));
                let [height, width] = [down.len(), across.len()];
                let padded = |rows, cols| leading(rows, tiling.element) * cols * tiling.element;
                let end = start + padded(height, width).max(padded(width, height));
                assert!(height.max(width) <= MAX_SIDE && height.min(width) > 0);
                assert!(start % SLOT_ALIGNMENT == 0 && end <= tiling.device_bytes());
                if is_new {
                    moved += height * width * tiling.element;
                    for (&other, tenant) in memory.range(..end).filter(|(_, t)| t.end > start) {
                        assert_eq!(other, start, "slots overlap");
                        assert!(tenant.used_at + rest <= index, "a slot is reused too soon");
                    }
                } else {
                    assert_eq!(memory[&start].holds, holds, "a tile was evicted");
                }
                memory.insert(
                    start,
                    Tenant {
                        end,
                        holds,
                        used_at: index,
                    },
                );
            }
        }
        assert_eq!(area, m * n);
        assert_eq!(moved as u128, tiling.traffic());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..Default::default() })]

        #[test]
        fn steps_cover_the_product_within_the_cap(
            shape in prop::array::uniform3(prop_oneof![1..200usize, 1..3000usize, 16000..40000usize]),
            element in prop::sample::select(&[4, 8, 16][..]),
            memory in (0..15).prop_map(|power| MIN_MEMORY << power),
        ) {
            let tiling = DeviceTiling::new(shape, element, memory);
            prop_assert!(tiling.device_bytes() <= memory);
            prop_assume!(tiling.steps() < 5000);
            replay(&tiling);
        }
    }

    #[test]
    fn with_room_each_matrix_crosses_the_bus_once() {
        for n in [1, 1000, 4096, 16384] {
            assert_eq!(
                DeviceTiling::new([n; 3], 16, 8 << 30).traffic(),
                3 * 16 * (n * n) as u128
            );
        }
        let long = DeviceTiling::new([2000, 5_000_000, 2000], 8, 1 << 30);
        assert_eq!(long.traffic(), 8 * (2 * 2000 * 5_000_000 + 2000 * 2000));
    }

    #[test]
    fn any_shape_fits_the_least_memory() {
        for shape in [
            [1 << 33, 1, 2],
            [2, 1 << 33, 1],
            [1, 2, 1 << 33],
            [1 << 20; 3],
        ] {
            let tiling = DeviceTiling::new(shape, 16, MIN_MEMORY);
            let TileStep {
                rows, depth, cols, ..
            } = tiling.step(tiling.steps() - 1);
            assert!(tiling.device_bytes() <= MIN_MEMORY);
            assert_eq!([rows.end, depth.end, cols.end], shape);
        }
    }
}
