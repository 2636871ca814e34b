//! A product whose operands are in memory, and the code that computes it.

use super::Compiler;
use super::arithmetic::Arithmetic;
use super::array::Array;
use super::builder::Builder;
use super::inline::{Inline, View};
use super::limits;
use super::site::Site;
use super::symbols::{ASSIGN, ASSIGN_TYPE};

/// The flags of `fmatmul_assign`.
const TRANSPOSE_X: u32 = 1;
const TRANSPOSE_Y: u32 = 2;
const MAY_OVERLAP: u32 = 4;

pub struct Product<'s, 'a> {
    site: &'s Site<'a>,
    compiler: Compiler,
    operands: [Array<'a>; 2],
}

impl<'s, 'a> Product<'s, 'a> {
    pub fn begin(code: &mut Builder, site: &'s Site<'a>, compiler: Compiler) -> Self {
        Self {
            site,
            compiler,
            operands: [0, 1].map(|side| Array::of(code, &site.operands[side].source)),
        }
    }

    pub fn end(self, code: &mut Builder) {
        for operand in self.operands.iter().rev() {
            operand.release(code);
        }
    }

    /// The rows of a matrix on the left, and the columns of a matrix on the right.
    pub fn result_extents(&self) -> Vec<String> {
        let [x_axes, y_axes, result_axes] = self.site.axes();
        let [x, y] = &self.operands;
        let all = x_axes
            .iter()
            .zip(&x.extents)
            .chain(y_axes.iter().zip(&y.extents));
        let outer = all.filter(|(axis, _)| result_axes.contains(axis));
        outer.map(|(_, extent)| extent.clone()).collect()
    }

    pub fn compute(&self, code: &mut Builder, result: &Array<'a>, may_overlap: bool) {
        // Without optimisation, flang forgives a caller that passes one array as two dummies. So do we.
        let may_overlap = may_overlap || !self.compiler.optimises;
        let arithmetic = Arithmetic::of(result.ty.element, self.site.fastmath);
        let Some(arithmetic) = arithmetic.filter(|_| self.compiler.expands_matmul()) else {
            return self.call(code, result, may_overlap);
        };

        let [x, y, result_axes] = self.site.axes();
        let views = [
            (&self.operands[0], x),
            (&self.operands[1], y),
            (result, result_axes),
        ]
        .map(|(array, axes)| View { array, axes });
        let inline = Inline { views, arithmetic };
        let known = self.site.constant_extents();
        let extents = inline.extents(code, known);
        let conforms = inline.has_extents(code, &extents);
        let (axis, common) = common_extent(code, &extents, known, &conforms);
        let shapes = limits::unrolled_shapes(self.site);
        let mut open_branches = shapes.len();
        for shape in shapes {
            let extent = code.index(shape[axis]);
            let matches = code.compare("eq", &common, &extent);
            code.open(format_args!("fir.if {matches} {{"));
            inline.unrolled(code, shape);
            code.open("} else {");
        }
        if !may_overlap && limits::can_be_small(self.site) {
            let conditions = [
                code.product_is_at_most(&extents, limits::max_inline_work(self.site)),
                conforms,
            ];
            let is_small = code.all(&conditions);
            code.open(format_args!("fir.if {is_small} {{"));
            inline.loops(code, &extents, self.site.has_constant_extents());
            code.open("} else {");
            open_branches += 1;
        }
        self.call(code, result, may_overlap);
        for _ in 0..open_branches {
            code.effect("}");
        }
    }

    fn call(&self, code: &mut Builder, result: &Array<'a>, may_overlap: bool) {
        let [x, y] = &self.operands;
        let descriptors = [result, x, y]
            .map(|array| array.descriptor(code))
            .join(", ");
        let flags = TRANSPOSE_X * u32::from(self.site.operands[0].is_transposed)
            + TRANSPOSE_Y * u32::from(self.site.operands[1].is_transposed)
            + MAY_OVERLAP * u32::from(may_overlap);
        let (place, flags) = (code.file_and_line(), code.constant(flags, "i32"));
        code.effect(format_args!(
            "fir.call @{ASSIGN}({descriptors}, {place}, {flags}) : {ASSIGN_TYPE}"
        ));
    }
}

/// The value that all run-time extents have, and an axis that has it. It is 0 if they differ or the
/// shapes do not conform, so a product on its way to the library pays for one test of its extents.
fn common_extent(
    code: &mut Builder,
    extents: &[String; 3],
    known: [Option<u64>; 3],
    conforms: &str,
) -> (usize, String) {
    let mut unknown = (0..3).filter(|&axis| known[axis].is_none());
    let axis = unknown.next().unwrap_or(0);
    let mut conditions = vec![conforms.to_owned()];
    conditions.extend(unknown.map(|other| code.compare("eq", &extents[axis], &extents[other])));
    let (agree, zero) = (code.all(&conditions), code.index(0));
    let common = code.value(format_args!(
        "arith.select {agree}, {}, {zero} : index",
        extents[axis]
    ));
    (axis, common)
}
