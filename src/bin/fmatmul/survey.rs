//! Follows MATMUL through a program and its shared libraries, as the dynamic loader would.

use crate::elf::{Binary, Import, Role};
use crate::names::{Compiler, Implementation};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Where some MATMUL calls of one file go.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    Fmatmul,
    /// To the compiler's runtime through the dynamic loader, where a preloaded library can take them.
    SharedRuntime(Compiler),
    StaticRuntime(Compiler),
    /// To a libgfortran with other descriptors than ours.
    OldLibgfortran,
    /// To an entry point that nothing defines.
    Unresolved,
    /// The file holds the library and has no symbols.
    Hidden,
}

/// A program or shared library, then all that it loads at the start, in the loader's order.
pub struct Survey(pub Vec<Binary>);

impl Survey {
    pub fn of(first: Binary) -> io::Result<Self> {
        let libraries = shared_libraries(&first.path)?;
        let libraries = libraries.iter().map(|path| Binary::read(path));
        let files = std::iter::once(Ok(first)).chain(libraries);
        Ok(Self(files.collect::<io::Result<_>>()?))
    }

    pub fn compiler(&self) -> Option<Compiler> {
        self.0.iter().find_map(|file| file.compiler)
    }

    /// Those of one of the files, each once.
    pub fn destinations(&self, file: &Binary) -> Vec<Destination> {
        let imported = file.imports.iter().map(|import| self.resolve(import));
        let mut distinct = Vec::new();
        for destination in own_destination(file).into_iter().chain(imported) {
            if !distinct.contains(&destination) {
                distinct.push(destination);
            }
        }
        distinct
    }

    fn resolve(&self, import: &Import) -> Destination {
        if import.is_too_old {
            return Destination::OldLibgfortran;
        }
        let mut files = self.0.iter();
        let provider = files.find(|file| file.exports.contains(&import.name));
        match provider.and_then(|file| Some((file.holds?, file.role))) {
            Some((Implementation::Fmatmul, _)) => Destination::Fmatmul,
            // Nothing comes before the program itself.
            Some((Implementation::Runtime(of), Role::Program)) => Destination::StaticRuntime(of),
            Some((Implementation::Runtime(of), _)) => Destination::SharedRuntime(of),
            None => Destination::Unresolved,
        }
    }
}

fn own_destination(file: &Binary) -> Option<Destination> {
    let is_provider = file.role == Role::SharedLibrary && !file.exports.is_empty();
    match (file.holds?, file.calls_own) {
        (_, Some(false)) => None,
        // Its calls of its own exports show as imports.
        (_, None) if is_provider => None,
        (Implementation::Fmatmul, None) => Some(Destination::Hidden),
        (Implementation::Fmatmul, Some(true)) => Some(Destination::Fmatmul),
        // The linker takes it from the runtime's archive only if something calls it.
        (Implementation::Runtime(of), _) => Some(Destination::StaticRuntime(of)),
    }
}

/// In the loader's order. A static program has none.
fn shared_libraries(program: &Path) -> io::Result<Vec<PathBuf>> {
    let listing = Command::new("ldd")
        .arg(std::path::absolute(program)?)
        .output()
        .map_err(|error| io::Error::other(format!("cannot run ldd: {error}")))?;
    let text = String::from_utf8_lossy(&listing.stdout);
    // A line is `name => path (address)` or `path (address)`.
    let paths = text.lines().filter_map(|line| {
        let (entry, _address) = line.trim_start().rsplit_once(" (0x")?;
        let path = entry.split_once(" => ").map_or(entry, |(_, path)| path);
        path.contains('/').then(|| PathBuf::from(path))
    });
    Ok(paths.collect())
}
