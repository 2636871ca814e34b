//! The functions and strings that rewritten code refers to, added at the end of the module.

use crate::ir::{Body, unescaped};
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

#[derive(Default)]
pub struct Symbols<'a> {
    /// The first lines of the module's own operations.
    heads: Vec<&'a str>,
    /// Each function's type, and whether it is for us to declare.
    functions: BTreeMap<&'static str, (String, bool)>,
    /// The text of each helper after its name, and its number.
    helpers: HashMap<String, usize>,
    /// Escaped as in MLIR.
    strings: Vec<String>,
    /// How many values have been named.
    pub names: usize,
}

impl<'a> Symbols<'a> {
    pub fn new(items: &[&[&'a str]]) -> Self {
        Self {
            heads: items.iter().map(|item| item[0]).collect(),
            ..Self::default()
        }
    }

    /// The type of a function's declaration: `ty`, unless the module has one already.
    pub fn declare(&mut self, name: &'static str, ty: &str) -> String {
        let in_module = || {
            let mut candidates = self.heads.iter().filter(|head| head.contains(name));
            candidates.find_map(|head| {
                let op = Body::parse(&[head]).ok()?.ops.into_iter().next()?;
                let is_named = op.attribute("sym_name")?.trim_matches('"') == name;
                op.attribute("function_type").filter(|_| is_named)
            })
        };
        let entry = self.functions.entry(name).or_insert_with(|| {
            let found = in_module();
            (found.unwrap_or(ty).to_owned(), found.is_none())
        });
        entry.0.clone()
    }

    /// The symbol of the helper with this text, which is defined once.
    pub fn helper(&mut self, text: String) -> String {
        let next = self.helpers.len();
        helper_symbol(*self.helpers.entry(text).or_insert(next))
    }

    /// The symbol and type of a C string.
    pub fn string(&mut self, escaped: &str) -> (String, String) {
        let known = self.strings.iter().position(|string| string == escaped);
        let index = known.unwrap_or_else(|| {
            self.strings.push(escaped.to_owned());
            self.strings.len() - 1
        });
        (string_symbol(index), string_type(escaped))
    }

    pub fn definitions(&self) -> String {
        let mut text = String::new();
        for (name, (ty, is_ours)) in &self.functions {
            if *is_ours {
                let _ = writeln!(text, "func.func private @{name}{ty} loc(unknown)");
            }
        }
        let helpers: BTreeMap<_, _> = self.helpers.iter().map(|(text, i)| (*i, text)).collect();
        for (index, helper) in helpers {
            let _ = writeln!(text, "func.func private {}{helper}", helper_symbol(index));
        }
        for (index, string) in self.strings.iter().enumerate() {
            let (symbol, ty) = (string_symbol(index), string_type(string));
            let length = c_string_length(string);
            let _ = writeln!(
                text,
                "fir.global internal {symbol} constant : {ty} {{\n\
                 %text = fir.string_lit \"{string}\\00\"({length}) : {ty} loc(unknown)\n\
                 fir.has_value %text : {ty} loc(unknown)\n\
                 }} loc(unknown)"
            );
        }
        text
    }
}

/// `_QQ` marks a name as the compiler's, which keeps it out of the debug information.
fn string_symbol(index: usize) -> String {
    format!("@_QQfmatmulX{index}")
}

fn helper_symbol(index: usize) -> String {
    format!("@_QQfmatmul_helper{index}")
}

fn string_type(escaped: &str) -> String {
    format!("!fir.char<1,{}>", c_string_length(escaped))
}

fn c_string_length(escaped: &str) -> usize {
    unescaped(escaped).len() + 1
}
