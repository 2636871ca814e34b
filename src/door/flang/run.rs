//! The general way of a call: through every check, to the dispatcher.

use super::call::{Call, Failure, Form};
use super::descriptor::Array;
use super::fatal;
use crate::dispatch::{self, Caller, File, Request, Shortcuts, Site};
use crate::door::result::without_overlap;
use crate::element::Kind;
use crate::view::Matrix;

impl Call {
    /// Runs any call that the process's shortcuts did not take.
    #[inline(never)]
    pub fn execute(&self) {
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
        let request = Request {
            update,
            site: self.site(),
            sum_in_double: self.flang_sums_in_double(&update.product.c),
        };
        if !self.form.has(Form::MAY_OVERLAP) {
            return execute(&request);
        }
        without_overlap(&request, execute).unwrap_or_else(|| fatal::stop(self, Failure::Allocation))
    }

    /// flang 19's runtime does, if some column is not contiguous, except in its Transpose forms.
    fn flang_sums_in_double(&self, c: &Matrix) -> bool {
        if c.kind.part() != Kind::Real4 || self.form.has(Form::TRANSPOSE_X) {
            return false;
        }
        let dense = |array: Array| {
            array
                .kind()
                .is_some_and(|kind| array.matrix(kind).has_dense_columns())
        };
        let result = self.result.matrix(c.kind);
        let contiguous =
            result.cols == 1 || result.col_stride == (result.rows * c.kind.size()) as isize;
        let dense_y = self.form.has(Form::TRANSPOSE_Y) || dense(self.y);
        !(dense(self.x) && dense_y && dense(self.result) && contiguous)
    }
}
