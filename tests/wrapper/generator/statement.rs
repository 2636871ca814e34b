//! One statement: its types, the form of its operands, how they overlap the result, and its context.

use super::construct::{Inner, Outer};
use super::form::{Form, Parts};
use super::helpers::{Category, LOGICALS, NUMBERS, Type};
use super::variable::{Extent, Scope};
use super::{MUST_CALL, MUST_FUSE, pick};
use fastrand::Rng;

const TINY: [u32; 7] = [0, 1, 2, 2, 3, 3, 4];
const LARGE: [u32; 3] = [40, 41, 43];

/// What a case is to try. The rest of it is random.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub form: Form,
    pub inner: Inner,
    pub outer: Outer,
}

/// A subroutine, and the call of it.
pub fn case(random: &mut Rng, id: usize, recipe: Recipe) -> (String, String) {
    let sizes = pick(random, &[&TINY[..], &LARGE, &[2, 3, 5, 9, 17]]);
    let mut extents = ['m', 'k', 'n'].map(|name| Extent {
        name,
        value: pick(random, sizes),
    });
    if random.u8(..3) == 0 {
        extents = [extents[0]; 3];
    }
    let mut scope = Scope {
        // flang puts the temporaries of constant shape on a thread's own stack.
        prefers_constants: random.u8(..if recipe.outer == Outer::Workshare {
            2
        } else {
            3
        }) == 0,
        may_call: recipe.outer != Outer::Workshare,
        random,
        declarations: String::new(),
        set_up: String::new(),
        report: String::new(),
        dummies: Vec::new(),
        names: 0,
    };
    let mark = if sizes == LARGE { MUST_CALL } else { "" };
    let statement = statement(&mut scope, extents, recipe, mark);

    let column = |index: usize| -> Vec<_> { scope.dummies.iter().map(|d| &*d[index]).collect() };
    let (dummies, actuals) = (column(0).join(", "), column(2).join(", "));
    let procedure = format!(
        "subroutine case{id}(m, k, n)\nuse helpers\n{}{}call inner({actuals})\n{}contains\n\
         subroutine inner({dummies})\n{}{statement}\nend subroutine\nend subroutine\n\n",
        scope.declarations,
        scope.set_up,
        scope.report,
        column(1).concat(),
    );
    let [m, k, n] = extents.map(|extent| extent.value);
    (
        procedure,
        format!("print *, 'case', {id}\ncall case{id}({m}, {k}, {n})\n"),
    )
}

fn statement(scope: &mut Scope, [m, k, n]: [Extent; 3], recipe: Recipe, mark: &str) -> String {
    let is_logical = recipe.form.takes_logicals() && scope.random.u8(..5) == 0;
    let family = if is_logical { &LOGICALS[..] } else { &NUMBERS };
    let x_type = pick(scope.random, family);
    let mut usually = |ty| match scope.random.u8(..4) {
        0 => pick(scope.random, family),
        _ => ty,
    };
    let y_type = usually(x_type);
    let product_type = x_type.times(y_type);
    let left_type = match usually(product_type) {
        // A real that does not fit has no defined value there.
        Type(Category::Integer, 1) => product_type,
        other => other,
    };
    let ranks = scope
        .random
        .u8(..if recipe.form == Form::Dot { 2 } else { 4 });
    let (x_shape, y_shape, shape): (&[_], &[_], &[_]) = match ranks {
        0 => (&[m, k], &[k], &[m]),
        1 => (&[k], &[k, n], &[n]),
        _ => (&[m, k], &[k, n], &[m, n]),
    };

    // Operands of the left-hand side's type may share its storage.
    let shared = (scope.random.u8(..3) == 0).then(|| scope.parent(left_type));
    let left = match &shared {
        _ if recipe.inner.has_index() => {
            let bounds = format!("{}, 2", scope.spell(shape).join(", "));
            let planes = scope.array(left_type, "", &bounds);
            format!("{planes}({}i)", ":, ".repeat(shape.len()))
        }
        _ if recipe.form == Form::Sum && scope.random.bool() => scope.distinct(left_type, shape),
        Some(parent) => overlapping(scope, left_type, parent, shape),
        None => scope.variable(left_type, shape),
    };
    // Writing by one name what is read by another is for pointers and targets.
    let name = if recipe.inner == Inner::Associate {
        "r"
    } else {
        &left
    };
    let same_shape = |other: &[Extent]| {
        other
            .iter()
            .map(|e| e.value)
            .eq(shape.iter().map(|e| e.value))
    };
    let mut storage = |scope: &mut Scope, ty: Type, wanted: &[Extent]| match &shared {
        Some(parent) if ty == left_type => overlapping(scope, ty, parent, wanted),
        None if ty == left_type && same_shape(wanted) && scope.random.bool() => name.to_owned(),
        _ => scope.variable(ty, wanted),
    };
    let x = operand(scope, x_type, x_shape, &mut storage);
    let y = operand(scope, y_type, y_shape, &mut storage);
    let parts = Parts {
        left: name,
        product: &format!("matmul({x}, {y})"),
        product_type,
        shapes: [x_shape, y_shape, shape],
        addend: &storage(scope, product_type, shape),
    };
    let right = recipe.form.right_side(scope, &parts);

    let (mut before, mut target) = (String::new(), name.to_owned());
    if recipe.inner == Inner::None && recipe.outer == Outer::None && scope.random.bool() {
        // An allocatable of the wrong shape, or none.
        target = scope.allocatable(left_type, &vec!["5".to_owned(); shape.len()]);
        before = format!("{}deallocate({target})\n", pick(scope.random, &["", "! "]));
    }
    // flang 19 does not say which functions are pure, and an array constructor writes to memory.
    let builds_operand = right.contains("copy") || right.contains("reshape");
    let calls_late = [&target, &right].iter().any(|text| text.contains("noise"))
        || (right.contains("spread") && builds_operand);
    let must_fuse = recipe.form.always_fuses()
        && left_type == product_type
        && !matches!(recipe.inner, Inner::Where | Inner::Forall)
        && !calls_late;
    let marks = format!("{} {mark}", if must_fuse { MUST_FUSE } else { "" });
    let line = match recipe.form {
        Form::Argument if recipe.inner.takes_calls() && recipe.outer != Outer::Workshare => {
            format!(
                "call show_{}({right}, size({name})) {marks}",
                product_type.suffix()
            )
        }
        _ => format!("{before}{target} = {right} {marks}"),
    };
    let construct = recipe.inner.around(scope, &line, &left, shape);
    recipe.outer.around(&construct)
}

/// Part of `parent`, named in one of the ways that Fortran lets overlap.
fn overlapping(scope: &mut Scope, ty: Type, parent: &str, shape: &[Extent]) -> String {
    let section = scope.section(parent, shape);
    match scope.random.u8(..3) {
        0 => section,
        1 => scope.pointer(ty, shape.len(), &section),
        _ => scope.dummy(ty, ", target", &[":"; 2][..shape.len()].join(", "), section),
    }
}

fn operand(
    scope: &mut Scope,
    ty: Type,
    shape: &[Extent],
    storage: &mut impl FnMut(&mut Scope, Type, &[Extent]) -> String,
) -> String {
    let form = scope.random.u8(..16);
    if let (0..4, &[rows, columns]) = (form, shape) {
        let inner = operand(scope, ty, &[columns, rows], storage);
        return match ty.0 == Category::Complex && scope.random.bool() {
            true => format!("conjg(transpose({inner}))"),
            false => format!("transpose({inner})"),
        };
    }
    let variable = storage(scope, ty, shape);
    match form {
        9..13 if ty.0 == Category::Complex => format!("conjg({variable})"),
        4 => format!("({variable})"),
        5 => format!("({variable} {} {})", ty.plus(), scope.variable(ty, shape)),
        6 if scope.may_call => format!("copy{}_{}({variable})", shape.len(), ty.suffix()),
        7 => format!("matmul({}, {variable})", scope.variable(ty, &[shape[0]; 2])),
        8 => format!("reshape([{variable}], [{}])", scope.spell(shape).join(", ")),
        _ => variable,
    }
}
