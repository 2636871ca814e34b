//! One thread's way through some members: it finds their tiles once, and calls them for each.

use super::cover::Cover;
use super::lookahead::Lookahead;
use crate::backend::native::engine::Engine;
use crate::backend::native::panels::pack;
use crate::backend::native::small;
use crate::update::Batch;
use crate::view::{Matrix, Product};
use fmatmul_kernels::{Epilogue, HeldTile};

/// In multiply-adds. On Zen 3, held tiles are 1.6 times as fast at real(8) 8×8×8.
const FETCHING_BEATS_HELD_FROM_WORK: usize = 1 << 10;

/// Which tiles a batch takes.
#[derive(Clone, Copy)]
pub enum Way {
    Fetching,
    Held,
    /// Those that each member would take as a single product.
    Single,
}

/// Its members must be as [`small::multiply`] asks, with this epilogue.
pub struct Walk<'a> {
    pub batch: &'a Batch<'a>,
    pub engine: Engine,
    pub epilogue: &'a Epilogue,
    /// Whether the whole batch is too large for the core's own caches.
    pub is_cold: bool,
    /// Where each `a` is packed before the tiles read it.
    pub stage: Option<Matrix>,
}

impl Walk<'_> {
    /// # Safety
    /// As the type says.
    pub unsafe fn run(&self) -> Way {
        let Self {
            batch,
            engine,
            epilogue,
            ..
        } = *self;
        let pattern = Product {
            a: self.stage.unwrap_or(batch.a.matrix),
            ..batch.pattern()
        };
        let (layout, kind) = (&pattern.layout(), pattern.c.kind);
        let lookahead = &Lookahead::new(batch);
        let held = small::held(engine, layout, epilogue);
        let hides_misses =
            layout.n > 1 && (held.is_none() || pattern.work() >= FETCHING_BEATS_HELD_FROM_WORK);
        if self.is_cold
            && hides_misses
            && let Some(mut cover) = Cover::new(engine, &pattern, epilogue, lookahead.bytes)
        {
            // SAFETY: each member is like the pattern.
            self.for_each(None, |index, places| unsafe {
                cover.multiply(places, lookahead.starts(index))
            });
            return Way::Fetching;
        }
        // The hardware follows a stride by itself.
        let strides = batch.strides();
        let bursts = (self.is_cold && strides.is_none()).then_some(lookahead);
        // SAFETY: each member has this layout.
        unsafe {
            match (held, strides.filter(|_| self.stage.is_none())) {
                (Some(tile), Some(strides)) => self.by_strides(tile, strides),
                (Some(tile), None) => {
                    self.for_each(bursts, |_, [c, a, b]| tile(c, a, b, layout, epilogue))
                }
                (None, _) => self.for_each(bursts, |_, places| {
                    small::multiply(engine, &Product::laid_out(places, kind, layout), epilogue)
                }),
            }
        }
        held.map_or(Way::Single, |_| Way::Held)
    }

    /// Gives `multiply` each member's index, and where the tiles find its `c`, `a` and `b`.
    #[inline(always)]
    fn for_each(&self, bursts: Option<&Lookahead>, mut multiply: impl FnMut(usize, [*mut u8; 3])) {
        for index in 0..self.batch.count {
            if let Some(lookahead) = bursts {
                lookahead.burst(index);
            }
            let [c, mut a, b] = self.batch.addresses(index);
            if let Some(stage) = &self.stage {
                pack(
                    &self.engine,
                    &Matrix {
                        ptr: a,
                        ..self.batch.a.matrix
                    },
                    stage,
                );
                a = stage.ptr;
            }
            multiply(index, [c, a, b]);
        }
    }

    /// The usual case of [`Self::for_each`], without its tests, which tiny members notice.
    #[inline(never)]
    unsafe fn by_strides(&self, tile: HeldTile, strides: [isize; 3]) {
        let (layout, mut places) = (self.batch.pattern().layout(), self.batch.addresses(0));
        for _ in 0..self.batch.count {
            let [c, a, b] = places;
            // SAFETY: the caller found the tile for this layout.
            unsafe { tile(c, a, b, &layout, self.epilogue) };
            places = std::array::from_fn(|side| places[side].wrapping_offset(strides[side]));
        }
    }
}
