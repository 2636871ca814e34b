//! The general way of a call: through every check, to the dispatcher.

use super::call::{Call, Failure, Form};
use super::fatal;
use crate::dispatch::{self, Caller, File, Request, Shortcuts, Site, Surroundings};
use crate::door::result::without_overlap;
use crate::element::{Category, Kind};
use crate::update::Update;
use crate::view::Product;

impl Call {
    /// Runs any call that the process's shortcuts did not take.
    #[inline(never)]
    pub fn execute(&self) {
        if self.x.kind().map(Kind::category) == Some(Category::Logical) {
            return self.execute_logical();
        }
        let caller = Caller {
            site: self.site(),
            is_transposed: self.x.rank() == 1,
        };
        if let Some(shortcuts) = Shortcuts::profiled(&caller)
            && self.try_shortcut(shortcuts).is_some()
        {
            return;
        }
        self.run(dispatch::execute);
    }

    #[inline(never)]
    fn execute_logical(&self) {
        let update = self
            .checked()
            .unwrap_or_else(|failure| fatal::stop(self, failure));
        let is_apart = !self.form.has(Form::MAY_OVERLAP) || !update.may_overlap();
        // SAFETY: it promises nothing.
        let is_taken_by =
            |all: Shortcuts| unsafe { all.try_logical(&update.product, Surroundings::Unknown) };
        if !is_apart || Shortcuts::of_process().and_then(is_taken_by).is_none() {
            self.hand_over(update, dispatch::execute);
        }
    }

    #[inline(always)]
    fn site(&self) -> Site<'_> {
        Site {
            // SAFETY: null, or a C string, by the promise of `new`.
            file: File::C(unsafe { self.file.as_ref() }),
            line: self.line.into(),
        }
    }

    /// Checks the call, hands its update to `execute`, and stops the program on an error.
    #[inline(never)]
    pub fn run<T>(&self, execute: impl FnOnce(&Request) -> T) -> T {
        let update = self
            .checked()
            .unwrap_or_else(|failure| fatal::stop(self, failure));
        self.hand_over(update, execute)
    }

    #[inline(always)]
    fn hand_over<T>(&self, update: Update, execute: impl FnOnce(&Request) -> T) -> T {
        let transposed = [Form::TRANSPOSE_X, Form::TRANSPOSE_Y].map(|bit| self.form.has(bit));
        let request = Request {
            update,
            site: self.site(),
            sum_in_double: sums_in_double(&update.product, transposed, self.x.rank() == 1),
        };
        if !self.form.has(Form::MAY_OVERLAP) {
            return execute(&request);
        }
        without_overlap(&request, execute).unwrap_or_else(|| fatal::stop(self, Failure::Allocation))
    }
}

/// Whether flang 19's runtime would sum this product in double precision. It does if some column is not
/// contiguous, except in its Transpose forms. `is_row` says that the left operand and the result have rank 1.
pub fn sums_in_double(Product { c, a, b }: &Product, transposed: [bool; 2], is_row: bool) -> bool {
    let (result, x) = (c.transposed_if(is_row), a.transposed_if(is_row));
    let contiguous =
        result.cols == 1 || result.col_stride == (result.rows * c.kind.size()) as isize;
    let dense_y = transposed[1] || b.has_dense_columns();
    c.kind.part() == Kind::Real4
        && !transposed[0]
        && !(x.has_dense_columns() && dense_y && result.has_dense_columns() && contiguous)
}
