//! Holds the source to the tables in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const PAGE: &str = include_str!("../docs/architecture.md");
const MANIFEST: &str = include_str!("../Cargo.toml");
const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

const IMPURE_STD: &[&str] = &["env", "fs", "io", "net", "os", "process", "thread", "*"];
const IMPURE_NAMES: &[&str] = &[
    "Instant",
    "SystemTime",
    "UNIX_EPOCH",
    "RandomState",
    "Condvar",
    "mpsc",
    "print",
    "println",
    "eprint",
    "eprintln",
    "dbg",
    "libc",
    "signal_hook",
    "ureq",
    "rustls",
];

#[test]
fn the_source_keeps_to_its_layers() {
    let mut found = Vec::new();
    for path in rust_files(Path::new(SOURCE)) {
        let file = path.strip_prefix(SOURCE).unwrap();
        let source = fs::read_to_string(&path).unwrap();
        let breaches = breaches(file, &source);
        found.extend(breaches.iter().map(|name| format!("src/{} uses `{name}`", file.display())));
    }
    assert!(found.is_empty(), "against the tables of modules in docs/architecture.md: {found:#?}");
}

#[test]
fn breaches_are_noticed() {
    for (file, source, expected) in [
        ("acp/x.rs", "use crate::wire::Json; use crate::acp::Basis; use super::x; use std::fmt;", &[][..]),
        ("acp/x.rs", "// Unlike crate::proxy, it has no Instant.\nlet method = \"fs/read\"; let env = 1;", &[]),
        ("proxy/x.rs", "use std::{io, thread, time::Instant};", &[]),
        ("acp/x.rs", "fn f() { crate::log::say(\"\") }", &["log"]),
        ("otlp/x.rs", "use crate::{\n    wire::{Json, tape},\n    proxy::Cue,\n    cli,\n};", &["proxy", "cli"]),
        ("otlp/x.rs", "use crate::*;", &["*"]),
        ("otlp/x.rs", "use super::super::proxy;", &["proxy"]),
        ("otlp/mod.rs", "use super::proxy;", &["proxy"]),
        ("debugger/store/x.rs", "use crate::debugger::{events::Event, api::Call}; use crate::cli;", &["cli", "api"]),
        ("debugger/retention.rs", "use super::store::Store; use super::http;", &["http"]),
        ("wire/x.rs", "use std::{fmt, fs::File}; std::thread::sleep(pause);", &["fs", "thread"]),
        ("telemetry/x.rs", "use std::time::{Duration, Instant}; eprintln!();", &["Instant", "eprintln"]),
    ] {
        assert_eq!(breaches(Path::new(file), source), expected, "{file}: {source}");
    }
}

#[test]
fn each_module_has_a_row() {
    for (heading, folder) in [("| Module |", ""), ("| Part |", "debugger")] {
        let entries = fs::read_dir(Path::new(SOURCE).join(folder)).unwrap();
        let modules = entries.map(|entry| module_of(Path::new(&entry.unwrap().file_name())));
        let listed = table(heading).into_iter().map(|row| row[0].to_owned());
        assert_eq!(BTreeSet::from_iter(listed), modules.filter(|name| name != "lib" && name != "mod").collect());
    }
}

#[test]
fn each_dependency_has_a_reason() {
    let sections = MANIFEST.split("\n[").filter_map(|section| section.split_once("]\n"));
    let lists = sections.filter(|(title, _)| title.ends_with("dependencies"));
    let lines = lists.flat_map(|(_, list)| list.lines()).filter(|line| !line.starts_with('#'));
    let used = lines.filter_map(|line| Some(line.split_once(" = ")?.0));
    assert_eq!(BTreeSet::from_iter(table("| Crate |").into_iter().map(|row| row[0])), used.collect());
}

#[test]
fn no_two_types_share_a_name() {
    let mut files_by_name: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for path in rust_files(Path::new(SOURCE)) {
        // The generated types are OTLP's, and each platform has its own form of the same ones.
        if path.iter().any(|part| part == "proto" || part == "windows.rs") {
            continue;
        }
        for pair in tokens(&fs::read_to_string(&path).unwrap()).windows(2) {
            if matches!(pair[0], "struct" | "enum" | "trait") {
                files_by_name.entry(pair[1].into()).or_default().push(path.clone());
            }
        }
    }
    files_by_name.retain(|_, files| files.len() > 1);
    assert!(files_by_name.is_empty(), "{files_by_name:#?}");
}

/// The names that `file`, a path under `src`, uses and may not.
fn breaches<'a>(file: &Path, source: &'a str) -> Vec<&'a str> {
    let tokens = tokens(source);
    let mut found = breaches_of("| Module |", &["crate"], file, &tokens);
    if let Ok(file) = file.strip_prefix("debugger") {
        found.extend(breaches_of("| Part |", &["crate", "debugger"], file, &tokens));
    }
    found
}

/// By one table, which lists the modules under `root`. `file` is a path from there.
fn breaches_of<'a>(heading: &str, root: &[&'a str], file: &Path, tokens: &[&'a str]) -> Vec<&'a str> {
    let (layers, module) = (table(heading), module_of(file));
    let Some(rank) = layers.iter().position(|row| row[0] == module) else { return Vec::new() };
    let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
    let mut found = [names_under(root, tokens), names_under(&vec!["super"; depth], tokens)].concat();
    found.retain(|&name| name == "*" || layers[rank + 1..].iter().any(|row| row[0] == name));
    if layers[rank].get(2) == Some(&"none") {
        found.extend(names_under(&["std"], tokens).into_iter().filter(|name| IMPURE_STD.contains(name)));
        found.extend(tokens.iter().filter(|token| IMPURE_NAMES.contains(token)));
    }
    found
}

/// Under `a`: the `b` of `a::b::x`, and the `c` and `d` of `a::{c::x, d}`.
fn names_under<'a>(root: &[&'a str], tokens: &[&'a str]) -> Vec<&'a str> {
    let prefix = Vec::from_iter(root.iter().flat_map(|&segment| [segment, ":", ":"]));
    let mut names = Vec::new();
    for rest in (0..tokens.len()).filter_map(|at| tokens[at..].strip_prefix(&prefix[..])) {
        let (mut depth, mut previous) = (0, "");
        for &token in rest {
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                _ if depth == 0 || depth == 1 && matches!(previous, "{" | ",") => names.push(token),
                _ => {}
            }
            previous = token;
            if depth == 0 {
                break;
            }
        }
    }
    names
}

/// Words and single marks, without the lines that are comments.
fn tokens(source: &str) -> Vec<&str> {
    let is_mark = |c: char| !c.is_alphanumeric() && c != '_';
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let pieces = code.flat_map(|line| line.split_inclusive(is_mark));
    let tokens = pieces.flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(is_mark).len())));
    tokens.filter(|token| !token.trim().is_empty()).collect()
}

/// The cells of the page's table that starts with `heading`.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let lines = PAGE.lines().skip_while(|line| !line.starts_with(heading)).skip(2);
    let rows = lines.take_while(|line| line.starts_with('|'));
    rows.map(|row| row.split('|').skip(1).map(|cell| cell.trim_matches([' ', '`'])).collect()).collect()
}

fn module_of(file: &Path) -> String {
    file.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs").to_owned()
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then(|| path.to_owned())),
    }
}
