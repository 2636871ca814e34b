//! What flang's module files tell: the modules that they use, and the other names that they give
//! an intrinsic, as in `use m, only: times => matmul`.
//!
//! A module file is Fortran in lower case, with one `use m,only:local=>original` for each name.

use super::spelling::{INTRODUCERS, Readings};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

type Name = Vec<u8>;

const MAX_NAME_LENGTH: usize = 63;

/// The module files that flang could find. A submodule's goes under its ancestor's name, with a `-`.
pub struct Modules(HashMap<Name, Vec<PathBuf>>);

impl Modules {
    pub fn in_folders(folders: &[PathBuf]) -> Self {
        let mut files = HashMap::<_, Vec<_>>::new();
        for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
            if let Some(stem) = entry.file_name().as_bytes().strip_suffix(b".mod") {
                let name = stem.split_inclusive(|&byte| byte == b'-').next();
                let name = name.unwrap_or(stem).to_vec();
                files.entry(name).or_default().push(entry.path());
            }
        }
        Self(files)
    }

    /// What `name` may be called in the modules that these texts use, directly or not.
    pub fn other_names(self, name: &[u8], texts: &[Readings], macros: &[Vec<u8>]) -> Vec<Name> {
        let mut renames = HashMap::<Name, HashSet<Name>>::new();
        self.visit_uses(texts, macros, |_, item| {
            if let Some((local, original)) = item.split_once("=>") {
                let locals = renames.entry(original.into()).or_default();
                locals.insert(local.into());
            }
        });
        let (mut found, mut pending) = (Vec::new(), vec![name.to_vec()]);
        while let Some(original) = pending.pop() {
            let locals = renames.remove(&original).unwrap_or_default();
            found.extend(locals.iter().cloned());
            pending.extend(locals);
        }
        found
    }

    /// Whether a module that these texts use, directly or not, uses the module `name`.
    pub fn lead_to(self, name: &[u8], texts: &[Readings], macros: &[Vec<u8>]) -> bool {
        let mut is_used = false;
        self.visit_uses(texts, macros, |used, _| is_used |= used.as_bytes() == name);
        is_used
    }

    fn visit_uses(
        mut self,
        texts: &[Readings],
        macros: &[Vec<u8>],
        mut visit: impl FnMut(&str, &str),
    ) {
        let mut pending = self.named_in(texts, macros);
        while let Some(module) = pending.pop() {
            let files = self.0.remove(&module).into_iter().flatten();
            for text in files.flat_map(fs::read) {
                for (used, item) in String::from_utf8_lossy(&text).lines().filter_map(use_line) {
                    pending.push(used.into());
                    visit(used, item);
                }
            }
        }
    }

    fn named_in(&self, texts: &[Readings], macros: &[Vec<u8>]) -> Vec<Name> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let definitions = texts.iter().map(|text| &text.directives).chain(macros);
        let words = definitions.flat_map(|text| text.split(|byte| !is_in_name(byte)));
        let mut names: Vec<_> = words.map(<[u8]>::to_ascii_lowercase).collect();
        for text in texts.iter().flat_map(|text| &text.joined) {
            for (start, introducer) in (0..text.len()).flat_map(|i| INTRODUCERS.map(|x| (i, x))) {
                let Some(rest) = text[start..].strip_prefix(introducer) else {
                    continue;
                };
                // The next line follows without a break, so the name may end anywhere.
                let length = rest
                    .iter()
                    .take(MAX_NAME_LENGTH)
                    .take_while(|x| is_in_name(x))
                    .count();
                let prefixes = (1..=length).map(|end| &rest[..end]);
                names.extend(
                    prefixes
                        .filter(|x| self.0.contains_key(*x))
                        .map(<[u8]>::to_vec),
                );
                if rest.get(length) == Some(&b':') {
                    names.push([&rest[..length], b"-"].concat());
                }
            }
        }
        names
    }
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// The module, and what is taken from it.
fn use_line(line: &str) -> Option<(&str, &str)> {
    let (module, item) = line.strip_prefix("use")?.split_once(",only:")?;
    Some((module.rsplit([' ', ':']).next()?, item))
}
