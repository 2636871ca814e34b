//! A quick look at a source's text, so that files without MATMUL or the module cost nothing extra.
//!
//! It errs towards yes, which only costs one more run of flang's front end, or an unused option.

mod renames;
mod spelling;

use super::arguments::option_values;
use renames::Modules;
use spelling::{Readings, code_lines, contains, pastes_tokens};
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const MATMUL: &[u8] = b"matmul";
/// The options that name a folder of module files, besides `-I`.
const MODULE_OPTIONS: [&str; 3] = ["-J", "-module-dir", "-fintrinsic-modules-path"];

pub struct Screen {
    include_folders: Vec<PathBuf>,
    module_folders: Vec<PathBuf>,
    /// What `-D` defines.
    macros: Vec<Vec<u8>>,
}

impl Screen {
    pub fn new(words: &[OsString]) -> Self {
        let folders = |option| option_values(words, option).map(|x| OsStr::from_bytes(x).into());
        let include_folders: Vec<_> = folders("-I").chain([".".into()]).collect();
        let module_folders = MODULE_OPTIONS.into_iter().flat_map(folders);
        Self {
            module_folders: module_folders.chain(include_folders.clone()).collect(),
            include_folders,
            macros: option_values(words, "-D").map(<[u8]>::to_vec).collect(),
        }
    }

    pub fn may_use_matmul(&self, source: &Path) -> bool {
        let mut texts = Vec::new();
        if !self.read_with_includes(source, &mut texts) {
            return true;
        }
        let is_spelt = |name: &[u8]| {
            self.macros
                .iter()
                .any(|definition| contains(definition, name))
                || texts.iter().any(|text| text.may_spell(name))
        };
        if is_spelt(MATMUL) || self.macros.iter().any(|text| pastes_tokens(text)) {
            return true;
        }
        let modules = Modules::in_folders(&self.module_folders);
        let names = modules.other_names(MATMUL, &texts, &self.macros);
        names.iter().any(|name| is_spelt(name))
    }

    /// Whether the source, or an include that can be found, uses this module. With `is_deep`, a use by
    /// one of flang's module files counts too.
    pub fn uses_module(&self, source: &Path, name: &str, is_deep: bool) -> bool {
        let mut texts = Vec::new();
        self.read_with_includes(source, &mut texts);
        let name = name.as_bytes();
        let mut definitions = texts
            .iter()
            .map(|text| &text.directives)
            .chain(&self.macros);
        let modules = || Modules::in_folders(&self.module_folders);
        texts.iter().any(|text| text.may_use(name))
            || definitions.any(|text| contains(text, name))
            || (is_deep && modules().lead_to(name, &texts, &self.macros))
    }

    /// Whether one of the user's folders has a module of this name.
    pub fn finds_module(&self, name: &str) -> bool {
        let file = Path::new(name).with_extension("mod");
        let mut folders = self.module_folders.iter();
        folders.any(|folder| folder.join(&file).is_file())
    }

    /// Those that a compiler may search after all that `-I` names.
    pub fn late_module_folders(&self) -> impl Iterator<Item = &Path> {
        let folders = self.module_folders.iter();
        let late = folders.filter(|folder| !self.include_folders.contains(folder));
        late.map(PathBuf::as_path)
    }

    /// Reads as many of the files as it can, and says whether that was all.
    fn read_with_includes(&self, source: &Path, texts: &mut Vec<Readings>) -> bool {
        let mut pending = vec![source.to_owned()];
        let (mut seen, mut is_complete) = (HashSet::new(), true);
        while let Some(path) = pending.pop() {
            // Reading a pipe would take the text away from the compiler.
            let file = fs::canonicalize(&path).ok().filter(|file| file.is_file());
            if file.as_ref().is_some_and(|file| !seen.insert(file.clone())) {
                continue;
            }
            let Some(text) = file.and_then(|file| fs::read(file).ok()) else {
                is_complete = false;
                continue;
            };
            texts.push(Readings::of(&text));
            for operand in code_lines(&text).filter_map(include_operand) {
                let known = pending.len();
                if let Some(name) = quoted(operand).map(OsStr::from_bytes) {
                    let beside = [path.parent(), source.parent()].into_iter().flatten();
                    let folders = beside.chain(self.include_folders.iter().map(PathBuf::as_path));
                    pending.extend(folders.map(|f| f.join(name)).filter(|file| file.exists()));
                }
                is_complete &= pending.len() > known;
            }
        }
        is_complete
    }
}

/// What follows the keyword in a `#include` or `INCLUDE` line.
fn include_operand(line: &[u8]) -> Option<&[u8]> {
    let mut rest = line.trim_ascii();
    let is_directive = rest.starts_with(b"#");
    for prefix in [b"#".as_slice(), b"!$"] {
        rest = rest.strip_prefix(prefix).unwrap_or(rest);
    }
    for letter in b"include" {
        let (first, tail) = rest.trim_ascii_start().split_first()?;
        rest = first.eq_ignore_ascii_case(letter).then_some(tail)?;
    }
    rest = rest.trim_ascii_start();
    (is_directive || matches!(rest, [b'"' | b'\'' | b'&', ..])).then_some(rest)
}

/// `None` when a macro gives the name.
fn quoted(operand: &[u8]) -> Option<&[u8]> {
    let (close, rest) = match operand {
        [b'<', rest @ ..] => (b'>', rest),
        [quote @ (b'"' | b'\''), rest @ ..] => (*quote, rest),
        _ => return None,
    };
    Some(&rest[..rest.iter().position(|&byte| byte == close)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_other_code_are_passed_over() {
        let text = b"! matmul ####\nprint *, '##'\nc = dot_product(a, b)\ninclude_all = 1";
        assert!(!Readings::of(text).may_spell(MATMUL));
        assert_eq!(code_lines(text).find_map(include_operand), None);
    }

    #[test]
    fn includes_are_followed_through_cycles() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        let suspect = || Screen::new(&[]).may_use_matmul(&folder.path().join("a.F90"));
        write("a.F90", "#include <b.h>");
        write("b.h", "  Include 'a.F90'");
        assert!(!suspect());
        for text in ["x = matmul(x, x)", "#include NAME", "include 'elsewhere.h'"] {
            write("b.h", text);
            assert!(suspect(), "{text}");
        }
    }

    #[test]
    fn names_are_followed_through_module_files() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        write("b.mod", "module b\nuse a,only:times=>matmul\nend\n");
        write("c.mod", "module c\nuse b,only:times\nend\n");
        write(
            "d.mod",
            "module d\nuse c,only:by=>times\nuse d,only:x\nend\n",
        );
        write("other.mod", "module other\nuse a,only:plus=>sum\nend\n");
        write(
            "other-part.mod",
            "submodule(other) part\nuse b,only:times\nend\n",
        );
        let words = ["-J".into(), folder.path().into(), "-DNAME=C".into()];
        let suspect = |text: &str, words: &[OsString]| {
            write("a.F90", text);
            Screen::new(words).may_use_matmul(&folder.path().join("a.F90"))
        };
        for text in [
            "USE B\nx = TIMES(x, x)",
            "use, non_intrinsic :: &\n d\nx = by(x, x)",
            "#define NAME c\nuse NAME\nx = times(x, x)",
            "submodule (other:part) more\nx = times(x, x)",
        ] {
            assert!(suspect(text, &words[..2]), "{text}");
        }
        assert!(suspect("use NAME\nx = times(x, x)", &words));
        for text in ["use d\nx = 1", "use other\nx = times(plus(x))"] {
            assert!(!suspect(text, &words[..2]), "{text}");
        }
    }
}
