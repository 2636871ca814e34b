//! Makes `use fmatmul` work with no flag. A module file and its code suit only the compiler that made
//! them, so each compiler gets its own on first use. A command that does not need them stays as it is.

mod cache;
mod inputs;

use super::arguments::Arguments;
use super::compiler::RealCompiler;
use super::library;
use super::report::fall_back;
use super::screen::Screen;
use cache::Compiled;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::Path;

const NAME: &str = "fmatmul";
const SOURCE: &str = "share/fmatmul/fortran/src/fmatmul.F90";

/// What differs between the compilers.
pub struct Dialect {
    /// Whether a file needs the module files of the modules that its modules use.
    pub reads_indirect_modules: bool,
    /// How the names of the module's symbols start.
    pub symbol_prefix: &'static str,
}

/// The user's arguments, with the module's folder and code if they are needed.
pub fn complete(
    compiler: &RealCompiler,
    dialect: &Dialect,
    arguments: Arguments,
) -> io::Result<Arguments> {
    if arguments.has_any(&["-E", "-###", "-fc1"]) {
        return Ok(arguments);
    }
    let installed = library::installed(SOURCE)?;
    let resolved = |path: &Path| fs::canonicalize(path).ok();
    let is_the_module = |source: &Path| resolved(source) == resolved(&installed);
    let screen = Screen::new(arguments.own());
    let (files, streams): (Vec<_>, Vec<_>) = arguments.sources().partition(|path| path.is_file());
    let is_used = files.into_iter().any(|source| {
        !is_the_module(source) && screen.uses_module(source, NAME, dialect.reads_indirect_modules)
    });
    // Reading a pipe would take the text away from the compiler.
    let compiles = is_used || streams.iter().any(|path| *path == "-" || path.exists());
    let links = arguments.may_link();
    let is_needed = is_used || (links && inputs::mention(&arguments, dialect.symbol_prefix));
    if !compiles && !is_needed {
        return Ok(arguments);
    }

    let compiled = match Compiled::find_or_build(compiler, &installed, &arguments) {
        Ok(compiled) => compiled,
        Err(reason) => {
            if is_needed && !screen.finds_module(NAME) {
                let reason = format!("cannot compile the module {NAME} ({reason})");
                fall_back(reason, "going on without it")?;
            }
            return Ok(arguments);
        }
    };
    let mut options = Vec::new();
    if compiles {
        // Ours comes last, so that it hides no module of the user's.
        let own = screen.late_module_folders().filter(|path| path.is_dir());
        for folder in own.chain([compiled.folder()]) {
            options.extend([OsString::from("-I"), folder.into()]);
        }
    }
    let arguments = arguments.with_options(options);
    Ok(match links {
        true => Arguments::new(arguments.with_library(&compiled.archive())),
        false => arguments,
    })
}
