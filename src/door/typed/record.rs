//! What compiled programs write for a call. It can never change: a new meaning needs a new flag.

use crate::view::Layout;

#[repr(C)]
pub struct Record {
    /// A vector is one column.
    pub layout: Layout,
    pub flags: Flags,
}

/// Follows the [`Record`] if a flag names one of its fields. The others may be left unwritten.
#[repr(C)]
pub struct Terms {
    /// Numbers of the result's type.
    pub alpha: [u8; 16],
    pub beta: [u8; 16],
    pub addend: *mut u8,
    pub addend_strides: [isize; 2],
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Flags(pub usize);

impl Flags {
    /// How the statement was written. The layout has these transposes already.
    pub const WAS_TRANSPOSE_X: usize = 1;
    pub const WAS_TRANSPOSE_Y: usize = 2;
    /// It had a vector on the left, and this is its transpose: `cᵀ = yᵀ · xᵀ`.
    pub const WAS_EXCHANGED: usize = 8;
    /// In place of a file's name, the call passes an address just after the statement's code.
    pub const NAMES_CODE: usize = 1 << 12;

    pub const MAY_OVERLAP: usize = 4;
    pub const CONJUGATE_A: usize = 16;
    pub const CONJUGATE_B: usize = 32;
    pub const NEGATE_PRODUCT: usize = 64;
    pub const NEGATE_ADDEND: usize = 128;
    pub const ALPHA: usize = 1 << 8;
    pub const BETA: usize = 1 << 9;
    /// The statement has an addend, which is the result unless the next is set too.
    pub const ADD: usize = 1 << 10;
    pub const OTHER_ADDEND: usize = 1 << 11;

    const KNOWN: usize = (1 << 13) - 1;
    const REMARKS: usize =
        Self::WAS_TRANSPOSE_X | Self::WAS_TRANSPOSE_Y | Self::WAS_EXCHANGED | Self::NAMES_CODE;

    #[inline(always)]
    pub fn has(self, bits: usize) -> bool {
        self.0 & bits != 0
    }

    #[inline(always)]
    pub fn are_known(self) -> bool {
        !self.has(!Self::KNOWN)
    }

    /// Whether the statement is `c = a · b`.
    #[inline(always)]
    pub fn are_bare(self) -> bool {
        !self.has(!(Self::REMARKS | Self::MAY_OVERLAP))
    }
}
