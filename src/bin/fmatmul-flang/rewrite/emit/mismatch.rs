//! Stops the program where an array meets a product of another shape, and no call would notice.

use super::array::Array;
use super::builder::Builder;
use super::helper::Helper;
use super::library::MISMATCH;
use crate::ir::ArrayType;

/// Constant extents fold away.
pub fn require_extents(code: &mut Builder, found: &[String], wanted: &[String], is_result: bool) {
    let pairs = found.iter().zip(wanted);
    let conditions: Vec<_> = pairs.map(|(a, b)| code.compare("eq", a, b)).collect();
    let conforms = code.all(&conditions);
    code.unless(&conforms, |code| {
        let mut helper = Helper::default();
        let [found, wanted] = [found, wanted].map(|extents| helper.carry_indices(extents));
        helper.define_and_call(code, None, |code| {
            report(code, &found, &wanted, is_result);
            code.effect("fir.unreachable");
        });
    });
}

/// The library words the error, for a product of this shape with an inner extent of 0.
fn report(code: &mut Builder, found: &[String], wanted: &[String], is_result: bool) {
    let ([file, line], zero) = (code.file_and_line(), code.index(0));
    let x = [wanted[0].clone(), zero.clone()];
    let y = [&[zero], &wanted[1..]].concat();
    let [found, wanted, x, y] = [found, wanted, &x, &y].map(|extents| {
        let ty = ArrayType {
            extents: vec![None; extents.len()],
            element: "f32",
        };
        // Any address will do, since no element is reached.
        Array::at(&file.value, &file.ty, &ty, extents).descriptor(code)
    });
    let (none, flags) = (code.null(), code.c_int(0));
    let [result, addend] = match is_result {
        true => [found, none.clone()],
        false => [wanted, found],
    };
    let arguments = [result, x, y, addend, none.clone(), none, file, line, flags];
    code.call(MISMATCH, &arguments, None);
}
