//! Thin products of run-time shape, which have helpers in the object, or a shortcut in the library.

use crate::folder::Folder;
use crate::support::Gfortran::{self, Newest, V12};

const STATEMENTS: &str = "__statements_MOD_multiply";
const OUTER: &str = "9,1,1,70,1,2";
const DOTS: &str = "1,16,1,2,100,1";
const ROW_DOTS: &str = "1,16,2,1,40,4";
const EMPTY: &str = "0,0,0,11,0,3";

fn built(gfortran: Gfortran, options: &str, element: &str) -> Folder {
    let folder = Folder::with("thin.F90", include_str!("programs/thin.F90"));
    let category = match element.split_once('(').unwrap().0 {
        "complex" => "COMPLEX_NUMBERS".to_owned(),
        other => other.to_uppercase() + "S",
    };
    let macros = format!("-DELEMENT={element} -D{category}");
    folder.compile(gfortran, &format!("{options} -fwrapv {macros} thin.F90"));
    folder
}

#[test]
fn helpers_are_right_and_take_their_shapes() {
    let both = ["dense_outer_product", "outer_product"];
    let dots = ["dense_dots", "dots"];
    for (turn, (element, suffix, outer, dots)) in [
        ("integer(1)", "i1", &both[..], &dots[..]),
        ("integer(2)", "i2", &both, &dots),
        ("integer(4)", "i4", &both, &dots),
        ("integer(8)", "i8", &both, &dots[1..]),
        ("integer(16)", "i16", &both[1..], &[]),
        ("real(4)", "r4", &both, &dots),
        ("real(8)", "r8", &both, &dots),
        ("complex(4)", "c4", &both, &dots[1..]),
        ("complex(8)", "c8", &both, &[]),
        ("logical(1)", "l4", &both[1..], &["by_early_terms"]),
        ("logical(4)", "l4", &both[1..], &["by_early_terms"]),
    ]
    .into_iter()
    .enumerate()
    {
        let [one, other] = [turn, turn + 1].map(|turn| [V12, Newest][turn % 2]);
        let native = built(one, "-O3 -march=native", element);
        let portable = built(other, "-O2", element);
        for (shapes, helpers) in [
            (OUTER, outer),
            (DOTS, dots),
            (ROW_DOTS, &[]),
            (EMPTY, &["clear"]),
        ] {
            for folder in [&native, &portable] {
                folder.program().arg(shapes).succeeds().assert_passed();
            }
            let called = portable.traced(STATEMENTS, shapes, &[]).functions;
            for helper in helpers {
                let name = format!("{helper}_{suffix}");
                let is_it = |each: &String| each.split('.').next() == Some(&name);
                assert!(called.iter().any(is_it), "{element} {shapes}: no {name}");
            }
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn helpers_stay_inside_the_arrays() {
    for element in [
        "integer(1)",
        "integer(2)",
        "integer(4)",
        "complex(4)",
        "logical(4)",
    ] {
        // valgrind cannot run AVX-512.
        let folder = built(V12, "-O2 -march=haswell", element);
        let dots = if element == "logical(4)" {
            "by_early_terms_"
        } else {
            "dots_"
        };
        for (shapes, helper) in [(OUTER, "outer_product_"), (DOTS, dots)] {
            folder.passes_memcheck(shapes);
            let called = folder.traced(STATEMENTS, shapes, &[]).functions;
            assert!(
                called.iter().any(|name| name.starts_with(helper)),
                "{element}: no {helper}"
            );
        }
    }
}

/// In loops, twice the terms could not take fewer instructions.
#[test]
fn two_by_two_is_written_out() {
    let folder = built(V12, "-O3", "real(8)");
    let [square, half] = ["2,2,2,2,2,2", "2,1,2,2,1,2"]
        .map(|shapes| folder.traced(STATEMENTS, shapes, &[]).instructions);
    assert!(square < half, "{square} against {half}");
}

/// At -O0 every product is a call.
#[test]
fn thin_logical_products_take_a_shortcut_that_reads_only_low_bytes() {
    for element in ["logical(1)", "logical(2)", "logical(4)", "logical(8)"] {
        let folder = built(V12, "-O0", element);
        for shapes in [
            "1,1,1,40,9,5",
            "1,1,1,3,70,2",
            "7,60,5,34,66,6",
            "1,9,16,3,35,17",
            EMPTY,
        ] {
            let run = folder.program().arg(shapes);
            run.again().succeeds().assert_passed();
            run.env("FMATMUL_BACKEND", "loops")
                .succeeds()
                .assert_passed();
        }
        folder.assert_takes_shortcuts("1,1,1,3,20,3");
    }
}
