//! Reads one `hlfir.matmul` and its operands.

use super::elemental::{Elemental, Input, Operator};
use super::order::{is_released_before, only_reads_between, removable};
use super::source::source;
use crate::ir::{Body, Element, Entity, Location, Op, OpId, Result, Storage};
use crate::rewrite::model::{Geometry, Source};

/// Regions that may be outlined for an offload device, where the library does not exist.
const DEVICE_REGIONS: [&str; 6] = [
    "omp.target",
    "omp.workdistribute",
    "acc.parallel",
    "acc.kernels",
    "acc.serial",
    "gpu.module",
];

pub struct Site<'a> {
    pub id: OpId,
    pub location: Location<'a>,
    /// What floating-point liberties the user's options allow.
    pub fastmath: Option<&'a str>,
    pub operands: [Operand<'a>; 2],
    pub result: Entity<'a>,
    pub element: Element,
}

pub struct Operand<'a> {
    /// With TRANSPOSE and CONJG peeled off.
    pub source: Source<'a>,
    pub is_transposed: bool,
    pub is_conjugated: bool,
    /// The operations that did what was peeled off.
    pub peeled: Vec<OpId>,
}

/// Spares us the parsing of most functions.
pub fn may_hold_matmul(item: &[&str]) -> bool {
    item.iter().any(|line| line.contains("\"hlfir.matmul"))
}

/// An OpenACC routine, or any procedure that uses CUDA Fortran, whose arrays may be in device memory.
pub fn is_device_procedure(body: &Body) -> bool {
    let uses_cuda = |op: &Op| op.name.starts_with("cuf.") || op.attribute("data_attr").is_some();
    let is_marked = |name: &&str| body.ops[0].attribute(name).is_some();
    ["acc.routine_info", "cuf.proc_attr"].iter().any(is_marked) || body.ops.iter().any(uses_cuda)
}

pub fn is_in_device_region(body: &Body, id: OpId) -> bool {
    let mut ancestors = body.ancestors(id);
    ancestors.any(|op| DEVICE_REGIONS.contains(&op.name))
}

impl<'a> Site<'a> {
    pub fn read(body: &Body<'a>, id: OpId) -> Result<Self> {
        let op = &body.ops[id];
        let signature = op.signature()?;
        let ("hlfir.matmul", Some(name), [x, y], [result_type]) =
            (op.name, op.result, &op.operands[..], &signature.results[..])
        else {
            return Err(format!("unknown form of {}", op.name));
        };
        let operands = [
            Operand::read(body, id, array(x, signature.operands[0])?),
            Operand::read(body, id, array(y, signature.operands[1])?),
        ];
        let result = array(name, result_type)?;
        if result.array.rank() + 2 != operands.iter().map(|x| x.source.entity.array.rank()).sum() {
            return Err(format!("unknown ranks in {}", op.name));
        }
        let element = Element::parse(result.array.element);
        Ok(Self {
            id,
            location: signature.location,
            fastmath: op.attribute("fastmath"),
            element: element.ok_or_else(|| format!("unknown array type {result_type:.80}"))?,
            operands,
            result,
        })
    }

    pub fn geometry(&self) -> Geometry<'a> {
        let [x, y] = self.operands.each_ref().map(|x| &x.source.entity);
        Geometry {
            arrays: [x, y, &self.result].map(|entity| entity.array.clone()),
            transposed: self.operands.each_ref().map(|x| x.is_transposed),
        }
    }

    pub fn peeled(&self) -> impl Iterator<Item = OpId> {
        self.operands.iter().flat_map(|x| &x.peeled).copied()
    }
}

fn array<'a>(value: &str, ty: &'a str) -> Result<Entity<'a>> {
    Entity::parse(value, ty)
        .filter(|entity| entity.storage != Storage::Allocatable)
        .ok_or_else(|| format!("unknown array type {ty:.80}"))
}

impl<'a> Operand<'a> {
    fn read(body: &Body<'a>, product: OpId, entity: Entity<'a>) -> Self {
        let mut operand = Self {
            source: source(body, entity),
            is_transposed: false,
            is_conjugated: false,
            peeled: Vec::new(),
        };
        let mut layers = Vec::new();
        while let Some(id) = body.definition(&operand.source.entity.value)
            && let Some(inner) = inside(body, id, product)
            && !is_released_before(body, &inner.value, product)
            && let Some(peeled) = removable(body, &[&layers[..], &[id]].concat(), product)
        {
            layers.push(id);
            let transposes = body.ops[id].name == "hlfir.transpose";
            let conjugates = !transposes;
            operand = Self {
                source: source(body, inner),
                is_transposed: operand.is_transposed != transposes,
                is_conjugated: operand.is_conjugated != conjugates,
                peeled,
            };
        }
        operand
    }
}

/// The argument of a TRANSPOSE or a CONJG.
fn inside<'a>(body: &Body<'a>, id: OpId, product: OpId) -> Option<Entity<'a>> {
    let op = &body.ops[id];
    if let ("hlfir.transpose", &[inner]) = (op.name, &op.operands[..]) {
        return array(inner, op.signature().ok()?.operands[0]).ok();
    }
    match Elemental::new(body, id)?.operator()? {
        Operator::Conjugate(Input::Array(inner)) if only_reads_between(body, id, product) => {
            Some(inner)
        }
        _ => None,
    }
}
