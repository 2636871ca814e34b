//! What a kernel takes for granted, and the tests that make sure of it at run time.

use super::array::Array;
use super::builder::{Builder, POINTER};
use super::update::Update;
use crate::ir::Element;
use crate::rewrite::kernel::{COLUMNS, Layout, Number, Plan, Problem, ROWS};
use crate::rewrite::model::Vectors;

/// A larger constant stride is treated as unknown, so that no offset overflows.
const MAX_STRIDE: u64 = 1 << 32;
/// Up to this many real multiply-adds, a kernel waits for its shuffles and stores, and narrow ones end sooner:
/// by 15 to 50% at real(8) 3×3×3 (Emerald Rapids).
const MAX_WAITING_WORK: usize = 64;

/// `None` for types that have no kernels.
pub fn problem(update: &Update, vectors: Vectors) -> Option<Problem> {
    let (axes, extents) = (update.geometry.axes(), update.geometry.constant_extents());
    let layout = |array: &Array, role: usize| {
        let mut strides = [Some(0); 3];
        for (&axis, stride) in axes[role].iter().zip(&array.likely_strides) {
            if extents[axis] != Some(1) {
                strides[axis] = stride.filter(|x| x.unsigned_abs() <= MAX_STRIDE);
            }
        }
        let number = Number::of(array.ty.element)?;
        Some(Layout { number, strides })
    };
    let is_added_to = update.addend.as_ref().is_some_and(|x| x.array.is_none());
    let is_operand = update.is_operand.map(|is| is && update.may_overlap);
    let mut problem = Problem {
        extents: extents.map(|extent| extent.map(|x| x as usize)),
        operands: [
            layout(&update.operands[0], 0)?,
            layout(&update.operands[1], 1)?,
        ],
        result: layout(&update.result, 2)?,
        addend: update.addend_array().and_then(|array| layout(array, 2)),
        whole_axes: [(COLUMNS, is_operand[0]), (ROWS, is_operand[1])]
            .into_iter()
            .filter_map(|(axis, is_operand)| is_operand.then_some(axis))
            .collect(),
        rereads_result: is_added_to || is_operand.contains(&true),
        is_repeatable: !is_added_to && !update.may_overlap,
        has_terms: update.has_terms(),
        vectors,
        goes_down_columns: false,
    };
    let halves = problem.halves();
    let work = (problem.extents.iter()).try_fold(halves * halves, |work, &x| work.checked_mul(x?));
    problem.vectors.favours_narrow |= work.is_some_and(|work| work <= MAX_WAITING_WORK);
    Some(problem)
}

pub fn has_conditions(update: &Update, plan: &Plan) -> bool {
    let arrays = update.operands.iter().chain([&update.result]);
    let is_guessed = |array: &Array| {
        !array.is_contiguous() && array.likely_strides.iter().flatten().any(|&x| x != 0)
    };
    arrays.chain(update.addend_array()).any(is_guessed) || tests_overlap(update, plan)
}

/// A tile loads everything before it stores anything.
fn tests_overlap(update: &Update, plan: &Plan) -> bool {
    update.may_overlap && !(plan.spans(ROWS) && plan.spans(COLUMNS))
}

/// The tests that the arrays lie as the plan needs.
pub fn conditions(
    code: &mut Builder,
    update: &Update,
    problem: &Problem,
    plan: &Plan,
) -> Vec<String> {
    let axes = update.geometry.axes();
    let other = update.other_addend();
    let operands = [0, 1].map(|side| (&update.operands[side], problem.operands[side], side));
    let results = [(&update.result, problem.result, 2)].into_iter();
    let addends = other.zip(problem.addend).map(|(x, layout)| (x, layout, 2));
    let mut conditions = Vec::new();
    for (array, layout, role) in results.chain(operands).chain(addends) {
        if array.is_contiguous() {
            continue;
        }
        let (_, strides) = array.base_and_strides(code);
        for (actual, &axis) in strides.iter().zip(&axes[role]) {
            if let (Some(elements), false) =
                (layout.strides[axis], problem.extents[axis] == Some(1))
            {
                let wanted = code.index(elements * layout.number.element_bytes() as i64);
                conditions.push(code.compare("eq", actual, &wanted));
            }
        }
    }

    if tests_overlap(update, plan) {
        let result = Reach::of(code, &update.result);
        for (side, across) in [(0, COLUMNS), (1, ROWS)] {
            let operand = &update.operands[side];
            let may_be_same = plan.spans(across)
                && !update.geometry.transposed[side]
                && operand.ty.dynamic() == update.result.ty.dynamic();
            conditions.push(result.is_clear_of(code, operand, may_be_same));
        }
        conditions.extend(other.map(|addend| result.is_clear_of(code, addend, true)));
    }
    conditions
}

/// The addresses of an array's first element, its lowest byte, and the byte after its highest.
struct Reach {
    first: String,
    strides: Vec<String>,
    low: String,
    end: String,
}

impl Reach {
    fn of(code: &mut Builder, array: &Array) -> Self {
        let (base, strides) = array.base_and_strides(code);
        let bytes = Element::parse(array.ty.element).map_or(0, Element::bytes);
        let [zero, one, bytes] = [0, 1, bytes].map(|value| code.index(value));
        let first = code.convert(&base, POINTER, "index");
        let (mut low, mut end) = (first.clone(), code.on_indices("addi", &first, &bytes));
        for (extent, stride) in array.extents(code).iter().zip(&strides) {
            let steps = code.on_indices("subi", extent, &one);
            let distance = code.on_indices("muli", &steps, stride);
            for (bound, extreme) in [(&mut low, "minsi"), (&mut end, "maxsi")] {
                let part = code.on_indices(extreme, &distance, &zero);
                *bound = code.on_indices("addi", bound, &part);
            }
        }
        Self {
            first,
            strides,
            low,
            end,
        }
    }

    /// Whether the two share no byte or, if that will do, have each element in the same place.
    fn is_clear_of(&self, code: &mut Builder, array: &Array, may_be_same: bool) -> String {
        let other = Self::of(code, array);
        let mut ways = vec![
            code.compare("ule", &self.end, &other.low),
            code.compare("ule", &other.end, &self.low),
        ];
        if may_be_same {
            let strides = self.strides.iter().zip(&other.strides);
            let pairs = strides.chain([(&self.first, &other.first)]);
            let equal: Vec<_> = pairs.map(|(a, b)| code.compare("eq", a, b)).collect();
            ways.push(code.all(&equal));
        }
        code.any(&ways)
    }
}
