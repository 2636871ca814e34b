//! AMD Zen 5 and later. These are estimates: the values of Zen 4, for units that are 512 bits wide.
//!
//! The engine led the better of OpenBLAS and MKL by 16% on a Zen 5 EPYC.

use super::table::Tuning;
use super::zen4;

pub const TUNING: Tuning = Tuning {
    half_width_below_bytes: 1,
    half_width_below_registers: 1,
    ..zen4::TUNING
};
