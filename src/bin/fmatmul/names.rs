//! What a symbol's name tells about it.

use std::sync::LazyLock;

/// The list from which `scripts/install` makes the library's exports.
const EXPORTS: &str = include_str!("../../door/exports.txt");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compiler {
    Flang,
    Gfortran,
}

impl Compiler {
    pub fn wrapper(self) -> &'static str {
        match self {
            Self::Flang => "fmatmul-flang",
            Self::Gfortran => "fmatmul-gfortran",
        }
    }

    pub fn runtime(self) -> &'static str {
        match self {
            Self::Flang => "flang's runtime",
            Self::Gfortran => "libgfortran",
        }
    }

    /// What it keeps from any library.
    pub fn inlines(self) -> &'static str {
        match self {
            Self::Flang => "flang 20 and later expand MATMUL inline when they optimise.",
            Self::Gfortran => {
                "gfortran expands small and matrix-vector products inline when it optimises."
            }
        }
    }
}

/// Who has a MATMUL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Implementation {
    Fmatmul,
    Runtime(Compiler),
}

/// One family of names that the library exports.
#[derive(Clone, Copy)]
pub struct EntryPoint {
    /// Who chose the name.
    pub origin: Implementation,
    /// Its symbol version in `libfmatmul.so`.
    pub version: Option<&'static str>,
}

pub fn entry_point_of(name: &str) -> Option<EntryPoint> {
    static FAMILIES: LazyLock<Vec<(&str, EntryPoint)>> =
        LazyLock::new(|| EXPORTS.lines().filter_map(parse_family).collect());
    let mut families = FAMILIES.iter();
    families.find_map(|&(start, entry)| name.starts_with(start).then_some(entry))
}

fn parse_family(line: &'static str) -> Option<(&'static str, EntryPoint)> {
    let mut fields = line.split_whitespace();
    let start = fields.next().filter(|&start| start != "#")?;
    let origin = match fields.next()? {
        "flang" => Implementation::Runtime(Compiler::Flang),
        "gfortran" => Implementation::Runtime(Compiler::Gfortran),
        "fmatmul" => Implementation::Fmatmul,
        _ => return None,
    };
    let version = fields.next();
    Some((start, EntryPoint { origin, version }))
}

/// One of the library's Rust symbols, in either of rustc's manglings.
pub fn is_library_internal(name: &str) -> bool {
    (name.starts_with("_ZN") || name.starts_with("_R")) && name.contains("fmatmul")
}
