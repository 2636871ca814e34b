//! The packed tile of integer(4) that multiplies 16-bit words. A CPU without AVX-512 VNNI runs the plain one.

use crate::intel_engines;
use crate::trial::Trial;
use crate::trial::guarded::Layout;
use fmatmul::internals::{Form, Kind, Route};

/// All 32 bits are random. The depths end before, at and after the end of a register of `b`, and of a block.
#[test]
fn sums_wrap_as_those_of_whole_integers() {
    for settings in intel_engines() {
        for k in [33, 47, 48, 63, 64, 65, 80, 129, 223] {
            for (m, n, form) in [(192, 72, 0), (149, 75, Form::TRANSPOSE_X)] {
                let layout = Layout {
                    at_end: k % 2 == 0,
                    padding: k % 3,
                    ..Layout::default()
                };
                let trial = Trial {
                    layouts: [layout; 3],
                    ..Trial::plain([Kind::Integer4; 2], [m, k, n], form)
                };
                assert_eq!(trial.check(&settings), Route::Packed, "{trial:?}");
            }
        }
    }
}
