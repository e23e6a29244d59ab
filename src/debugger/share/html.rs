//! The page's own HTML, with its styles, its script and the data inside it.

use super::SharedFile;
use super::bundle::bundle;
use crate::debugger::api::page_file;
use crate::debugger::events::digest;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use std::io::Write;

const ENTRY: &str = "shared/main.js";
const OWN_STYLES: &str = "shared/shared.css";
const NO_SCRIPT: &str = "<noscript><p>This is a recorded session of a coding agent. It needs JavaScript to be shown, \
                         and makes no request.</p></noscript>";

/// The data is gzipped and in base64, so no recorded text can be read as markup.
pub fn page_with(data: &str) -> String {
    let mut zipped = GzEncoder::new(Vec::new(), Compression::default());
    let zipped = zipped.write_all(data.as_bytes()).and_then(|()| zipped.finish()).expect("memory takes every write");
    // Recorded text cannot hold the digest of itself.
    let nonce = format!("{:016x}", digest(&zipped));
    let style = |path: &str| format!("<style nonce=\"{nonce}\">\n{}</style>", own_file(path));

    let mut html = String::new();
    for line in own_file("index.html").lines() {
        let element = line.trim_start();
        if element == "<!doctype html>" {
            html += SharedFile::START;
        } else if let Some(path) = element.strip_prefix(r#"<link rel="stylesheet" href="page/"#) {
            html += &style(path.trim_end_matches(r#"">"#));
        } else if element.starts_with(r#"<link rel="icon""#) {
            html += &policy(&nonce);
        } else if element.starts_with("<script") {
            html += &style(OWN_STYLES);
            html += &format!("\n<script type=\"module\" nonce=\"{nonce}\">\n{}</script>", bundle(ENTRY, own_file));
        } else if element == "<body>" {
            html += &format!("<body>\n{NO_SCRIPT}");
        } else if element == "</body>" {
            let data = BASE64_STANDARD.encode(&zipped);
            html += &format!("<script type=\"application/gzip\" id=\"shared-data\">{data}</script>\n</body>");
        } else if let Some((before, rest)) = line.split_once(r#"<img src="page/icon.svg""#) {
            html.extend([before, own_file("icon.svg").trim(), rest.split_once('>').unwrap_or_default().1]);
        } else {
            html += line;
        }
        html.push('\n');
    }
    html
}

/// It allows the file's own script and styles, and no request of any kind.
fn policy(nonce: &str) -> String {
    format!(
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src 'nonce-{nonce}'; \
         style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; \
         trusted-types 'none'\">\n<meta http-equiv=\"x-dns-prefetch-control\" content=\"off\">"
    )
}

fn own_file(path: &str) -> &'static str {
    page_file(path).unwrap_or_else(|| panic!("the page has no {path}"))
}
