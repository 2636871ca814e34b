//! What became of each MATMUL, in words.

use super::model::{Addend, Compiler, Geometry, KernelRange, limits};
use super::read::{Obstacle, Statement};
use crate::ir::{Location, unescaped};

pub enum Fate<'f, 'a> {
    OnDevice,
    ExpandedByFlang,
    Fused(&'f Statement<'f, 'a>, Geometry<'a>, Option<KernelRange>),
    InTemporary(Obstacle, Geometry<'a>, Option<KernelRange>),
}

/// `FILE:LINE: MATMUL: ROUTE, fused or not fused: WHY`.
pub fn note(location: Location, fate: &Fate, compiler: Compiler) -> String {
    let (file, line) = location.place();
    let file = String::from_utf8_lossy(&unescaped(file)).replace(char::is_control, "?");
    let text = match fate {
        Fate::OnDevice => "left to flang, not fused: it may run on a device".to_owned(),
        Fate::ExpandedByFlang => {
            "inline, not fused: its extents are constant and small, so flang expands it".to_owned()
        }
        Fate::Fused(statement, geometry, kernel) => {
            let (route, reason) = route(geometry, *kernel, compiler);
            format!("{route}, fused: {}; {reason}", what_is_written(statement))
        }
        Fate::InTemporary(obstacle, geometry, kernel) => {
            let (_, reason) = route(geometry, *kernel, compiler);
            format!("temporary, not fused: {}; {reason}", why(*obstacle))
        }
    };
    format!("{file}:{line}: MATMUL: {text}")
}

fn route(
    geometry: &Geometry,
    kernel: Option<KernelRange>,
    compiler: Compiler,
) -> (&'static str, String) {
    if let Some(kernel) = kernel {
        let limit = kernel.max_work.map(|x| format!(" up to {x} multiply-adds"));
        let condition = match kernel.tests_layout {
            true => ", if the arrays lie as expected",
            false => "",
        };
        let limit = limit.unwrap_or_default();
        return (
            "inline",
            format!("a vector kernel computes it{limit}{condition}"),
        );
    }
    let limit = limits::max_work_for_strided_result(geometry);
    if !compiler.expands_matmul() || !limits::can_be_small(geometry) {
        ("library", "the library computes it".to_owned())
    } else if geometry.has_constant_extents() {
        (
            "inline",
            "its extents are small, so it is computed inline".to_owned(),
        )
    } else {
        (
            "library",
            format!("the library computes it above {limit} multiply-adds, or fewer if it is dense"),
        )
    }
}

fn what_is_written(statement: &Statement) -> String {
    let action = match &statement.addend {
        Some((Addend::Target(_), _)) => "it updates the left-hand side in place",
        Some(_) => "it and its addend go straight into the left-hand side",
        None => "it goes straight into the left-hand side",
    };
    let condition = match statement.may_overlap {
        true => ", unless they turn out to overlap",
        false => "",
    };
    format!("{action}{condition}")
}

fn why(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Nested => "it is an operand of another MATMUL",
        Obstacle::NotAssigned => {
            "it is an argument, or a WHERE, FORALL or vector subscript needs all of it first"
        }
        Obstacle::Parentheses => "the statement has an array in parentheses",
        Obstacle::Conversion => "the statement converts an array to another type",
        Obstacle::OtherOperation => {
            "the statement does more than add and scale products and one variable"
        }
        Obstacle::SeveralAddends => "the statement adds more than one other term",
        Obstacle::UnusualVariable => "a variable of the statement is volatile or polymorphic",
        Obstacle::SideEffect => "what the statement evaluates after it may change its operands",
        Obstacle::Overlap => "the left-hand side may overlap the operands of two products",
    }
}
