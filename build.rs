//! Lists the page's files for `src/debugger/api/page.rs`, which embeds them.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const PAGE: &str = "src/debugger/page";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={PAGE}");
    let mut entries = String::new();
    list_files(Path::new(PAGE), "", &mut entries)?;
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("page_files.rs");
    fs::write(output, format!("&[{entries}]"))
}

/// Writes `(path, text)` for each file in `folder`, whose own path in the page is `prefix`.
fn list_files(folder: &Path, prefix: &str, entries: &mut String) -> io::Result<()> {
    let mut names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    for name in names {
        let (file, path) = (folder.join(&name), format!("{prefix}{}", name.display()));
        if file.is_dir() {
            list_files(&file, &format!("{path}/"), entries)?;
        } else if [".html", ".js", ".css", ".svg"].iter().any(|extension| path.ends_with(extension)) {
            let _ = writeln!(entries, "({path:?}, include_str!({:?})),", std::path::absolute(file)?);
        }
    }
    Ok(())
}
