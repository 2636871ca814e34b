//! Writes new operations, all at one source location.
//!
//! They are in MLIR's custom syntax, which changes less between flang versions than the generic one.
//! But an operation's own attributes never go in its `{...}`, where LLVM 24 refuses them: an operation
//! that needs one is written in the generic form, with `<{...}>`.

use super::symbols::Symbols;
use crate::ir::Location;
use crate::rewrite::model::Compiler;
use std::fmt::{Display, Write};
use std::ops::RangeInclusive;

/// What C calls `void *`. On a parameter, `!fir.ref` would promise that no other one overlaps it.
pub const POINTER: &str = "!fir.ptr<i8>";

pub struct Builder<'s, 'a> {
    pub symbols: &'s mut Symbols<'a>,
    pub compiler: Compiler,
    /// The inside of each `loc(...)`.
    location: String,
    /// In a helper, the parameters that say where the statement is.
    callers_place: Option<[Typed; 2]>,
    text: String,
}

#[derive(Clone)]
pub struct Typed {
    pub value: String,
    pub ty: String,
}

impl Typed {
    pub fn new(value: impl Into<String>, ty: impl Display) -> Self {
        Self {
            value: value.into(),
            ty: ty.to_string(),
        }
    }
}

/// A loop from 1 to `last`.
pub struct Loop<'l> {
    pub last: &'l str,
    pub step: usize,
    pub unrolling: Unrolling,
}

#[derive(Clone, Copy)]
pub enum Unrolling {
    /// LLVM unrolls and vectorises as it likes.
    Free,
    /// On few iterations, the set-up of an unrolled or vector loop costs more than it saves.
    Never,
    /// For a body so short that it would wait for the loop's branch.
    ByFour,
}

impl<'s, 'a> Builder<'s, 'a> {
    pub fn new(symbols: &'s mut Symbols<'a>, compiler: Compiler, location: Location) -> Self {
        Self {
            symbols,
            compiler,
            location: location.0.to_owned(),
            callers_place: None,
            text: String::new(),
        }
    }

    /// Line 0 tells a debugger that code belongs to no one statement.
    pub fn for_helper(&mut self, callers_place: [Typed; 2]) -> Builder<'_, 'a> {
        let location = format!("\"{}\":0:0", Location(&self.location).place().0);
        Builder {
            callers_place: Some(callers_place),
            ..Builder::new(self.symbols, self.compiler, Location(&location))
        }
    }

    /// A name for a value. flang's own are numbers and `%argN`.
    pub fn fresh_name(&mut self) -> String {
        self.symbols.names += 1;
        format!("%fm{}", self.symbols.names)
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
        let _ = writeln!(self.text, "{operation} loc({})", self.location);
    }

    pub fn value(&mut self, operation: impl Display) -> String {
        let name = self.fresh_name();
        self.effect(format_args!("{name} = {operation}"));
        name
    }

    pub fn values<const N: usize>(&mut self, operation: impl Display) -> [String; N] {
        let names = [(); N].map(|()| self.fresh_name());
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

    /// An operation of the `arith` dialect on two indices.
    pub fn on_indices(&mut self, operation: &str, left: &str, right: &str) -> String {
        self.value(format_args!("arith.{operation} {left}, {right} : index"))
    }

    pub fn select(&mut self, condition: &str, [yes, no]: [&str; 2], ty: &str) -> String {
        self.value(format_args!("arith.select {condition}, {yes}, {no} : {ty}"))
    }

    /// Compares two indices.
    pub fn compare(&mut self, predicate: &str, left: &str, right: &str) -> String {
        self.value(format_args!(
            "arith.cmpi {predicate}, {left}, {right} : index"
        ))
    }

    /// One comparison of an index.
    pub fn is_between(&mut self, value: &str, range: RangeInclusive<u64>) -> String {
        let [least, room] = [*range.start(), range.end() - range.start()].map(|x| self.index(x));
        let above = self.on_indices("subi", value, &least);
        self.compare("ule", &above, &room)
    }

    pub fn all(&mut self, conditions: &[String]) -> String {
        let always = self.value("arith.constant true");
        conditions.iter().fold(always, |so_far, next| {
            self.value(format_args!("arith.andi {so_far}, {next} : i1"))
        })
    }

    pub fn any(&mut self, conditions: &[String]) -> String {
        let never = self.value("arith.constant false");
        conditions.iter().fold(never, |so_far, next| {
            self.value(format_args!("arith.ori {so_far}, {next} : i1"))
        })
    }

    /// False too if one of up to three factors is 0, or so large that the product could overflow.
    pub fn product_is_at_most(&mut self, factors: &[String], limit: u64) -> String {
        let [one, mut bits, limit, safe] = [1, 0, limit, 1 << 20].map(|value| self.index(value));
        let mut product = one.clone();
        for factor in factors {
            let below = self.on_indices("subi", factor, &one);
            bits = self.on_indices("ori", &bits, &below);
            product = self.on_indices("muli", &product, factor);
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
        let usual = [Typed::new(usual, ty)];
        self.choose_all(condition, &usual, |code| vec![make(code)])
            .remove(0)
    }

    pub fn choose_all(
        &mut self,
        condition: &str,
        usual: &[Typed],
        make: impl FnOnce(&mut Self) -> Vec<String>,
    ) -> Vec<String> {
        let names: Vec<_> = usual.iter().map(|_| self.fresh_name()).collect();
        let (results, (values, types)) = (names.join(", "), lists(usual));
        self.open(format_args!(
            "{results} = fir.if {condition} -> ({types}) {{"
        ));
        self.effect(format_args!("fir.result {values} : {types}"));
        self.open("} else {");
        let others = make(self).join(", ");
        self.effect(format_args!("fir.result {others} : {types}"));
        self.effect("}");
        names
    }

    pub fn branch(
        &mut self,
        condition: &str,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        self.open(format_args!("fir.if {condition} {{"));
        then(self);
        self.open("} else {");
        otherwise(self);
        self.effect("}");
    }

    /// Runs `then` for the first case whose `test` holds.
    pub fn first_of<Case>(
        &mut self,
        cases: &[Case],
        test: impl Fn(&mut Self, &Case) -> String,
        then: impl Fn(&mut Self, &Case),
        otherwise: impl FnOnce(&mut Self),
    ) {
        for case in cases {
            let holds = test(self, case);
            self.open(format_args!("fir.if {holds} {{"));
            then(self, case);
            self.open("} else {");
        }
        otherwise(self);
        for _ in cases {
            self.effect("}");
        }
    }

    pub fn unless(&mut self, condition: &str, body: impl FnOnce(&mut Self)) {
        self.branch(condition, |_| {}, body);
    }

    pub fn repeat(&mut self, range: &Loop, body: impl FnOnce(&mut Self, &str)) {
        self.fold(range, &[], |code, subscript, _| {
            body(code, subscript);
            Vec::new()
        });
    }

    /// A loop that hands values from each iteration to the next, and gives the last ones.
    pub fn fold(
        &mut self,
        range: &Loop,
        starts: &[Typed],
        body: impl FnOnce(&mut Self, &str, &[String]) -> Vec<String>,
    ) -> Vec<String> {
        let bounds = [self.index(1), range.last.to_owned(), self.index(range.step)];
        let bounds = bounds.map(|bound| Typed::new(bound, "index"));
        let (operands, operand_types) = lists(&[&bounds, starts].concat());
        let (subscript, types) = (self.fresh_name(), lists(starts).1);
        let [carried, results]: [Vec<_>; 2] =
            [(); 2].map(|()| starts.iter().map(|_| self.fresh_name()).collect());
        let pairs = carried.iter().zip(starts);
        let arguments = pairs.map(|(name, start)| format!(", {name}: {} loc(unknown)", start.ty));
        let hint = |unroll: &str| {
            format!(
                "loopAnnotation = #llvm.loop_annotation<vectorize = <disable = true>, unroll = <{unroll}>>, "
            )
        };
        let hints = match range.unrolling {
            Unrolling::Free => String::new(),
            Unrolling::Never => hint("disable = true"),
            Unrolling::ByFour => hint("count = 4 : i32"),
        };
        self.open(format_args!(
            "{}{}\"fir.do_loop\"({operands}) <{{{hints}operandSegmentSizes = array<i32: 1, 1, 1, 0, {}>}}> ({{\n\
             ^bb0({subscript}: index loc(unknown){}):",
            results.join(", "),
            if starts.is_empty() { "" } else { " = " },
            starts.len(),
            arguments.collect::<String>(),
        ));
        let next = body(self, &subscript, &carried).join(", ");
        self.effect(format_args!("\"fir.result\"({next}) : ({types}) -> ()"));
        self.effect(format_args!("}}) : ({operand_types}) -> ({types})"));
        results
    }

    /// Calls a function from outside the module, whatever types it was declared with.
    pub fn call(
        &mut self,
        name: &'static str,
        arguments: &[Typed],
        result: Option<&str>,
    ) -> String {
        let (values, types) = lists(arguments);
        // As MLIR prints it, so that equal types are equal text.
        let ty = format!("({types}) -> {}", result.unwrap_or("()"));
        let declared = self.symbols.declare(name, &ty);
        let mut callee = format!("@{name}");
        if declared != ty {
            let address = self.value(format_args!("fir.address_of({callee}) : {declared}"));
            callee = self.convert(&address, declared, format_args!("({ty})"));
        }
        self.perform(format_args!("fir.call {callee}({values}) : {ty}"), result)
    }

    /// An operation that has a value only if it has a `result` type.
    pub fn perform(&mut self, operation: impl Display, result: Option<&str>) -> String {
        if result.is_some() {
            return self.value(operation);
        }
        self.effect(operation);
        String::new()
    }

    /// A `!fir.shape`.
    pub fn shape(&mut self, extents: &[String]) -> Typed {
        let ty = format!("!fir.shape<{}>", extents.len());
        let (values, types) = (extents.join(", "), vec!["index"; extents.len()].join(", "));
        let value = self.value(format_args!("fir.shape {values} : ({types}) -> {ty}"));
        Typed { value, ty }
    }

    /// The extent of one dimension of a descriptor, and its stride in bytes.
    pub fn dimension(&mut self, descriptor: &str, ty: &str, dimension: usize) -> [String; 2] {
        let dimension = self.index(dimension);
        let [_, extent, stride] = self.values(format_args!(
            "fir.box_dims {descriptor}, {dimension} : ({ty}, index) -> (index, index, index)"
        ));
        [extent, stride]
    }

    pub fn pointer(&mut self, address: &str, ty: impl Display) -> Typed {
        Typed::new(self.convert(address, ty, POINTER), POINTER)
    }

    pub fn null(&mut self) -> Typed {
        Typed::new(self.value(format_args!("fir.zero_bits {POINTER}")), POINTER)
    }

    pub fn c_string(&mut self, escaped: &str) -> Typed {
        let (symbol, ty) = self.symbols.string(escaped);
        let address = self.value(format_args!("fir.address_of({symbol}) : !fir.ref<{ty}>"));
        self.pointer(&address, format_args!("!fir.ref<{ty}>"))
    }

    pub fn c_int(&mut self, value: u32) -> Typed {
        Typed::new(self.constant(value, "i32"), "i32")
    }

    /// The two arguments that name the source location.
    pub fn file_and_line(&mut self) -> [Typed; 2] {
        let (file, line) = Location(&self.location).place();
        let file = file.to_owned();
        let given = self.callers_place.clone();
        given.unwrap_or_else(|| [self.c_string(&file), self.c_int(line)])
    }
}

/// The values and their types, each separated by commas.
pub fn lists(items: &[Typed]) -> (String, String) {
    let (values, types): (Vec<_>, Vec<_>) = items.iter().map(|x| (&*x.value, &*x.ty)).unzip();
    (values.join(", "), types.join(", "))
}
