//! What the readers find in flang's IR, and the emitters turn into code.

mod geometry;
pub mod limits;
mod target;

pub use geometry::Geometry;
pub use target::Vectors;

use crate::ir::Entity;

/// What the rewrite must know about the flang that will compile its output.
#[derive(Clone, Copy)]
pub struct Compiler {
    pub version: u32,
    pub optimises: bool,
    pub vectors: Vectors,
}

impl Compiler {
    /// Otherwise a MATMUL left alone becomes a call that allocates its result.
    pub fn expands_matmul(self) -> bool {
        self.version >= 20 && self.optimises
    }
}

/// What a product's vector kernel serves.
#[derive(Clone, Copy)]
pub struct KernelRange {
    /// In multiply-adds, unless all extents are constants.
    pub max_work: Option<u64>,
    /// Whether it depends on strides or addresses.
    pub tests_layout: bool,
}

/// An array's value in flang's IR, with the two results of its declaration that cost less to use.
#[derive(Clone)]
pub struct Source<'a> {
    pub entity: Entity<'a>,
    /// The address of an explicit-shape array, which needs no descriptor unless the library is called.
    pub address: Option<String>,
    /// The caller's descriptor of a dummy. The declaration copies it, only to change the lower bounds.
    pub callers_descriptor: Option<&'a str>,
    /// In elements, where they can be guessed.
    pub likely_strides: Vec<Option<i64>>,
    /// Whether it is a section or a component.
    pub is_part: bool,
}

/// The sign of a term, and the scalars that multiply or divide it, in the statement's order.
#[derive(Clone, Default)]
pub struct Scaling {
    pub is_negated: bool,
    pub factors: Vec<Factor>,
}

impl Scaling {
    pub fn divides(&self) -> bool {
        self.factors.iter().any(|factor| factor.divides)
    }
}

/// A value of the result's type.
#[derive(Clone)]
pub struct Factor {
    pub value: String,
    pub divides: bool,
}

/// A term that is added to a product.
pub enum Addend<'a> {
    /// The left-hand side itself.
    Target(Source<'a>),
    Array(Source<'a>),
    Scalar(&'a str),
    /// `copies` of a vector, side by side along a `dimension` that counts from 0.
    Spread {
        vector: Source<'a>,
        dimension: usize,
        copies: &'a str,
    },
}
