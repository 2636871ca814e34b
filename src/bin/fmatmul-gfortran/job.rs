//! The job in which gfortran's front end, `f951`, turns one source into assembly.

use crate::wrapper::arguments::expand_response_files;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// They name the compiler's side outputs, such as coverage notes.
const DUMP_OPTIONS: [&str; 3] = ["-dumpdir", "-dumpbase", "-dumpbase-ext"];

/// Which products gfortran turns into calls.
#[derive(Clone, Copy)]
pub enum Products {
    AllAreCalls,
    /// Tiny products stay inline, but so does every matrix × vector.
    LargeAreCalls,
    /// As gfortran does by default.
    AsUsual,
}

impl Products {
    /// `-fexternal-blas` would take matrix products past the library.
    pub fn options(self) -> [&'static str; 2] {
        let limit = match self {
            Self::AllAreCalls => "-finline-matmul-limit=0",
            // From 9³ on, a call beats gfortran's loops even for constant extents at -O3 (Ice Lake).
            Self::LargeAreCalls => "-finline-matmul-limit=8",
            Self::AsUsual => "-finline-matmul-limit=30",
        };
        [limit, "-fno-external-blas"]
    }
}

pub struct FrontEnd {
    program: PathBuf,
    pub source: PathBuf,
    /// All other words, without `-o FILE`.
    options: Vec<OsString>,
    pub output: PathBuf,
}

impl FrontEnd {
    /// `None` for any other job.
    pub fn recognise(program: &Path, words: &[OsString]) -> Option<Self> {
        program.ends_with("f951").then_some(())?;
        let (source, options) = words.split_first()?;
        let mut options = expand_response_files(options);
        let at = options.iter().rposition(|word| word == "-o")?;
        let output = options.get(at + 1)?.into();
        options.drain(at..at + 2);
        let job = Self {
            program: program.into(),
            source: source.into(),
            options,
            output,
        };
        (!job.has("-E") && !job.has("-fsyntax-only")).then_some(job)
    }

    pub fn command(&self, products: Products, output: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(&self.source).args(&self.options);
        command.args(products.options()).arg("-o").arg(output);
        command
    }

    /// Another of this GCC's compilers, such as `cc1`.
    pub fn sibling(&self, name: &str) -> Command {
        Command::new(self.program.with_file_name(name))
    }

    pub fn level(&self) -> Option<&OsString> {
        self.starting_with(&["-O"]).pop()
    }

    /// At `-O0` and `-Og` gfortran calls for every product, and would not simplify inlined code.
    pub fn optimises(&self) -> bool {
        self.level()
            .is_some_and(|level| level != "-O0" && level != "-Og")
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|word| word == option)
    }

    pub fn starting_with(&self, prefixes: &[impl AsRef<[u8]>]) -> Vec<&OsString> {
        let mut options: Vec<_> = self.options.iter().collect();
        options.retain(|word| {
            prefixes
                .iter()
                .any(|p| word.as_bytes().starts_with(p.as_ref()))
        });
        options
    }

    /// The options that matter once the source has been read. `lto1` ignores Fortran's own.
    pub fn back_end_options(&self) -> Vec<&OsString> {
        let mut options =
            self.starting_with(&["-O", "-m", "-f", "-g", "-p", "-W", "-w", "--param="]);
        options.retain(|word| *word != "-fintrinsic-modules-path");
        let has_value = |option: &OsString| {
            option == "--param" || DUMP_OPTIONS.iter().any(|dump| option == dump)
        };
        options.extend(
            self.options
                .windows(2)
                .filter(|w| has_value(&w[0]))
                .flatten(),
        );
        options
    }
}
