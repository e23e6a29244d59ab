//! `--public-url`: where a reverse proxy serves the debugger.

use std::net::IpAddr;
use ureq::http::Uri;

pub struct PublicUrl {
    /// As a browser writes it in `Origin`: in lower case, with no default port and no slash at its end.
    pub origin: String,
    pub is_loopback: bool,
}

impl PublicUrl {
    /// The error does not repeat the URL, which may hold a password.
    pub fn parse(text: &str) -> Result<PublicUrl, String> {
        let url: Uri = text.to_ascii_lowercase().parse().map_err(|error| format!("it is not a URL ({error})"))?;
        let (scheme, default_port) = match url.scheme_str() {
            Some("http") => ("http", 80),
            Some("https") => ("https", 443),
            _ => return Err("it must begin with http:// or https://".into()),
        };
        // A browser does not keep the pages of one origin apart, so the others could read the key and every session.
        if url.path() != "/" {
            return Err("it cannot have a path; give the debugger a host name or a port of its own".into());
        }
        let host = url.host().unwrap_or_default();
        let authority = url.authority().map_or("", |authority| authority.as_str());
        let is_host_and_port =
            authority == host || url.port().is_some_and(|port| authority == format!("{host}:{port}"));
        if host.is_empty() || !is_host_and_port || text.contains(['?', '#']) {
            return Err("it must be only a scheme, a host and perhaps a port".into());
        }
        let origin = match url.port_u16() {
            Some(port) if port != default_port => format!("{scheme}://{host}:{port}"),
            _ => format!("{scheme}://{host}"),
        };
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        Ok(PublicUrl { origin, is_loopback: host == "localhost" || address.is_ok_and(|it| it.is_loopback()) })
    }
}
