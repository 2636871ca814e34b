//! Memory for results.

use super::array::Array;
use super::builder::{Builder, POINTER, Typed};
use super::helper::Helper;
use super::stack::Slot;
use crate::ir::{ArrayType, Element, Entity};

/// Stops the program with a message, a file and a line, as flang's runtime does.
const FATAL: &str = "_FortranAReportFatalUserError";
/// The words of flang's runtime.
const OUT_OF_MEMORY: &str = "MATMUL: could not allocate memory for result; STAT=19";
/// No more elements than this have a byte count that fits 63 bits, at 32 bytes for complex(16).
const MAX_ELEMENTS: u64 = 1 << 58;
/// A temporary of constant shape goes on the stack up to this many elements: 8 KiB of real(8).
/// Beyond it, `malloc` is lost in the product's own time.
pub const MAX_STACK_ELEMENTS: u64 = 1024;
/// The same for run-time shapes. Every call pays for this room, so it is one page.
pub const BUFFER_BYTES: u64 = 4096;

fn is_not_null(code: &mut Builder, address: &str, ty: &str) -> String {
    let (number, zero) = (code.convert(address, ty, "index"), code.index(0));
    code.compare("ne", &number, &zero)
}

/// The [`POINTER`] that `obtain` gives for a number of elements. Stops the program if there is no such memory.
fn checked<'a>(
    code: &mut Builder<'_, 'a>,
    extents: &[String],
    obtain: impl FnOnce(&mut Builder<'_, 'a>, &str) -> String,
) -> String {
    let mut helper = Helper::default();
    let extents = helper.carry_indices(extents);
    helper.define_and_call(code, Some(POINTER), |code| {
        let stop_unless = |code: &mut Builder, condition: &str| {
            code.unless(condition, |code| {
                let [file, line] = code.file_and_line();
                let message = code.c_string(OUT_OF_MEMORY);
                code.call(FATAL, &[message, file, line], None);
            });
        };
        let mut size = code.constant(1, "i128");
        for extent in &extents {
            let wide = code.convert(extent, "index", "i128");
            size = code.value(format_args!("arith.muli {size}, {wide} : i128"));
        }
        let limit = code.constant(MAX_ELEMENTS, "i128");
        let is_possible = code.value(format_args!("arith.cmpi ult, {size}, {limit} : i128"));
        stop_unless(code, &is_possible);
        let size = code.convert(&size, "i128", "index");
        let address = obtain(code, &size);
        let succeeded = is_not_null(code, &address, POINTER);
        stop_unless(code, &succeeded);
        code.effect(format_args!("return {address} : {POINTER}"));
    })
}

/// Memory for flang to free. `-fstack-arrays` must not move it.
fn allocate(code: &mut Builder, element: &str, extents: &[String]) -> String {
    checked(code, extents, |code, size| {
        let array = format!("!fir.array<?x{element}>");
        let address = code.value(format_args!(
            "fir.allocmem {array}, {size} {{fir.must_be_heap = true}}"
        ));
        code.pointer(&address, format_args!("!fir.heap<{array}>"))
            .value
    })
}

/// Memory of the library's, whose pages stay warm between statements.
fn borrow(code: &mut Builder, element: Element, extents: &[String]) -> String {
    checked(code, extents, |code, size| {
        let element_bytes = code.index(element.bytes());
        let bytes = Typed::new(code.on_indices("muli", size, &element_bytes), "index");
        code.call("fmatmul_borrow", &[bytes], Some(POINTER))
    })
}

pub struct Temporary<'a> {
    pub array: Array<'a>,
    slot: Option<Slot>,
    borrowed: Option<String>,
    /// If it may be in either place, whether it is in the slot.
    fits_slot: Option<String>,
}

impl<'a> Temporary<'a> {
    /// On the stack if it is small. Without optimisation, slots would not be shared.
    pub fn new(
        code: &mut Builder,
        ty: &ArrayType<'a>,
        element: Element,
        extents: &[String],
    ) -> Self {
        let capacity = match ty.size() {
            _ if !code.compiler.optimises => None,
            Some(size) => (size <= MAX_STACK_ELEMENTS).then_some(size.max(1)),
            None => Some(BUFFER_BYTES / element.bytes()),
        };
        let Some(capacity) = capacity else {
            return Self::borrowed(code, ty, element, extents);
        };
        let slot = Slot::of_elements(code, capacity, ty.element);
        let mut address = code.pointer(&slot.address, &slot.ty).value;
        let is_open = ty.size().is_none();
        let fits_slot = is_open.then(|| code.product_is_at_most(extents, capacity));
        if let Some(fits) = &fits_slot {
            address = code.choose(fits, &address, POINTER, |code| {
                borrow(code, element, extents)
            });
        }
        Self {
            array: Array::at(&address, POINTER, ty, extents),
            slot: Some(slot),
            borrowed: is_open.then_some(address),
            fits_slot,
        }
    }

    pub fn borrowed(
        code: &mut Builder,
        ty: &ArrayType<'a>,
        element: Element,
        extents: &[String],
    ) -> Self {
        let address = borrow(code, element, extents);
        Self {
            array: Array::at(&address, POINTER, ty, extents),
            slot: None,
            borrowed: Some(address),
            fits_slot: None,
        }
    }

    /// One that flang frees, when it is done with the expression.
    pub fn for_flang(code: &mut Builder, ty: &ArrayType<'a>, extents: &[String]) -> Self {
        Self {
            array: Array::at(&allocate(code, ty.element, extents), POINTER, ty, extents),
            slot: None,
            borrowed: None,
            fits_slot: None,
        }
    }

    /// Defines an expression that has its content.
    pub fn become_value(&self, code: &mut Builder, value: &Entity) {
        let variable = self.array.variable(code);
        let is_flangs = self.slot.is_none() && self.borrowed.is_none();
        let must_free = code.value(format_args!("arith.constant {is_flangs}"));
        code.effect(format_args!(
            "{} = hlfir.as_expr {} move {must_free} : ({}, i1) -> {}",
            value.value, variable.value, variable.ty, value.ty
        ));
    }

    pub fn release(&self, code: &mut Builder) {
        let give_back = |code: &mut Builder| {
            if let Some(address) = &self.borrowed {
                code.call("fmatmul_return", &[Typed::new(address, POINTER)], None);
            }
        };
        match &self.fits_slot {
            Some(fits) => code.unless(fits, give_back),
            None => give_back(code),
        }
        if let Some(slot) = &self.slot {
            slot.end(code);
        }
    }
}

/// Assigns to an allocatable: in place if it has this shape already, which keeps its bounds, and
/// otherwise in new memory. The old memory lives until `fill` is done, since it may be an operand.
pub fn reallocate<'s, 'a>(
    code: &mut Builder<'s, 'a>,
    variable: &Entity<'a>,
    extents: &[String],
    fill: impl FnOnce(&mut Builder<'s, 'a>, Array<'a>),
) {
    let (reference, array) = (&variable.value, &variable.array);
    let heap = format!("!fir.heap<{array}>");
    let boxed = format!("!fir.box<{heap}>");
    let current = code.value(format_args!("fir.load {reference} : {}", variable.ty));
    let old = code.value(format_args!("fir.box_addr {current} : ({boxed}) -> {heap}"));
    let mut conditions = vec![is_not_null(code, &old, &heap)];
    for (dimension, wanted) in extents.iter().enumerate() {
        let [extent, _] = code.dimension(&current, &boxed, dimension);
        conditions.push(code.compare("eq", &extent, wanted));
    }
    let fits = code.all(&conditions);

    let address = code.choose(&fits, &old, &heap, |code| {
        let memory = allocate(code, array.element, extents);
        code.convert(&memory, POINTER, &heap)
    });
    fill(code, Array::at(&address, &heap, array, extents));
    code.unless(&fits, |code| {
        code.effect(format_args!("fir.freemem {old} : {heap}"));
        let shape = code.shape(extents);
        let descriptor = code.value(format_args!(
            "fir.embox {address}({}) : ({heap}, {}) -> {boxed}",
            shape.value, shape.ty
        ));
        code.effect(format_args!(
            "fir.store {descriptor} to {reference} : {}",
            variable.ty
        ));
    });
}
