//! Which of the Fortran files in an object or a program went through a wrapper.
//!
//! A symbol table has a file symbol for each object, followed by that object's local symbols. The
//! wrappers leave their mark there.

use crate::names::Compiler;
use object::{File, Object, ObjectSection, ObjectSymbol, ReadRef, SymbolKind};

/// flang gives every file this name.
const FLANG_FILE: &str = "FIRModule";
const WRAPPER_MARKS: [&str; 2] = ["fmatmul.f", "fmatmul_wrapped"];
const FORTRAN_ENDINGS: [&str; 8] = ["f", "for", "ftn", "fpp", "f90", "f95", "f03", "f08"];
/// How the names of libgfortran's own Fortran files start.
const LIBGFORTRAN_FILES: [&str; 5] = ["_", "ieee_", "selected_", "misc_specifics", "f2c_specifics"];
const FIRST_INLINING_FLANG: u32 = 20;

#[derive(Default)]
pub struct Sources {
    pub any_wrapped: bool,
    /// The files without a mark.
    pub plain: Vec<PlainSource>,
}

#[derive(Clone, PartialEq)]
pub struct PlainSource {
    pub compiler: Compiler,
    pub name: Option<String>,
    /// An older flang always calls its runtime, and so needs no wrapper.
    pub may_inline: bool,
}

impl Sources {
    pub fn of<'a>(file: &File<'a, impl ReadRef<'a>>) -> Self {
        let flang_inlines = flang_version(file).is_some_and(|v| v >= FIRST_INLINING_FLANG);
        let mut sources = Self::default();
        let mut current = None;
        for symbol in file.symbols().filter(ObjectSymbol::is_local) {
            let name = symbol.name().unwrap_or_default();
            if symbol.kind() == SymbolKind::File {
                sources.plain.extend(current);
                current = fortran_source(name, flang_inlines);
            }
            if WRAPPER_MARKS.contains(&name) {
                (sources.any_wrapped, current) = (true, None);
            }
        }
        sources.plain.extend(current);
        sources
    }
}

fn fortran_source(name: &str, flang_inlines: bool) -> Option<PlainSource> {
    if name == FLANG_FILE {
        return Some(PlainSource {
            compiler: Compiler::Flang,
            name: None,
            may_inline: flang_inlines,
        });
    }
    let ending = name.rsplit_once('.')?.1.to_lowercase();
    let is_runtime = LIBGFORTRAN_FILES.iter().any(|own| name.starts_with(own));
    (FORTRAN_ENDINGS.contains(&ending.as_str()) && !is_runtime).then(|| PlainSource {
        compiler: Compiler::Gfortran,
        name: Some(name.to_owned()),
        may_inline: true,
    })
}

/// flang 19 and older leave no comment.
fn flang_version<'a>(file: &File<'a, impl ReadRef<'a>>) -> Option<u32> {
    let comments = String::from_utf8_lossy(file.section_by_name(".comment")?.data().ok()?);
    let versions = comments.split("flang version ").skip(1);
    versions
        .filter_map(|text| text.split('.').next()?.parse().ok())
        .max()
}
