//! How wide the integers of a tile must be.
//!
//! Scale a row and a column so that their elements lie below 1, and let S = Σ|a||b|. Truncating
//! both to w bits changes each of the N products that are not zero by less than 2^(1-w), and the
//! rest is exact until one last rounding. With p bits of precision, u = 2^-p and
//!
//! ```text
//! w ≥ p + GUARD + max(0, -log2 S)
//! ```
//!
//! the truncation costs less than N·u·S/8. An element whose row and column fit in w bits, or
//! whose S is zero, has no such error at all.

use super::cost::Costs;
use super::fixed::{SMALLEST, Span};
use super::residues::{MAX_MODULI, capacity};
use crate::element::quad::soft::BIAS;

const GUARD: u32 = 4;
/// The need of an element that no width serves.
pub const NEVER: u16 = capacity(MAX_MODULI) as u16;

// An S that is small enough for rounded-up magnitudes to matter gives NEVER.
const _: () = assert!(NEVER as i64 + (usize::BITS as i64) < SMALLEST);

/// The width that an element needs, given its S if that was computed.
#[inline(always)]
pub fn need(precision: u32, row: Span, col: Span, magnitude: Option<f64>) -> u16 {
    // Only the direct kernel knows whether some product or partial sum overflows or underflows.
    const IN_RANGE: std::ops::Range<i32> = -BIAS + 2 * NEVER as i32..BIAS - usize::BITS as i32;
    let in_range = IN_RANGE.contains(&(row.exponent() + col.exponent()));
    let exact = row.width().max(col.width());
    let accurate = match magnitude.map(f64::to_bits) {
        None => exact,
        Some(0) => 0,
        Some(bits) => {
            precision + GUARD + (f64::MAX_EXP as u32 - 1).saturating_sub((bits >> 52) as u32)
        }
    };
    if in_range & row.is_regular() & col.is_regular() {
        exact.min(accurate).min(NEVER.into()) as u16
    } else {
        NEVER
    }
}

/// The choices open to one tile.
pub struct Options {
    /// The widths that hold every regular row, and every regular column, exactly.
    exact: [u32; 2],
    /// The bits that a sum has more than its terms.
    growth: u32,
}

#[derive(Clone, Copy)]
pub struct Slicing {
    pub moduli: usize,
    /// Of the rows and of the columns.
    pub widths: [u32; 2],
    /// The largest need that is met.
    pub serves: u16,
    pub truncates: bool,
}

impl Options {
    pub fn new(spans: [&[Span]; 2], depth: usize) -> Self {
        let widest = |spans: &[Span]| {
            spans
                .iter()
                .filter(|span| span.is_regular())
                .fold(1, |width, span| span.width().max(width))
        };
        Self {
            exact: spans.map(widest),
            growth: depth.next_power_of_two().ilog2(),
        }
    }

    /// One plan for each number of moduli, fewest first.
    fn plans(&self) -> impl Iterator<Item = Slicing> {
        (1..=MAX_MODULI).filter_map(|moduli| {
            let room = capacity(moduli)
                .checked_sub(self.growth)
                .filter(|&room| room >= 2)?;
            let width = room - self.exact[0].min(self.exact[1]).min(room.div_ceil(2));
            let widths = self.exact.map(|exact| exact.min(width));
            Some(Slicing {
                moduli,
                widths,
                serves: width as u16,
                truncates: widths != self.exact,
            })
        })
    }

    /// Whether computing each S, which costs about as much as one modulus, can save more than that.
    pub fn worth_measuring(&self, precision: u32) -> bool {
        let mut adequate = self
            .plans()
            .filter(|plan| !plan.truncates || u32::from(plan.serves) >= precision + GUARD);
        adequate.nth(1).is_none_or(|plan| plan.truncates)
    }

    /// The cheapest plan for these needs, unless the direct kernel is cheaper still.
    pub fn cheapest(&self, needs: &[u16], may_truncate: bool, costs: &Costs) -> Option<Slicing> {
        let mut counts = [0u32; NEVER as usize + 1];
        for run in needs.chunk_by(u16::eq) {
            counts[usize::from(run[0])] += run.len() as u32;
        }
        let (mut left, mut counted) = (needs.len(), 0);
        let priced = self
            .plans()
            .filter(|plan| may_truncate || !plan.truncates)
            .map(|plan| {
                let served = usize::from(plan.serves) + 1;
                left -= counts[counted..served].iter().sum::<u32>() as usize;
                counted = served;
                (costs.sliced(plan.moduli, left), plan)
            });
        priced
            .min_by_key(|&(cost, _)| cost)
            .filter(|&(cost, _)| cost < costs.direct())
            .map(|(_, plan)| plan)
    }
}

/// The moduli that ordinary data take.
#[inline]
pub fn usual_moduli(precision: u32) -> usize {
    (2 * (precision + GUARD)).div_ceil(capacity(MAX_MODULI) / MAX_MODULI as u32) as usize + 1
}
