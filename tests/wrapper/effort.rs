//! Which way a small product takes, where all give the same result. The count of instructions tells them apart,
//! and is the same in every run.

#![cfg(target_arch = "x86_64")]

use crate::folder::Folder;
use crate::support::Flang::V22;

fn options(element: &str) -> String {
    format!("-O3 -march=haswell -DELEMENT={element} effort.F90 main.f90")
}

fn built(element: &str) -> Folder {
    let folder = Folder::with_program("effort.F90");
    folder.write("main.f90", include_str!("programs/effort_main.f90"));
    folder.build(V22, &options(element));
    folder
}

/// Each limit is a multiple of plain flang's count, which the general way exceeds.
#[test]
fn thin_products_of_run_time_shape_take_their_own_ways() {
    for (way, element, extents, limit) in [
        ("no rows", "integer(4) -DTRANSPOSED", "0,5,1", 1.1),
        ("brief loops", "integer(1) -DTRANSPOSED", "7,1,1", 1.0),
        ("one dot product", "integer(4) -DTRANSPOSED", "1,100,1", 1.2),
        ("few dot products", "integer(4) -DTRANSPOSED", "3,16,1", 1.7),
        ("a shallow kernel", "integer(2)", "144,1,3", 1.0),
        ("the library, with no plan", "real(4)", "134,7,2", 1.0),
        ("the library, for long bytes", "integer(1)", "280,7,1", 1.0),
        ("the library, down columns", "logical(1)", "40,1,500", 0.5),
    ] {
        let folder = built(element);
        let ours = folder.traced("multiply_", extents, &[]).instructions;
        folder.plain(V22, &options(element)).succeeds();
        let plain = folder.traced("multiply_", extents, &[]).instructions;
        assert!(
            ours > 0.0 && ours <= limit * plain,
            "{way}: {ours} against {plain}"
        );
    }
}

/// Single terms would take several instructions each.
#[test]
fn a_dot_product_of_bytes_ends_in_one_masked_step() {
    let folder = built("integer(1) -DTRANSPOSED");
    let [whole, ragged] =
        ["1,128,1", "1,127,1"].map(|extents| folder.traced("multiply_", extents, &[]).instructions);
    assert!(ragged < 1.2 * whole, "{ragged} against {whole}");
}

#[test]
fn a_thin_logical_product_skips_the_dispatcher() {
    built("logical(1)").assert_takes_shortcuts("600,5,1");
}
