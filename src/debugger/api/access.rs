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
        let host = request.header("host").unwrap_or_default();
        if self.loopback && !is_loopback(host) {
            // A name that a web page has pointed at 127.0.0.1.
            return Err(Problem::new(403, "Host: it must be localhost or a loopback address"));
        }
        let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, own)| own.eq_ignore_ascii_case(host));
        if !request.header("origin").is_none_or(is_own) {
            return Err(Problem::new(403, "Origin: other sites may not use this server"));
        }
        match self.right(request) {
            right if right >= needed => Ok(()),
            Right::Ingest => Err(Problem::new(403, "Authorization: this key can only send; that needs a full key")),
            _ => Err(Problem::new(401, "Authorization: it must be Bearer and this server's API key")),
        }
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

fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
