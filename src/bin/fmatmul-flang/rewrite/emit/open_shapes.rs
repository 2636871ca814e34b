//! Products with no constant extent, where a few shapes have code of their own.

use super::arithmetic::ElementOps;
use super::array::Array;
use super::builder::Builder;
use super::guarded::{GuardedKernel, Route};
use super::helper::Helper;
use super::inline::Inline;
use super::loops::{is_within, loops_or_call};
use super::update::Update;
use crate::rewrite::kernel::INNER;
use crate::rewrite::model::limits;

/// Each way is a helper, so that none pays for the registers of another.
pub fn compute<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>, kernel: &GuardedKernel) {
    dots_or(code, update, loops_apart, |code| {
        shallow_kernels_or(code, update, |code| {
            brief_loops_or(code, update, |code| {
                kernel_apart(code, update, (update, kernel))
            })
        })
    })
}

/// The kernel may be for a `special` case of the update.
fn kernel_apart<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    (special, kernel): (&Update<'a>, &GuardedKernel),
) {
    special.outline_in(code, Helper::apart(), |code, inside| {
        kernel.write(code, inside, |code, inside| {
            loops_apart(code, &widened(inside, update))
        })
    })
}

/// With no more known of its extents than of the `general` one's, so that all special cases share a fallback.
fn widened<'a>(special: &Update<'a>, general: &Update<'a>) -> Update<'a> {
    Update {
        geometry: general.geometry.clone(),
        ..special.clone()
    }
}

/// For `matmul(transpose(a), b)` with a result of few rows. `fallback` is for arrays that lie otherwise than expected.
pub fn dots_or<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    fallback: Route<'a>,
    otherwise: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let geometry = &update.geometry;
    if geometry.transposed != [true, false] || geometry.has_a_constant_above_one() {
        return otherwise(code);
    }
    single_dot_or(code, update, fallback, |code| {
        few_dots_or(code, update, fallback, otherwise)
    })
}

/// flang vectorises one dot product of dense lines, and a kernel with three loops takes 12 ns longer to start (Zen 3).
fn single_dot_or<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    fallback: Route<'a>,
    otherwise: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let mut single = update.clone();
    single.geometry.arrays[2].extents.fill(Some(1));
    let Some(kernel) = GuardedKernel::of(&single, code.compiler) else {
        return otherwise(code);
    };
    let ([m, _, n], one) = (update.extents(code), code.index(1));
    let conditions = [m, n].map(|extent| code.compare("eq", &extent, &one));
    let is_single = code.all(&conditions);
    // Longer ones may be dense, and beyond the kernel.
    let longest =
        limits::max_strided_work(&update.geometry).min(limits::MAX_RUN_TIME_KERNEL_EXTENT);
    let strided = |code: &mut Builder<'_, 'a>, single: &Update<'a>| {
        let general = |code: &mut Builder<'_, 'a>| fallback(code, &widened(single, update));
        let Some(arithmetic) = single.arithmetic() else {
            return general(code);
        };
        let extents = single.extents(code);
        let conditions = [
            code.is_between(&extents[INNER], 1..=longest),
            single.has_extents(code, &extents),
        ];
        let is_short = code.all(&conditions);
        let sum = |code: &mut Builder| Inline::new(single, &arithmetic).lone_sums(code, &extents);
        code.branch(&is_short, |code| sum(code), general);
    };
    let apart = |code: &mut Builder<'_, 'a>| {
        single.outline_in(code, Helper::apart(), |code, single| {
            kernel.write(code, single, strided)
        })
    };
    code.branch(&is_single, apart, otherwise);
}

/// A kernel's tiles are several rows high. With fewer rows, they take up to twice as long as flang's loops.
fn few_dots_or<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    fallback: Route<'a>,
    otherwise: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let is_likely_dense = |array: &Array| array.likely_strides[0] == Some(1);
    let suits = update.operands.iter().all(is_likely_dense) && !update.may_overlap;
    let limit = limits::few_dots(&update.geometry, code.compiler).filter(|_| suits);
    let Some(([work, depth], arithmetic)) = limit.zip(update.arithmetic()) else {
        return otherwise(code);
    };
    let (extents @ [m, k, n], compiler) = (&update.extents(code), code.compiler);
    let fits = |[rows, columns]: [u64; 2]| {
        let sides = [
            code.is_between(m, 1..=rows),
            code.is_between(n, 1..=columns),
        ];
        code.all(&sides)
    };
    let shapes = limits::few_dots_shapes(&update.geometry, compiler).map(fits);
    let work = code.index(work);
    let conditions = [
        code.any(&shapes),
        code.is_between(k, limits::MAX_SHALLOW_DEPTH + 1..=depth),
        is_within(code, extents, &work),
    ];
    let has_few = code.all(&conditions);
    let loops = |code: &mut Builder<'_, 'a>| {
        update.outline_in(code, Helper::apart(), |code, update| {
            dense_dots(code, update, &arithmetic, fallback)
        })
    };
    code.branch(&has_few, loops, otherwise);
}

fn dense_dots<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    arithmetic: &ElementOps,
    fallback: Route<'a>,
) {
    let (extents, [x, y]) = (update.extents(code), &update.operands);
    let conditions = [
        update.has_extents(code, &extents),
        x.is_dense(code, 1),
        y.is_dense(code, 1),
    ];
    let suits = code.all(&conditions);
    let loops = |code: &mut Builder<'_, 'a>| {
        let mut dense = update.clone();
        dense.operands = [x, y].map(|array| array.with_dense_columns(code));
        Inline::new(&dense, arithmetic)
            .vectorised()
            .lone_sums(code, &extents)
    };
    code.branch(&suits, loops, |code| fallback(code, update));
}

/// flang vectorises down columns. With so few terms, a loop over them would take most of a tile's time.
fn shallow_kernels_or<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    otherwise: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let known = update.geometry.constant_extents()[INNER];
    let depths = (1..=limits::MAX_SHALLOW_DEPTH).filter(|&x| known.is_none_or(|k| k == x));
    let with_depth = |depth| {
        let mut shallow = update.clone();
        shallow.geometry.fix_depth(depth);
        GuardedKernel::down_columns(&shallow, code.compiler).map(|kernel| (shallow, kernel))
    };
    let kernels: Vec<_> = depths.filter_map(with_depth).collect();
    let extents = update.extents(code);
    code.first_of(
        &kernels,
        |code, (_, kernel)| kernel.suits_columns(code, &extents),
        |code, (shallow, kernel)| kernel_apart(code, update, (shallow, kernel)),
        otherwise,
    );
}

fn brief_loops_or<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    otherwise: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let (extents, mut limit) = (update.extents(code), code.index(limits::BRIEF_LOOPS));
    // Where the lines of the matrix are that short, a kernel would have to gather its lanes.
    if update.geometry.has_dots() {
        let is_shallow = code.is_between(&extents[INNER], 1..=limits::MAX_SHALLOW_DEPTH);
        let highest = code.index(limits::max_inline_work(&update.geometry));
        limit = code.select(&is_shallow, [&highest, &limit], "index");
    }
    let zero = code.index(0);
    let conditions = [
        is_within(code, &extents, &limit),
        code.compare("ne", &extents[INNER], &zero),
    ];
    let is_brief = code.all(&conditions);
    code.branch(&is_brief, |code| loops_apart(code, update), otherwise);
}

fn loops_apart<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>) {
    update.outline_in(code, Helper::apart(), loops_or_call);
}
