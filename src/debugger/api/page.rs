//! The page's files, which are part of the binary.

use super::Call;
use crate::debugger::http::Response;
use crate::debugger::problem::{Problem, Result};

/// Each file's path and text. `build.rs` makes the list.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/page_files.rs"));

pub fn page_file(path: &str) -> Option<&'static str> {
    FILES.iter().find(|(own, _)| *own == path).map(|(_, text)| *text)
}

pub fn file<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let name = if call.ids.is_empty() { "index.html".into() } else { call.ids.join("/") };
    let text = page_file(&name).ok_or_else(|| Problem::missing("file", &name))?;
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(Response { content_type, ..Response::json(200, text) })
}
