//! Imports point only to earlier modules, and some crates have one user. docs/architecture.md gives the reasons.

use std::path::{Path, PathBuf};

use regex::Regex;

const ORDER: [&str; 16] = [
    "model",
    "config",
    "projection",
    "kafka",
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

const SOLE_USERS: [(&str, &str); 13] = [
    ("rdkafka", "kafka"),
    ("sled", "index"),
    ("apache_avro", "payload"),
    ("prost_reflect", "payload"),
    ("protox", "payload"),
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
