//! Installing from a git URL, and depending on one from Rust.

use crate::support::{Run, repository};
use crate::tarball::TARBALL;
use crate::{make_with_wrapper, with_cargo_settings};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use tempfile::TempDir;

/// A repository of the files as they are now, committed or not, and its URL.
fn published() -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    let git = |words: &str| {
        let git = Run::new("git")
            .env("GIT_DIR", folder.path())
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args(words.split(' ')).dir(repository("")).succeeds()
    };
    git("init --bare");
    git("--work-tree=. add --all");
    git("--work-tree=. -c user.name=test -c user.email=test@example.org commit -m snapshot");
    let url = format!("file://{}", folder.path().display());
    (folder, url)
}

/// Spares the clone minutes of compiling the tiles. It still compiles the rest, and any tiles that have changed.
fn lend_compiled_tiles(clone: &Path) {
    let files = Run::new("git").args(["ls-files", "kernels"]).dir(clone);
    for name in files.succeeds().stdout.lines() {
        let changed = repository(name).metadata().unwrap().modified().unwrap();
        let file = fs::File::open(clone.join(name)).unwrap();
        file.set_modified(changed).unwrap();
    }
    // Making the tarball fills the release folder.
    LazyLock::force(&TARBALL);
    let release = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("release");
    fs::create_dir(clone.join("target")).unwrap();
    let copy = Run::new("cp").arg("-a").arg(release).arg("target");
    copy.dir(clone).succeeds();
}

#[test]
fn a_clone_installs_and_can_then_be_removed() {
    let (_repository, url) = published();
    let [clone, prefix] = [(); 2].map(|()| TempDir::new().unwrap());
    Run::new("git")
        .args(["clone", &url])
        .arg(clone.path())
        .succeeds();
    lend_compiled_tiles(clone.path());
    with_cargo_settings(Run::new(clone.path().join("scripts/install")))
        .env("CARGO_TARGET_DIR", clone.path().join("target"))
        .arg("--prefix")
        .arg(prefix.path())
        .succeeds();
    drop(clone);
    make_with_wrapper(prefix.path());
}

#[test]
fn a_rust_crate_can_depend_on_the_url() {
    let (_repository, url) = published();
    let user = TempDir::new().unwrap();
    let manifest = format!(
        r#"package = {{ name = "user", edition = "2024" }}
bin = [{{ name = "user", path = "main.rs" }}]
dependencies.fmatmul = {{ git = "{url}", default-features = false }}
profile.dev.debug = false
"#
    );
    fs::write(user.path().join("Cargo.toml"), manifest).unwrap();
    fs::copy(
        repository("tests/packaging/project/main.rs"),
        user.path().join("main.rs"),
    )
    .unwrap();
    // The same versions of the dependencies as in all other tests.
    fs::copy(repository("Cargo.lock"), user.path().join("Cargo.lock")).unwrap();
    let cargo = with_cargo_settings(Run::new(env!("CARGO")))
        .arg("run")
        .dir(&user);
    let outcome = cargo
        .env("CARGO_TARGET_DIR", user.path().join("target"))
        .succeeds();
    assert_eq!(outcome.stdout, "[23.0, 34.0, 31.0, 46.0]\n");
    assert!(!outcome.stderr.contains("clap"), "{outcome}");
}
