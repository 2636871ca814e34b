//! What the installed libraries export, and each way of linking them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::support::{
    Build, Flang, Gfortran, Link, Program, Run, c_program, installed, repository,
};

fn exports(file: &Path) -> BTreeSet<String> {
    let is_shared = file.extension().is_some_and(|ending| ending == "so");
    let nm = Run::new("nm").args(["--defined-only", "--extern-only", "--format=just-symbols"]);
    let listing = nm
        .arg("--without-symbol-versions")
        .args(is_shared.then_some("-D"))
        .arg(file)
        .succeeds()
        .stdout;
    listing.lines().map(String::from).collect()
}

const LIBRARIES: [&str; 3] = ["lib/libfmatmul.a", "lib/libfmatmul.so", "lib/fmatmul.o"];

#[test]
fn exports_every_matmul_of_the_three_runtimes() {
    // The releases between 16 and 19 have these two, with no suffix.
    let mut wanted = BTreeSet::from(
        ["_FortranAMatmulTranspose", "_FortranAMatmulTransposeDirect"].map(String::from),
    );
    for flang in Flang::ALL {
        let mut names = exports(&flang.runtime());
        names.retain(|name| name.starts_with("_FortranAMatmul"));
        assert!(!names.is_empty(), "{flang:?}");
        wanted.append(&mut names);
    }
    for library in LIBRARIES {
        let missing = &wanted - &exports(&installed(library));
        assert!(missing.is_empty(), "{library} lacks {missing:?}");
    }
}

/// Each MATMUL of each libgfortran, under its own name and the wrapper's. Symbol versions are left out.
fn gfortran_names() -> BTreeSet<String> {
    let runtimes = Gfortran::ALL.map(|gfortran| exports(&gfortran.file("libgfortran.so")));
    let names = runtimes.iter().flatten();
    let names = names.filter(|name| name.starts_with("_gfortran_matmul_"));
    names
        .flat_map(|name| [name.clone(), format!("fmatmul{name}")])
        .collect()
}

#[test]
fn exports_every_matmul_of_libgfortran_with_its_version() {
    let wanted = gfortran_names();
    assert!(wanted.contains("_gfortran_matmul_r8"));
    for library in LIBRARIES {
        let missing = &wanted - &exports(&installed(library));
        assert!(missing.is_empty(), "{library} lacks {missing:?}");
    }
    let nm = Run::new("nm").args(["-D", "--defined-only", "--format=just-symbols"]);
    let listing = nm.arg(installed("lib/libfmatmul.so")).succeeds().stdout;
    // Programs that were linked to the other names ask for no version.
    for name in listing.lines() {
        let version = name.split_once('@').map(|(_, version)| version);
        let wanted = name.starts_with("_gfortran_").then_some("@GFORTRAN_8");
        assert_eq!(version, wanted, "{name}");
    }
}

#[test]
fn exports_nothing_else() {
    let of_gfortran = gfortran_names();
    let interfaces = ["include/fmatmul.h", "fortran/src/fmatmul.F90"];
    let interfaces = interfaces.map(|file| std::fs::read_to_string(repository(file)).unwrap());
    let is_declared = |name: &str| {
        let call = format!("{}(", name.trim_end_matches('_'));
        interfaces.iter().any(|text| text.contains(&call))
    };
    for library in LIBRARIES {
        let mut names = exports(&installed(library));
        names.retain(|name| !is_declared(name));
        names.retain(|name| !name.starts_with("_FortranAMatmul"));
        names.retain(|name| !of_gfortran.contains(name) && name != "GFORTRAN_8");
        // The archive's two objects share these, which no link exports.
        names.retain(|name| !(library.ends_with(".a") && name.starts_with("fmatmul_inner_")));
        let own = [
            "assign",
            "assign_complex4",
            "assign_complex8",
            "assign_real4",
            "assign_real8",
            "borrow",
            "mismatch",
            "return",
            "update",
        ]
        .map(|name| format!("fmatmul_{name}"));
        assert_eq!(Vec::from_iter(names), own, "{library}");
    }
}

#[test]
fn each_library_links_with_each_flang() {
    let path = |path: PathBuf| path.display().to_string();
    let source = path(repository("fortran-tests/linking/one_product.f90"));
    let [archive, _, object] = LIBRARIES.map(|library| path(installed(library)));
    let folder = path(installed("lib"));
    let pkg_config = Run::new("pkg-config").env("PKG_CONFIG_PATH", installed("lib/pkgconfig"));
    let configured = pkg_config.args(["--libs", "fmatmul"]).succeeds().stdout;
    let lines: [Vec<&str>; 5] = [
        vec![&source, &archive],
        vec![&source, "-L", &folder, "-lfmatmul"],
        vec![&source, &object],
        vec![&object, &source],
        [source.as_str()]
            .into_iter()
            .chain(configured.split_whitespace())
            .collect(),
    ];
    for flang in Flang::ALL {
        for line in &lines {
            let program = Program::linked_by(flang.plain().args(flang.link_flags()).args(line));
            let profile = program.run().env("LD_LIBRARY_PATH", &folder).passes();
            assert_eq!(profile.calls(), 2, "{flang:?} {line:?}");
        }
    }
}

#[test]
fn linking_leaves_the_hosts_arithmetic_alone() {
    let source = repository("fortran-tests/linking/host_arithmetic.F90");
    let alone = Build::new(Flang::V19, "-O0", Link::Runtime).program(&[&source], &[]);
    let expected = alone.run().succeeds().stdout;
    assert!(expected.starts_with("T\nT\n"), "{expected}");
    for library in LIBRARIES {
        let program = Program::linked_by(Flang::V19.plain().arg(&source).arg(installed(library)));
        let (outcome, _) = program
            .run()
            .env("LD_LIBRARY_PATH", installed("lib"))
            .profiled();
        assert_eq!(outcome.stdout, expected, "{library}");
    }
}

#[test]
fn c_can_call_all_four_forms_without_flangs_runtime() {
    let program = c_program("four_forms.c");
    for (backend, route) in [
        ("loops", "loops"),
        ("native", "native/packed"),
        ("blas", "blas"),
    ] {
        let profile = program.run().env("FMATMUL_BACKEND", backend).passes();
        assert!(profile.routes().contains(route), "{:?}", profile.routes());
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn code_from_an_earlier_wrapper_links_and_runs() {
    let sources = ["linking/earlier_caller.F90", "linking/earlier_wrapper.ll"];
    for link in [Link::Archive, Link::Wrapper] {
        let program = Build::new(Flang::V22, "-O2", link).program(&sources, &[]);
        let profile = program.run().passes();
        let lines: BTreeSet<_> = profile.sites.iter().map(|site| site.line).collect();
        assert_eq!(lines, [6, 7, 8, 9].into());
    }
}
