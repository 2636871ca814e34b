//! A kernel, with the tests that lead to it.

use super::allocate::MAX_STACK_ELEMENTS;
use super::array::Array;
use super::builder::Builder;
use super::inline::Inline;
use super::kernel::Kernel;
use super::stack::Slot;
use super::update::Update;
use super::{guard, library, prefetch};
use crate::rewrite::kernel::{COLUMNS, INNER, Plan, Problem, ROWS};
use crate::rewrite::model::{Compiler, KernelRange, limits};

/// With fewer, plain loops are as quick as a kernel that goes down columns (Zen 3).
const LEAST_ROWS: usize = 4;
/// For more, tiles that hold the matrix in registers are up to twice as fast.
const MOST_COLUMNS_PER_ROW: usize = 4;

/// Writes one way to compute an update.
pub type Route<'a> = fn(&mut Builder<'_, 'a>, &Update<'a>);

pub struct GuardedKernel {
    problem: Problem,
    plan: Plan,
    /// In multiply-adds.
    limit: u64,
    /// Whether the result is an operand that tiles would overwrite too soon.
    needs_buffer: bool,
}

impl GuardedKernel {
    pub fn of(update: &Update, compiler: Compiler) -> Option<Self> {
        let limit = limits::max_kernel_work(&update.geometry, compiler)?;
        let mut problem =
            guard::problem(update, limits::kernel_vectors(&update.geometry, compiler))?;
        if update.divides() && problem.result.number.parts > 1 {
            return None;
        }
        let direct = Plan::best(&problem);
        let needs_buffer = direct.is_none();
        let plan = direct.or_else(|| {
            let [Some(m), _, Some(n)] = problem.extents else {
                return None;
            };
            ((m * n) as u64 <= MAX_STACK_ELEMENTS).then_some(())?;
            problem.result.strides = [Some(i64::from(m > 1)), Some(0), Some(m as i64)];
            problem.whole_axes.clear();
            Plan::best(&problem)
        })?;
        Some(Self {
            problem,
            plan,
            limit,
            needs_buffer,
        })
    }

    /// For a shallow constant inner extent, and a matrix on the left that is likely to have dense columns.
    pub fn down_columns(update: &Update, compiler: Compiler) -> Option<Self> {
        let mut problem = guard::problem(update, compiler.vectors)?;
        problem.goes_down_columns = true;
        let suits = problem.extents[ROWS].is_none()
            && problem.operands[0].is_dense_along(ROWS)
            && problem.result.is_dense_along(ROWS)
            && !compiler.vectors.is_baseline();
        Some(Self {
            plan: suits.then(|| Plan::down_columns(&problem))??,
            limit: limits::max_shallow_kernel_work(problem.result.number),
            problem,
            needs_buffer: false,
        })
    }

    /// Whether one that goes down columns suits these extents.
    pub fn suits_columns(&self, code: &mut Builder, extents: &[String; 3]) -> String {
        let depth = self.problem.extents[INNER].unwrap_or(0);
        let [depth, least] =
            [depth, LEAST_ROWS.max(self.problem.width() / 2)].map(|x| code.index(x));
        let ratio = code.index(MOST_COLUMNS_PER_ROW);
        let widest = code.on_indices("muli", &extents[ROWS], &ratio);
        let conditions = [
            code.compare("eq", &extents[INNER], &depth),
            code.compare("sle", &extents[COLUMNS], &widest),
            code.compare("sge", &extents[ROWS], &least),
        ];
        code.all(&conditions)
    }

    pub fn range(&self, update: &Update) -> KernelRange {
        KernelRange {
            max_work: self.problem.extents.contains(&None).then_some(self.limit),
            tests_layout: guard::has_conditions(update, &self.plan),
        }
    }

    /// `otherwise` is for arrays that do not lie as the kernel needs.
    pub fn write<'a>(
        &self,
        code: &mut Builder<'_, 'a>,
        update: &Update<'a>,
        otherwise: impl FnOnce(&mut Builder<'_, 'a>, &Update<'a>),
    ) {
        if !self.needs_buffer {
            return self.guarded(code, update, otherwise);
        }
        let [m, _, n] = self
            .problem
            .extents
            .map(|extent| extent.unwrap_or(1) as u64);
        let (ty, extents) = (&update.result.ty, update.extents(code));
        let conforms = update.has_extents(code, &extents);
        let buffered = |code: &mut Builder<'_, 'a>| {
            let slot = Slot::of_elements(code, m * n, ty.element);
            let buffer = Array::at(&slot.address, &slot.ty, ty, &update.result.extents(code));
            self.guarded(code, &update.redirected(buffer.clone()), otherwise);
            if let Some(arithmetic) = update.arithmetic() {
                Inline::new(update, &arithmetic).copy_from(code, &buffer);
            }
            slot.end(code);
        };
        code.branch(&conforms, buffered, |code| library::call(code, update));
    }

    fn guarded<'a>(
        &self,
        code: &mut Builder<'_, 'a>,
        update: &Update<'a>,
        otherwise: impl FnOnce(&mut Builder<'_, 'a>, &Update<'a>),
    ) {
        let Self { problem, plan, .. } = self;
        let extents = update.extents(code);
        let kernel = |code: &mut Builder| {
            prefetch::next_slices(code, update);
            Kernel::new(update, problem, &extents).write(code, plan);
        };
        let is_layout_certain = !guard::has_conditions(update, plan);
        if is_layout_certain && update.has_constant_shapes() {
            return kernel(code);
        }
        let mut conditions = guard::conditions(code, update, problem, plan);
        conditions.push(update.has_extents(code, &extents));
        conditions.push(self.is_within_limit(code, &extents));
        let can_run = code.all(&conditions);
        code.branch(&can_run, kernel, |code| match is_layout_certain {
            true => library::call(code, update),
            false => otherwise(code, update),
        });
    }

    /// An empty product is, unless another of its extents is huge.
    fn is_within_limit(&self, code: &mut Builder, extents: &[String; 3]) -> String {
        let known: usize = self.problem.extents.iter().flatten().product();
        let most = code.index(self.limit / known as u64);
        let is_open = known == 1 && self.problem.extents[INNER].is_none();
        let has_byte_columns =
            self.problem.result.number.bytes == 1 && self.problem.operands[0].is_dense_along(ROWS);
        let longest = |axis| match axis {
            _ if !is_open => self.limit / known as u64,
            ROWS if has_byte_columns => limits::MAX_RUN_TIME_BYTE_ROWS,
            _ => self.limit.min(limits::MAX_RUN_TIME_KERNEL_EXTENT),
        };
        let (mut product, mut conditions) = (code.index(1), Vec::new());
        for axis in (0..3).filter(|&axis| self.problem.extents[axis].is_none()) {
            product = code.on_indices("muli", &product, &extents[axis]);
            let longest = code.index(longest(axis));
            conditions.push(code.compare("ule", &extents[axis], &longest));
        }
        conditions.push(code.compare("ule", &product, &most));
        code.all(&conditions)
    }
}
