//! Joins the page's modules into one script, since a file that makes no request can import nothing.
//!
//! It reads the forms that the page uses, each at the start of a line: `import { a, b } from "./x.js";`, the same with
//! `export`, and `export` before a declaration. No module may import itself, even through others.

use std::fmt::Write;

struct Bundler {
    read: fn(&str) -> &'static str,
    script: String,
    begun: Vec<String>,
}

/// Each module becomes a function that runs once, after those that it imports.
pub fn bundle(entry: &str, read: fn(&str) -> &'static str) -> String {
    let mut bundler = Bundler { read, script: "const MODULES = {};\n".into(), begun: Vec::new() };
    bundler.add(entry);
    bundler.script
}

impl Bundler {
    fn add(&mut self, path: &str) {
        if self.begun.iter().any(|begun| begun == path) {
            return;
        }
        self.begun.push(path.into());
        let (mut body, mut exports) = (String::new(), Vec::new());
        for line in (self.read)(path).lines() {
            let exported = line.strip_prefix("export ");
            let listed = exported.or(line.strip_prefix("import ")).and_then(|rest| rest.strip_prefix("{ "));
            if let Some((names, source)) = listed.and_then(|rest| rest.split_once(" } from ")) {
                let source = resolve(path, source.trim_matches(['"', ';']));
                self.add(&source);
                let _ = writeln!(body, "const {{ {names} }} = MODULES[\"{source}\"];");
                exports.extend(exported.map(|_| names));
            } else {
                exports.extend(exported.map(declared_name));
                body.extend([exported.unwrap_or(line), "\n"]);
            }
        }
        let exports = exports.join(", ");
        let _ = writeln!(self.script, "MODULES[\"{path}\"] = (() => {{\n{body}return {{ {exports} }};\n}})();");
    }
}

fn declared_name(declaration: &str) -> &str {
    let mut words = declaration.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.find(|word| !["async", "function", "const", "class"].contains(word)).unwrap_or_default()
}

/// The path in the page of what the module at `importer` calls `relative`.
fn resolve(importer: &str, relative: &str) -> String {
    let mut names = Vec::from_iter(importer.split('/'));
    names.pop();
    for name in relative.split('/') {
        match name {
            "." => {}
            ".." => _ = names.pop(),
            _ => names.push(name),
        }
    }
    names.join("/")
}
