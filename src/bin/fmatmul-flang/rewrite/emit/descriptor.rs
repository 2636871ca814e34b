//! Builds a descriptor with any strides. flang's own operations can give no stride of 0.

use super::builder::{Builder, POINTER, Typed};
use super::stack::Slot;

/// `CFI_cdesc_t` up to its dimensions: base, element bytes, version, rank, type, and two more bytes.
const HEADER: [&str; 7] = [POINTER, "i64", "i32", "i8", "i8", "i8", "i8"];

/// Only for a helper, since nothing ends its life. The fields that the library ignores are 0.
pub fn strided(
    code: &mut Builder,
    base: &str,
    element: &str,
    dimensions: impl Iterator<Item = [String; 2]>,
) -> Typed {
    // flang knows the size and the type code, and tells them through a descriptor of one element.
    let (reference, boxed) = (
        format!("!fir.ref<{element}>"),
        format!("!fir.box<{element}>"),
    );
    let first = code.convert(base, POINTER, &reference);
    let model = code.value(format_args!("fir.embox {first} : ({reference}) -> {boxed}"));
    let bytes = code.value(format_args!("fir.box_elesize {model} : ({boxed}) -> i64"));
    let type_code = code.value(format_args!("fir.box_typecode {model} : ({boxed}) -> i32"));
    let type_code = code.convert(&type_code, "i32", "i8");

    let mut types = HEADER.to_vec();
    let mut fields = vec![(0, base.to_owned()), (1, bytes), (4, type_code)];
    let mut rank = 0;
    for [extent, stride] in dimensions {
        let lower_bound = types.len();
        fields.extend([(lower_bound + 1, extent), (lower_bound + 2, stride)]);
        types.extend(["index"; 3]);
        rank += 1;
    }
    fields.push((3, code.constant(rank, "i8")));

    let ty = format!("tuple<{}>", types.join(", "));
    let mut whole = code.value(format_args!("fir.zero_bits {ty}"));
    for (position, value) in fields {
        whole = code.value(format_args!(
            "fir.insert_value {whole}, {value}, [{position} : index] : ({ty}, {}) -> {ty}",
            types[position]
        ));
    }
    let slot = Slot::holding(code, &whole, &ty);
    code.pointer(&slot.address, slot.ty)
}
