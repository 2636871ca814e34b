//! Several copies of fmatmul in one process, in libraries that come and go.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::support::{Flang, OPENMP, Run, c_compiler, installed, repository, scratch};

/// A folder with the hosts and the libraries, which were built in another one.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let (build, dir) = (scratch(), scratch().keep());
    let source = |name| repository("fortran-tests/host").join(name);
    let flang = || Flang::V22.wrapped().dir(&build).args(["-O2", "-fPIC"]);
    for name in ["plugin_host.c", "plugin_hooks.c"] {
        let compile = c_compiler().dir(&build).args(["-fPIC", "-c"]);
        compile.arg(source(name)).succeeds();
    }
    let script = "{ global: square; square_in_region; local: *; };";
    std::fs::write(build.path().join("exports"), script).unwrap();
    let hidden = ["-Wl,--version-script=exports,--gc-sections,--strip-all"];
    for (name, flags) in [
        ("one.so", &[][..]),
        ("hidden.so", &hidden),
        ("openmp.so", &OPENMP),
    ] {
        let link = flang().args(["-shared", "plugin_hooks.o", "-o", name]);
        link.arg(source("plugin.f90")).args(flags).succeeds();
        std::fs::copy(build.path().join(name), dir.join(name)).unwrap();
    }
    let text = std::fs::read_to_string(source("plugin.f90")).unwrap();
    let complex = text
        .replace("real(8)", "complex(4)")
        .replace("2d0", "(2.0, 0.0)");
    std::fs::write(build.path().join("complex.f90"), complex).unwrap();
    let link = flang().args(["-shared", "plugin_hooks.o", "complex.f90", "-o"]);
    link.arg(dir.join("complex.so")).succeeds();
    std::fs::copy(dir.join("one.so"), dir.join("two.so")).unwrap();
    let bare = c_compiler().dir(&build).args(["plugin_host.o", "-o"]);
    bare.arg(dir.join("host")).succeeds();
    let with_products = flang().arg("plugin_host.o").arg(source("plugin.f90"));
    with_products
        .arg("-o")
        .arg(dir.join("fortran_host"))
        .succeeds();
    dir
});

/// A run of `plugin_host.c`, with a budget of two threads.
fn script(host: &str, words: &str) -> Run {
    let run = Run::new(BUILT.join(host))
        .dir(&*BUILT)
        .args(words.split(' '));
    run.envs(&[("FMATMUL_NUM_THREADS", "2"), ("FMATMUL_BLAS", "none")])
}

/// Passes with and without the profile, which must hold this many calls.
#[track_caller]
fn assert_calls(run: impl Fn() -> Run, calls: u64) {
    run().outcome().assert_passed();
    assert_eq!(run().passes().calls(), calls);
}

#[test]
fn memory_is_flat_while_a_library_is_reloaded() {
    assert_calls(|| script("host", "reload=./one.so threads=2"), 60);
    assert_calls(
        || script("host", "open=./one.so reload=./hidden.so threads=2"),
        60,
    );
}

#[test]
fn libraries_share_one_pool_and_one_profile() {
    for words in [
        "open=./one.so call=square open=./two.so call=square",
        "open=./hidden.so call=square open=./one.so call=square",
        "open=./one.so call=square close open=./hidden.so call=square fork close",
        "open=./two.so open=./one.so call=square open=./two.so call=square close close",
    ] {
        assert_calls(|| script("host", &format!("{words} threads=2")), 2);
    }
}

#[test]
fn libraries_share_them_with_the_executable_and_with_a_preloaded_copy() {
    let words = "open=./hidden.so call=square own close gone=./hidden.so own threads=2";
    assert_calls(|| script("fortran_host", words), 3);
    let words =
        "open=./hidden.so call=square close gone=./hidden.so open=./one.so call=square threads=2";
    assert_calls(
        || script("host", words).env("LD_PRELOAD", installed("lib/libfmatmul.so")),
        2,
    );
}

#[test]
fn an_owner_with_only_the_tiles_for_real8_borrows_the_others() {
    let words =
        "own open=./complex.so call=square close own open=./complex.so call=square threads=2";
    assert_calls(|| script("fortran_host", words), 4);
    let words = "open=./hidden.so call=square open=./complex.so call=square fork threads=2";
    assert_calls(|| script("host", words), 2);
}

#[test]
fn small_products_of_every_library_reach_the_profile() {
    let thrice = "call=square call=square call=square";
    let words = format!(
        "size=12 open=./one.so {thrice} close open=./hidden.so {thrice} close gone=./hidden.so"
    );
    assert_calls(|| script("host", &words), 6);
}

#[test]
fn a_library_with_only_small_products_can_be_unloaded() {
    let words = "size=12 open=./one.so call=square close gone=./one.so";
    script("host", words).outcome().assert_passed();
}

#[test]
fn the_owner_knows_of_another_librarys_parallel_region() {
    let words =
        "open=./one.so open=./openmp.so call=square_in_region threads=2 call=square threads=3";
    assert_calls(|| script("host", words), 3);
}

#[test]
fn constructors_and_destructors_may_multiply() {
    let words = "open=./one.so close open=./openmp.so open=./hidden.so close";
    assert_calls(|| script("host", words).env("PRODUCT_AT_LOAD", "1"), 3);
    // These threads work for one that holds the loader's lock.
    assert_calls(
        || script("host", "open=./openmp.so").env("REGION_AT_LOAD", "1"),
        2,
    );
    let run = script("host", words).env("THREAD_AT_LOAD", "1");
    run.outcome().assert_passed();
    let run = script("host", "open=./one.so close threads=1").env("PRODUCT_AT_UNLOAD", "1");
    run.outcome().assert_passed();
}

#[test]
fn the_process_ends_with_the_programs_last_thread() {
    for (words, calls) in [
        ("call=square threads=2 leave", 1),
        ("thread leave", 1),
        ("call=square thread leave", 2),
        ("call=square later leave", 2),
        ("call=square open=./two.so call=square leave", 2),
    ] {
        assert_calls(|| script("host", &format!("open=./one.so {words}")), calls);
    }
}
