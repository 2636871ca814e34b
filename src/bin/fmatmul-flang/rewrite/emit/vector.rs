//! Vector operations, in MLIR's LLVM dialect, which flang passes through.
//!
//! A scalar is a vector of one lane. LLVM does not merge those into vectors with spare lanes.

use super::builder::{Builder, Typed};
use crate::rewrite::kernel::{Class, Number};

pub const ADDRESS: &str = "!llvm.ptr";

#[derive(Clone)]
pub struct Vector {
    pub name: String,
    pub lanes: usize,
    pub number: Number,
}

fn scalar_type(number: Number) -> String {
    let letter = if number.class == Class::Real {
        'f'
    } else {
        'i'
    };
    format!("{letter}{}", 8 * number.bytes)
}

fn vector_type(number: Number, lanes: usize) -> String {
    format!("vector<{lanes}x{}>", scalar_type(number))
}

/// The same real value, which LLVM must compute as written.
pub fn fenced(code: &mut Builder, value: &str, ty: &str) -> String {
    code.value(format_args!(
        "llvm.call_intrinsic \"llvm.arithmetic.fence\"({value}) : ({ty}) -> {ty}"
    ))
}

/// `bytes` is an index.
pub fn advanced(code: &mut Builder, address: &str, bytes: &str) -> String {
    let bytes = code.convert(bytes, "index", "i64");
    code.value(format_args!(
        "llvm.getelementptr {address}[{bytes}] : ({ADDRESS}, i64) -> {ADDRESS}, i8"
    ))
}

pub fn advanced_by_constant(code: &mut Builder, address: &str, bytes: i64) -> String {
    match bytes {
        0 => address.to_owned(),
        // The operation itself holds 29 bits.
        -0xfff_ffff..=0xfff_ffff => code.value(format_args!(
            "llvm.getelementptr {address}[{bytes}] : ({ADDRESS}) -> {ADDRESS}, i8"
        )),
        _ => {
            let bytes = code.index(bytes);
            advanced(code, address, &bytes)
        }
    }
}

impl Vector {
    pub fn ty(&self) -> String {
        vector_type(self.number, self.lanes)
    }

    pub fn typed(&self) -> Typed {
        Typed::new(&self.name, self.ty())
    }

    pub fn renamed(&self, name: String) -> Self {
        Self { name, ..*self }
    }

    /// The lanes repeat `pattern`.
    pub fn constant(code: &mut Builder, number: Number, lanes: usize, pattern: &[i8]) -> Self {
        let point = if number.class == Class::Real {
            ".0"
        } else {
            ""
        };
        let values = pattern.iter().cycle().take(lanes);
        let values: Vec<_> = values.map(|value| format!("{value}{point}")).collect();
        let (values, ty) = (values.join(", "), vector_type(number, lanes));
        let name = code.value(format_args!(
            "llvm.mlir.constant(dense<[{values}]> : {ty}) : {ty}"
        ));
        Self {
            name,
            lanes,
            number,
        }
    }

    /// Every lane has `value`.
    pub fn filled(code: &mut Builder, number: Number, lanes: usize, value: &str) -> Self {
        let one = Self::constant(code, number, 1, &[0]);
        let first = code.constant(0, "i32");
        let name = code.value(format_args!(
            "llvm.insertelement {value}, {}[{first} : i32] : {}",
            one.name,
            one.ty()
        ));
        one.renamed(name).picked(code, (0..lanes).map(|_| 0))
    }

    pub fn load(code: &mut Builder, address: &str, number: Number, lanes: usize) -> Self {
        let (alignment, ty) = (number.bytes, vector_type(number, lanes));
        let name = code.value(format_args!(
            "\"llvm.load\"({address}) <{{alignment = {alignment} : i64}}> : ({ADDRESS}) -> {ty}"
        ));
        Self {
            name,
            lanes,
            number,
        }
    }

    pub fn store(&self, code: &mut Builder, address: &str) {
        let (name, alignment, ty) = (&self.name, self.number.bytes, self.ty());
        code.effect(format_args!(
            "\"llvm.store\"({name}, {address}) <{{alignment = {alignment} : i64}}> : ({ty}, {ADDRESS}) -> ()"
        ));
    }

    /// `picks` count through this vector and then the other.
    pub fn shuffled(&self, code: &mut Builder, other: &Self, picks: &[Option<usize>]) -> Self {
        if picks.iter().copied().eq((0..self.lanes).map(Some)) {
            return self.clone();
        }
        let text = |pick: &Option<usize>| pick.map_or("-1".to_owned(), |x| x.to_string());
        let mask = picks.iter().map(text).collect::<Vec<_>>().join(", ");
        let name = code.value(format_args!(
            "llvm.shufflevector {}, {} [{mask}] : {}",
            self.name,
            other.name,
            self.ty()
        ));
        Self {
            name,
            lanes: picks.len(),
            number: self.number,
        }
    }

    pub fn picked(&self, code: &mut Builder, picks: impl Iterator<Item = usize>) -> Self {
        self.shuffled(code, self, &picks.map(Some).collect::<Vec<_>>())
    }

    pub fn first(&self, code: &mut Builder) -> String {
        let (name, ty, first) = (&self.name, self.ty(), code.constant(0, "i32"));
        code.value(format_args!(
            "llvm.extractelement {name}[{first} : i32] : {ty}"
        ))
    }

    /// With zeros in all lanes but the last `count`, which is an index.
    pub fn keeping_last(&self, code: &mut Builder, count: &str) -> Self {
        let integer = Number {
            class: Class::Integer,
            ..self.number
        };
        let lanes_after: Vec<_> = (0..self.lanes as i8).rev().collect();
        let lanes_after = Self::constant(code, integer, self.lanes, &lanes_after);
        let count = code.convert(count, "index", scalar_type(integer));
        let count = Self::filled(code, integer, self.lanes, &count);
        let is_kept = code.value(format_args!(
            "llvm.icmp \"slt\" {}, {} : {}",
            lanes_after.name,
            count.name,
            count.ty()
        ));
        let zero = Self::constant(code, self.number, self.lanes, &[0]).name;
        self.renamed(code.value(format_args!(
            "llvm.select {is_kept}, {}, {zero} : vector<{}xi1>, {}",
            self.name,
            self.lanes,
            self.ty()
        )))
    }

    /// With the two parts of each complex element exchanged.
    pub fn swapped(&self, code: &mut Builder) -> Self {
        self.picked(code, (0..self.lanes).map(|lane| lane ^ 1))
    }

    /// The same value, of which LLVM must compute every lane as written. Otherwise it may fill the lanes that
    /// are not stored with anything, or shuffle after the arithmetic, and so raise a false flag.
    pub fn fenced(&self, code: &mut Builder) -> Self {
        if self.number.class != Class::Real || self.lanes * self.number.bytes < 16 {
            return self.clone();
        }
        self.renamed(fenced(code, &self.name, &self.ty()))
    }

    /// Logicals become 0 or 1.
    pub fn converted(&self, code: &mut Builder, number: Number) -> Self {
        let (mut name, mut from) = (self.name.clone(), self.ty());
        let operation = match (self.number.class, number.class) {
            (Class::Logical, _) => {
                let zero = Self::constant(code, self.number, self.lanes, &[0]).name;
                name = code.value(format_args!("llvm.icmp \"ne\" {name}, {zero} : {from}"));
                from = format!("vector<{}xi1>", self.lanes);
                "zext"
            }
            (Class::Integer, Class::Real) => "sitofp",
            _ if self.number.bytes == number.bytes => {
                return Self {
                    number,
                    name,
                    ..*self
                };
            }
            (Class::Integer, _) => "sext",
            (Class::Real, _) => "fpext",
        };
        let to = vector_type(number, self.lanes);
        let name = code.value(format_args!("llvm.{operation} {name} : {from} to {to}"));
        Self {
            number,
            name,
            ..*self
        }
    }
}
