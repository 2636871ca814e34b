//! libtool knows flang only by the start of its name. To a compiler of any other name it gives the
//! linker's options bare, and no option for position-independent code. This supplies what it leaves out.

use std::ffi::OsString;
use std::path::Path;

/// flang would refuse each of these, so no other command line changes its meaning.
const LINKER_FLAGS: [&str; 3] = ["--whole-archive", "--no-whole-archive", "--export-dynamic"];
const LINKER_OPTIONS_WITH_VALUE: [&str; 3] = ["-soname", "-version-script", "-retain-symbols-file"];

/// Where libtool puts the objects of a shared library.
const SHARED_OBJECT_FOLDER: &str = ".libs";

pub fn complete(given: Vec<OsString>) -> Vec<OsString> {
    let mut completed = Vec::new();
    if compiles_for_shared_library(&given) {
        completed.push("-fPIC".into());
    }
    let mut words = given.into_iter();
    while let Some(word) = words.next() {
        let is_in = |options: &[&str]| options.iter().any(|option| word == *option);
        if word == "-Xlinker" {
            completed.push(word);
            completed.extend(words.next());
        } else if is_in(&LINKER_FLAGS) {
            completed.extend(["-Xlinker".into(), word]);
        } else if is_in(&LINKER_OPTIONS_WITH_VALUE) {
            completed.extend(["-Xlinker".into(), word, "-Xlinker".into()]);
            completed.extend(words.next());
        } else {
            completed.push(word);
        }
    }
    completed
}

fn compiles_for_shared_library(words: &[OsString]) -> bool {
    let writes_there = |pair: &[OsString]| {
        let folder = Path::new(&pair[1]).parent();
        pair[0] == "-o" && folder.is_some_and(|folder| folder.ends_with(SHARED_OBJECT_FOLDER))
    };
    words.iter().any(|word| word == "-c") && words.windows(2).any(writes_there)
}
