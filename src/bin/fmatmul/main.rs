//! `fmatmul` runs a program with the library, and tells what the library would do and who uses it.

mod calls;
mod check;
mod elf;
mod names;
mod run;
mod sources;
mod survey;

use check::Status;
use clap::{Parser, Subcommand};
use run::Report;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// Runs and inspects programs with fmatmul, the fast MATMUL for gfortran and LLVM flang
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Run a program that gfortran has already built, with fmatmul's MATMUL
    #[command(after_help = "Under MPI: mpirun -n 4 fmatmul run ./program\n\
        The exit status is the program's, or 125 to 127 if it could not be started.")]
    Run {
        /// List the products and their time at the end, or write them to PATH as JSON
        #[arg(long, value_name = "PATH", require_equals = true)]
        profile: Option<Option<PathBuf>>,
        /// The program and its arguments
        #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Say where the MATMUL of built programs goes, and what to change
    #[command(after_help = "Exit status: 0 if it goes to fmatmul, 1 if not, 2 if that is unknown.")]
    Check {
        /// Executables, shared libraries or objects
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Show the version, instruction set, threads and BLAS that a program would get here
    Info,
    /// Time shapes of the OpenCL kernel on this machine's device, and print the best as a setting
    Tiles {
        /// real2, real3, real4, real8, complex4 or complex8 [default: the last four]
        #[arg(value_name = "TYPE")]
        types: Vec<String>,
        /// Time only these, as in 64x64x8/4x4
        #[arg(long, value_name = "SHAPE", value_delimiter = ',')]
        shapes: Vec<String>,
    },
}

fn main() -> ExitCode {
    ExitCode::from(match Arguments::parse().action {
        Action::Run { profile, command } => {
            let report = profile.map(|path| path.map_or(Report::Table, Report::Json));
            let (error, status) = run::run(&command[0], &command[1..], report);
            complain(error);
            status
        }
        Action::Check { files } => {
            let statuses = files.iter().map(|file| {
                let mut worst = Status::Active;
                for verdict in check::check(file)? {
                    print(&verdict.text)?;
                    worst = worst.max(verdict.status);
                }
                Ok(worst)
            });
            let statuses = statuses.map(|status| status.unwrap_or_else(complain));
            statuses.fold(Status::Active, Status::max).code()
        }
        Action::Info => {
            let printed = print(&fmatmul::internals::info());
            printed.map_or_else(complain, |()| Status::Active).code()
        }
        Action::Tiles { types, shapes } => {
            let found = fmatmul::internals::find_tiles(&types, &shapes, &mut |line| {
                let _ = print(line);
            });
            let found = found.map_err(io::Error::other);
            found.map_or_else(complain, |()| Status::Active).code()
        }
    })
}

/// A reader that has seen enough, such as `head`, changes neither the messages nor the exit status.
fn print(text: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

fn complain(error: io::Error) -> Status {
    let _ = writeln!(io::stderr(), "fmatmul: error: {error}");
    Status::Unknown
}
