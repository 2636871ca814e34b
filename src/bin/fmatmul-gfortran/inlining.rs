//! Inlines the entry points into one Fortran source, by link-time optimisation of just the two.
//!
//! The result is assembly, as the front end's would be, so the driver's later jobs need no change.

use crate::job::FrontEnd;
use crate::spans::Spans;
use crate::wrapper::scratch::Scratch;
use crate::{assembly, entry, symbols};
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Inlined {
    pub assembly: Vec<u8>,
    /// Whether the compiler had something to say, which was not shown.
    pub spoke: bool,
}

pub struct Inliner<'a> {
    pub job: &'a FrontEnd,
    pub scratch: &'a Scratch,
}

impl Inliner<'_> {
    /// `None` if the source has no MATMUL to inline. `front_end` gives the command that writes assembly to a path.
    pub fn run(
        &self,
        front_end: impl Fn(&Path) -> io::Result<Command>,
        spans: Spans,
    ) -> io::Result<Option<Inlined>> {
        let user_assembly = self.file("user.s");
        let mut command = front_end(&user_assembly)?;
        let front_spoke = self.step(command.args(["-flto", "-fno-fat-lto-objects"]))?;
        let user = self.assemble(&user_assembly)?;
        let Some(entry_source) = entry::source(&undefined_symbols(&user)?) else {
            return Ok(None);
        };
        let user_text = fs::read(&user_assembly)?;
        if assembly::has_offloaded_code(&user_text) {
            return Err(io::Error::other("it has code for an offload device"));
        }

        let entry_points = self.compile_entry_points(&entry_source, spans)?;
        let resolutions = self.file("resolutions");
        fs::write(&resolutions, symbols::resolutions(&user, &entry_points)?)?;
        let mut resolution_option = OsString::from("-fresolution=");
        resolution_option.push(resolutions);

        let joined = self.file("joined.s");
        let mut command = self.job.sibling("lto1");
        command.arg("-quiet").args(self.job.back_end_options());
        command.arg("-Wno-lto-type-mismatch").arg(resolution_option);
        // The assembler would refuse to add a line table of its own to the front end's.
        command.arg("-gno-as-loc-support");
        // The front end has written the coverage notes, which this would empty.
        command.arg("-fno-test-coverage");
        // Even under `-flto`: in intermediate code the entry points would stay global, and collide.
        command.args(["-fno-lto", "-flinker-output=nolto-rel"]);
        let back_spoke = self.step(command.args([user, entry_points]).arg("-o").arg(&joined))?;

        let joined = fs::read(joined)?;
        Ok(Some(Inlined {
            assembly: assembly::complete(&joined, &user_text),
            spoke: front_spoke || back_spoke,
        }))
    }

    /// For assembly that holds only GCC's intermediate code.
    pub fn calls_matmul(&self, assembly: &Path) -> io::Result<bool> {
        Ok(entry::source(&undefined_symbols(&self.assemble(assembly)?)?).is_some())
    }

    fn compile_entry_points(&self, text: &str, spans: Spans) -> io::Result<PathBuf> {
        let (source, assembly) = (self.file("entry.c"), self.file("entry.s"));
        fs::write(&source, text)?;
        let mut command = self.job.sibling("cc1");
        // From standard input, so that no temporary path gets into the object.
        command.stdin(File::open(source)?).arg("-");
        command.args(entry::options(self.job)).args(spans.macros());
        self.step(command.args(["-quiet", "-flto", "-o"]).arg(&assembly))?;
        self.assemble(&assembly)
    }

    /// The driver names itself to its jobs, and knows which assembler is its own.
    fn assemble(&self, assembly: &Path) -> io::Result<PathBuf> {
        let driver = env::var_os("COLLECT_GCC").unwrap_or_default();
        let object = assembly.with_extension("o");
        let mut command = Command::new(driver);
        self.step(command.arg("-c").arg(assembly).arg("-o").arg(&object))?;
        Ok(object)
    }

    /// Runs a command with its messages held back, and says whether it had any.
    fn step(&self, command: &mut Command) -> io::Result<bool> {
        let program = PathBuf::from(command.get_program());
        let program = program.file_name().unwrap_or_default().display();
        let failed = |reason: &str| io::Error::other(format!("{program} failed ({reason:.200})"));
        let command = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let output = (self.scratch.run(command)).map_err(|error| failed(&error.to_string()))?;
        if output.status.success() {
            return Ok(!output.stdout.is_empty() || !output.stderr.is_empty());
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        let error = messages.lines().find_map(|line| line.split_once("rror: "));
        Err(failed(
            error.map_or(&output.status.to_string(), |(_, text)| text),
        ))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }
}

fn undefined_symbols(object: &Path) -> io::Result<Vec<String>> {
    let symbols = symbols::read(object)?.into_iter();
    Ok(symbols.filter(|s| !s.is_defined).map(|s| s.name).collect())
}
