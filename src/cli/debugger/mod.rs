//! `acpscope-debugger`

mod database;
mod keys;
mod mcp;
mod public_url;
mod registry_agent;
mod setup;
mod share;
mod sources;
mod stats;

use super::quantity::{BYTES, SECONDS, quantity};
use super::{Stop, options};
use crate::agent_log::LogPlaces;
use crate::debugger::{self, Retention};
use crate::{log, platform, tape};
use lexopt::{Arg, Parser};
use public_url::PublicUrl;
use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::process::{Command, Stdio};

const HELP: &str = "\
Collects agents' sessions from tapes, OTLP and its own API, and shows them on a page, step by step.

Usage: acpscope-debugger [OPTIONS]
       acpscope-debugger setup [OPTIONS]   what `acpscope setup` runs
       acpscope-debugger share [OPTIONS]   what `acpscope share` runs
       acpscope-debugger mcp [OPTIONS]     what `acpscope mcp` runs
       acpscope-debugger stats [OPTIONS]   what `acpscope stats` runs

Options:
      --listen ADDR            HOST:PORT, or a port on loopback [127.0.0.1:4318, or a free port if that is taken]
      --public-url URL         where a reverse proxy serves it, such as https://debugger.example.com [none]
      --db PATH|URL            an SQLite file, or postgres://... in a build with the `postgres` feature
                               [$ACPSCOPE_DB, or $XDG_DATA_HOME/acpscope/debugger.db]
      --tape-dir DIR           the tapes to follow [$XDG_STATE_HOME/acpscope/tapes]
      --api-key-file PATH      require one of this file's keys, one to a line [$ACPSCOPE_API_KEY, or none]
      --ingest-key-file PATH   keys that can send and cannot read [$ACPSCOPE_INGEST_KEY, or none]
      --max-age DURATION       delete sessions that have been quiet for this long, such as 30d [keep them]
      --max-size SIZE          delete the quietest sessions until the rest fit in this, such as 10GB [keep them]
      --prices FILE            newer or private prices, for the estimates
      --open                   open the page in the browser
      --agent-history          also read the sessions in Claude's and Codex's own logs that have no tape
      --agent-home DIR         look for the agents' own logs here, in place of the home folder
      --no-agent-logs          do not read the agents' own logs
  -h, --help
  -V, --version

An address or a public URL beyond loopback needs a key. The API is described at /openapi.json.
";

const DEFAULT_PORT: u16 = 4318;

/// Returns the exit status.
pub fn main() -> i32 {
    let mut arguments = Parser::from_env();
    let is_command = |word: &OsStr| !word.as_encoded_bytes().starts_with(b"-");
    let status = match arguments.try_raw_args().and_then(|mut raw| raw.next_if(is_command)) {
        Some(name) => run_command(&name.to_string_lossy(), arguments),
        None => run(arguments).map_or_else(|stop| stop.report("acpscope-debugger"), |()| 0),
    };
    log::flush();
    status
}

/// Returns the exit status.
fn run_command(name: &str, arguments: Parser) -> i32 {
    let outcome = match name {
        "share" => share::run(arguments).map(|()| 0),
        "mcp" => mcp::run(arguments).map(|()| 0),
        "registry-agent" => registry_agent::run(arguments),
        "setup" => setup::run(arguments),
        "stats" => stats::run(arguments).map(|()| 0),
        _ => return Stop::Usage(format!("there is no command '{name}'")).report("acpscope-debugger"),
    };
    outcome.unwrap_or_else(|stop| stop.report(&format!("acpscope {name}")))
}

fn run(mut arguments: Parser) -> Result<(), Stop> {
    let (mut address, mut tapes, mut open) = (None, tape::default_folder(), false);
    let (mut full_keys, mut ingest_keys, mut retention) = (None, None, Retention::default());
    let mut public_url = None;
    let (mut logs, mut reads_history) = (LogPlaces::default(), false);
    let mut database = database::default_location();
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Long("listen") => address = Some(options::parsed(&mut arguments, "--listen", &resolve)?),
            Arg::Long("public-url") => {
                public_url = Some(options::parsed(&mut arguments, "--public-url", &PublicUrl::parse)?)
            }
            Arg::Long("db") => database = options::path(&mut arguments, "--db")?,
            Arg::Long("tape-dir") => tapes = options::path(&mut arguments, "--tape-dir")?,
            Arg::Long("api-key-file") => full_keys = Some(options::path(&mut arguments, "--api-key-file")?),
            Arg::Long("ingest-key-file") => ingest_keys = Some(options::path(&mut arguments, "--ingest-key-file")?),
            Arg::Long("max-age") => retention.max_seconds = Some(quantity(&mut arguments, "--max-age", SECONDS)?),
            Arg::Long("max-size") => retention.max_bytes = Some(quantity(&mut arguments, "--max-size", BYTES)?),
            Arg::Long("prices") => options::use_prices(&mut arguments)?,
            Arg::Long("open") => open = true,
            Arg::Long("agent-history") => reads_history = true,
            Arg::Long("agent-home") => logs = options::agent_home(&mut arguments)?,
            Arg::Long("no-agent-logs") => logs = LogPlaces::Nowhere,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            Arg::Short('V') | Arg::Long("version") => {
                return Err(Stop::Print(concat!("acpscope-debugger ", env!("CARGO_PKG_VERSION"), "\n")));
            }
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    check_history(reads_history, &logs)?;
    let loopback = address.is_none_or(|address| address.ip().is_loopback());
    let access = keys::access(full_keys, ingest_keys, loopback, public_url.as_ref())?;
    let listener = listen(address)?;
    platform::survive_file_size_limit();
    platform::return_freed_memory();
    let (store, database) = database::open(&database)?;
    let trouble = |error: std::io::Error| Stop::Trouble(error.to_string());
    let address = listener.local_addr().map_err(trouble)?;
    // The database keeps the tapes' paths.
    let tapes = std::path::absolute(tapes).map_err(trouble)?;
    let flag = match &public_url {
        Some(url) => format!("--otlp-endpoint {} ", url.origin),
        None if address.port() == DEFAULT_PORT => String::new(),
        None => format!("--otlp-endpoint http://{address} "),
    };
    let [database, folder] = [database, tapes.display().to_string()].map(|name| log::printable(&name));
    let _ = writeln!(
        std::io::stdout(),
        "Listening on http://{address}\n  database  {database}\n  tapes     {folder}\nWrap an agent with: acpscope {flag}--tape -- AGENT"
    );
    if open {
        let page = public_url.map_or_else(|| local_url(address), |url| url.origin);
        std::thread::spawn(move || open_page(&page));
    }
    debugger::serve(listener, store, access, retention, tapes, logs, reads_history).map_err(trouble)
}

fn check_history(reads_history: bool, logs: &LogPlaces) -> Result<(), Stop> {
    if reads_history && *logs == LogPlaces::Nowhere {
        return Err(Stop::Usage("--agent-history reads the agents' own logs, which --no-agent-logs forbids".into()));
    }
    Ok(())
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

fn open_page(url: &str) {
    if let Err(error) = Command::new(platform::OPENER).arg(url).stdin(Stdio::null()).status() {
        log::say(&format!("cannot run {}: {error}; open {url} yourself", platform::OPENER));
    }
}

fn resolve(text: &str) -> Result<SocketAddr, String> {
    let addresses =
        text.parse().map_or_else(|_| text.to_socket_addrs(), |port: u16| format!("127.0.0.1:{port}").to_socket_addrs());
    let first = addresses.ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    first.ok_or_else(|| format!("'{text}' is not a port or HOST:PORT"))
}

fn listen(named: Option<SocketAddr>) -> Result<TcpListener, Stop> {
    let address = named.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into());
    let listener = match TcpListener::bind(address) {
        Err(error) if error.kind() == ErrorKind::AddrInUse && named.is_none() => {
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        }
        bound => bound,
    };
    listener
        .map_err(|error| Stop::Trouble(format!("cannot listen on {address}: {error}; choose another with --listen")))
}
