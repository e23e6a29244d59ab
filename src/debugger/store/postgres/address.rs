//! A `postgres://` URL: where the database is, and how it is trusted.

use crate::debugger::problem::{Problem, Result};
use percent_encoding::percent_decode_str;
use postgres::config::{Host, SslMode};
use postgres::{Client, Config};
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;
use tokio_postgres_rustls::MakeRustlsConnect;

/// A network that says nothing for about this long has failed.
const SILENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Address {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Address {
    /// `password` is used if the URL has none. No error repeats the URL.
    pub fn parse(url: &str, password: Option<String>) -> std::result::Result<Address, String> {
        let (credentials, place) = url.split_at(url.find('@').unwrap_or(0));
        if place.matches('@').count() > 1 || credentials.contains('?') {
            return Err("within a name, a password or a parameter, write @ as %40 and ? as %3F".into());
        }
        // The driver knows neither `sslrootcert` nor the modes that verify.
        let (place, query) = place.split_once('?').unwrap_or((place, ""));
        let mut parameters = Vec::from_iter(query.split('&').filter(|it| !it.is_empty()));
        let [mode, roots] = ["sslmode=", "sslrootcert="].map(|name| {
            let last = parameters.extract_if(.., |it| it.starts_with(name)).last();
            last.map(|it| percent_decode_str(&it[name.len()..]).decode_utf8_lossy())
        });
        let rest = format!("{credentials}{place}?{}", parameters.join("&"));
        let mut config: Config = rest.parse().map_err(|error| super::cause(&error))?;
        if config.get_hosts().is_empty() {
            return Err("it names no host; for a socket, add ?host=/var/run/postgresql".into());
        }
        config.ssl_mode(match mode.as_deref() {
            None if roots.is_none() && is_local(&config) => SslMode::Disable,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some("disable") => SslMode::Disable,
            Some(_) => return Err("sslmode must be disable, require, verify-ca or verify-full".into()),
        });
        if let Some(password) = password.filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        let (name, timeout) = (config.get_application_name().map(String::from), config.get_connect_timeout().copied());
        config.application_name(name.as_deref().unwrap_or("acpscope-debugger"));
        config.connect_timeout(timeout.unwrap_or(SILENCE)).tcp_user_timeout(SILENCE);
        config.keepalives_idle(SILENCE / 2).keepalives_interval(SILENCE / 5);
        let tls = crate::otlp::tls_trusting(roots.as_deref().filter(|roots| *roots != "system"))?;
        Ok(Address { config, tls: MakeRustlsConnect::new(tls) })
    }

    pub(super) fn connect(&self) -> Result<Client> {
        self.config.connect(self.tls.clone()).map_err(|error| {
            let mut problem = Problem::from(error);
            if problem.detail.contains("TLS handshake") {
                problem.detail +=
                    "; name a private authority with sslrootcert=FILE, or do without TLS by sslmode=disable";
            }
            problem
        })
    }
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// Without the password.
impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let config = &self.config;
        let host = match &config.get_hosts()[0] {
            Host::Tcp(name) => name.clone(),
            #[cfg(unix)]
            Host::Unix(folder) => folder.display().to_string(),
        };
        let name = config.get_dbname().or(config.get_user()).unwrap_or("the user's own");
        let (port, tls) = (config.get_ports().first().unwrap_or(&5432), config.get_ssl_mode() == SslMode::Require);
        write!(out, "{name} on PostgreSQL at {host}:{port}{}", if tls { ", with TLS" } else { "" })
    }
}
