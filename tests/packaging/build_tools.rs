//! The build tools that know a compiler by its name or its answers, with nothing changed but `FC`.

use crate::support::Gfortran::{self, Newest, V12};
use crate::support::{Flang, Run, installed};
use crate::{assert_uses_library, project};
use std::path::Path;
use tempfile::TempDir;

/// A copy of the project, and the wrapper to build it with. Any fall-back fails the build.
struct Project {
    folder: TempDir,
    wrapper: &'static str,
    gfortran: Gfortran,
}

impl Project {
    fn new(wrapper: &'static str, gfortran: Gfortran) -> Self {
        let folder = project();
        Self {
            folder,
            wrapper,
            gfortran,
        }
    }

    /// Runs a line of shell in the project, and gives its output.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        let shell = Run::new("sh").args(["-ec", line]).dir(&self.folder);
        shell
            .env("FC", installed(&format!("bin/{}", self.wrapper)))
            .env("FMATMUL_FLANG", Flang::V22.program())
            .env("FMATMUL_GFORTRAN", self.gfortran.program())
            .env("FMATMUL_STRICT", "1")
            .succeeds()
            .stdout
    }

    #[track_caller]
    fn assert_built(&self, program: impl AsRef<Path>) {
        assert_uses_library(&self.folder.path().join(program));
    }
}

#[test]
fn libtool_builds_a_shared_library_under_every_name() {
    let generated = Project::new("fmatmul-flang", V12);
    generated.run("rm Makefile; autoreconf --install");
    for wrapper in [
        "flang-fmatmul",
        "fmatmul-flang",
        "gfortran-fmatmul",
        "fmatmul-gfortran",
    ] {
        let project = Project::new(wrapper, V12);
        let configure = generated.folder.path().join("configure");
        let configure = configure.display();
        project.run(&format!(
            "mkdir build; cd build; '{configure}' -q --prefix=\"$PWD/out\" FCFLAGS=-O2; make install"
        ));
        project.assert_built("build/out/bin/main");
        let exported = project.run("nm -D --defined-only build/out/lib/libalgebra.so.0");
        assert!(exported.contains("count_call"), "{wrapper}: {exported}");
    }
}

#[test]
fn make_takes_the_gfortran_wrapper() {
    let project = Project::new("fmatmul-gfortran", V12);
    project.run("make");
    project.assert_built("main");
}

#[test]
fn cmake_takes_it_for_gfortran_and_learns_of_the_library() {
    for (gfortran, generator) in [(V12, "Unix Makefiles"), (Newest, "Ninja")] {
        let project = Project::new("fmatmul-gfortran", gfortran);
        let log = project.run(&format!(
            "cmake -B build -G '{generator}' -DCMAKE_BUILD_TYPE=Release; cmake --build build"
        ));
        assert!(log.contains("identification is GNU"), "{log}");
        project.assert_built("build/main");
        // What it adds when a C or C++ compiler does the link.
        let implicit = project
            .run("grep IMPLICIT_LINK_LIBRARIES build/CMakeFiles/*/CMakeFortranCompiler.cmake");
        assert!(implicit.contains("libfmatmul.a;gfortran"), "{implicit}");
    }
}

#[test]
fn meson_reads_the_compilers_own_version() {
    let project = Project::new("fmatmul-gfortran", V12);
    let log = project.run("meson setup build; meson compile -C build");
    assert!(log.contains("(gcc 12."), "{log}");
    project.assert_built("build/main");
}

#[test]
fn fpm_takes_it_for_gfortran() {
    let project = Project::new("fmatmul-gfortran", V12);
    let log =
        project.run("fpm install --verbose --profile release --prefix out --compiler \"$FC\"");
    assert!(log.contains("-O3") && !log.contains("<WARN>"), "{log}");
    project.assert_built("out/bin/main");
}

#[test]
fn mpifort_runs_it() {
    let project = Project::new("fmatmul-gfortran", V12);
    project.run("OMPI_FC=$FC mpifort -O2 src/algebra.f90 app/main.f90 -o main");
    project.assert_built("main");
}
