//! Who may ask. On loopback the danger is a web page in the user's browser; elsewhere it is anyone.

use crate::debugger::http::Request;
use crate::debugger::problem::{Problem, Result};
use std::net::IpAddr;
use subtle::ConstantTimeEq;

pub struct Access {
    pub key: Option<String>,
    /// We listen on loopback alone.
    pub loopback: bool,
}

impl Access {
    pub(super) fn check(&self, request: &Request) -> Result<()> {
        let host = request.header("host").unwrap_or_default();
        if self.loopback && !is_loopback(host) {
            // A name that a web page has pointed at 127.0.0.1.
            return Err(Problem::new(403, "Host: it must be localhost or a loopback address"));
        }
        let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, own)| own.eq_ignore_ascii_case(host));
        if !request.header("origin").is_none_or(is_own) {
            return Err(Problem::new(403, "Origin: other sites may not use this server"));
        }
        // The page's files hold nothing recorded, and it is the page that asks for the key.
        let is_public =
            matches!(request.path(), "/health" | "/api/health" | "/") || request.path().starts_with("/page/");
        let Some(key) = self.key.as_ref().filter(|_| !is_public) else {
            return Ok(());
        };
        let bearer = request
            .header("authorization")
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let given = bearer.map_or("", |(_, given)| given.trim());
        let matches: bool = given.as_bytes().ct_eq(key.as_bytes()).into();
        matches
            .then_some(())
            .ok_or_else(|| Problem::new(401, "Authorization: it must be Bearer and this server's API key"))
    }
}

fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
