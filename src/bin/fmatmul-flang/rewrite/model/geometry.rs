//! What the types say about a product's shape.

use crate::ir::ArrayType;

#[derive(Clone)]
pub struct Geometry<'a> {
    /// x, y and the result, as they are stored.
    pub arrays: [ArrayType<'a>; 3],
    pub transposed: [bool; 2],
}

impl<'a> Geometry<'a> {
    /// A left-hand side may fix extents that the operands leave open.
    pub fn with_result(&self, result: &ArrayType<'a>) -> Self {
        let mut geometry = self.clone();
        geometry.arrays[2] = result.clone();
        geometry
    }

    /// For x, y and the result: which of m, k and n (0, 1 and 2) each dimension runs over.
    pub fn axes(&self) -> [Vec<usize>; 3] {
        let [x, y] = [0, 1].map(
            |side| match (self.arrays[side].rank(), self.transposed[side]) {
                (1, _) => vec![1],
                (_, false) => vec![side, side + 1],
                (_, true) => vec![side + 1, side],
            },
        );
        let outer = x.iter().chain(&y).copied().filter(|&axis| axis != 1);
        let outer = outer.collect();
        [x, y, outer]
    }

    /// Whether the first dimension of x runs along the inner axis.
    pub fn has_dots(&self) -> bool {
        self.axes()[0][0] == 1
    }

    /// For code that runs only if the inner extent has this value.
    pub fn fix_depth(&mut self, depth: u64) {
        let dimension = usize::from(!self.has_dots());
        self.arrays[0].extents[dimension] = Some(depth);
    }

    pub fn has_constant_extents(&self) -> bool {
        !self.constant_extents().contains(&None)
    }

    pub fn has_a_constant_above_one(&self) -> bool {
        self.constant_extents()
            .iter()
            .any(|&extent| extent > Some(1))
    }

    /// m, k and n, where the type of any of the three arrays fixes them. A vector has one row or column.
    pub fn constant_extents(&self) -> [Option<u64>; 3] {
        let axes = self.axes();
        [0, 1, 2].map(|axis| {
            let arrays = axes.iter().zip(&self.arrays);
            let pairs = arrays.flat_map(|(own, array)| own.iter().zip(&array.extents));
            let mut extents = pairs.filter(|(own, _)| **own == axis).peekable();
            match extents.peek() {
                None => Some(1),
                Some(_) => extents.find_map(|(_, extent)| *extent),
            }
        })
    }
}
