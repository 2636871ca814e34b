//! The jobs that flang's driver would run for a command line, and running them as it would.

use super::Scratch;
use super::compile::compile;
use super::job::Job;
use super::mark::mark;
use crate::wrapper::compiler::RealCompiler;
use crate::wrapper::report::{fall_back_count, is_forbidden, show_error};
use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::{ExitCode, ExitStatus, Stdio};

/// Older versions have no usable HLFIR. They always call the runtime, so linking is enough.
const FIRST_REWRITABLE_VERSION: u32 = 19;
/// How the lines of the version banner start, after the first.
const BANNER_FIELDS: [&str; 5] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
];

#[derive(Default)]
pub struct FlangJobs {
    /// flang's major version.
    version: Option<u32>,
    target: String,
    /// Each job with its line, for `-v`.
    jobs: Vec<(Job, Vec<u8>)>,
    banner: Vec<u8>,
    /// The driver's own warnings.
    diagnostics: Vec<u8>,
}

impl FlangJobs {
    /// `None` if flang would run nothing, and an error if the compiler is not LLVM flang.
    pub fn ask(
        flang: &RealCompiler,
        words: &[OsString],
        scratch: Option<&Scratch>,
    ) -> io::Result<Option<Self>> {
        let mut command = flang.command();
        let mut added = String::from(" -###");
        command.arg("-###").stdin(Stdio::null());
        if let Some(scratch) = scratch {
            command.env("TMPDIR", scratch.path());
            // The driver decides on colour by its standard error, which here is our pipe.
            if io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|t| t != "dumb") {
                command.arg("-fcolor-diagnostics");
                added += " -fcolor-diagnostics";
            }
        }
        let output = command.args(words).output()?;
        let mut plan = Self::parse(&output.stderr);
        for (job, _) in &mut plan.jobs {
            job.omit_from_record(&added);
        }
        // Classic flang can have the same banner, but has its own front end.
        let is_classic = plan.jobs.iter().any(|(job, _)| job.runs("flang1"));
        let has_front_end = plan.jobs.iter().any(|(job, _)| job.words()[1] == "-fc1");
        if is_classic || !(plan.version.is_some() || has_front_end || is_llvm_flang(flang)?) {
            let path = flang.path().display();
            return Err(io::Error::other(format!(
                "{path} is not LLVM flang (FMATMUL_FLANG names the compiler; fmatmul-gfortran is for gfortran)"
            )));
        }
        // Some versions exit with 0 from `-###` after an error.
        let refused = String::from_utf8_lossy(&plan.diagnostics).contains("error: ");
        Ok((output.status.success() && !refused && !plan.jobs.is_empty()).then_some(plan))
    }

    fn parse(mut text: &[u8]) -> Self {
        let mut plan = Self::default();
        while let Some(line) = text.split_inclusive(|&byte| byte == b'\n').next() {
            let start = text;
            if let Some(job) = Job::parse(&mut text) {
                let printed = &start[..start.len() - text.len()];
                plan.jobs.push((job, printed.to_vec()));
                continue;
            }
            text = &text[line.len()..];
            let readable = String::from_utf8_lossy(line);
            if let Some(target) = readable.strip_prefix("Target: ") {
                plan.target = target.trim().to_owned();
            }
            let version = major_version(&readable).filter(|_| plan.version.is_none());
            plan.version = plan.version.or(version);
            if version.is_some() || BANNER_FIELDS.iter().any(|key| readable.starts_with(key)) {
                plan.banner.extend(line);
            } else {
                plan.diagnostics.extend(line);
            }
        }
        plan
    }

    pub fn target(&self) -> &str {
        &self.target
    }

    pub fn links(&self) -> bool {
        self.jobs.last().is_some_and(|(job, _)| !job.is_front_end())
    }

    pub fn can_be_rewritten(&self) -> bool {
        let is_too_old = self.version.is_some_and(|v| v < FIRST_REWRITABLE_VERSION);
        let mut jobs = self.jobs.iter();
        !is_too_old && jobs.any(|(job, _)| job.fortran_source().is_some())
    }

    /// After a failure the driver goes on with every job that does not need the missing output.
    pub fn run(&self, scratch: &Scratch, verbose: bool) -> ExitCode {
        let show = |text: &[u8]| drop(io::stderr().write_all(text));
        if verbose {
            show(&self.banner);
        }
        show(&self.diagnostics);

        let mut missing: Vec<&OsString> = Vec::new();
        let mut first_failure = None;
        for (job, line) in &self.jobs {
            if missing.iter().any(|output| job.names(output)) {
                missing.extend(job.output());
                continue;
            }
            if verbose {
                show(line);
            }
            let status = self.run_job(job, scratch);
            if status.as_ref().is_ok_and(ExitStatus::success) {
                continue;
            }
            missing.extend(job.output());
            if let Some(output) = job.output().filter(|path| is_removable(Path::new(path))) {
                let _ = fs::remove_file(output);
            }
            if scratch.is_interrupted() {
                return ExitCode::FAILURE;
            }
            let code = report_failure(job, &status);
            first_failure.get_or_insert(code);
        }
        ExitCode::from(first_failure.unwrap_or(0))
    }

    fn run_job(&self, job: &Job, scratch: &Scratch) -> io::Result<ExitStatus> {
        let earlier_fall_backs = fall_back_count();
        let status = compile(job, self.version, scratch)?;
        let is_ours = job.fortran_source().is_some() && fall_back_count() == earlier_fall_backs;
        if let Some(object) = job.output().filter(|_| status.success() && is_ours) {
            mark(Path::new(object))?;
        }
        Ok(status)
    }
}

/// Some mistakes on a command line keep flang from printing its banner.
fn is_llvm_flang(compiler: &RealCompiler) -> io::Result<bool> {
    let answer = compiler.command().arg("--version").output()?.stdout;
    let answer = String::from_utf8_lossy(&answer);
    Ok(answer.lines().any(|line| major_version(line).is_some()))
}

/// Vendors put their own names first, as in `AMD flang version 20.0.0`.
fn major_version(line: &str) -> Option<u32> {
    let (name, version) = line.split_once(" version ")?;
    let major = version.split('.').next()?.parse().ok();
    major.filter(|_| name.ends_with("flang") || name.ends_with("flang-new"))
}

/// A stale output must not pass for the new one, but `-` and devices are not ours to remove.
fn is_removable(output: &Path) -> bool {
    output != Path::new("-") && fs::symlink_metadata(output).is_ok_and(|file| file.is_file())
}

/// Says what the job cannot have said itself, and gives the exit code.
fn report_failure(job: &Job, status: &io::Result<ExitStatus>) -> u8 {
    let code = status.as_ref().ok().and_then(ExitStatus::code);
    let program = job.words()[0].display();
    match status {
        Ok(_) if job.is_front_end() && code == Some(1) => {}
        Ok(status) => show_error(format_args!("{program} failed ({status})")),
        Err(error) if is_forbidden(error) => show_error(error),
        Err(error) => show_error(format_args!("{program} failed ({error})")),
    }
    code.and_then(|code| code.try_into().ok()).unwrap_or(1)
}
