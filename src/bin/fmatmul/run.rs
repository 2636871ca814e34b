//! `fmatmul run`: becomes a program, with the shared library preloaded.

use crate::check::{of_destination, of_no_calls};
use crate::elf::{Binary, Role};
use crate::names::Implementation;
use crate::survey::{Destination, Survey};
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, path};

/// Above the descriptors that shell scripts and MPI launchers take by number.
const FIRST_SPARE_DESCRIPTOR: libc::c_int = 200;

/// A process with no product prints nothing, which would leave the user guessing.
const PROFILE_REMINDER: &str = "note: if no profile follows a normal end, no product reached the library; \
    gfortran inlines small and matrix-vector ones";

pub enum Report {
    Table,
    Json(PathBuf),
}

/// Returns only if the program could not be started, with the exit status that `env` would give.
/// As there is no process in between, the program's status and signals are its own.
pub fn run(program: &OsStr, arguments: &[OsString], report: Option<Report>) -> (io::Error, u8) {
    let mut command = Command::new(program);
    command.args(arguments);
    let reminder = matches!(report, Some(Report::Table)).then(|| PROFILE_REMINDER.into());
    if let Err(error) = set_variables(&mut command, report) {
        return (error, 125);
    }
    // One rank of an MPI job speaks for all.
    let speaks = fmatmul::internals::rank().is_none_or(|rank| rank == 0);
    let path = find(program).filter(|_| speaks);
    if let Some(text) = path.and_then(|path| obstacle(&path).or(reminder)) {
        let lines = text.lines().map(|line| format!("fmatmul: {line}\n"));
        let _ = io::stderr().write_all(lines.collect::<String>().as_bytes());
    }
    let error = command.exec();
    let is_missing = error.kind() == io::ErrorKind::NotFound;
    let name = program.display();
    let hint = match is_missing && Path::new(program).is_file() && !is_path(program) {
        true => format!("; for the one in this folder, write ./{name}"),
        false => String::new(),
    };
    let error = io::Error::other(format!("cannot run {name}: {error}{hint}"));
    (error, if is_missing { 127 } else { 126 })
}

fn set_variables(command: &mut Command, report: Option<Report>) -> io::Result<()> {
    // After the user's own: a sanitiser's runtime must come first.
    let mut preload = env::var_os("LD_PRELOAD").unwrap_or_default();
    if !preload.is_empty() {
        preload.push(":");
    }
    preload.push(library()?);
    command.env("LD_PRELOAD", preload);
    match report {
        Some(Report::Table) => command.env("FMATMUL_PROFILE", "1"),
        // The program may change its folder.
        Some(Report::Json(file)) => command.env("FMATMUL_PROFILE", path::absolute(file)?),
        None => command,
    };
    Ok(())
}

/// A name for `libfmatmul.so` that `LD_PRELOAD` can hold.
fn library() -> io::Result<PathBuf> {
    let mut path = env::current_exe()?;
    path.pop();
    path.set_file_name("lib/libfmatmul.so");
    let file = File::open(&path).map_err(|error| {
        io::Error::other(format!(
            "{}: {error} (scripts/install puts the library beside this command)",
            path.display()
        ))
    })?;
    // The loader splits at the first two and expands the third, and has no way to quote them.
    let mut bytes = path.as_os_str().as_bytes().iter();
    if !bytes.any(|byte| b" :$".contains(byte)) {
        return Ok(path);
    }
    // SAFETY: copies an open descriptor. The copy stays open in the program, which keeps our process id.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD, FIRST_SPARE_DESCRIPTOR) } {
        -1 => Err(io::Error::last_os_error()),
        copy => Ok(format!("/proc/{}/fd/{copy}", process::id()).into()),
    }
}

fn is_path(program: &OsStr) -> bool {
    program.as_bytes().contains(&b'/')
}

fn find(program: &OsStr) -> Option<PathBuf> {
    if is_path(program) {
        return Some(program.into());
    }
    let is_executable = |file: Metadata| file.is_file() && file.mode() & 0o111 != 0;
    let folders = env::var_os("PATH")?;
    let mut candidates = env::split_paths(&folders).map(|folder| folder.join(program));
    candidates.find(|path| path.metadata().is_ok_and(is_executable))
}

/// Why no MATMUL of this program will reach the library. A script shows nothing either way.
fn obstacle(program: &Path) -> Option<String> {
    let name = program.display();
    let binary = Binary::read(program)
        .ok()
        .filter(|file| file.role == Role::Program)?;
    let warning = |text: &str| Some(format!("warning: {name} will run without fmatmul: {text}"));
    // SAFETY: neither call can fail.
    let (user, group) = unsafe { (libc::getuid(), libc::getgid()) };
    if binary.holds != Some(Implementation::Fmatmul)
        && changes_identity(&program.metadata().ok()?, user, group)
    {
        return warning(
            "it is setuid or setgid, so the loader ignores LD_PRELOAD.\nLink it with fmatmul instead.",
        );
    }
    // The usual case, which need not wait for a look at every shared library.
    if binary.imports.iter().any(|import| !import.is_too_old) {
        return None;
    }
    let survey = Survey::of(binary).ok()?;
    let destinations: Vec<_> = survey
        .0
        .iter()
        .flat_map(|file| survey.destinations(file))
        .collect();
    let is_out_of_reach = |destination: &&Destination| {
        matches!(
            destination,
            Destination::StaticRuntime(_) | Destination::OldLibgfortran
        )
    };
    match destinations.iter().find(is_out_of_reach) {
        Some(&destination) if destinations.iter().all(|other| is_out_of_reach(&other)) => {
            warning(&of_destination(destination).1)
        }
        Some(&destination) => Some(format!(
            "warning: part of {name} will run without fmatmul: {}",
            of_destination(destination).1
        )),
        None if !destinations.is_empty() => None,
        None if survey.0[0].compiler.is_some() => Some(format!(
            "warning: {name} calls no MATMUL that fmatmul could take: {}",
            of_no_calls(&survey).1
        )),
        None => Some(format!(
            "note: {name} calls no MATMUL itself; fmatmul serves only the modules and programs that it loads"
        )),
    }
}

fn changes_identity(file: &Metadata, user: libc::uid_t, group: libc::gid_t) -> bool {
    (file.mode() & libc::S_ISUID != 0 && file.uid() != user)
        || (file.mode() & libc::S_ISGID != 0 && file.gid() != group)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn only_another_owner_changes_the_identity() {
        let file = tempfile::tempfile().unwrap();
        for (mode, by_user, by_group) in [
            (0o755, false, false),
            (0o4755, true, false),
            (0o2755, false, true),
        ] {
            file.set_permissions(PermissionsExt::from_mode(mode))
                .unwrap();
            let file = file.metadata().unwrap();
            assert!(!changes_identity(&file, file.uid(), file.gid()));
            assert_eq!(changes_identity(&file, file.uid() + 1, file.gid()), by_user);
            assert_eq!(
                changes_identity(&file, file.uid(), file.gid() + 1),
                by_group
            );
        }
    }
}
