//! Turns `c = matmul(a, b)` of the module `fmatmul` into its `matmul_update`, which writes straight to `c`.
//! flang would compute into a temporary and copy that, which takes several times as long as small members do.

use super::edits::Edits;
use super::emit::{Array, Builder, Symbols, Typed, extents, reallocate};
use super::model::Compiler;
use super::read::{is_device_procedure, is_in_device_region};
use crate::ir::{Body, Entity, Location, OpId, Storage};

/// The starts of the module's specific procedures. Both go on with ranks and a type, as in `33_r8`.
const FUNCTION: &str = "@_QMfmatmulPproduct_";
const SUBROUTINE: &str = "_QMfmatmulPupdate_";
/// Those of `matmul_update`, and how many of them are strings, whose lengths come last.
const OPTIONAL_ARGUMENTS: usize = 6;
const OPTIONAL_STRINGS: usize = 3;

const DESCRIPTOR: &str = "!fir.box<none>";

/// What may find the left-hand side, after the product. None of it can change an operand.
const READ_ONLY: [&str; 9] = [
    "arith.",
    "fir.box_",
    "fir.convert",
    "fir.load",
    "fir.shape",
    "fir.shift",
    "hlfir.designate",
    "hlfir.no_reassoc",
    "hlfir.parent_comp",
];

pub fn may_hold_batch(item: &[&str]) -> bool {
    item.iter().any(|line| line.contains(FUNCTION))
}

pub fn rewrite<'a>(
    body: &Body<'a>,
    compiler: Compiler,
    symbols: &mut Symbols<'a>,
    edits: &mut Edits<'a>,
) {
    if is_device_procedure(body) {
        return;
    }
    for statement in (0..body.ops.len()).filter_map(|id| BatchStatement::at(body, id)) {
        let mut code = Builder::new(symbols, compiler, statement.location);
        statement.write(&mut code);
        let ops = statement.ops.map(|id| &body.ops[id]);
        edits.insert(ops[1].line, &code.finish());
        ops.into_iter().for_each(|op| edits.remove(op));
    }
}

struct BatchStatement<'a> {
    /// The product's evaluation, its assignment and its end.
    ops: [OpId; 3],
    location: Location<'a>,
    specific: &'a str,
    operands: [Typed; 2],
    extents: Vec<String>,
    target: Entity<'a>,
}

impl<'a> BatchStatement<'a> {
    fn at(body: &Body<'a>, id: OpId) -> Option<Self> {
        let evaluation = Some(&body.ops[id]).filter(|op| op.name == "hlfir.eval_in_mem")?;
        let [call, _save, _end] = &body.ops[body.descendants(id)] else {
            return None;
        };
        let specific = call.attribute("callee")?.strip_prefix(FUNCTION)?;
        let &[assign, destroy] = body.users(id) else {
            return None;
        };
        let assignment = &body.ops[assign];
        let between = &body.ops[body.descendants(id).end..assign];
        let is_plain = assignment.name == "hlfir.assign"
            && body.ops[destroy].name == "hlfir.destroy"
            && assignment.block == evaluation.block
            && (between.iter()).all(|op| READ_ONLY.iter().any(|name| op.name.starts_with(name)))
            && !is_in_device_region(body, id)
            && body.ancestors(id).all(|op| op.name != "omp.workshare");
        is_plain.then_some(())?;

        let signature = assignment.signature().ok()?;
        let entity = |i: usize| Entity::parse_batch(assignment.operands[i], signature.operands[i]);
        let (product, target) = (entity(0)?, entity(1)?);
        let reallocates = assignment.attribute("realloc").is_some();
        let is_usable = target.array.element == product.array.element
            && reallocates == (target.storage == Storage::Allocatable)
            && !target.is_volatile;
        let types = call.signature().ok()?.operands;
        let shape = body.made_by(evaluation.operands[0], "fir.shape")?;
        (is_usable && types.len() == 2).then(|| Self {
            ops: [id, assign, destroy],
            location: signature.location,
            specific,
            operands: [0, 1].map(|i| Typed::new(call.operands[i], types[i])),
            extents: shape.operands.iter().map(|&x| x.to_owned()).collect(),
            target,
        })
    }

    /// The library checks the shapes, and copies an operand that overlaps the result.
    fn write(&self, code: &mut Builder<'_, 'a>) {
        let Entity {
            value, ty, array, ..
        } = &self.target;
        let update = |code: &mut Builder, result: Typed| {
            let arrays = [&result, &self.operands[0], &self.operands[1]];
            let arrays = arrays.map(|x| code.convert(&x.value, &x.ty, DESCRIPTOR));
            let mut arguments = arrays.map(|x| Typed::new(x, DESCRIPTOR)).to_vec();
            arguments.extend(vec![code.null(); OPTIONAL_ARGUMENTS]);
            let length = Typed::new(code.constant(0, "i64"), "i64");
            arguments.extend(vec![length; OPTIONAL_STRINGS]);
            let name = format!("{SUBROUTINE}{}", self.specific);
            code.call(name.leak(), &arguments, None);
        };
        let update_at = |code: &mut Builder<'_, 'a>, result: Array<'a>| {
            let result = result.descriptor(code);
            update(code, result);
        };
        match self.target.storage {
            Storage::Allocatable => reallocate(code, &self.target, &self.extents, update_at),
            Storage::Address => {
                let extents = extents(code, &self.target);
                update_at(code, Array::at(value, ty, array, &extents));
            }
            _ => update(code, Typed::new(value, ty)),
        }
    }
}
