//! How the module reaches a build: from the wrappers, CMake and fpm.

use crate::compiler::{FLANG, Fortran, GFORTRAN};
use crate::machine::Machine;
use crate::support::{Flang, Outcome, Run, prefix, repository, scratch};
use tempfile::TempDir;

/// Runs a line of shell in a copy of `project/`. `FC` is the wrapper, and `PLAIN` its compiler.
fn shell(fortran: Fortran, line: &str) -> (TempDir, Outcome) {
    let folder = scratch();
    let script = format!("cp -R \"$PROJECT\"/. .; {line}");
    let shell = Run::new("sh").args(["-ec", &script]).dir(&folder);
    let shell = shell
        .env("PROJECT", repository("tests/interface/project"))
        .env("PREFIX", prefix())
        .env("FC", fortran.wrapper())
        .env("PLAIN", fortran.program());
    (folder, fortran.configure(shell).outcome())
}

#[track_caller]
fn assert_builds(fortran: Fortran, line: &str, program: &str) {
    let (folder, outcome) = shell(fortran, line);
    assert!(outcome.status.success(), "{outcome}");
    let run = Machine::Plain.hosts(Run::new(folder.path().join(program)));
    let (outcome, profile) = run.profiled();
    assert_eq!((outcome.stdout.as_str(), profile.calls()), ("96\n", 2));
}

#[test]
fn the_wrappers_serve_separate_steps_and_libraries() {
    let line = "$FC -O2 -fPIC -c src/layer.f90; $FC -c app/main.f90
        $FC main.o layer.o -o objects
        ar rc liball.a main.o layer.o; $FC -L. -lall -o archive
        $FC -shared layer.o -o liblayer.so; $FC main.o \"$PWD/liblayer.so\" -o shared
        $FC -O2 -flto -c src/layer.f90 app/main.f90; $FC -flto main.o layer.o -o whole
        for program in objects archive shared whole; do test \"$(./$program)\" = 96; done";
    for fortran in [FLANG, GFORTRAN] {
        assert_builds(fortran, line, "shared");
    }
}

#[test]
fn default_kinds_do_not_matter() {
    let line = "$FC -fdefault-integer-8 -fdefault-real-8 src/layer.f90 app/main.f90";
    for fortran in [FLANG, GFORTRAN] {
        assert_builds(fortran, line, "a.out");
    }
}

#[test]
fn parallel_first_uses_need_no_home() {
    let line = "unset XDG_CACHE_HOME; touch file; export HOME=$PWD/file TMPDIR=$PWD; mkdir other
        $FC -c src/layer.f90 -J other -o other/layer.o & $FC -c src/layer.f90; wait $!
        ls fmatmul-modules-*/*/fmatmul.mod; $FC app/main.f90 layer.o";
    assert_builds(GFORTRAN, line, "a.out");
}

#[test]
fn other_programs_do_not_pay_for_the_module() {
    let line = "export XDG_CACHE_HOME=$PWD/cache; echo 'print *, 1; end' >p.f90
        $FC -c p.f90; $FC p.o; test ! -e cache";
    for fortran in [FLANG, GFORTRAN] {
        let (_, outcome) = shell(fortran, line);
        assert!(outcome.status.success(), "{outcome}");
    }
}

#[test]
fn a_users_own_module_of_that_name_comes_first() {
    let line = "echo 'module fmatmul; integer :: own = 7; end' >m.f90; mkdir mods
        echo \"use fmatmul; print '(i0)', own; end\" >p.f90
        $FC -J mods m.f90 p.f90; ./a.out; $FC m.f90 p.f90; ./a.out";
    for fortran in [FLANG, GFORTRAN] {
        let (_, outcome) = shell(fortran, line);
        assert_eq!(outcome.stdout, "7\n7\n", "{outcome}");
    }
}

#[test]
fn a_compiler_that_is_too_old_is_named_as_the_cause() {
    let (_, outcome) = shell(Fortran::Flang(Flang::V16), "$FC -c src/layer.f90");
    let is_told = outcome.stderr.contains("cannot compile the module fmatmul");
    assert!(is_told && !outcome.status.success(), "{outcome}");
}

#[test]
fn cmake_gets_it_from_the_wrapper_or_the_package() {
    let build = |options: &str| format!("{options} -B build; cmake --build build");
    assert_builds(FLANG, &build("cmake -G Ninja"), "build/main");
    let package = "FC=$PLAIN CMAKE_PREFIX_PATH=$PREFIX cmake -DWITH_PACKAGE=1";
    assert_builds(
        GFORTRAN,
        &build(&format!("{package} -G Ninja")),
        "build/main",
    );
    assert_builds(Fortran::Flang(Flang::V19), &build(package), "build/main");
}

#[test]
fn fpm_gets_it_from_the_wrapper_or_as_a_dependency() {
    let wrapped = r#"printf 'name = "main"\nbuild.external-modules = "fmatmul"\n' >fpm.toml
        fpm install --prefix out --compiler "$FC""#;
    assert_builds(GFORTRAN, wrapped, "out/bin/main");
    let plain = r#"ln -s "$PREFIX/share/fmatmul/fortran" module
        printf 'name = "main"\ndependencies.fmatmul.path = "module"\n' >fpm.toml
        fpm install --prefix out --compiler gfortran --link-flag "$PREFIX/lib/fmatmul.o""#;
    assert_builds(GFORTRAN, plain, "out/bin/main");
}
