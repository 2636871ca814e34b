//! `fmatmul-gfortran` stands in for gfortran and sends MATMUL, and nothing else, to the library.
//!
//! gfortran's driver still reads the command line and runs the jobs. Its option `-wrapper` makes it
//! start each job through this program, which takes over those that compile Fortran.

mod assembly;
mod compile;
mod entry;
mod inlining;
mod job;
mod plan;
mod spans;
mod symbols;
#[allow(dead_code, reason = "only fmatmul-flang needs some of it")]
#[path = "../wrapper/mod.rs"]
mod wrapper;

use job::{FrontEnd, Products};
use plan::GfortranJobs;
use std::env;
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use wrapper::arguments::Arguments;
use wrapper::compiler::{RealCompiler, Search};
use wrapper::library;
use wrapper::module::{self, Dialect};
use wrapper::report::{conclude, fall_back, is_forbidden};

const GFORTRAN: Search = Search {
    variable: "FMATMUL_GFORTRAN",
    names: &["gfortran"],
};

const MODULE: Dialect = Dialect {
    reads_indirect_modules: false,
    symbol_prefix: "__fmatmul_MOD_",
};

/// The first argument when gfortran's driver starts us. The job's command follows.
const RUN_JOB: &str = "--fmatmul-run-job";

fn main() -> ExitCode {
    let words: Vec<_> = env::args_os().skip(1).collect();
    conclude(match words.as_slice() {
        [first, program, options @ ..] if first == RUN_JOB => run_job(program.as_ref(), options),
        _ => run_driver(Arguments::new(words)),
    })
}

fn run_job(program: &Path, options: &[OsString]) -> io::Result<ExitCode> {
    if let Some(front_end) = FrontEnd::recognise(program, options) {
        return compile::compile(&front_end);
    }
    let error = Command::new(program).args(options).exec();
    let program = program.display();
    Err(io::Error::other(format!("cannot run {program}: {error}")))
}

fn run_driver(arguments: Arguments) -> io::Result<ExitCode> {
    let gfortran = RealCompiler::find(&GFORTRAN)?;
    if arguments.has_any(&["--version"]) {
        return gfortran.show_versions(arguments.given());
    }
    let arguments = &module::complete(&gfortran, &MODULE, arguments)?;
    let words = match intercepted(&gfortran, arguments) {
        Ok(words) => words,
        Err(error) if is_forbidden(&error) => return Err(error),
        Err(reason) => {
            fall_back(reason, "running plain gfortran")?;
            arguments.given().to_vec()
        }
    };
    Err(gfortran.exec(&words))
}

/// The user's arguments, with what brings the jobs to us and the library to the link.
fn intercepted(gfortran: &RealCompiler, arguments: &Arguments) -> io::Result<Vec<OsString>> {
    let mut words = arguments.given().to_vec();
    let may_compile = arguments.may_compile(|_| true);
    if !may_compile && !arguments.may_link() {
        return Ok(words);
    }
    // With no plan the command is a query or a mistake, and gfortran answers both best.
    let Some(plan) = GfortranJobs::ask(gfortran, arguments)? else {
        return Ok(words);
    };
    library::require_native(&plan.target)?;
    let library = library::find()?;

    if plan.links && arguments.may_link() {
        words = arguments.with_library(&library);
        // libtool and many makefiles name the runtime themselves, and the first MATMUL found is kept.
        if let Some(runtime) = words.iter().position(|word| word == "-lgfortran") {
            words.splice(runtime..runtime, ["-Xlinker".into(), library.into()]);
        }
    }
    if plan.compiles && may_compile {
        match job_wrapper(arguments) {
            Ok(wrapper) => drop(words.splice(..0, ["-wrapper".into(), wrapper])),
            Err(reason) => {
                fall_back(reason, compile::BY_FLAGS)?;
                words.extend(Products::LargeAreCalls.options().iter().map(Into::into));
            }
        }
    }
    Ok(words)
}

/// The value of `-wrapper`, in which commas separate words.
fn job_wrapper(arguments: &Arguments) -> io::Result<OsString> {
    if arguments.has_any(&["-wrapper"]) {
        return Err(io::Error::other("the command has a -wrapper of its own"));
    }
    let mut value = env::current_exe()?.into_os_string();
    if value.as_bytes().contains(&b',') {
        let path = value.display();
        return Err(io::Error::other(format!("the path {path} has a comma")));
    }
    value.extend([",".as_ref(), RUN_JOB.as_ref()]);
    Ok(value)
}
