//! What the command line shows without starting the compiler, which can cost as much as compiling a small file.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

const FORTRAN_EXTENSIONS: [&str; 13] = [
    "f", "for", "ftn", "fpp", "ff", "f77", "f90", "f95", "f03", "f08", "f18", "cuf", "i",
];
const MAKES_NO_CODE: [&str; 5] = ["-E", "-M", "-MM", "-fsyntax-only", "-fc1"];
/// `-r` runs the linker, but two partial links that both held the library would collide.
const STOPS_BEFORE_LINKING: [&str; 3] = ["-c", "-S", "-r"];
/// Their values are another tool's options, which can look like the compiler's.
const FORWARDS_NEXT_WORD: [&str; 5] = ["-Xlinker", "-Xassembler", "-Xflang", "-mllvm", "-mmlir"];
/// Ends the expansion of response files that name each other.
const MAX_RESPONSE_FILES: usize = 1000;

pub struct Arguments {
    given: Vec<OsString>,
    /// With response files expanded and other tools' options left out.
    own: Vec<OsString>,
}

impl Arguments {
    pub fn new(given: Vec<OsString>) -> Self {
        let mut own = Vec::new();
        let mut words = expand_response_files(&given).into_iter();
        while let Some(word) = words.next() {
            if FORWARDS_NEXT_WORD.iter().any(|option| word == *option) {
                words.next();
            } else {
                own.push(word);
            }
        }
        Self { given, own }
    }

    pub fn given(&self) -> &[OsString] {
        &self.given
    }

    pub fn own(&self) -> &[OsString] {
        &self.own
    }

    pub fn may_link(&self) -> bool {
        !self.has_any(&MAKES_NO_CODE) && !self.has_any(&STOPS_BEFORE_LINKING)
    }

    /// Whether it may turn a Fortran source that `matters` into code.
    pub fn may_compile(&self, matters: impl Fn(&Path) -> bool) -> bool {
        if self.has_any(&MAKES_NO_CODE) || self.has_any(&["-###"]) {
            return false;
        }
        self.own
            .iter()
            .any(|word| word.as_bytes().starts_with(b"-x"))
            || self.sources().any(matters)
    }

    /// The words that may name Fortran sources. After `-x`, a file of any name can be one.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        let (mut is_declared, mut previous) = (false, OsStr::new(""));
        self.own.iter().filter_map(move |word| {
            let option = std::mem::replace(&mut previous, word);
            let joined = word.as_bytes().strip_prefix(b"-x");
            if let Some(language) = joined.or((option == "-x").then_some(word.as_bytes())) {
                is_declared = language.starts_with(b"f");
                return None;
            }
            let path = Path::new(word);
            let is_source = is_fortran(path) || (is_declared && !path.is_dir());
            (is_source && option != "-o").then_some(path)
        })
    }

    /// With these after the user's own options.
    pub fn with_options(self, options: Vec<OsString>) -> Self {
        let mut words = self.given;
        let end = words.iter().position(|word| word == "--");
        let end = end.unwrap_or(words.len());
        words.splice(end..end, options);
        Self::new(words)
    }

    /// The library goes after the user's inputs, which is before the compiler's runtime.
    pub fn with_library(&self, library: &Path) -> Vec<OsString> {
        let mut words = self.given.clone();
        if !self.has_any(&["--"]) {
            // An earlier `-x` would apply to the library too.
            words.extend(["-x".into(), "none".into()]);
        }
        words.push(library.into());
        words
    }

    pub fn has_any(&self, options: &[&str]) -> bool {
        let is_given = |option: &&str| self.own.iter().any(|word| word == option);
        options.iter().any(is_given)
    }
}

fn is_fortran(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let matches = |known: &&str| extension.eq_ignore_ascii_case(known);
    FORTRAN_EXTENSIONS.iter().any(matches)
}

/// The values of both `-Ivalue` and `-I value`.
pub fn option_values<'a>(words: &'a [OsString], option: &'a str) -> impl Iterator<Item = &'a [u8]> {
    words.iter().enumerate().filter_map(move |(index, word)| {
        match word.as_bytes().strip_prefix(option.as_bytes())? {
            [] => Some(words.get(index + 1)?.as_bytes()),
            joined => Some(joined),
        }
    })
}

pub fn expand_response_files(given: &[OsString]) -> Vec<OsString> {
    let mut pending: Vec<_> = given.iter().rev().cloned().collect();
    let mut expanded = Vec::new();
    let mut files = 0;
    while let Some(word) = pending.pop() {
        let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        let path = path.filter(|path| files < MAX_RESPONSE_FILES && Path::new(path).is_file());
        match path.and_then(|path| fs::read(path).ok()) {
            Some(text) => {
                files += 1;
                pending.extend(split_words(&text).into_iter().rev());
            }
            None => expanded.push(word),
        }
    }
    expanded
}

/// GNU rules: white space separates, either quote groups, and a backslash protects the next byte anywhere.
fn split_words(text: &[u8]) -> Vec<OsString> {
    let mut words = vec![Vec::new()];
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        let last = words.len() - 1;
        match byte {
            b'\\' => words[last].extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.push(Vec::new()),
            _ => words[last].push(byte),
        }
    }
    words.retain(|word| !word.is_empty());
    words.into_iter().map(OsString::from_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(line: &str) -> Arguments {
        Arguments::new(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn response_files_follow_gnu_quoting() {
        let words = split_words(b" -c 'a b.f90'\n\"it's\" c\\ d -D'x'\"y\"");
        assert_eq!(words, ["-c", "a b.f90", "it's", "c d", "-Dxy"]);
    }

    #[test]
    fn a_response_file_that_names_itself_ends() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let word = format!("@{}", file.path().display());
        fs::write(&file, format!("-c {word}")).unwrap();
        assert!(!arguments(&word).may_link());
    }

    #[test]
    fn linker_options_are_not_taken_for_the_compilers() {
        assert!(arguments("a.o -Xlinker -E -Xlinker -S").may_link());
        assert!(!arguments("a.f90 -E").may_link());
    }
}
