//! The module, as each compiler has compiled it, in a folder of the user's.

use crate::wrapper::arguments::Arguments;
use crate::wrapper::compiler::RealCompiler;
use crate::wrapper::scratch::Scratch;
use std::collections::BTreeSet;
use std::env::{self, consts::ARCH};
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::NamedTempFile;

const MODULE_FILE: &str = "fmatmul.mod";
/// An archive, unlike an object, yields to a copy of the module that the user has compiled.
const ARCHIVE: &str = "libfmatmul_module.a";
/// The user's options that change how the module's types are stored. Its kinds are all explicit.
const LAYOUT_OPTIONS: [&str; 1] = ["-fcoarray=lib"];

pub struct Compiled(PathBuf);

impl Compiled {
    pub fn find_or_build(
        compiler: &RealCompiler,
        source: &Path,
        arguments: &Arguments,
    ) -> io::Result<Self> {
        let mut options = LAYOUT_OPTIONS.to_vec();
        options.retain(|option| arguments.has_any(&[option]));
        let name = entry_name(compiler, source, &options)?;
        let usable = |root: PathBuf| {
            let compiled = Self(root.join(&name));
            if !compiled.is_complete() {
                fs::create_dir_all(&compiled.0)?;
                // Fails if the folder cannot be written.
                NamedTempFile::new_in(&compiled.0)?;
            }
            io::Result::Ok(compiled)
        };
        let in_home = user_cache().and_then(usable);
        let compiled = in_home.or_else(|_| temporary_cache().and_then(usable))?;
        if !compiled.is_complete() {
            compiled.build(compiler, source, &options)?;
        }
        Ok(compiled)
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn archive(&self) -> PathBuf {
        self.0.join(ARCHIVE)
    }

    fn is_complete(&self) -> bool {
        self.archive().is_file() && self.0.join(MODULE_FILE).is_file()
    }

    fn build(&self, compiler: &RealCompiler, source: &Path, options: &[&str]) -> io::Result<()> {
        let scratch = Scratch::new()?;
        let file = |name: &str| scratch.path().join(name);
        // Through this wrapper, whose mark `fmatmul check` looks for in every object.
        let mut compile = Command::new(env::current_exe()?);
        compile.args(["-O2", "-fPIC", "-c"]).args(options);
        compile.arg(source).arg("-J").arg(scratch.path());
        run(compile.arg("-o").arg(file("fmatmul.o")), &scratch)?;

        // A compiler from conda has its own, and flang 19 does not know the question.
        let ar = run(compiler.command().arg("-print-prog-name=ar"), &scratch);
        let ar = ar.unwrap_or_else(|_| "ar".into());
        let mut archive = Command::new(OsString::from_vec(ar.trim_ascii_end().to_vec()));
        archive.arg("rcsD").args([ARCHIVE, "fmatmul.o"].map(file));
        run(&mut archive, &scratch)?;
        [ARCHIVE, MODULE_FILE]
            .into_iter()
            .try_for_each(|name| self.publish(&file(name), name.as_ref()))
    }

    /// Parallel builds may race to do this. The first file stays, and nobody sees half of one.
    fn publish(&self, built: &Path, name: &OsStr) -> io::Result<()> {
        let mut copy = NamedTempFile::new_in(&self.0)?;
        io::copy(&mut File::open(built)?, &mut copy)?;
        copy.as_file()
            .set_permissions(built.metadata()?.permissions())?;
        copy.as_file().sync_all()?;
        match copy.persist_noclobber(self.0.join(name)) {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => {
                Err(failure.error)
            }
            _ => Ok(()),
        }
    }
}

/// The compiler's path may lead to a script that runs another tomorrow, so its version counts too.
fn entry_name(compiler: &RealCompiler, source: &Path, options: &[&str]) -> io::Result<String> {
    let mut query = compiler.command();
    let version = query.env("LC_ALL", "C").arg("--version").output()?.stdout;
    let mut hasher = DefaultHasher::new();
    (ARCH, fs::canonicalize(compiler.path())?, version, options).hash(&mut hasher);
    let named = |error| io::Error::other(format!("{}: {error}", source.display()));
    texts_beside(source).map_err(named)?.hash(&mut hasher);
    Ok(format!("{:016x}", hasher.finish()))
}

/// The module's source, and what it includes.
fn texts_beside(source: &Path) -> io::Result<BTreeSet<Vec<u8>>> {
    let entries = fs::read_dir(source.with_file_name("."))?;
    entries.map(|entry| fs::read(entry?.path())).collect()
}

fn user_cache() -> io::Result<PathBuf> {
    let folder = |name| env::var_os(name).map(PathBuf::from);
    let in_home = folder("HOME").map(|home| home.join(".cache"));
    let mut candidates = [folder("XDG_CACHE_HOME"), in_home].into_iter().flatten();
    let cache = candidates.find(|path| path.is_absolute());
    Ok(cache
        .ok_or(io::ErrorKind::NotFound)?
        .join("fmatmul/modules"))
}

/// Others can make names there too, so the folder must be ours alone.
fn temporary_cache() -> io::Result<PathBuf> {
    const WRITABLE_BY_OTHERS: u32 = 0o022;
    // SAFETY: always succeeds.
    let user = unsafe { libc::geteuid() };
    let path = std::path::absolute(env::temp_dir())?.join(format!("fmatmul-modules-{user}"));
    let made = DirBuilder::new().mode(0o700).create(&path);
    let refused = |reason: &dyn ToString| {
        io::Error::other(format!("{}: {}", path.display(), reason.to_string()))
    };
    let found =
        fs::symlink_metadata(&path).map_err(|error| refused(&made.err().unwrap_or(error)))?;
    if !found.is_dir() || found.uid() != user || found.mode() & WRITABLE_BY_OTHERS != 0 {
        return Err(refused(&"not a private folder"));
    }
    Ok(path)
}

/// Gives the standard output, or as an error the first line of the complaint.
fn run(command: &mut Command, scratch: &Scratch) -> io::Result<Vec<u8>> {
    let program = PathBuf::from(command.get_program());
    let command = command.stdin(Stdio::null());
    let output = scratch.run(command.stdout(Stdio::piped()).stderr(Stdio::piped()));
    let output = output.map_err(|e| io::Error::other(format!("{}: {e}", program.display())))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let messages = String::from_utf8_lossy(&output.stderr);
    let error = messages.lines().find_map(|line| line.rsplit_once("rror: "));
    let reason = error.map_or_else(|| output.status.to_string(), |(_, text)| text.to_owned());
    Err(io::Error::other(format!("{reason:.200}")))
}
