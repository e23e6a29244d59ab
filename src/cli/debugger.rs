//! `acpscope-debugger`

use super::{Stop, options};
use crate::debugger::{self, Access, Store};
use crate::{log, platform, tape};
use lexopt::{Arg, Parser};
use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::process::{Command, Stdio};

const HELP: &str = "\
Collects agents' sessions from tapes, OTLP and its own API, and shows them on a page, step by step.

Usage: acpscope-debugger [OPTIONS]

Options:
      --listen ADDR         HOST:PORT, or a port on loopback [127.0.0.1:4318, or a free port if that is taken]
      --db PATH             the SQLite database [$XDG_DATA_HOME/acpscope/debugger.db]
      --tape-dir DIR        the tapes to follow [$XDG_STATE_HOME/acpscope/tapes]
      --api-key-file PATH   require the key that this file holds [$ACPSCOPE_API_KEY, or none]
      --open                open the page in the browser
  -h, --help
  -V, --version

Listening on anything but loopback needs a key. The API is described at /openapi.json.
";

const DEFAULT_PORT: u16 = 4318;

/// Returns the exit status.
pub fn main() -> i32 {
    let status = run(Parser::from_env()).map_or_else(|stop| stop.report("acpscope-debugger"), |()| 0);
    log::flush();
    status
}

fn run(mut arguments: Parser) -> Result<(), Stop> {
    let (mut address, mut tapes, mut key_file, mut open) = (None, tape::default_folder(), None, false);
    let mut database = platform::user_folder("XDG_DATA_HOME", ".local/share").join("debugger.db");
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Long("listen") => address = Some(options::parsed(&mut arguments, "--listen", &resolve)?),
            Arg::Long("db") => database = options::path(&mut arguments, "--db")?,
            Arg::Long("tape-dir") => tapes = options::path(&mut arguments, "--tape-dir")?,
            Arg::Long("api-key-file") => key_file = Some(options::path(&mut arguments, "--api-key-file")?),
            Arg::Long("open") => open = true,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            Arg::Short('V') | Arg::Long("version") => {
                return Err(Stop::Print(concat!("acpscope-debugger ", env!("CARGO_PKG_VERSION"), "\n")));
            }
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    if database.to_string_lossy().contains("://") {
        return Err(Stop::Usage("--db: this build has only SQLite, so give a file's path and not a URL".into()));
    }
    let access =
        Access { key: read_key(key_file)?, loopback: address.is_none_or(|address| address.ip().is_loopback()) };
    if !access.loopback && access.key.is_none() {
        return Err(Stop::Usage(
            "listening beyond loopback needs an API key: set ACPSCOPE_API_KEY or --api-key-file".into(),
        ));
    }
    let listener = listen(address)?;
    platform::survive_file_size_limit();
    platform::return_freed_memory();
    let store = Store::open(&database)
        .map_err(|problem| Stop::Trouble(format!("{}: {}", database.display(), problem.detail)))?;
    let trouble = |error: std::io::Error| Stop::Trouble(error.to_string());
    let address = listener.local_addr().map_err(trouble)?;
    let flag =
        if address.port() == DEFAULT_PORT { String::new() } else { format!("--otlp-endpoint http://{address} ") };
    let [database, folder] = [&database, &tapes].map(|path| log::printable(&path.display().to_string()));
    let _ = writeln!(
        std::io::stdout(),
        "Listening on http://{address}\n  database  {database}\n  tapes     {folder}\nWrap an agent with: acpscope {flag}--tape -- AGENT"
    );
    if open {
        std::thread::spawn(move || open_page(address));
    }
    debugger::serve(listener, store, access, tapes).map_err(trouble)
}

fn open_page(mut address: SocketAddr) {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    if let Err(error) = Command::new(platform::OPENER).arg(format!("http://{address}")).stdin(Stdio::null()).status() {
        log::say(&format!("cannot run {}: {error}; open http://{address} yourself", platform::OPENER));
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

fn read_key(file: Option<PathBuf>) -> Result<Option<String>, Stop> {
    let Some(file) = file else { return Ok(std::env::var("ACPSCOPE_API_KEY").ok().filter(|key| !key.is_empty())) };
    let text = std::fs::read_to_string(&file).map_err(|error| Stop::Trouble(format!("{}: {error}", file.display())))?;
    match Vec::from_iter(text.trim_start_matches('\u{feff}').split_whitespace())[..] {
        [key] => Ok(Some(key.into())),
        _ => Err(Stop::Trouble(format!("{}: it must hold one key and nothing else", file.display()))),
    }
}
