//! What gfortran's driver would do with a command line.

use crate::wrapper::arguments::Arguments;
use crate::wrapper::compiler::RealCompiler;
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Older releases have another array descriptor.
const FIRST_VERSION: u32 = 8;
/// These keep the driver's `Target:` line, but make pointers 32 bits wide.
const NARROW_TARGETS: [&str; 4] = ["-m16", "-m32", "-mx32", "-mabi=ilp32"];

pub struct GfortranJobs {
    pub target: String,
    /// Whether it runs the Fortran front end.
    pub compiles: bool,
    pub links: bool,
}

impl GfortranJobs {
    /// `None` if it would build nothing, and an error if the compiler is no gfortran that we serve.
    pub fn ask(gfortran: &RealCompiler, arguments: &Arguments) -> io::Result<Option<Self>> {
        let asks_for_help = |word: &OsString| word.as_bytes().starts_with(b"--help");
        if arguments.own().iter().any(asks_for_help) || arguments.has_any(&["--target-help"]) {
            return Ok(None);
        }
        let listing = dry_run(gfortran, arguments.given())?;
        // Queries and some mistakes end before the banner.
        let version = match major_version(&listing) {
            None => major_version(&dry_run(gfortran, &[])?),
            known => known,
        };
        if version.is_none_or(|version| version < FIRST_VERSION) {
            let path = gfortran.path().display();
            return Err(io::Error::other(format!(
                "{path} is not gfortran {FIRST_VERSION} or later (FMATMUL_GFORTRAN names the compiler)"
            )));
        }

        let runs = |name: &str| job_words(&listing).any(|word| Path::new(word).ends_with(name));
        let narrow = NARROW_TARGETS.into_iter().find(|m| arguments.has_any(&[m]));
        let target = listing.lines().find_map(|l| l.strip_prefix("Target: "));
        let plan = narrow.or(target).map(|target| Self {
            target: target.to_owned(),
            compiles: runs("f951"),
            links: runs("collect2") || runs("ld"),
        });
        Ok(plan.filter(|plan| plan.compiles || plan.links))
    }
}

fn dry_run(gfortran: &RealCompiler, words: &[OsString]) -> io::Result<String> {
    let mut command = gfortran.command();
    // The banner is translated.
    command.env("LC_ALL", "C").arg("-###").args(words);
    Ok(String::from_utf8_lossy(&command.output()?.stderr).into_owned())
}

fn major_version(listing: &str) -> Option<u32> {
    let version = listing.lines().find_map(|l| l.strip_prefix("gcc version "));
    version?.split('.').next()?.parse().ok()
}

/// A job's line starts with a space, and its program need not be its first word.
fn job_words(listing: &str) -> impl Iterator<Item = &str> {
    let jobs = listing.lines().filter(|line| line.starts_with(' '));
    jobs.flat_map(|job| job.split([' ', '"']))
}
