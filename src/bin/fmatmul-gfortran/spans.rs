//! Finds the products on pointers, whose elements may be parts of larger ones (`p => array%part`).
//!
//! Only a descriptor's `span` says how far apart those are. libgfortran ignores it, and so must we in
//! general, since gfortran often leaves it unset in an allocatable. Its own inline loops know which is
//! which. We learn that from the front end's dump of its parse tree.

use crate::entry::PREFIX;
use std::collections::HashMap;

/// Makes the front end print the tree as it will be translated, with the temporaries that it adds.
pub const DUMP_OPTIONS: [&str; 2] = ["-fsyntax-only", "-fdump-fortran-optimized"];

/// For the result and the two operands of all products in a source.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spans([Origin; 3]);

/// What an array may be.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Origin {
    pointer: bool,
    /// Of a pointer. gfortran works out its address without the span.
    section: bool,
    /// One whose span may be unset.
    allocatable: bool,
}

impl Origin {
    fn include(&mut self, other: Self) {
        self.pointer |= other.pointer;
        self.section |= other.section;
        self.allocatable |= other.allocatable;
    }

    fn declared_by(attributes: &str) -> Self {
        let has = |word| attributes.split([' ', '(', ')']).any(|own| own == word);
        Self {
            pointer: has("DIMENSION") && has("POINTER") && !has("CONTIGUOUS"),
            section: false,
            allocatable: has("DIMENSION") && has("ALLOCATABLE"),
        }
    }
}

impl Spans {
    pub fn of(dump: &str) -> Self {
        let (names, mut spans) = (Names::of(dump), Self::default());
        for line in dump.lines() {
            for (at, _) in line.match_indices(PREFIX) {
                let target = line[..at].trim_start().strip_prefix("ASSIGN ");
                if let Some(target) = target.filter(|target| is_balanced(target)) {
                    spans.0[0].include(names.origin(target.trim_end()));
                }
                for (side, operand) in spans.0[1..].iter_mut().zip(arguments(&line[at..])) {
                    side.include(names.origin(operand));
                }
            }
        }
        spans
    }

    pub fn has_pointers(self) -> bool {
        self.0.iter().any(|origin| origin.pointer)
    }

    /// Whether some side has both a span that must be read and one that may be unset.
    pub fn is_ambiguous(self) -> bool {
        self.0
            .iter()
            .any(|origin| origin.pointer && origin.allocatable)
    }

    /// For the entry points: each macro has a bit for each side.
    pub fn macros(self) -> [String; 2] {
        let bits = |is_set: fn(Origin) -> bool| -> u8 {
            (0..)
                .zip(self.0)
                .map(|(side, origin)| u8::from(is_set(origin)) << side)
                .sum()
        };
        [
            format!("-DPOINTER_SIDES={}", bits(|origin| origin.pointer)),
            format!("-DSECTION_SIDES={}", bits(|origin| origin.section)),
        ]
    }
}

/// By procedure and name. Under the procedure "" is every declaration of a name, components included.
struct Names<'a>(HashMap<(&'a str, &'a str), Origin>);

impl<'a> Names<'a> {
    fn of(dump: &'a str) -> Self {
        let (mut names, mut procedure, mut symbol) = (Self(HashMap::new()), "", "");
        let mut associations = Vec::new();
        for line in dump.lines().map(str::trim) {
            if let Some(name) = line.strip_prefix("procedure name = ") {
                procedure = name;
            } else if line.starts_with("symtree: ") {
                // Statements use the second name, the symbol's own.
                symbol = line.split('\'').nth(3).unwrap_or_default();
            } else if line.starts_with("attributes: ") {
                names.declare(procedure, symbol, Origin::declared_by(line));
            } else if let Some(pairs) = line.strip_prefix("ASSOCIATE ") {
                associations.push(pairs);
            } else if let Some((component, rest)) =
                line.strip_prefix('(').and_then(|line| line.split_once(' '))
            {
                names.declare("", component, Origin::declared_by(rest));
            }
        }
        // They read `x = selector y = selector`, and an outer one comes first.
        for pairs in associations {
            let pieces: Vec<_> = pairs.split(" = ").collect();
            for (index, pair) in pieces.windows(2).enumerate() {
                let name = pair[0].rsplit(' ').next().unwrap_or_default();
                let is_last = index + 2 == pieces.len();
                let selector = pair[1].rsplit_once(' ').filter(|_| !is_last);
                let origin = names.origin(selector.map_or(pair[1], |(selector, _)| selector));
                names.declare("", name, origin);
            }
        }
        names
    }

    fn declare(&mut self, procedure: &'a str, name: &'a str, origin: Origin) {
        for scope in [procedure, ""] {
            self.0.entry((scope, name)).or_default().include(origin);
        }
    }

    /// Of `scope:name % part(subscripts)` or `function[[arguments]]`. Other expressions are temporaries.
    fn origin(&self, expression: &str) -> Origin {
        if expression.starts_with("_gfortran_transpose") {
            let inner = arguments(expression).next();
            return inner.map_or_else(Origin::default, |inner| self.origin(inner));
        }
        let mut depth = 0;
        let path: String = expression
            .chars()
            .filter(|&c| nest(&mut depth, c) == 0 && !")]".contains(c))
            .collect();
        let (scope, name) = match path.rsplit_once(" % ") {
            Some((_, part)) => ("", part),
            None => path.rsplit_once(':').unwrap_or(("", &path)),
        };
        let declared = self.0.get(&(scope, name)).or(self.0.get(&("", name)));
        let declared = declared.copied().unwrap_or_default();
        let is_whole = expression.ends_with("(FULL)") || expression.ends_with(']');
        Origin {
            section: declared.section || (declared.pointer && !is_whole),
            allocatable: declared.allocatable && is_whole,
            ..declared
        }
    }
}

/// The depth of brackets after `next`.
fn nest(depth: &mut i32, next: char) -> i32 {
    *depth += i32::from("([".contains(next)) - i32::from(")]".contains(next));
    *depth
}

fn is_balanced(text: &str) -> bool {
    text.chars()
        .fold(0, |mut depth, next| nest(&mut depth, next))
        == 0
}

/// Those of the call `name[[((first) (second))]]` at the start of `text`.
fn arguments(text: &str) -> impl Iterator<Item = &str> {
    let list = text.split_once("[[(").map_or("", |(_, list)| list);
    let (mut depth, mut start) = (0, 0);
    let marks = list
        .char_indices()
        .map(move |(at, next)| (at, next, nest(&mut depth, next)));
    marks
        .take_while(|&(.., depth)| depth >= 0)
        .filter_map(move |mark| {
            match mark {
                (at, '(', 1) => start = at + 1,
                (at, ')', 0) => return Some(&list[start..at]),
                _ => {}
            }
            None
        })
}
