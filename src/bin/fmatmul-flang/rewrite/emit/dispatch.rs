//! Chooses, by an update's extents, between a vector kernel, unrolled code, loops and the library.

use super::arithmetic::ElementOps;
use super::builder::Builder;
use super::empty::{unless_empty, unless_void};
use super::guarded::{GuardedKernel, Route};
use super::helper::Helper;
use super::inline::Inline;
use super::loops::{is_within, limit_of_loops, loops_or_call};
use super::short_lines::ShortLines;
use super::update::Update;
use super::{library, open_shapes, typed};
use crate::rewrite::model::{KernelRange, limits};

/// Where the code for small extents goes.
#[derive(Clone, Copy)]
pub enum Placement {
    InProcedure,
    /// In a helper: one more call, but compiled once for all statements that are alike.
    Shared,
}

/// Gives what the product's kernel serves, if it has one.
pub fn compute<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    placement: Placement,
) -> Option<KernelRange> {
    let Some(kernel) = GuardedKernel::of(update, code.compiler) else {
        without_kernel(code, update, placement);
        return None;
    };
    let write = |code: &mut Builder<'_, 'a>, update: &Update<'a>| {
        if update.geometry.has_a_constant_above_one() {
            return kernel.write(code, update, |code, update| {
                without_kernel(code, update, Placement::Shared)
            });
        }
        // Apart, or the smallest products would pay for the registers that its loops take.
        unrolled_or(code, update, |code| {
            open_shapes::compute(code, update, &kernel)
        });
    };
    match placement {
        Placement::InProcedure => write(code, update),
        Placement::Shared => update.outline(code, write),
    }
    Some(kernel.range(update))
}

fn without_kernel<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>, placement: Placement) {
    let can_be_inline = code.compiler.expands_matmul() && limits::can_be_small(&update.geometry);
    match placement {
        _ if !can_be_inline => unless_empty(code, update, |code| library::call(code, update)),
        Placement::InProcedure => by_extents(code, update),
        Placement::Shared => update.outline_in(code, Helper::apart(), by_extents),
    }
}

/// A typed call is so cheap that loops in the same function would slow it, by the registers that they take.
fn by_extents<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>) {
    if typed::entry(update).is_none() {
        return unrolled_or(code, update, |code| loops_or_call(code, update));
    }
    if update.is_cheap_to_pass() {
        return jump_by_shape(code, update);
    }
    let call: Route<'a> = |code, update| {
        direct_call_or(code, update, |code, update| {
            open_shapes::dots_or(code, update, not_unrolled, |code| {
                call_unless_brief(code, update)
            })
        })
    };
    unrolled_or(code, update, |code| {
        match ShortLines::of(update, code.compiler) {
            Some(lines) => lines.write_or(code, update, call),
            None => call(code, update),
        }
    });
}

/// The procedure only picks a helper, so it needs no stack frame, and nor do the helpers for the smallest products.
fn jump_by_shape<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>) {
    let call: Route<'a> = |code, update| {
        update.outline_in(code, Helper::without_vectors(), |code, update| {
            direct_call_or(code, update, |code, update| {
                unless_void(code, update, |code| {
                    open_shapes::dots_or(code, update, not_unrolled, |code| {
                        update.outline_in(code, Helper::apart(), call_unless_brief)
                    })
                })
            })
        })
    };
    let unrolled: Route<'a> = |code, update| {
        let otherwise = |code: &mut Builder<'_, 'a>| not_unrolled(code, update);
        match update.arithmetic() {
            Some(arithmetic) => unrolled_cases(code, update, &arithmetic, otherwise),
            None => otherwise(code),
        }
    };
    let longer = |code: &mut Builder<'_, 'a>| {
        let Some(lines) = ShortLines::of(update, code.compiler) else {
            return call(code, update);
        };
        let suits = lines.suits_shape(code, update);
        code.branch(
            &suits,
            |code| {
                update.outline_in(code, Helper::apart(), |code, update| {
                    lines.write_or(code, update, call)
                })
            },
            |code| unless_void(code, update, |code| call(code, update)),
        );
    };
    let (extents, always) = (update.extents(code), code.value("arith.constant true"));
    let (_, common) = common_extent(code, &extents, update.geometry.constant_extents(), &always);
    let longest = limits::max_unrolled_extent(&update.geometry);
    let may_be_unrolled = code.is_between(&common, 1..=longest);
    code.branch(
        &may_be_unrolled,
        |code| update.outline_in(code, Helper::apart(), unrolled),
        longer,
    );
}

fn direct_call_or<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>, otherwise: Route<'a>) {
    let extents = update.extents(code);
    let conditions = [
        typed::suits_held_tiles(code, update, &extents),
        update.has_extents(code, &extents),
    ];
    let is_direct = code.all(&conditions);
    code.branch(
        &is_direct,
        |code| library::call(code, update),
        |code| otherwise(code, update),
    );
}

fn not_unrolled<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>) {
    update.outline_in(code, Helper::apart(), |code, update| {
        unless_empty(code, update, |code| loops_or_call(code, update))
    });
}

/// A typed call, unless loops may beat it. The count may wrap, so their helper looks again.
fn call_unless_brief<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>) {
    let (extents, limit) = (update.extents(code), limit_of_loops(code, update));
    let is_brief = is_within(code, &extents, &limit);
    code.branch(
        &is_brief,
        |code| not_unrolled(code, update),
        |code| library::call(code, update),
    );
}

/// Empty and unrolled products come first.
/// Shapes that do not conform pass none of the tests, so they reach the library, which reports them.
fn unrolled_or<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    otherwise: impl FnOnce(&mut Builder<'_, 'a>),
) {
    match update.arithmetic() {
        Some(arithmetic) => unless_empty(code, update, |code| {
            unrolled_cases(code, update, &arithmetic, otherwise)
        }),
        None => otherwise(code),
    }
}

fn unrolled_cases<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    arithmetic: &ElementOps,
    otherwise: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let geometry = &update.geometry;
    let extents = update.extents(code);
    let conforms = update.has_extents(code, &extents);
    let (axis, common) = common_extent(code, &extents, geometry.constant_extents(), &conforms);
    code.first_of(
        &limits::unrolled_shapes(geometry),
        |code, shape| {
            let extent = code.index(shape[axis]);
            code.compare("eq", &common, &extent)
        },
        |code, shape| Inline::new(update, arithmetic).unrolled(code, *shape),
        otherwise,
    );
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
    (axis, code.select(&agree, [&extents[axis], &zero], "index"))
}
