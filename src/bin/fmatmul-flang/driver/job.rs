//! One command from the list that `flang -###` prints.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;

/// The front end's actions that lower Fortran to machine code or LLVM IR.
const CODE_ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

/// MLIR's most regular form: one operation to a line, each with its location.
const PRINT_OPTIONS: [&str; 3] = [
    "--mlir-print-op-generic",
    "--mlir-print-debuginfo",
    "--mlir-print-local-scope",
];

/// Its value is the driver's command line, which `-frecord-command-line` puts in the object.
const RECORD_OPTION: &str = "-record-command-line";

pub struct Job {
    /// The program, then its arguments.
    words: Vec<OsString>,
}

impl Job {
    /// Reads ` "word" "word"...` off the front of `text`. A word can hold newlines.
    pub fn parse(text: &mut &[u8]) -> Option<Self> {
        let mut rest = *text;
        let mut words = Vec::new();
        while let Some(quoted) = rest.strip_prefix(b" \"") {
            let mut bytes = quoted.iter();
            let mut word = Vec::new();
            loop {
                match *bytes.next()? {
                    b'"' => break,
                    b'\\' => word.push(*bytes.next()?),
                    byte => word.push(byte),
                }
            }
            words.push(OsString::from_vec(word));
            rest = bytes.as_slice();
        }
        *text = rest.strip_prefix(b"\n").filter(|_| words.len() > 1)?;
        Some(Self { words }.with_language_last())
    }

    /// The driver puts some options between `-x LANGUAGE` and the source. They mean the same before it.
    fn with_language_last(mut self) -> Self {
        let source = self.words.len() - 1;
        let language = self.position("-x").filter(|at| at + 2 <= source);
        if let Some(at) = language.filter(|_| self.words[1] == "-fc1") {
            self.words[at..source].rotate_left(2);
        }
        self
    }

    /// Takes the options that the wrapper `added` out of the recorded command line.
    pub fn omit_from_record(&mut self, added: &str) {
        let at = self.position(RECORD_OPTION);
        if let Some(record) = at.and_then(|at| self.words.get_mut(at + 1)) {
            *record = record.to_string_lossy().replacen(added, "", 1).into();
        }
    }

    pub fn runs(&self, program: &str) -> bool {
        Path::new(&self.words[0]).ends_with(program)
    }

    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        command
    }

    fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// Whether a file is one of its words, or the value in one, as in `--image=file=PATH,arch=...`.
    pub fn names(&self, file: &OsStr) -> bool {
        self.words.iter().any(|word| {
            let mut parts = word.as_bytes().split(|byte| b"=,".contains(byte));
            word == file || parts.any(|part| part == file.as_bytes())
        })
    }

    /// What follows `prefix` in the last word that starts with it.
    pub fn joined_value(&self, prefix: &str) -> Option<&[u8]> {
        let mut words = self.words.iter().rev();
        words.find_map(|word| word.as_bytes().strip_prefix(prefix.as_bytes()))
    }

    /// The word after each `option`.
    pub fn values(&self, option: &str) -> Vec<&str> {
        let pairs = self.words.windows(2).filter(|pair| pair[0] == option);
        pairs.filter_map(|pair| pair[1].to_str()).collect()
    }

    pub fn output(&self) -> Option<&OsString> {
        self.words.get(self.position("-o")? + 1)
    }

    /// flang's or clang's front end, which the driver trusts to report its own failures.
    pub fn is_front_end(&self) -> bool {
        let mode = self.words[1].as_bytes();
        mode == b"-fc1" || mode.starts_with(b"-cc1")
    }

    /// The Fortran source, if this job compiles one for the host.
    pub fn fortran_source(&self) -> Option<&Path> {
        let [.., option, language, source] = self.words.as_slice() else {
            return None;
        };
        let compiles = self.words[1] == "-fc1" && CODE_ACTIONS.iter().any(|word| self.has(word));
        let is_fortran = option == "-x" && language.as_bytes().starts_with(b"f95");
        let for_host = !self.has("-fopenmp-is-target-device");
        (compiles && is_fortran && for_host).then_some(Path::new(source))
    }

    /// The first half of a Fortran compile: it stops at HLFIR.
    pub fn emitting_hlfir(&self, destination: &Path) -> Self {
        let (options, input) = self.words.split_at(self.words.len() - 3);
        let mut words = options.to_vec();
        words.retain(|word| !CODE_ACTIONS.iter().any(|action| word == action));
        words.extend(["-emit-hlfir".into(), "-o".into(), destination.into()]);
        for option in PRINT_OPTIONS {
            words.extend(["-mmlir".into(), option.into()]);
        }
        words.extend_from_slice(input);
        Self { words }
    }

    /// The second half: the same job, on HLFIR.
    pub fn reading_hlfir(&self, input: &Path) -> Self {
        let mut words = self.words[..self.words.len() - 2].to_vec();
        words.extend(["mlir".into(), input.into()]);
        Self { words }
    }

    /// Prints the module with WHERE and FORALL turned into loops, using the tool beside this front end.
    pub fn lowering_foralls(&self, hlfir: &Path) -> Command {
        let mut command = Command::new(Path::new(&self.words[0]).with_file_name("fir-opt"));
        command
            .args(PRINT_OPTIONS)
            .arg("--lower-hlfir-ordered-assignments")
            .arg(hlfir);
        command
    }

    fn position(&self, option: &str) -> Option<usize> {
        self.words.iter().rposition(|word| word == option)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_keep_quotes_dollars_and_newlines() {
        let mut text: &[u8] = b" \"flang\" \"a \\\"b\\\" \\$c\\\\\nd\"\nnext";
        let job = Job::parse(&mut text).unwrap();
        assert_eq!(job.words(), ["flang", "a \"b\" $c\\\nd"]);
        assert_eq!(text, b"next");
        assert!(Job::parse(&mut text).is_none());
    }
}
