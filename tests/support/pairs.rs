//! Puts together the program of `fortran-tests/pairs/`, which multiplies pairs of types.

use std::fmt::{self, Write};
use std::path::Path;

use super::{Program, scratch};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Integer,
    Real,
    Complex,
    Unsigned,
    Logical,
}
use Category::*;

#[derive(Clone, Copy, PartialEq)]
pub struct Type(pub Category, pub u8);

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}({})", format!("{:?}", self.0).to_lowercase(), self.1)
    }
}

impl Type {
    fn module(self) -> String {
        format!("of_{:?}_{}", self.0, self.1)
    }

    /// Fortran's type for a product, where there is one.
    fn times(self, other: Self) -> Option<Self> {
        let (Self(low, low_kind), Self(high, high_kind)) = match self.0 <= other.0 {
            true => (self, other),
            false => (other, self),
        };
        match (low, high) {
            (Integer, Real | Complex) => Some(Self(high, high_kind)),
            _ if low == high || high == Complex => Some(Self(high, low_kind.max(high_kind))),
            _ => None,
        }
    }
}

/// One type for each kind of each category.
pub fn types_of(kinds: [(Category, &[u8]); 5]) -> Vec<Type> {
    let with_kinds = |(category, kinds): (_, &[u8])| {
        Vec::from_iter(kinds.iter().map(|&kind| Type(category, kind)))
    };
    kinds.into_iter().flat_map(with_kinds).collect()
}

/// The operands' types and the result's, for each pair that has a product.
pub fn pairs_of(types: &[Type]) -> Vec<[Type; 3]> {
    let with = |&x: &Type| types.iter().filter_map(move |&y| Some([x, y, x.times(y)?]));
    types.iter().flat_map(with).collect()
}

fn include(source: &mut String, file: &str, macros: &[(&str, String)]) {
    for (name, value) in macros {
        writeln!(source, "#undef {name}\n#define {name} {value}").unwrap();
    }
    writeln!(source, "#include \"pairs/{file}\"").unwrap();
}

/// Writes the source, and has `build` compile it.
pub fn pairs_program(
    types: &[Type],
    pairs: &[[Type; 3]],
    build: impl FnOnce(&Path) -> Program,
) -> Program {
    let (mut source, mut uses, mut calls) = (String::new(), String::new(), String::new());
    include(&mut source, "trial.inc", &[]);
    for element in types {
        let module = element.module();
        writeln!(uses, "use {module}, only: prepare_{module} => prepare").unwrap();
        writeln!(calls, "call prepare_{module}()").unwrap();
        let category = format!("IS_{:?}", element.0).to_uppercase();
        let macros = [
            ("OPERANDS", module),
            ("ELEMENT", element.to_string()),
            ("CATEGORY", category),
        ];
        include(&mut source, "operands.inc", &macros);
    }
    for (number, [x, y, c]) in pairs.iter().enumerate() {
        writeln!(calls, "call pair_{number}()").unwrap();
        let macros = [
            ("PAIR_ROUTINE", format!("pair_{number}")),
            ("PAIR_NAME", format!("'{x} by {y}'")),
            ("X_OPERANDS", x.module()),
            ("Y_OPERANDS", y.module()),
            ("C_OPERANDS", c.module()),
        ];
        include(&mut source, "pair.inc", &macros);
    }
    source += &format!(
        "use trial\n{uses}do i = 1, trial_count\ncall begin_trial(i)\n{calls}end do\ncall pass()\nend\n"
    );
    let dir = scratch();
    let path = dir.path().join("pairs.F90");
    std::fs::write(&path, source).unwrap();
    build(&path)
}
