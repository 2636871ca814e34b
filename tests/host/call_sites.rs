//! The profile finds gfortran's call sites, which come with no file or line, in the program's files.

use std::collections::BTreeSet;
use std::path::Path;

use tempfile::TempDir;

use crate::support::{Profile, Run, c_compiler, installed, repository, scratch};

const SOURCE: &str = "fortran-tests/host/call_sites.f90";

/// A folder with `plugin_host.c` as `host`, whose own product is that of `SOURCE`, and `SOURCE` as `sites.so`.
fn build(compiler: impl AsRef<Path>, flags: &[&str]) -> TempDir {
    let dir = scratch();
    let host = repository("fortran-tests/host/plugin_host.c");
    c_compiler().dir(&dir).arg("-c").arg(host).succeeds();
    let fortran = || {
        Run::new(compiler.as_ref())
            .dir(&dir)
            .args(flags)
            .arg(repository(SOURCE))
    };
    fortran().args(["plugin_host.o", "-o", "host"]).succeeds();
    fortran()
        .args(["-fPIC", "-shared", "-o", "sites.so"])
        .succeeds();
    dir
}

/// Runs the executable's copy of the source, and then the library's, which is gone by the end.
fn runs(dir: &TempDir) -> [Run; 2] {
    ["own", "open=./sites.so call=square close gone=./sites.so"].map(|words| {
        let run = Run::new(dir.path().join("host")).dir(dir).arg("size=40");
        run.args(words.split(' '))
            .env("LD_PRELOAD", installed("lib/libfmatmul.so"))
    })
}

#[track_caller]
fn assert_lines(profile: &Profile) {
    let text = std::fs::read_to_string(repository(SOURCE)).unwrap();
    let calls = |line: &str| match line.rsplit("! ").next() {
        Some("once") => Some(1),
        Some("twice") => Some(2),
        _ => None,
    };
    let lines = (1..).zip(text.lines());
    let wanted =
        BTreeSet::from_iter(lines.filter_map(|(number, line)| Some((number, calls(line)?))));
    let found = BTreeSet::from_iter(profile.sites.iter().map(|site| (site.line, site.calls)));
    assert_eq!((found, profile.sites.len()), (wanted, 3), "{profile:?}");
    assert!(
        profile.sites.iter().all(|site| site.file.ends_with(SOURCE)),
        "{profile:?}"
    );
}

#[test]
fn debug_information_gives_file_and_line() {
    for flags in [
        &["-g"][..],
        &["-O3", "-gdwarf-4", "-no-pie"],
        &["-O2", "-g1"],
    ] {
        let dir = build("gfortran", flags);
        for run in runs(&dir) {
            assert_lines(&run.passes());
        }
    }
}

#[test]
fn the_wrappers_inlined_entry_points_do_not_hide_the_statement() {
    for level in ["-O0", "-O2", "-O3"] {
        let dir = build(installed("bin/fmatmul-gfortran"), &[level, "-g"]);
        for run in runs(&dir) {
            assert_lines(&run.passes());
        }
    }
}

#[test]
fn symbols_give_the_function() {
    for flags in [&["-O0"][..], &["-g", "-gz"]] {
        let dir = build("gfortran", flags);
        for (run, file) in runs(&dir).into_iter().zip(["/host", "/sites.so"]) {
            let sites = run.passes().sites;
            assert!(
                sites
                    .iter()
                    .all(|site| site.file.ends_with(file) && site.line == 0)
            );
            let mut found = Vec::from_iter(
                sites
                    .iter()
                    .map(|site| (site.function.as_deref(), site.calls)),
            );
            found.sort();
            let in_module = (Some("__algebra_MOD_in_module"), 2);
            assert_eq!(found, [in_module, in_module, (Some("square"), 1)]);
        }
        let [run, _] = runs(&dir);
        let table = run.env("FMATMUL_PROFILE", "1").succeeds();
        assert!(
            table.stderr.contains(" __algebra_MOD_in_module (/"),
            "{table}"
        );
    }
}

#[test]
fn a_stripped_program_gives_addresses_that_its_debug_information_explains() {
    let dir = build("gfortran", &["-g"]);
    let tool = |name| Run::new(name).dir(&dir);
    tool("cp").args(["host", "host.debug"]).succeeds();
    tool("strip").arg("host").succeeds();
    let [run, _] = runs(&dir);
    let table = run.env("FMATMUL_PROFILE", "1").succeeds().stderr;
    let addresses = table
        .lines()
        .filter_map(|row| Some(row.split_once("/host+")?.1));
    let places = tool("addr2line")
        .args(["-e", "host.debug"])
        .args(addresses)
        .succeeds();
    let source = std::fs::read_to_string(repository(SOURCE)).unwrap();
    let is_product = |place: &&str| {
        let number = place
            .split("call_sites.f90:")
            .nth(1)
            .unwrap()
            .split(' ')
            .next()
            .unwrap();
        source
            .lines()
            .nth(number.parse::<usize>().unwrap() - 1)
            .unwrap()
            .contains("matmul(")
    };
    assert_eq!(
        places.stdout.lines().filter(is_product).count(),
        3,
        "{table}{places}"
    );
}
