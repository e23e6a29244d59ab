//! Who may ask. On loopback the danger is a web page in the user's browser; elsewhere it is anyone.

use crate::debugger::http::Request;
use crate::debugger::problem::{Problem, Result};
use std::net::IpAddr;
use subtle::{Choice, ConstantTimeEq};

pub struct Access {
    /// With none, everyone may do everything.
    pub full_keys: Vec<String>,
    pub ingest_keys: Vec<String>,
    /// We listen on loopback alone.
    pub loopback: bool,
    /// Where a reverse proxy serves us, as a browser writes it in `Origin`.
    pub public_origin: Option<String>,
}

/// Each may do all that those before it may.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Right {
    Public,
    Ingest,
    Full,
}

impl Access {
    pub(super) fn check(&self, request: &Request, needed: Right) -> Result<()> {
        self.check_site(request)?;
        match self.right(request) {
            right if right >= needed => Ok(()),
            Right::Ingest => Err(Problem::new(403, "Authorization: this key can only send; that needs a full key")),
            _ => Err(Problem::new(401, "Authorization: it must be Bearer and this server's API key")),
        }
    }

    /// Refuses a request that another site's page may have made.
    fn check_site(&self, request: &Request) -> Result<()> {
        let host = request.header("host").unwrap_or_default();
        let public_host = self.public_origin.as_deref().and_then(host_of_origin);
        // A reverse proxy may leave the port out of `Host`.
        let is_public_host = public_host.is_some_and(|it| without_port(it).eq_ignore_ascii_case(without_port(host)));
        if self.loopback && !is_loopback(host) && !is_public_host {
            // A name that a web page has pointed at 127.0.0.1.
            return Err(Problem::new(403, "Host: it must be localhost, a loopback address or that of --public-url"));
        }
        let Some(origin) = request.header("origin") else { return Ok(()) };
        let is_public_origin = self.public_origin.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(origin));
        // Through a reverse proxy, `Host` does not tell the scheme and the port, and another of either is another site.
        let is_direct = !is_public_host || is_loopback(host);
        let is_own_origin = is_direct && host_of_origin(origin).is_some_and(|it| it.eq_ignore_ascii_case(host));
        if !is_public_origin && !is_own_origin {
            let detail = "Origin: other sites may not use this server; behind a reverse proxy, set --public-url";
            return Err(Problem::new(403, detail));
        }
        Ok(())
    }

    pub(super) fn right(&self, request: &Request) -> Right {
        let bearer = request
            .header("authorization")
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let given = bearer.map_or("", |(_, given)| given.trim());
        match [&self.full_keys, &self.ingest_keys].map(|keys| is_among(given, keys)) {
            [is_full, _] if is_full || self.full_keys.is_empty() => Right::Full,
            [_, true] => Right::Ingest,
            _ => Right::Public,
        }
    }
}

/// The time it takes depends on the length of `given` and the number of keys, and on nothing in a key.
fn is_among(given: &str, keys: &[String]) -> bool {
    let matches = |key: &String| {
        let pairs = given.bytes().zip(key.bytes().cycle());
        pairs.fold(given.len().ct_eq(&key.len()), |same, (ours, theirs)| same & ours.ct_eq(&theirs))
    };
    keys.iter().fold(Choice::from(0), |found, key| found | matches(key)).into()
}

fn host_of_origin(origin: &str) -> Option<&str> {
    origin.split_once("://").map(|(_, host)| host)
}

fn without_port(host: &str) -> &str {
    host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name)
}

fn is_loopback(host: &str) -> bool {
    let name = without_port(host);
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
