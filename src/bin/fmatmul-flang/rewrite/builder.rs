//! Writes new operations, all at one source location.
//!
//! They are in MLIR's custom syntax, which changes less between flang versions than the generic one.

use super::symbols::Symbols;
use crate::ir::Location;
use std::fmt::{Display, Write};

pub struct Builder<'s, 'a> {
    pub symbols: &'s mut Symbols<'a>,
    location: Location<'a>,
    text: String,
}

/// A `!fir.shape` value.
pub struct Shape {
    pub value: String,
    pub ty: String,
}

impl<'s, 'a> Builder<'s, 'a> {
    pub fn new(symbols: &'s mut Symbols<'a>, location: Location<'a>) -> Self {
        let text = String::new();
        Self {
            symbols,
            location,
            text,
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// A line that does not end an operation.
    pub fn open(&mut self, text: impl Display) {
        let _ = writeln!(self.text, "{text}");
    }

    /// An operation with no result, or the last line of one with regions.
    pub fn effect(&mut self, operation: impl Display) {
        let _ = writeln!(self.text, "{operation} loc({})", self.location.0);
    }

    pub fn value(&mut self, operation: impl Display) -> String {
        let name = self.symbols.fresh_name();
        self.effect(format_args!("{name} = {operation}"));
        name
    }

    pub fn values<const N: usize>(&mut self, operation: impl Display) -> [String; N] {
        let names = [(); N].map(|()| self.symbols.fresh_name());
        self.effect(format_args!("{} = {operation}", names.join(", ")));
        names
    }

    pub fn constant(&mut self, value: impl Display, ty: &str) -> String {
        self.value(format_args!("arith.constant {value} : {ty}"))
    }

    pub fn index(&mut self, value: impl Display) -> String {
        self.constant(value, "index")
    }

    pub fn convert(&mut self, value: &str, from: impl Display, to: impl Display) -> String {
        self.value(format_args!("fir.convert {value} : ({from}) -> {to}"))
    }

    /// Compares two indices.
    pub fn compare(&mut self, predicate: &str, left: &str, right: &str) -> String {
        self.value(format_args!(
            "arith.cmpi {predicate}, {left}, {right} : index"
        ))
    }

    pub fn all(&mut self, conditions: &[String]) -> String {
        let always = self.value("arith.constant true");
        conditions.iter().fold(always, |so_far, next| {
            self.value(format_args!("arith.andi {so_far}, {next} : i1"))
        })
    }

    /// False too if one of up to three factors is 0, or so large that the product could overflow.
    pub fn product_is_at_most(&mut self, factors: &[String], limit: u64) -> String {
        let [one, mut bits, limit, safe] = [1, 0, limit, 1 << 20].map(|value| self.index(value));
        let mut product = one.clone();
        for factor in factors {
            let below = self.value(format_args!("arith.subi {factor}, {one} : index"));
            bits = self.value(format_args!("arith.ori {bits}, {below} : index"));
            product = self.value(format_args!("arith.muli {product}, {factor} : index"));
        }
        let conditions = [
            self.compare("ult", &bits, &safe),
            self.compare("ule", &product, &limit),
        ];
        self.all(&conditions)
    }

    /// `usual` if the condition holds, and otherwise the value that `make` gives.
    pub fn choose(
        &mut self,
        condition: &str,
        usual: &str,
        ty: &str,
        make: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let name = self.symbols.fresh_name();
        self.open(format_args!("{name} = fir.if {condition} -> ({ty}) {{"));
        self.effect(format_args!("fir.result {usual} : {ty}"));
        self.open("} else {");
        let other = make(self);
        self.effect(format_args!("fir.result {other} : {ty}"));
        self.effect("}");
        name
    }

    pub fn unless(&mut self, condition: &str, body: impl FnOnce(&mut Self)) {
        self.open(format_args!("fir.if {condition} {{\n}} else {{"));
        body(self);
        self.effect("}");
    }

    pub fn shape(&mut self, extents: &[String]) -> Shape {
        let ty = format!("!fir.shape<{}>", extents.len());
        let (values, types) = (extents.join(", "), vec!["index"; extents.len()].join(", "));
        Shape {
            value: self.value(format_args!("fir.shape {values} : ({types}) -> {ty}")),
            ty,
        }
    }

    pub fn descriptor_extent(&mut self, descriptor: &str, ty: &str, dimension: usize) -> String {
        let dimension = self.index(dimension);
        let [_, extent, _] = self.values(format_args!(
            "fir.box_dims {descriptor}, {dimension} : ({ty}, index) -> (index, index, index)"
        ));
        extent
    }

    pub fn c_string(&mut self, escaped: &str) -> String {
        let (symbol, ty) = self.symbols.string(escaped);
        let address = self.value(format_args!("fir.address_of({symbol}) : !fir.ref<{ty}>"));
        self.convert(&address, format_args!("!fir.ref<{ty}>"), "!fir.ref<i8>")
    }

    /// The two arguments that name the source location.
    pub fn file_and_line(&mut self) -> String {
        let (file, line) = self.location.file_and_line().unwrap_or(("unknown", 0));
        format!("{}, {}", self.c_string(file), self.constant(line, "i32"))
    }
}
