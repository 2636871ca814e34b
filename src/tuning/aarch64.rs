//! AArch64. Not measured: it takes the default.

use super::default;
use super::table::Tuning;

pub const TUNING: Tuning = default::TUNING;
