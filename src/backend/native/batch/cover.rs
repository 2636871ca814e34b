//! Covering a member with fetching tiles, worked out once. Arrays of three are for `c`, `a` and `b`.

use crate::backend::native::{Engine, sweep::run_over};
use crate::host::shares::share;
use crate::view::Product;
use fmatmul_kernels::tile::{FetchingRun, Run};
use fmatmul_kernels::{Epilogue, FetchingTile};

/// Two widths in each of eight strips. A taller member is left to the tiles of single products.
const MOST_STROKES: usize = 16;

/// Equal tiles across a strip.
struct Stroke {
    tile: FetchingTile,
    arguments: FetchingRun,
    /// Bytes from the member's addresses to the stroke's.
    corners: [isize; 3],
    /// Bytes that earlier strokes have fetched.
    fetched: [usize; 3],
}

pub struct Cover([Option<Stroke>; MOST_STROKES]);

impl Cover {
    /// For members like `pattern`, with tiles as equal as they can be. During each member it fetches
    /// `bytes`. `None` if the layout or the shape has no such tiles.
    pub fn new(
        engine: Engine,
        pattern: &Product,
        epilogue: &Epilogue,
        bytes: [usize; 3],
    ) -> Option<Self> {
        let (Product { c, a, b }, (m, _, n)) = (pattern, pattern.shape());
        let family = engine.fetching?;
        if !a.has_dense_columns() || !c.has_dense_columns() {
            return None;
        }
        let mut cover = Self([const { None }; MOST_STROKES]);
        let mut free = cover.0.iter_mut();
        let registers = m.div_ceil(family.lanes);
        let strips = registers.div_ceil(family.height);
        // Each tile is at least two registers high, so a ragged one has a register to overlap.
        for strip in (0..strips).map(|strip| share(registers, strips, strip)) {
            let (height, top) = (strip.len(), strip.start * family.lanes);
            let tiles = n.div_ceil(family.width(height));
            let (width, wider) = (n / tiles, n % tiles);
            let groups = [
                (width + 1, 0, wider),
                (width, wider * (width + 1), tiles - wider),
            ];
            for (width, left, tiles) in groups.into_iter().filter(|&(.., tiles)| tiles > 0) {
                let mut run = Run {
                    rows: (m - top).min(height * family.lanes),
                    tiles,
                    ..run_over(engine, pattern, epilogue)
                };
                (run.b.next, run.c.next) =
                    (width as isize * b.col_stride, width as isize * c.col_stride);
                let (down, across) = (top as isize * a.row_stride, left as isize);
                *free.next()? = Some(Stroke {
                    tile: family.tile(height, width)?,
                    arguments: FetchingRun {
                        run,
                        starts: [std::ptr::null(); 3],
                        steps: [0; 3],
                    },
                    corners: [down + across * c.col_stride, down, across * b.col_stride],
                    fetched: [0; 3],
                });
            }
        }
        cover.divide(bytes);
        Some(cover)
    }

    /// Gives each term of each tile an equal part of the fetching.
    fn divide(&mut self, bytes: [usize; 3]) {
        let terms = |stroke: &Stroke| stroke.arguments.run.tiles * stroke.arguments.run.depth;
        let all: usize = self.0.iter().flatten().map(terms).sum();
        let (steps, mut done) = (bytes.map(|bytes| bytes.div_ceil(all)), 0);
        for stroke in self.0.iter_mut().flatten() {
            (stroke.arguments.steps, stroke.fetched) = (steps, steps.map(|step| done * step));
            done += terms(stroke);
        }
    }

    /// Computes the member at `places`, and fetches from `starts` on.
    ///
    /// # Safety
    /// The member must be like the pattern, and the epilogue still there.
    #[inline(always)]
    pub unsafe fn multiply(&mut self, places: [*mut u8; 3], starts: [*const u8; 3]) {
        for stroke in self.0.iter_mut().map_while(Option::as_mut) {
            let FetchingRun {
                run, starts: own, ..
            } = &mut stroke.arguments;
            for (side, cursor) in [&mut run.c, &mut run.a, &mut run.b].into_iter().enumerate() {
                cursor.ptr = places[side].wrapping_offset(stroke.corners[side]);
                own[side] = starts[side].wrapping_add(stroke.fetched[side]);
            }
            // SAFETY: the stroke lies inside the member.
            unsafe { (stroke.tile)(&stroke.arguments) };
        }
    }
}
