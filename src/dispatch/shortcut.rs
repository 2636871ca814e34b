//! The dispatcher's standing answer for small products of one kind, which are most calls.

use super::route;
use super::site::Site;
use crate::backend::bits::{self, Surroundings};
use crate::backend::native::{Engine, on_stack, small};
use crate::copy::copy;
use crate::element::Kind;
use crate::host::settings::Settings;
use crate::tiles::TILES;
use crate::tuning::{Cpu, Tuning};
use crate::update::{Scaling, Update};
use crate::view::{Layout, Matrix, Product};
use fmatmul_kernels::{Epilogue, KernelSet};
use std::hint::assert_unchecked;
use std::sync::atomic::{AtomicPtr, Ordering::*};
use std::{mem, ptr};

/// Null until a product has read the settings, and while they ask for a profile or another route.
static KERNELS: AtomicPtr<KernelSet> = AtomicPtr::new(ptr::null_mut());
static TUNING: AtomicPtr<Tuning> = AtomicPtr::new(ptr::null_mut());
/// A [`RunProfiled`], once a product has found that the settings ask for a profile and nothing more.
static RUN_PROFILED: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Does what `small::multiply` does, and records it. It may belong to another copy of fmatmul.
pub(super) type RunProfiled = unsafe extern "C" fn(&Caller, &Engine, &Product, &Epilogue);

/// What the profile needs to know of a call, besides its product.
pub struct Caller<'a> {
    pub site: Site<'a>,
    /// Whether the door hands over `cᵀ = bᵀ · aᵀ`, as it does for a vector times a matrix.
    pub is_transposed: bool,
}

type Profiled<'a> = Option<(RunProfiled, &'a Caller<'a>)>;

/// Permission for a door to skip `dispatch::execute`.
#[derive(Clone, Copy)]
pub struct Shortcuts<'a> {
    kernels: &'static KernelSet,
    tuning: &'static Tuning,
    /// Where this is known to be `None`, it costs nothing.
    profiled: Profiled<'a>,
}

/// That permission, for one kind.
#[derive(Clone, Copy)]
pub struct Shortcut<'a> {
    engine: Engine,
    profiled: Profiled<'a>,
}

/// An update's [`Scaling`], made ready for a [`Shortcut`].
#[derive(Clone, Copy)]
pub struct Prepared(Epilogue);

impl Prepared {
    pub const BARE: Self = Self(Epilogue::OVERWRITE);

    /// For three matrices of this kind. `None` if the update needs the general way.
    #[inline(always)]
    pub fn new(scaling: Scaling, kind: Kind) -> Option<Self> {
        scaling
            .suits_tiles(kind)
            .then(|| Self(scaling.epilogue([kind; 3])))
    }

    /// For the update with its operands exchanged and transposed.
    #[inline(always)]
    pub fn transpose(&mut self) {
        self.0.steps = self.0.transposed().steps;
    }

    /// Takes the addend from another matrix than the result. `None` if that needs the general way.
    #[inline(always)]
    pub fn add_from(&mut self, addend: &Matrix, result: &Matrix) -> Option<()> {
        addend
            .offset_from(result)
            .map(|offset| self.0.addend_offset = offset)
    }
}

impl<'a> Shortcuts<'a> {
    /// These two loads are all that settings and the profile cost a small product.
    #[inline(always)]
    pub fn of_process() -> Option<Self> {
        // SAFETY: null, or the addresses of constants; `open` stores the tuning first.
        unsafe {
            Some(Self {
                kernels: KERNELS.load(Acquire).as_ref()?,
                tuning: &*TUNING.load(Relaxed),
                profiled: None,
            })
        }
    }

    /// Those that count their products, while the profile is on. A door tries them out of line.
    #[inline(always)]
    pub fn profiled(caller: &'a Caller<'a>) -> Option<Self> {
        // SAFETY: null, or a function of this type.
        let run =
            unsafe { mem::transmute::<*mut (), Option<RunProfiled>>(RUN_PROFILED.load(Acquire)) }?;
        Some(Self {
            profiled: Some((run, caller)),
            ..Self::under(Settings::of_process())?
        })
    }

    /// `None` if these settings send small products elsewhere.
    #[inline]
    pub fn under(settings: &Settings) -> Option<Self> {
        route::keeps_small_products_native(settings).then(|| Self::on(settings.cpu()))
    }

    #[inline]
    pub(super) fn on(cpu: Cpu) -> Self {
        Self {
            kernels: TILES.of(cpu.isa),
            tuning: cpu.tuning,
            profiled: None,
        }
    }

    /// Lets later products of this process take them.
    #[inline]
    pub(super) fn open(settings: &Settings) {
        if Self::of_process().is_none()
            && let Some(Self {
                kernels, tuning, ..
            }) = Self::under(settings)
        {
            TUNING.store(ptr::from_ref(tuning).cast_mut(), Relaxed);
            KERNELS.store(ptr::from_ref(kernels).cast_mut(), Release);
        }
    }

    /// Lets later products of this process take those of [`Self::profiled`]. `run` must stay loaded.
    pub(super) fn open_profiled(run: RunProfiled) {
        if RUN_PROFILED.load(Relaxed).is_null() {
            RUN_PROFILED.store(run as *mut (), Release);
        }
    }

    #[inline(always)]
    pub fn for_kind(self, kind: Kind) -> Option<Shortcut<'a>> {
        let engine = Engine {
            kernels: self.kernels.uniform(kind)?,
            tuning: self.tuning,
        };
        // SAFETY: so the tables are built. For a constant kind, it saves a load and a register.
        unsafe { assert_unchecked(engine.element_bytes == kind.size() as isize) };
        Some(Shortcut {
            engine,
            profiled: self.profiled,
        })
    }

    /// Computes a thin logical product, whose result may be of any logical kind, or does nothing.
    ///
    /// # Safety
    /// `surroundings` must be true.
    #[inline(always)]
    pub unsafe fn try_logical(self, product: &Product, surroundings: Surroundings) -> Option<()> {
        self.profiled.is_none().then_some(())?;
        // SAFETY: the caller's promise.
        unsafe { bits::try_directly(product, surroundings, Settings::of_process().cpu()) }
    }

    /// Computes the update if a shortcut takes it, and does nothing otherwise.
    #[inline(always)]
    pub fn try_update(self, update: &Update) -> Option<()> {
        let product @ Product { c, a, b } = &update.product;
        let shortcut = self.for_kind(c.kind)?;
        let is_taken = (a.kind, b.kind) == (c.kind, c.kind)
            && shortcut.takes(product.shape())
            && update.suits_tiles();
        // SAFETY: just checked.
        is_taken.then(|| unsafe { shortcut.run(product, &update.begin_on_tiles()) })
    }
}

impl Shortcut<'_> {
    /// `(m, k, n)`. False if one is zero, or a negative number cast to `usize`.
    #[inline(always)]
    pub fn takes(self, shape: (usize, usize, usize)) -> bool {
        small::takes(shape)
    }

    /// For a door that must know that its product is taken before it allocates the result.
    ///
    /// # Safety
    /// All three matrices must have this shortcut's kind, and it must [take](Self::takes) their shape.
    #[inline(always)]
    pub unsafe fn multiply(self, product: &Product) {
        // SAFETY: the caller's promise.
        unsafe { self.run(product, const { &Epilogue::OVERWRITE }) }
    }

    /// Computes the update in one call of a held tile, or does nothing. That reads all of `a` first, and a
    /// column of `b` and of the addend before it writes that of `c`.
    ///
    /// # Safety
    /// The addresses, of `c`, `a` and `b`, must be of matrices of this kind and layout, whose overlap allows
    /// that order. `prepared` must be for them.
    #[inline(always)]
    pub unsafe fn try_held(
        self,
        [c, a, b]: [*mut u8; 3],
        layout: &Layout,
        prepared: &Prepared,
    ) -> Option<()> {
        (self.profiled.is_none() && small::takes_if_held(layout)).then_some(())?;
        let tile = small::held(self.engine, layout, &prepared.0)?;
        // SAFETY: the caller's promise.
        unsafe { tile(c, a, b, layout, &prepared.0) };
        Some(())
    }

    /// Computes an update that has several dense columns and no held tile, or does nothing.
    ///
    /// # Safety
    /// As for [`Self::try_held`], but `c` may overlap nothing, except itself as the addend.
    #[inline(always)]
    pub unsafe fn try_dense(
        self,
        addresses: [*mut u8; 3],
        layout: &Layout,
        prepared: &Prepared,
    ) -> Option<()> {
        let is_taken = self.profiled.is_none() && small::takes_dense(self.engine, layout);
        // SAFETY: the caller's promise.
        is_taken
            .then(|| unsafe { small::multiply_dense(self.engine, addresses, layout, &prepared.0) })
    }

    /// The same where `a` has dense rows, if it is best to transpose them.
    ///
    /// # Safety
    /// As for [`Self::try_dense`].
    #[inline(always)]
    pub unsafe fn try_transposed(
        self,
        addresses: [*mut u8; 3],
        layout: &Layout,
        prepared: &Prepared,
    ) -> Option<()> {
        self.profiled.is_none().then_some(())?;
        let packer = small::transposing_packer(self.engine, layout)?;
        // SAFETY: the caller's promise.
        unsafe { small::multiply_transposed(self.engine, packer, addresses, layout, &prepared.0) };
        Some(())
    }

    /// Computes an update that has one column and no held tile, if its lines are dense, or does nothing.
    ///
    /// # Safety
    /// As for [`Self::try_dense`].
    #[inline(always)]
    pub unsafe fn try_vector(
        self,
        addresses: [*mut u8; 3],
        layout: &Layout,
        prepared: &Prepared,
    ) -> Option<()> {
        let is_taken = self.profiled.is_none() && small::takes_vector(self.engine, layout);
        // SAFETY: the caller's promise.
        is_taken
            .then(|| unsafe { small::multiply_vector(self.engine, addresses, layout, &prepared.0) })
    }

    /// The same for one row, as its transpose.
    ///
    /// # Safety
    /// As for [`Self::try_dense`].
    #[inline(always)]
    pub unsafe fn try_row(
        self,
        [c, a, b]: [*mut u8; 3],
        layout: &Layout,
        prepared: &Prepared,
    ) -> Option<()> {
        let (layout, prepared) = (&layout.transposed(), &Prepared(prepared.0.transposed()));
        // SAFETY: the caller's promise.
        unsafe {
            self.try_held([c, b, a], layout, prepared)
                .or_else(|| self.try_vector([c, b, a], layout, prepared))
        }
    }

    /// For a result that may overlap an operand, as in `x = matmul(r, x)`: it is computed on the stack, and
    /// copied. `None`, with nothing done, if it is too large for that.
    ///
    /// # Safety
    /// As for [`Self::multiply`].
    #[inline(never)]
    pub unsafe fn multiply_aside(self, product: &Product) -> Option<()> {
        /// Less than a page, so the frame needs no probe.
        const ASIDE_BYTES: usize = 3 << 10;
        let result = &product.c;
        (result.bytes()? <= ASIDE_BYTES).then(|| {
            on_stack::<ASIDE_BYTES>(|memory| {
                // SAFETY: the copy fits, and has the result's kind and shape.
                let c = unsafe {
                    let c = Matrix::dense(memory, result.kind, result.rows, result.cols);
                    self.multiply(&Product { c, ..*product });
                    c
                };
                copy(&c, result);
            })
        })
    }

    #[inline(always)]
    unsafe fn run(self, product: &Product, epilogue: &Epilogue) {
        // SAFETY: the caller's promise, as for `multiply`.
        unsafe {
            match self.profiled {
                None => small::multiply(self.engine, product, epilogue),
                Some((run, caller)) => run(caller, &self.engine, product, epilogue),
            }
        }
    }

    /// # Safety
    /// As for [`Self::multiply`], and `prepared` must be for this kind and this result.
    #[inline(always)]
    pub unsafe fn update(self, product: &Product, prepared: &Prepared) {
        // SAFETY: the caller's promise.
        unsafe { self.run(product, &prepared.0) }
    }
}
