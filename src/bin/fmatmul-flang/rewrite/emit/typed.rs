//! Calls of the entry points for one BLAS type, which take addresses and a record instead of descriptors.

use super::array::Array;
use super::builder::{Builder, POINTER, Typed};
use super::library::{coefficient, common_flags, scalings};
use super::stack::Slot;
use super::update::Update;
use crate::ir::Element;

/// Flags beside those that all entry points share.
const WAS_EXCHANGED: u32 = 8;
const SCALED: [u32; 2] = [1 << 8, 1 << 9];
const ADD: u32 = 1 << 10;
const OTHER_ADDEND: u32 = 1 << 11;

/// The longest rows that the library transposes in registers.
const MAX_HELD_ROW: u64 = 8;
const MIN_HELD_ROW_BYTES: u64 = 16;

/// The room for α and for β.
const SCALAR_BYTES: u64 = 16;

/// The entry point for this update, if its arrays all have one BLAS type.
pub fn entry(update: &Update) -> Option<&'static str> {
    let [x, y, result] = &update.geometry.arrays;
    if x.element != result.element || y.element != result.element {
        return None;
    }
    match (update.element, update.element.part()?.name) {
        (Element::Real(_), "f32") => Some("fmatmul_assign_real4"),
        (Element::Real(_), "f64") => Some("fmatmul_assign_real8"),
        (_, "f32") => Some("fmatmul_assign_complex4"),
        (_, "f64") => Some("fmatmul_assign_complex8"),
        _ => None,
    }
}

/// Whether an [`entry`] can take these m, k and n. flang can leave a negative extent in an empty array.
pub fn takes(code: &mut Builder, update: &Update, extents: &[String; 3]) -> String {
    let zero = code.index(0);
    let signs = (extents.iter()).fold(zero.clone(), |bits, x| code.on_indices("ori", &bits, x));
    let conditions = [
        update.has_extents(code, extents),
        code.compare("sge", &signs, &zero),
    ];
    code.all(&conditions)
}

/// Whether the library is likely to take its shortest way: for a result of several rows, where it and
/// the matrix have dense columns. A wrong answer costs only speed.
pub fn suits_held_tiles(code: &mut Builder, update: &Update, extents: &[String; 3]) -> String {
    let side = usize::from(update.operands[0].ty.rank() == 1);
    let mut conditions = Vec::new();
    for (axis, extent) in extents.iter().enumerate() {
        let least = code.index(1 + u64::from(axis == 2 * side));
        conditions.push(code.compare("sge", extent, &least));
    }
    if update.geometry.has_dots() {
        let shortest = (MIN_HELD_ROW_BYTES / update.element.bytes()).max(2);
        conditions.push(code.is_between(&extents[1], shortest..=MAX_HELD_ROW));
        conditions.push(update.operands[1 - side].is_dense(code, 1));
        // No held tile transposes complex rows, and gathering them pays only for several columns.
        if matches!(update.element, Element::Complex(_)) {
            let one = code.index(1);
            conditions.push(code.compare("sgt", &extents[2 - 2 * side], &one));
        }
    }
    for array in [&update.result, &update.operands[side]] {
        conditions.push(array.is_dense(code, 1));
    }
    code.all(&conditions)
}

/// For extents that the entry [`takes`].
pub fn call(code: &mut Builder, entry: &'static str, update: &Update, extents: &[String; 3]) {
    let view = |code: &mut Builder, array: &Array, is_transposed: bool| {
        let (base, mut strides) = array.base_and_strides(code);
        if is_transposed {
            strides.reverse();
        }
        strides.resize(2, code.index(0));
        (Typed::new(base, POINTER), strides)
    };
    // A vector on the left becomes one column on the right.
    let is_exchanged = update.operands[0].ty.rank() == 1;
    let (order, axes) = match is_exchanged {
        true => ([1, 0], [2, 1, 0]),
        false => ([0, 1], [0, 1, 2]),
    };
    let [(a, a_strides), (b, b_strides)] = order.map(|side| {
        let is_transposed = update.geometry.transposed[side] != is_exchanged;
        view(code, &update.operands[side], is_transposed)
    });
    let (c, c_strides) = view(code, &update.result, false);
    let mut flags = common_flags(update, order.map(|side| update.conjugated[side]))
        + WAS_EXCHANGED * u32::from(is_exchanged)
        + ADD * u32::from(update.addend.is_some());

    let mut terms = Vec::new();
    let element = update.result.ty.element;
    for (scaling, flag) in scalings(update).into_iter().zip(SCALED) {
        let value = scaling.and_then(|scaling| coefficient(code, update, scaling));
        flags += flag * u32::from(value.is_some());
        terms.push((element.to_owned(), value));
        let padding = SCALAR_BYTES - update.element.bytes();
        terms.extend((padding > 0).then(|| (format!("!fir.array<{padding}xi8>"), None)));
    }
    if let Some(addend) = update.other_addend() {
        let (base, strides) = view(code, addend, false);
        flags += OTHER_ADDEND;
        terms.push((base.ty, Some(base.value)));
        terms.extend(strides.into_iter().map(word));
    }

    let shape = axes.map(|axis| extents[axis].clone()).to_vec();
    let words = [
        shape,
        a_strides,
        b_strides,
        c_strides,
        vec![code.index(flags)],
    ]
    .concat();
    let record = store(code, words.into_iter().map(word).chain(terms).collect());
    let ([file, line], address) = (
        code.file_and_line(),
        code.pointer(&record.address, &record.ty),
    );
    code.call(entry, &[c, a, b, address, file, line], None);
    record.end(code);
}

/// A type, and a value unless the library will not read it.
type Field = (String, Option<String>);

fn word(value: String) -> Field {
    ("index".to_owned(), Some(value))
}

fn store(code: &mut Builder, fields: Vec<Field>) -> Slot {
    let types: Vec<_> = fields.iter().map(|(ty, _)| ty.as_str()).collect();
    let slot = Slot::begin(code, format_args!("tuple<{}>", types.join(", ")));
    for (position, (ty, value)) in fields.iter().enumerate() {
        let Some(value) = value else { continue };
        let position = code.constant(position, "i32");
        let place = code.value(format_args!(
            "fir.coordinate_of {}, {position} : ({}, i32) -> !fir.ref<{ty}>",
            slot.address, slot.ty
        ));
        code.effect(format_args!(
            "fir.store {value} to {place} : !fir.ref<{ty}>"
        ));
    }
    slot
}
