//! The page's files, which are part of the binary.

use super::Call;
use crate::debugger::http::Response;
use crate::debugger::problem::{Problem, Result};

macro_rules! embed {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &embed!(
    "index.html" "icon.svg" "theme.css" "layout.css" "steps.css" "content.css"
    "main.js" "account.js" "api.js" "blame.js" "clipboard.js" "content.js" "context.js" "conversation.js" "detail.js" "dialogs.js"
    "dom.js" "filter.js" "findings.js" "header.js" "inspector.js" "keys.js" "label.js" "moment.js" "outline.js"
    "place.js" "session.js" "sessions.js" "sheet.js" "spent.js" "standing.js" "state.js" "story.js" "strip.js"
    "timeline.js" "toolbar.js" "travel.js" "tree.js" "wire.js" "words.js"
);

pub fn file<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let name = call.ids.first().map_or("index.html", String::as_str);
    let (_, text) = FILES.iter().find(|(own, _)| *own == name).ok_or_else(|| Problem::missing("file", name))?;
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(Response { content_type, ..Response::json(200, text) })
}
