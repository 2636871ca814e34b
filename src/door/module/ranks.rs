//! Which ranks make a product, and how one with a vector becomes a product of matrices.

use crate::door::c::status::{Result, Status};
use crate::door::c::types::Op;

/// A product in which every vector, the result included, is one column.
pub struct Arranged<T> {
    pub operands: [(T, Op); 2],
    pub rank: u8,
}

impl<T> Arranged<T> {
    pub fn new([a, b]: [T; 2], ranks: [u8; 2], [op_a, op_b]: [Op; 2]) -> Result<Self> {
        // A vector has no transpose.
        let vector = |op: Op| Op::new(false, op.conjugates);
        let (operands, rank) = match ranks {
            [2, 2] => ([(a, op_a), (b, op_b)], 2),
            [2 | 3, 2 | 3] => ([(a, op_a), (b, op_b)], 3),
            [2, 1] => ([(a, op_a), (b, vector(op_b))], 1),
            [1, 2] => {
                let transposed = Op::new(!op_b.transposes, op_b.conjugates);
                ([(b, transposed), (a, vector(op_a))], 1)
            }
            [first, second] => {
                let reason = format_args!("cannot multiply rank {first} by rank {second}");
                return Err(Status::BadShape.because(reason));
            }
        };
        Ok(Self { operands, rank })
    }
}

pub fn require_rank(found: u8, wanted: u8) -> Result<()> {
    if found != wanted {
        let reason = format_args!("the result has rank {found}, not {wanted}");
        return Err(Status::BadShape.because(reason));
    }
    Ok(())
}
