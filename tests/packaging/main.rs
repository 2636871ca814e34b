//! Builds small projects the way users do: against the unpacked tarball, and from a git URL.

#[path = "../support/mod.rs"]
mod support;

mod build_tools;
mod git_url;
mod tarball;

use std::path::Path;
use support::{Run, repository};
use tempfile::TempDir;

/// Cargo may need any of the caller's variables to reach its registry and its toolchain.
fn with_cargo_settings(run: Run) -> Run {
    std::env::vars_os().fold(run, |run, (name, value)| {
        run.env(&name.to_string_lossy(), value)
    })
}

/// A copy of `project/`, outside the checkout.
fn project() -> TempDir {
    let folder = TempDir::new().unwrap();
    let source = repository("tests/packaging/project/.");
    Run::new("cp")
        .arg("-R")
        .arg(source)
        .arg(folder.path())
        .succeeds();
    folder
}

/// The project's program must be right, and must have used the library.
#[track_caller]
fn assert_uses_library(program: &Path) {
    let (outcome, profile) = Run::new(program).profiled();
    assert_eq!((outcome.stdout.as_str(), profile.calls()), ("12000\n", 1));
}

/// Builds the project with nothing changed but `FC`.
fn make_with_wrapper(prefix: &Path) {
    let project = project();
    let compiler = format!("FC={}/bin/fmatmul-flang", prefix.display());
    let make = Run::new("make").arg(compiler).dir(&project);
    let built = make
        .env("FMATMUL_FLANG", support::Flang::V22.program())
        .succeeds();
    assert_eq!(built.stderr, "");
    assert_uses_library(&project.path().join("main"));
}
