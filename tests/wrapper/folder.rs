//! A folder in which a test builds and runs Fortran.

use crate::support::{Flang, Outcome, Run, repository, scratch};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use tempfile::TempDir;

/// Prints 729 after one product, on line 4, that is too large to stay inline.
pub const PROGRAM: &str = "program p
  real(8) :: a(9, 9), c(9, 9)
  a = 1
  c = matmul(a, a)
  print '(i0)', nint(sum(c))
end
";

/// Its name has a space, and its `TMPDIR` must be empty at the end.
pub struct Folder {
    root: TempDir,
}

pub struct Trace {
    pub instructions: f64,
    pub functions: Vec<String>,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self { root: scratch() };
        fs::create_dir(folder.path("")).unwrap();
        fs::create_dir(folder.temporary()).unwrap();
        folder
    }

    pub fn with(name: &str, text: &str) -> Self {
        let folder = Self::new();
        folder.write(name, text);
        folder
    }

    /// With a copy of a file of `programs/`.
    pub fn with_program(name: &str) -> Self {
        let path = repository("tests/wrapper/programs").join(name);
        Self::with(name, &fs::read_to_string(path).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("my work").join(name)
    }

    pub fn temporary(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn write_script(&self, name: &str, body: &str) {
        self.write(name, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `run` here, with more arguments, which are separated by spaces.
    pub fn inside(&self, run: Run, words: &str) -> Run {
        let run = run.dir(self.path("")).env("TMPDIR", self.temporary());
        run.args(words.split_whitespace())
    }

    pub fn wrapped(&self, flang: Flang, words: &str) -> Run {
        self.inside(flang.wrapped(), words)
    }

    pub fn plain(&self, flang: Flang, words: &str) -> Run {
        self.inside(flang.plain(), words)
    }

    /// Runs the wrapper, which must succeed without a word, and so without falling back.
    #[track_caller]
    pub fn build(&self, flang: Flang, words: &str) -> Outcome {
        let outcome = self.wrapped(flang, words).succeeds();
        assert_eq!(outcome.stderr, "", "{outcome}");
        outcome
    }

    pub fn program(&self) -> Run {
        self.inside(Run::new(self.path("a.out")), "")
    }

    /// `a.out` must print what [`PROGRAM`] does, by one call of the library. Gives that call's file and line.
    #[track_caller]
    pub fn runs_in_library(&self) -> (String, u64) {
        let (outcome, profile) = self.program().profiled();
        assert_eq!((outcome.stdout.as_str(), profile.calls()), ("729\n", 1));
        (profile.sites[0].file.clone(), profile.sites[0].line)
    }

    /// Runs `a.out` under callgrind, which watches what `function` does.
    pub fn traced(&self, function: &str, argument: &str, settings: &[(&str, &str)]) -> Trace {
        let options = "--tool=callgrind --compress-strings=no --callgrind-out-file=trace";
        let words = format!("{options} --toggle-collect={function} ./a.out {argument}");
        let run = self.inside(Run::new("valgrind"), &words);
        (settings
            .iter()
            .fold(run, |run, (name, value)| run.env(name, value)))
        .succeeds();
        let text = String::from_utf8(self.read("trace")).unwrap();
        let after = |key| text.lines().filter_map(move |line| line.strip_prefix(key));
        Trace {
            instructions: after("summary: ").next().unwrap().parse().unwrap(),
            functions: after("fn=").map(str::to_owned).collect(),
        }
    }

    /// Only the first logical product, which opens the shortcuts, may reach the dispatcher. Naming a back end closes them.
    #[track_caller]
    pub fn assert_takes_shortcuts(&self, argument: &str) {
        let [open, closed] = ["auto", "blas"].map(|backend| {
            self.traced(
                "*Runner*complete*",
                argument,
                &[("FMATMUL_BACKEND", backend)],
            )
        });
        assert!(
            closed
                .functions
                .iter()
                .any(|name| name.contains("bits::direct"))
        );
        let (open, closed) = (open.instructions, closed.instructions);
        assert!(open < 0.1 * closed, "{open} against {closed}");
    }

    /// The symbols that an object file needs from elsewhere.
    pub fn undefined(&self, object: &str) -> Vec<String> {
        let listing = self.inside(Run::new("nm"), "-u -j").arg(object).succeeds();
        listing.stdout.lines().map(str::to_owned).collect()
    }
}

impl Outcome {
    /// A wrapper under `FMATMUL_STRICT` must have stopped with one error, which gives `reason`.
    #[track_caller]
    pub fn assert_forbidden(&self, reason: &str) {
        let [line] = self.stderr.lines().collect::<Vec<_>>()[..] else {
            panic!("not one line in {self}");
        };
        let is_complete = line.contains(reason) && line.contains("FMATMUL_STRICT");
        assert!(
            line.starts_with("fmatmul: error: ") && is_complete,
            "{self}"
        );
        assert_eq!(self.status.code(), Some(1), "{self}");
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let left: Vec<_> = fs::read_dir(self.temporary()).unwrap().collect();
        assert!(left.is_empty() || std::thread::panicking(), "{left:?}");
    }
}
