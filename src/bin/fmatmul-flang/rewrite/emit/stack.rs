//! Room on the stack whose life is marked, so that the statements of a procedure share it.

use super::builder::{Builder, Typed};
use std::fmt::Display;

pub struct Slot {
    pub address: String,
    /// A `!fir.ref`.
    pub ty: String,
}

impl Slot {
    /// flang moves an allocation of constant size to the start of the procedure or OpenMP region.
    pub fn begin(code: &mut Builder, content: impl Display) -> Self {
        let slot = Self {
            address: code.value(format_args!("fir.alloca {content}")),
            ty: format!("!fir.ref<{content}>"),
        };
        slot.mark(code, "llvm.lifetime.start.p0");
        slot
    }

    pub fn of_elements(code: &mut Builder, count: u64, element: &str) -> Self {
        Self::begin(code, format_args!("!fir.array<{count}x{element}>"))
    }

    pub fn holding(code: &mut Builder, value: &str, ty: &str) -> Self {
        let slot = Self::begin(code, ty);
        code.effect(format_args!(
            "fir.store {value} to {} : {}",
            slot.address, slot.ty
        ));
        slot
    }

    pub fn end(&self, code: &mut Builder) {
        self.mark(code, "llvm.lifetime.end.p0");
    }

    fn mark(&self, code: &mut Builder, intrinsic: &'static str) {
        let mut arguments = vec![code.pointer(&self.address, &self.ty)];
        // Until LLVM 22 they took a size too, where -1 means all.
        if code.compiler.version < 22 {
            arguments.insert(0, Typed::new(code.constant(-1, "i64"), "i64"));
        }
        code.call(intrinsic, &arguments, None);
    }
}
