//! Names this build. Copies of the library in one process work together only if their names agree,
//! since they pass each other Rust's own types.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut id = DefaultHasher::new();
    let compiler = env::var_os("RUSTC").expect("cargo sets it");
    Command::new(compiler)
        .arg("-vV")
        .output()?
        .stdout
        .hash(&mut id);
    for name in [
        "CARGO_PKG_VERSION",
        "CARGO_CFG_FEATURE",
        "CARGO_ENCODED_RUSTFLAGS",
        "PROFILE",
    ] {
        env::var_os(name).hash(&mut id);
    }
    add_sources(Path::new("src"), &mut id)?;
    // The one type of the other crate that a request holds. A published crate pins its version instead.
    let kinds = Path::new("kernels/src/kind.rs");
    if kinds.exists() {
        add_sources(kinds, &mut id)?;
    }
    println!("cargo::rustc-env=FMATMUL_BUILD_ID={:x}", id.finish());
    Ok(())
}

fn add_sources(path: &Path, id: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        println!("cargo::rerun-if-changed={}", path.display());
        fs::read(path)?.hash(id);
    } else if path.is_dir() && path != Path::new("src/bin") {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        paths.iter().try_for_each(|path| add_sources(path, id))?;
    }
    Ok(())
}
