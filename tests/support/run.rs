//! Runs a process with a clean environment and a time limit.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::{Profile, scratch};

/// Long enough for any step on a loaded machine: it only turns a hang into a failure.
const TIME_LIMIT: Duration = Duration::from_secs(900);

/// A command that inherits `PATH` and `HOME`, and nothing else.
pub struct Run(Command);

impl Run {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command.env_clear().stdin(Stdio::null()).process_group(0);
        Self(command)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.0.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn envs(mut self, variables: &[(&str, &str)]) -> Self {
        self.0.envs(variables.iter().copied());
        self
    }

    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.0.current_dir(dir);
        self
    }

    /// The same command, to be run another time.
    pub fn again(&self) -> Self {
        let mut copy = Self::new(self.0.get_program()).args(self.0.get_args());
        let variables = self.0.get_envs();
        copy.0
            .envs(variables.filter_map(|(name, value)| Some((name, value?))));
        self.0.get_current_dir().into_iter().fold(copy, Self::dir)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.get_envs().find(|(given, _)| *given == name)?;
        value?.to_str()
    }

    /// Runs to the end, whatever the exit status.
    #[track_caller]
    pub fn outcome(mut self) -> Outcome {
        let command = format!("{:?}", self.0);
        for name in ["PATH", "HOME"] {
            if self.0.get_envs().all(|(given, _)| given != name) {
                self.0
                    .envs(std::env::var_os(name).map(|value| (name, value)));
            }
        }
        // Files, unlike pipes, neither fill up nor wait for a grandchild to close them.
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        self.0.stdout(stdout.try_clone().unwrap());
        self.0.stderr(stderr.try_clone().unwrap());
        let mut child = match self.0.spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start {command}: {error}; has scripts/setup run?"),
        };
        let group = child.id() as libc::pid_t;
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait().unwrap()));
        let Ok(status) = ended.recv_timeout(TIME_LIMIT) else {
            // SAFETY: a plain system call, on the process group that we made for this child.
            unsafe { libc::killpg(group, libc::SIGKILL) };
            panic!("{command} hung\n{}{}", text(stdout), text(stderr));
        };
        Outcome {
            command,
            status,
            stdout: text(stdout),
            stderr: text(stderr),
        }
    }

    /// Runs, and fails the test unless the exit status is 0.
    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        let outcome = self.outcome();
        assert!(outcome.status.success(), "{outcome}");
        outcome
    }

    /// Like [`Run::succeeds`], with the profile of the products that fmatmul computed.
    #[track_caller]
    pub fn profiled(self) -> (Outcome, Profile) {
        let dir = scratch();
        let path = dir.path().join("profile.json");
        let outcome = self.env("FMATMUL_PROFILE", &path).succeeds();
        assert!(path.exists(), "fmatmul's MATMUL never ran in {outcome}");
        (outcome, Profile::read(&path))
    }
}

fn text(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// How a process ended. Its `Display` is what a failed assertion should show.
pub struct Outcome {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn aborted(&self) -> bool {
        self.status.signal() == Some(libc::SIGABRT)
    }

    /// The lines of standard error that are fmatmul's warnings.
    pub fn warnings(&self) -> Vec<&str> {
        let is_warning = |line: &&str| line.starts_with("fmatmul: warning:");
        self.stderr.lines().filter(is_warning).collect()
    }

    #[track_caller]
    pub fn assert_warned_once(&self, cause: &str) {
        let is_it = matches!(self.warnings()[..], [warning] if warning.contains(cause));
        assert!(is_it, "expected one warning with {cause:?} from {self}");
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}\n{}", self.command, self.status)?;
        write!(f, "--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}
