//! The rules of `docs/architecture.md` about which module may name which.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

type ModulePath = Vec<String>;

/// Each module of a library, with its code but not its comments and unit tests.
fn modules(folder: &Path, path: &[String], found: &mut Vec<(ModulePath, String)>) {
    for entry in fs::read_dir(folder).unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_stem().unwrap().to_str().unwrap();
        let own = match name {
            "bin" => continue,
            "mod" | "lib" => path.to_vec(),
            _ => [path, &[name.to_owned()]].concat(),
        };
        if file.is_dir() {
            modules(&file, &own, found);
        } else if file.extension().is_some_and(|ending| ending == "rs") {
            let text = fs::read_to_string(&file).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code: Vec<_> = lines.filter_map(|line| line.split("//").next()).collect();
            found.push((own, code.join("\n")));
        }
    }
}

fn library(root: &str) -> Vec<(ModulePath, String)> {
    let mut found = Vec::new();
    modules(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join(root),
        &[],
        &mut found,
    );
    found
}

/// Reads one tree such as `a::{b, c::d}` from the start of `text`.
fn read_tree(text: &mut &str, mut path: ModulePath, found: &mut Vec<ModulePath>) {
    *text = text.trim_start();
    if let Some(rest) = text.strip_prefix('{') {
        *text = rest;
        while !text.starts_with('}') {
            read_tree(text, path.clone(), found);
            *text = text[text.find([',', '}']).unwrap()..]
                .trim_start_matches(',')
                .trim_start();
        }
        *text = &text[1..];
        return;
    }
    let (word, rest) = text.split_at(
        text.find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap(),
    );
    match word {
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        _ => path.push(word.to_owned()),
    }
    *text = rest;
    match rest.strip_prefix("::") {
        Some(rest) => {
            *text = rest;
            read_tree(text, path, found);
        }
        None => found.push(path),
    }
}

/// Every path that a module spells from `crate` or `super`, with that module.
fn references(root: &str) -> Vec<(ModulePath, ModulePath)> {
    let mut all = Vec::new();
    for (module, code) in library(root) {
        let starts = code
            .match_indices("crate::")
            .chain(code.match_indices("super::"));
        for (at, _) in starts.filter(|&(at, _)| !code[..at].ends_with("::")) {
            let mut found = Vec::new();
            read_tree(&mut &code[at..], module.clone(), &mut found);
            all.extend(found.into_iter().map(|target| (module.clone(), target)));
        }
    }
    all
}

#[test]
fn each_layer_names_only_those_below_it() {
    let layers = [
        "door", "dispatch", "backend", "update", "copy", "view", "element", "host", "tuning",
        "tiles",
    ];
    let depth = |path: &ModulePath| {
        layers
            .iter()
            .position(|layer| Some(*layer) == path.first().map(String::as_str))
    };
    let mut seen = BTreeSet::new();
    for (module, target) in references("src")
        .into_iter()
        .filter(|(module, _)| !module.is_empty())
    {
        let Some((from, to)) = depth(&module).zip(depth(&target)) else {
            panic!("{module:?} or {target:?} is in no layer")
        };
        let skips_the_dispatcher = (layers[from], layers[to]) == ("door", "backend");
        assert!(
            from <= to && !skips_the_dispatcher,
            "{module:?} names {target:?}"
        );
        seen.insert((layers[from], layers[to]));
    }
    assert!(seen.contains(&("door", "dispatch")) && seen.contains(&("dispatch", "backend")));
}

#[test]
fn no_modules_import_each_other() {
    for root in ["src", "kernels/src"] {
        // Each reference counts between the two modules at which its ends part.
        let mut edges = BTreeSet::new();
        for (module, target) in references(root) {
            let shared = module
                .iter()
                .zip(&target)
                .take_while(|(x, y)| x == y)
                .count();
            if shared < module.len().min(target.len()) {
                edges.insert((module[..=shared].to_vec(), target[..=shared].to_vec()));
            }
        }
        assert!(edges.len() > 10);
        // Peel off what imports nothing. Only circles, and their users, stay.
        loop {
            let importers: BTreeSet<_> = edges.iter().map(|(from, _)| from.clone()).collect();
            let before = edges.len();
            edges.retain(|(_, to)| importers.contains(to));
            if edges.len() == before {
                break;
            }
        }
        assert!(edges.is_empty(), "{edges:?}");
    }
}

#[test]
fn the_device_layer_does_not_name_cuda() {
    let is_shared =
        |module: &ModulePath| module.len() > 2 && module[1] == "device" && module[2] != "cuda";
    let shared: BTreeMap<_, _> = library("src")
        .into_iter()
        .filter(|(module, _)| is_shared(module))
        .collect();
    assert!(shared.len() >= 4);
    for (module, code) in shared {
        let code = code.to_lowercase();
        assert!(
            !code.contains("cuda") && !code.contains("cublas"),
            "{module:?}"
        );
    }
}
