//! Imports point only to earlier modules, and some crates have one user. docs/architecture.md gives the reasons.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

const ORDER: [&str; 17] = [
    "model",
    "config",
    "projection",
    "kafka",
    "connect",
    "demo",
    "payload",
    "query",
    "records",
    "index",
    "cluster",
    "changes",
    "diagnosis",
    "engine",
    "server",
    "tui",
    "cli",
];

const SOLE_USERS: [(&str, &str); 12] = [
    ("rdkafka", "kafka"),
    ("sled", "index"),
    ("apache_avro", "payload"),
    ("prost_reflect", "payload"),
    ("jsonschema", "payload"),
    ("axum", "server"),
    ("hyper", "server"),
    ("rmcp", "server"),
    ("ratatui", "tui"),
    ("crossterm", "tui"),
    ("tui_input", "tui"),
    ("clap", "cli"),
];

/// Each file of a module with its code, less tests and comments.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    if path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("tests")) {
        return Vec::new();
    }
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    let text = std::fs::read_to_string(path).unwrap_or_default();
    let code = text
        .split("#[cfg(test)]\nmod tests {")
        .next()
        .unwrap()
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    vec![(path.to_owned(), code.collect::<Vec<_>>().join("\n"))]
}

fn module(name: &str) -> Vec<(PathBuf, String)> {
    let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name));
    assert!(files.iter().any(|(_, code)| !code.is_empty()), "src/{name} holds no code");
    files
}

#[test]
fn no_module_imports_a_later_one() {
    let mut faults = Vec::new();
    for (place, name) in ORDER.iter().enumerate().take(ORDER.len() - 1) {
        let later = Regex::new(&format!(r"\bcrate::(\{{[^}}]*)?\b({})\b", ORDER[place + 1..].join("|"))).unwrap();
        for (path, code) in module(name) {
            faults.extend(later.find(&code).map(|found| format!("{}: {}", path.display(), found.as_str())));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_crate_with_a_sole_user_has_no_other() {
    let mut faults = Vec::new();
    for (dependency, user) in SOLE_USERS {
        let used = Regex::new(&format!(r"\b{dependency}::")).unwrap();
        // The demo's registry and exporters are servers too.
        let may_use = |name| name == user || (name, dependency) == ("demo", "axum");
        for (path, code) in ORDER.iter().filter(|&&name| !may_use(name)).flat_map(|name| module(name)) {
            faults.extend(used.is_match(&code).then(|| format!("{}: {dependency}", path.display())));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn changing_requests_are_built_in_one_place_behind_one_gate() {
    let verbs = "Create|Delete|Alter|Incremental|Produce|InitProducerId|OffsetCommit|OffsetDelete|Elect|JoinGroup";
    let files_with = |pattern: &str| {
        let pattern = Regex::new(pattern).unwrap();
        let files = ORDER.iter().filter(|&&name| name != "demo");
        let files = files.flat_map(|name| module(name)).filter(|(_, code)| pattern.is_match(code));
        files.map(|(path, _)| path.display().to_string()).collect::<Vec<_>>()
    };
    let builders = files_with(&format!(r"\b({verbs})\w*Request\b|RD_KAFKA_PRODUCER|rdkafka::(producer|admin)"));
    assert!(!builders.is_empty() && builders.iter().all(|path| path.contains("kafka/client/change/")), "{builders:#?}");
    assert!(matches!(&files_with(r"Permit::of\(")[..], [only] if only.ends_with("engine/changes.rs")));
}

/// Each file of a folder, with the files of that folder whose items it imports. A module that only declares and
/// re-exports is no importer.
fn imports_within(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let name_of = |path: &Path| {
        let path = path.strip_prefix(&root).unwrap().with_extension("");
        path.to_str().unwrap().trim_end_matches("/mod").replace('/', "::")
    };
    let files: BTreeMap<_, _> = module(folder).into_iter().map(|(path, code)| (name_of(&path), code)).collect();
    let statement = Regex::new(r"(?m)^(pub\S* )?use ([\w:]+)(?:\{([^}]*)\})?[^;]*;").unwrap();
    // Each imported name as a path from the crate's root, and whether it is re-exported.
    let paths_in = |file: &str| {
        let mut paths = Vec::new();
        for found in statement.captures_iter(&files[file]) {
            let mut parts: Vec<&str> = file.split("::").collect();
            for part in found[2].split("::").filter(|part| !part.is_empty() && *part != "self") {
                match part {
                    "crate" => parts.clear(),
                    "super" => drop(parts.pop()),
                    name => parts.push(name),
                }
            }
            let prefix = parts.join("::");
            let names = found.get(3).map_or("self", |names| names.as_str()).split(',');
            paths.extend(names.filter_map(|name| name.split_whitespace().next()).map(|name| {
                (if name == "self" { prefix.clone() } else { format!("{prefix}::{name}") }, found.get(1).is_some())
            }));
        }
        paths
    };
    let defining_file = |mut path: String| loop {
        if files.contains_key(&path) {
            return Some(path);
        }
        let (parent, name) = path.rsplit_once("::").filter(|(parent, _)| parent.starts_with(folder))?;
        let exports = if files.contains_key(parent) { paths_in(parent) } else { Vec::new() };
        let export = exports.into_iter().find(|(to, is_public)| *is_public && to.ends_with(&format!("::{name}")));
        path = export.map_or(parent.to_owned(), |(to, _)| to);
    };
    let imports_of = |file: &String| {
        let imported = paths_in(file).into_iter().filter(|(_, is_public)| !is_public);
        let mut others: BTreeSet<_> = imported.filter_map(|(path, _)| defining_file(path)).collect();
        // A parent names its children without importing them.
        let is_called = |child: &str| Regex::new(&format!(r"(?m)^ .*[^:\w]{child}::")).unwrap().is_match(&files[file]);
        let is_called_child = |other: &&String| other.strip_prefix(&format!("{file}::")).is_some_and(is_called);
        others.extend(files.keys().filter(is_called_child).cloned());
        others.remove(file);
        (file.clone(), others)
    };
    files.keys().map(imports_of).collect()
}

#[test]
fn the_files_of_a_front_end_form_no_import_cycle() {
    for folder in ["cli", "server", "tui"] {
        let mut left = imports_within(folder);
        assert!(left.values().any(|imports| !imports.is_empty()), "no import was found in {folder}");
        // A file that imports none of those left, or that none of them imports, is in no cycle.
        while let Some(free) = left.keys().find(|file| {
            !left[*file].iter().any(|other| left.contains_key(other)) || !left.values().any(|all| all.contains(*file))
        }) {
            left.remove(&free.clone());
        }
        assert!(left.is_empty(), "{left:#?}");
    }
}
