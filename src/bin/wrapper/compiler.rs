//! Finds and runs the real compiler.

use std::cmp::Reverse;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

/// How a compiler is looked for.
pub struct Search {
    /// The environment variable that names it.
    pub variable: &'static str,
    /// Its commands, the usual one first. Each may also end in a version, as in `flang-22`.
    pub names: &'static [&'static str],
}

pub struct RealCompiler(PathBuf);

impl RealCompiler {
    /// What the variable names, else one of the names on `PATH`, else the newest with a version in its name.
    pub fn find(search: &Search) -> io::Result<Self> {
        let Search { variable, names } = *search;
        let usual = names[0];
        let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let on_path = |name: &Path| {
            let mut candidates = folders.iter().map(|folder| folder.join(name));
            candidates.find(|path| is_another_program(path))
        };

        if let Some(name) = env::var_os(variable).filter(|name| !name.is_empty()) {
            let name = PathBuf::from(name);
            let found = match name.components().count() {
                1 => on_path(&name),
                _ => is_another_program(&name).then(|| name.clone()),
            };
            return found.map(Self).ok_or_else(|| {
                let name = name.display();
                not_found(format!(
                    "{variable}={name} names no {usual}; give a path, or a command on PATH"
                ))
            });
        }
        let plain = names.iter().find_map(|name| on_path(Path::new(name)));
        plain
            .or_else(|| newest_versioned(&folders, names))
            .map(Self)
            .ok_or_else(|| not_found(format!("no {usual} on PATH; install it or set {variable}")))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn command(&self) -> Command {
        Command::new(&self.0)
    }

    /// Becomes the compiler, and returns only if that fails.
    pub fn exec(&self, words: &[OsString]) -> io::Error {
        self.cannot_run(&self.command().args(words).exec())
    }

    /// Build tools know a compiler by the first line of its answer to `--version`, or the first
    /// number in it. So our line comes last, and names no compiler.
    pub fn show_versions(&self, words: &[OsString]) -> io::Result<ExitCode> {
        let status = self.command().args(words).status();
        let status = status.map_err(|error| self.cannot_run(&error))?;
        if status.success() {
            // The reader may have left after the first line.
            let _ = writeln!(io::stdout(), "fmatmul {}", env!("CARGO_PKG_VERSION"));
        }
        Ok(exit_code(status))
    }

    fn cannot_run(&self, error: &io::Error) -> io::Error {
        not_found(format!("cannot run {}: {error}", self.0.display()))
    }
}

pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.map_or(ExitCode::FAILURE, ExitCode::from)
}

fn not_found(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, message)
}

/// A link with the compiler's name may lead back here, as with ccache.
fn is_another_program(path: &Path) -> bool {
    let executable = |file: fs::Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
    fs::metadata(path).is_ok_and(executable)
        && fs::canonicalize(path).ok() != env::current_exe().ok()
}

fn newest_versioned(folders: &[PathBuf], names: &[&str]) -> Option<PathBuf> {
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let versioned = entries.filter_map(|entry| {
        let file = entry.file_name().into_string().ok()?;
        let (name, version) = file.rsplit_once('-')?;
        let preference = names.iter().position(|known| *known == name)?;
        let rank = (Reverse(version.parse::<u32>().ok()?), preference);
        is_another_program(&entry.path()).then(|| (rank, entry.path()))
    });
    versioned
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, path)| path)
}
