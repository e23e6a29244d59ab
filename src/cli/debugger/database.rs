//! `--db`: a file for SQLite, or a URL for PostgreSQL.

use crate::cli::Stop;
use crate::debugger::{Problem, Store};
use crate::platform;
use std::path::{Path, PathBuf};

/// Signs of libpq's other notation, or of a mistyped URL.
const NOT_A_PATH: [&str; 5] = ["host=", "dbname=", "password=", "postgres:", "postgresql:"];

pub fn default_location() -> PathBuf {
    std::env::var_os("ACPSCOPE_DB")
        .filter(|it| !it.is_empty())
        .map_or_else(|| platform::user_folder("XDG_DATA_HOME", ".local/share").join("debugger.db"), PathBuf::from)
}

/// Returns the store, and what to call it. That is never the URL, which may hold a password.
pub fn open(database: &Path) -> Result<(Store, String), Stop> {
    let text = database.to_string_lossy();
    match text.split_once("://") {
        None if !NOT_A_PATH.iter().any(|sign| text.contains(sign)) => named(Store::sqlite(database), text.into()),
        Some(("postgres" | "postgresql", _)) => postgres(&text),
        _ => Err(Stop::Usage("--db: it must be a file's path, or a URL that begins with postgres://".into())),
    }
}

#[cfg(feature = "postgres")]
fn postgres(url: &str) -> Result<(Store, String), Stop> {
    let address = crate::debugger::Address::parse(url, std::env::var("PGPASSWORD").ok())
        .map_err(|problem| Stop::Usage(format!("--db: {problem}")))?;
    named(Store::postgres(&address), address.to_string())
}

#[cfg(not(feature = "postgres"))]
fn postgres(_: &str) -> Result<(Store, String), Stop> {
    Err(Stop::Trouble("--db: this build has no PostgreSQL; build it with `--features postgres`".into()))
}

fn named(store: Result<Store, Problem>, name: String) -> Result<(Store, String), Stop> {
    Ok((store.map_err(|problem| Stop::Trouble(format!("{name}: {problem}")))?, name))
}
