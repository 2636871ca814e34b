//! One typed call, and its ways from the shortest to the general.

use super::record::{Flags, Record, Terms};
use crate::dispatch::{self, Caller, File, Prepared, Request, Shortcut, Shortcuts, Site};
use crate::door::flang::fatal::{self, Unfit};
use crate::door::flang::sums_in_double;
use crate::door::result::without_overlap;
use crate::element::Kind;
use crate::update::{Scale, Scaling, Update};
use crate::view::{Layout, Matrix, Product};
use std::ffi::{c_char, c_int};
use std::ptr;

#[derive(Clone, Copy)]
pub struct TypedCall {
    kind: Kind,
    /// Of `c`, `a` and `b`.
    addresses: [*mut u8; 3],
    record: *const Record,
    file: *const c_char,
    line: c_int,
}

impl TypedCall {
    /// # Safety
    /// `record` must describe these matrices, of this BLAS type, and have the terms that its flags name.
    /// Unless they allow for it, the result must overlap nothing that is read, but itself as the addend.
    #[inline(always)]
    pub unsafe fn new(
        kind: Kind,
        addresses: [*mut u8; 3],
        record: *const u8,
        file: *const c_char,
        line: c_int,
    ) -> Self {
        Self {
            kind,
            addresses,
            record: record.cast(),
            file,
            line,
        }
    }

    #[inline(always)]
    fn layout(&self) -> &Layout {
        // SAFETY: the promise of `new`.
        unsafe { &(*self.record).layout }
    }

    #[inline(always)]
    pub(super) fn flags(&self) -> Flags {
        // SAFETY: the promise of `new`.
        unsafe { (*self.record).flags }
    }

    /// They may be read only where a flag says so.
    #[inline(always)]
    fn terms(&self) -> *const Terms {
        self.record.wrapping_add(1).cast()
    }

    #[inline(always)]
    fn product(&self) -> Product {
        // SAFETY: the promise of `new`.
        unsafe { Product::laid_out(self.addresses, self.kind, self.layout()) }
    }

    #[inline(always)]
    fn scaling(&self) -> Scaling {
        let (flags, terms) = (self.flags(), self.terms());
        // SAFETY: a scalar is read only if its flag is set.
        let scale = |place: *const [u8; 16], is_given, is_negated| unsafe {
            let place = if flags.has(is_given) {
                place
            } else {
                ptr::null()
            };
            Scale::read(place.cast(), self.kind, flags.has(is_negated))
        };
        let alpha = terms.wrapping_byte_add(std::mem::offset_of!(Terms, alpha));
        let beta = terms.wrapping_byte_add(std::mem::offset_of!(Terms, beta));
        Scaling {
            conjugates: [flags.has(Flags::CONJUGATE_A), flags.has(Flags::CONJUGATE_B)],
            alpha: scale(alpha.cast(), Flags::ALPHA, Flags::NEGATE_PRODUCT),
            beta: match flags.has(Flags::ADD) {
                true => Some(scale(beta.cast(), Flags::BETA, Flags::NEGATE_ADDEND)),
                false => None,
            },
        }
    }

    #[inline(always)]
    fn other_addend(&self) -> Option<Matrix> {
        let (&Layout { m, n, .. }, terms) = (self.layout(), self.terms());
        // SAFETY: the promise of `new`.
        self.flags().has(Flags::OTHER_ADDEND).then(|| unsafe {
            Matrix::new((*terms).addend, self.kind, [m, n], (*terms).addend_strides)
        })
    }

    #[inline(always)]
    fn update(&self) -> Update {
        let (product, scaling) = (self.product(), self.scaling());
        let update = Update::from(product)
            .conjugating(scaling.conjugates)
            .scaled(scaling.alpha);
        match scaling.beta {
            Some(beta) => update.plus(beta, self.other_addend().unwrap_or(product.c)),
            None => update,
        }
    }

    /// Whether the call is right if each column of `c` is written only after `a`, and that column of `b`
    /// and of the addend, have been read.
    #[inline(always)]
    fn can_go_by_columns(&self) -> bool {
        let (flags, layout, [c, _, b]) = (self.flags(), self.layout(), self.addresses);
        !flags.has(Flags::MAY_OVERLAP)
            || layout.n == 1
            || (c == b && layout.c == layout.b && !flags.has(Flags::OTHER_ADDEND))
    }

    /// Runs the call if one tile can hold its first operand, and does nothing otherwise.
    #[inline(always)]
    pub fn try_held(&self, shortcuts: Shortcuts, is_bare: bool) -> Option<()> {
        let shortcut = shortcuts.for_kind(self.kind)?;
        (self.can_go_by_columns() && !self.addresses[0].is_null()).then_some(())?;
        if is_bare {
            // SAFETY: the promise of `new`, and the test above.
            return unsafe { shortcut.try_held(self.addresses, self.layout(), &Prepared::BARE) };
        }
        // SAFETY: as above, and it is prepared for this call.
        unsafe { shortcut.try_held(self.addresses, self.layout(), &self.prepared()?) }
    }

    #[inline(always)]
    fn prepared(&self) -> Option<Prepared> {
        self.flags().are_known().then_some(())?;
        let mut prepared = Prepared::new(self.scaling(), self.kind)?;
        if let Some(addend) = self.other_addend() {
            prepared.add_from(&addend, &self.product().c)?;
        }
        Some(prepared)
    }

    #[inline(always)]
    pub fn has_one_column(&self) -> bool {
        self.layout().n == 1
    }

    #[inline(always)]
    pub fn has_one_row(&self) -> bool {
        self.layout().m == 1
    }

    /// Runs a call that [`Self::try_held`] has left, if it is small and has several dense columns.
    #[inline(always)]
    pub fn try_dense(&self, shortcuts: Shortcuts, is_bare: bool) -> Option<()> {
        // SAFETY: the promise of `new`, and what `try_apart` makes sure of.
        self.try_apart(
            shortcuts,
            is_bare,
            #[inline(always)]
            |shortcut, prepared| unsafe {
                shortcut.try_dense(self.addresses, self.layout(), prepared)
            },
        )
    }

    /// The same where `a` has dense rows.
    #[inline(always)]
    pub fn try_transposed(&self, shortcuts: Shortcuts, is_bare: bool) -> Option<()> {
        // SAFETY: as above.
        self.try_apart(
            shortcuts,
            is_bare,
            #[inline(always)]
            |shortcut, prepared| unsafe {
                shortcut.try_transposed(self.addresses, self.layout(), prepared)
            },
        )
    }

    /// The same for a matrix of dense lines times a vector.
    #[inline(always)]
    pub fn try_vector(&self, shortcuts: Shortcuts, is_bare: bool) -> Option<()> {
        // SAFETY: as above.
        self.try_apart(
            shortcuts,
            is_bare,
            #[inline(always)]
            |shortcut, prepared| unsafe {
                shortcut.try_vector(self.addresses, self.layout(), prepared)
            },
        )
    }

    /// The same for one row times a matrix of dense lines.
    #[inline(always)]
    pub fn try_row(&self, shortcuts: Shortcuts, is_bare: bool) -> Option<()> {
        (self.has_one_row() && !self.has_one_column()).then_some(())?;
        // SAFETY: as above.
        self.try_apart(
            shortcuts,
            is_bare,
            #[inline(always)]
            |shortcut, prepared| unsafe {
                shortcut.try_row(self.addresses, self.layout(), prepared)
            },
        )
    }

    /// Tries a way if the result exists and overlaps nothing, with what is prepared for this call.
    #[inline(always)]
    fn try_apart(
        &self,
        shortcuts: Shortcuts,
        is_bare: bool,
        way: impl FnOnce(Shortcut, &Prepared) -> Option<()>,
    ) -> Option<()> {
        let shortcut = shortcuts.for_kind(self.kind)?;
        (!self.flags().has(Flags::MAY_OVERLAP) && !self.addresses[0].is_null()).then_some(())?;
        match is_bare {
            true => way(shortcut, &Prepared::BARE),
            false => way(shortcut, &self.prepared()?),
        }
    }

    /// Runs the call if it is small, and does nothing otherwise.
    #[inline(always)]
    pub fn try_shortcut(&self, shortcuts: Shortcuts, is_bare: bool) -> Option<()> {
        (self.flags().are_known() && !self.addresses[0].is_null()).then_some(())?;
        let update = match is_bare {
            true => Update::from(self.product()),
            false => self.update(),
        };
        if !self.flags().has(Flags::MAY_OVERLAP) || !update.may_overlap() {
            return shortcuts.try_update(&update);
        }
        let shortcut = shortcuts.for_kind(self.kind)?;
        (is_bare && shortcut.takes(update.product.shape())).then_some(())?;
        // SAFETY: the matrices have its kind, and it takes their shape.
        unsafe { shortcut.multiply_aside(&self.product()) }
    }

    /// Runs any call that the process's shortcuts did not take.
    pub(super) fn execute(&self) {
        let caller = Caller {
            site: self.site(),
            is_transposed: self.flags().has(Flags::WAS_EXCHANGED),
        };
        let is_taken_by = |shortcuts| self.try_shortcut(shortcuts, self.flags().are_bare());
        if Shortcuts::profiled(&caller).and_then(is_taken_by).is_none() {
            self.run(dispatch::execute);
        }
    }

    /// Hands the call's update to `execute`, or stops the program.
    pub fn run<T>(&self, execute: impl FnOnce(&Request) -> T) -> T {
        let (flags, &Layout { m, n, .. }) = (self.flags(), self.layout());
        if !flags.are_known() {
            self.stop(Unfit::Flags(flags.0));
        } else if self.addresses[0].is_null() && m > 0 && n > 0 {
            self.stop(Unfit::NoStorage);
        }
        let update = match flags.has(Flags::WAS_EXCHANGED) {
            true => self.update().transposed(),
            false => self.update(),
        };
        let transposed = [Flags::WAS_TRANSPOSE_X, Flags::WAS_TRANSPOSE_Y].map(|bit| flags.has(bit));
        let request = Request {
            update,
            site: self.site(),
            sum_in_double: !flags.has(Flags::NAMES_CODE)
                && sums_in_double(&update.product, transposed, flags.has(Flags::WAS_EXCHANGED)),
        };
        if !flags.has(Flags::MAY_OVERLAP) {
            return execute(&request);
        }
        without_overlap(&request, execute).unwrap_or_else(|| self.stop(Unfit::NoMemory))
    }

    #[inline(always)]
    fn site(&self) -> Site<'_> {
        if self.flags().has(Flags::NAMES_CODE) {
            return Site::returning_to(self.file.addr());
        }
        Site {
            // SAFETY: null, or a C string.
            file: File::C(unsafe { self.file.as_ref() }),
            line: self.line.into(),
        }
    }

    fn stop(&self, reason: Unfit) -> ! {
        let file = match self.flags().has(Flags::NAMES_CODE) {
            true => ptr::null(),
            false => self.file,
        };
        // SAFETY: null, or a C string.
        unsafe { fatal::stop_at(file, self.line, &reason) }
    }
}
