//! API keys, from a file or the environment. Never from an argument, which every user of the machine can see.

use super::public_url::PublicUrl;
use crate::cli::Stop;
use crate::debugger::Access;
use std::path::{Path, PathBuf};

pub fn access(
    full_file: Option<PathBuf>,
    ingest_file: Option<PathBuf>,
    loopback: bool,
    public_url: Option<&PublicUrl>,
) -> Result<Access, Stop> {
    let (full_keys, ingest_keys) = (read(full_file, "ACPSCOPE_API_KEY")?, read(ingest_file, "ACPSCOPE_INGEST_KEY")?);
    let needs_full_key = if !loopback {
        Some("listening beyond loopback")
    } else if public_url.is_some_and(|url| !url.is_loopback) {
        Some("a public URL beyond loopback")
    } else {
        (!ingest_keys.is_empty()).then_some("an ingest key")
    };
    if let Some(what) = needs_full_key.filter(|_| full_keys.is_empty()) {
        return Err(Stop::Usage(format!(
            "{what} needs an API key with full rights: set ACPSCOPE_API_KEY or --api-key-file"
        )));
    }
    if ingest_keys.iter().any(|key| full_keys.contains(key)) {
        return Err(Stop::Usage("an ingest key is also a full key; make them differ".into()));
    }
    Ok(Access { full_keys, ingest_keys, loopback, public_origin: public_url.map(|url| url.origin.clone()) })
}

fn read(file: Option<PathBuf>, variable: &str) -> Result<Vec<String>, Stop> {
    if let Some(file) = file {
        return from_file(&file).map_err(|problem| Stop::Trouble(format!("{}: {problem}", file.display())));
    }
    let key = std::env::var_os(variable).unwrap_or_default();
    Ok(Vec::from_iter(Some(key.to_string_lossy().trim().to_owned()).filter(|key| !key.is_empty())))
}

fn from_file(file: &Path) -> Result<Vec<String>, String> {
    let text = std::fs::read_to_string(file).map_err(|error| error.to_string())?;
    let mut keys = Vec::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        match Vec::from_iter(line.split_whitespace().take_while(|word| !word.starts_with('#')))[..] {
            [] => {}
            [key] if key.bytes().all(|byte| byte.is_ascii_graphic()) => keys.push(key.to_owned()),
            _ => return Err(format!("line {number} must be one key in ASCII, with no spaces, or a # comment")),
        }
    }
    if keys.is_empty() { Err("it holds no key".into()) } else { Ok(keys) }
}
