//! The C source of the entry points that one Fortran source needs.

use crate::job::FrontEnd;
use std::ffi::{OsStr, OsString};

/// libgfortran's MATMULs have this name, and then a suffix for the result's type.
pub const PREFIX: &str = "_gfortran_matmul_";

/// An entry point calls this if gfortran gives it an operand that it cannot find.
pub const NEEDS_OWN_LOOPS: &str = "fmatmul_needs_gfortrans_loops";

/// GCC inlines only between functions that agree on the machine and on the rules of arithmetic.
/// These start the names of such options, after `-f` or `-fno-`.
const SHARED_FLAGS: [&str; 24] = [
    "PI",
    "pi",
    "cf-protection",
    "omit-frame-pointer",
    "wrapv",
    "trapv",
    "strict-overflow",
    "exceptions",
    "non-call-exceptions",
    "pcc-struct-return",
    "reg-struct-return",
    "fast-math",
    "unsafe-math",
    "finite-math",
    "associative-math",
    "reciprocal-math",
    "rounding-math",
    "trapping-math",
    "math-errno",
    "signaling-nans",
    "signed-zeros",
    "cx-",
    "fp-",
    "excess-precision",
];

/// Each suffix with its category and C type. Other calls stay calls: beside arithmetic in software,
/// as of real(16), a call costs little.
const TYPES: [(&str, &str, &str); 14] = [
    ("i1", "INTEGER", "signed char"),
    ("i2", "INTEGER", "short"),
    ("i4", "INTEGER", "int"),
    ("i8", "INTEGER", "long"),
    ("i16", "INTEGER", "__int128"),
    ("r4", "REAL", "float"),
    ("r8", "REAL", "double"),
    ("r10", "REAL", "long double"),
    ("c4", "COMPLEX", "float"),
    ("c8", "COMPLEX", "double"),
    ("c10", "COMPLEX", "long double"),
    ("l4", "LOGICAL", "int"),
    ("l8", "LOGICAL", "long"),
    ("l16", "LOGICAL", "__int128"),
];
const WITH_VECTORS: [&str; 6] = ["i4", "i8", "r4", "r8", "c4", "c8"];

const FOR_ALL_TYPES: &str = concat!(
    include_str!("descriptor.h"),
    include_str!("shape.h"),
    include_str!("way.h")
);
const FOR_EACH_TYPE: &str = concat!(
    include_str!("kernels.h"),
    include_str!("vectors.h"),
    include_str!("multiply.h"),
    include_str!("helpers.h"),
    include_str!("entry_point.h")
);

/// For the C compiler. What it inlines is optimised with the caller's options; the rest stays small.
pub fn options(job: &FrontEnd) -> Vec<&OsStr> {
    let is_fast = job.level().is_some_and(|level| level == "-Ofast");
    // Fortran's defaults. GCC drops the last unless the user has given up traps and signed zeros.
    let fortran = [
        "-fcx-fortran-rules",
        "-fno-math-errno",
        "-fassociative-math",
    ];
    let own = [
        "-O2",
        "-fno-tree-vectorize",
        "-std=gnu11",
        "-nostdinc",
        "-w",
    ];
    let fixed = fortran
        .into_iter()
        .chain(own)
        .chain(is_fast.then_some("-ffast-math"));

    let mut prefixes = vec![String::from("-m")];
    prefixes.extend(
        SHARED_FLAGS
            .iter()
            .flat_map(|name| [format!("-f{name}"), format!("-fno-{name}")]),
    );
    let shared = job
        .starting_with(&prefixes)
        .into_iter()
        .map(OsString::as_os_str);
    fixed.map(OsStr::new).chain(shared).collect()
}

/// The entry points among `symbols`, or `None` if there is none. Debuggers show its name as `<fmatmul>`.
pub fn source(symbols: &[String]) -> Option<String> {
    let is_called = |suffix| symbols.contains(&format!("{PREFIX}{suffix}"));
    let mut types = TYPES
        .iter()
        .filter(|(suffix, ..)| is_called(suffix))
        .peekable();
    types.peek()?;
    let mut text = format!("#line 1 \"<fmatmul>\"\n{FOR_ALL_TYPES}");
    for (suffix, category, scalar) in types {
        let has_vectors = if WITH_VECTORS.contains(suffix) {
            "1"
        } else {
            "0"
        };
        let macros = [
            ("SUFFIX", *suffix),
            ("CATEGORY", category),
            ("SCALAR", scalar),
            ("KIND", &suffix[1..]),
            ("HAS_VECTORS", has_vectors),
        ];
        for (name, value) in macros {
            text += &format!("#undef {name}\n#define {name} {value}\n");
        }
        text += FOR_EACH_TYPE;
    }
    Some(text)
}
