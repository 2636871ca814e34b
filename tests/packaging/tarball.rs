//! Make, CMake and fpm, against the tarball of `scripts/package`.

use crate::support::Flang::{self, V19, V22};
use crate::support::{Gfortran, Outcome, Run, repository};
use crate::{assert_uses_library, make_with_wrapper, project, with_cargo_settings};
use std::path::Path;
use std::sync::LazyLock;
use tempfile::TempDir;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub static TARBALL: LazyLock<String> = LazyLock::new(|| {
    let package = with_cargo_settings(Run::new(repository("scripts/package")));
    let made = package.arg(env!("CARGO_TARGET_TMPDIR")).succeeds();
    made.stdout.trim_end().to_owned()
});

/// A fresh copy of the tarball's tree, outside the checkout.
fn unpacked() -> TempDir {
    let folder = TempDir::new().unwrap();
    let tar = Run::new("tar").args(["--strip-components=1", "-xf", &TARBALL]);
    tar.dir(&folder).succeeds();
    folder
}

fn configure(project: &TempDir, compiler: impl AsRef<Path>, flang: Flang) -> Run {
    Run::new("cmake")
        .args(["-B", "build", "-DCMAKE_Fortran_FLAGS=-O3"])
        .env("FC", compiler.as_ref())
        .env("FMATMUL_FLANG", flang.program())
        .dir(project)
}

fn build_and_run(project: &TempDir, flang: Flang) {
    let build = Run::new("cmake").args(["--build", "build"]).dir(project);
    let built = build.env("FMATMUL_FLANG", flang.program()).succeeds();
    assert!(
        built.warnings().is_empty() && !built.stdout.contains("fmatmul:"),
        "{built}"
    );
    assert_uses_library(&project.path().join("build/main"));
}

fn find_package(project: &TempDir, prefix: &TempDir, flang: Flang, version: &str) -> Outcome {
    configure(project, flang.program(), flang)
        .arg(format!("-DWANTED_VERSION={version}"))
        .env("CMAKE_PREFIX_PATH", prefix.path())
        .outcome()
}

#[test]
fn make_needs_only_fc() {
    make_with_wrapper(unpacked().path());
}

#[test]
fn cmake_needs_only_fc() {
    let prefix = unpacked();
    for generator in ["Unix Makefiles", "Ninja"] {
        let project = project();
        let wrapper = prefix.path().join("bin/fmatmul-flang");
        configure(&project, wrapper, V22)
            .args(["-G", generator])
            .succeeds();
        build_and_run(&project, V22);
    }
}

#[test]
fn fpm_needs_only_the_compiler() {
    let (prefix, project) = (unpacked(), project());
    Run::new("fpm")
        .args([
            "install",
            "--profile",
            "release",
            "--prefix",
            "out",
            "--compiler",
        ])
        .arg(prefix.path().join("bin/fmatmul-flang"))
        .env("FMATMUL_FLANG", V22.program())
        .dir(&project)
        .succeeds();
    assert_uses_library(&project.path().join("out/bin/main"));
}

#[test]
fn pkg_config_serves_flang_19() {
    let (prefix, project) = (unpacked(), project());
    let query = Run::new("pkg-config").args(["--libs", "fmatmul"]);
    let query = query.env("PKG_CONFIG_PATH", prefix.path().join("lib/pkgconfig"));
    let flags = query.succeeds().stdout;
    assert!(flags.contains(prefix.path().to_str().unwrap()), "{flags}");
    let settings = [
        format!("FC={}", V19.program()),
        format!("LDFLAGS={}", flags.trim()),
    ];
    Run::new("make").args(settings).dir(&project).succeeds();
    assert_uses_library(&project.path().join("main"));
}

#[test]
fn the_cmake_package_serves_flang_19() {
    let (prefix, project) = (unpacked(), project());
    let configured = find_package(&project, &prefix, V19, VERSION);
    assert!(
        configured.status.success() && configured.stderr.is_empty(),
        "{configured}"
    );
    build_and_run(&project, V19);

    let refused = find_package(&project, &prefix, V19, "999");
    assert!(
        !refused.status.success() && refused.stderr.contains(VERSION),
        "{refused}"
    );
}

#[test]
fn the_cmake_package_warns_that_flang_22_needs_the_wrapper() {
    let configured = find_package(&project(), &unpacked(), V22, VERSION);
    assert!(configured.status.success(), "{configured}");
    assert!(
        configured.stderr.contains("bin/fmatmul-flang"),
        "{configured}"
    );
}

#[test]
fn pkg_config_and_the_cmake_package_serve_gfortran() {
    let (prefix, project) = (unpacked(), project());
    let gfortran = Gfortran::V12.program();
    let make = Run::new("make").env("PKG_CONFIG_PATH", prefix.path().join("lib/pkgconfig"));
    make.arg(format!("FC={}", gfortran.display()))
        .args(["FFLAGS=-O0", "LDFLAGS=$$(pkg-config --libs fmatmul)"])
        .dir(&project)
        .succeeds();
    assert_uses_library(&project.path().join("main"));

    let cmake = Run::new("cmake").args(["-B", "build", &format!("-DWANTED_VERSION={VERSION}")]);
    let cmake = cmake
        .env("FC", gfortran)
        .env("CMAKE_PREFIX_PATH", prefix.path());
    assert_eq!(cmake.dir(&project).succeeds().stderr, "");
    build_and_run(&project, V22);
}

#[test]
fn the_conda_recipe_has_this_version() {
    let recipe = std::fs::read_to_string(repository("packaging/conda/recipe.yaml")).unwrap();
    assert!(recipe.contains(&format!("\n  version: {VERSION}\n")));
}

#[test]
fn the_wrappers_have_their_second_names() {
    let prefix = unpacked();
    for compiler in ["flang", "gfortran"] {
        let [first, second] = [format!("fmatmul-{compiler}"), format!("{compiler}-fmatmul")]
            .map(|name| Run::new(prefix.path().join("bin").join(name)).arg("--version"))
            .map(|run| run.succeeds().stdout);
        assert!(first.contains("fmatmul") && first == second, "{second}");
    }
}
