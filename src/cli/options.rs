//! The options that wrapping, `export` and `doctor` share.

use super::Stop;
use super::quantity::{BYTES, quantity};
use crate::acp::Basis;
use crate::otlp::{self, Endpoint, Protocol};
use crate::privacy::PrivacyLevel;
use crate::telemetry::TracePer;
use lexopt::{Arg, Parser, ValueExt};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Default)]
pub struct SharedFlags {
    pub export: otlp::Flags,
    pub level: PrivacyLevel,
    pub trace_per: Option<TracePer>,
    pub basis: Option<Basis>,
    pub propagate: bool,
    pub tape: bool,
    pub snapshots: bool,
    pub tape_dir: Option<PathBuf>,
    pub max_tape_size: Option<u64>,
}

impl SharedFlags {
    /// Reads options up to the next word that is not one, and returns that word.
    /// `other` reads the command's own options, by their long names.
    pub fn read_with(
        &mut self,
        arguments: &mut Parser,
        help: &'static str,
        other: &mut dyn FnMut(&str, &mut Parser) -> Result<(), Stop>,
    ) -> Result<Option<OsString>, Stop> {
        let mut verbosity = 0u8;
        while let Some(argument) = arguments.next()? {
            match argument {
                Arg::Value(word) => return Ok(Some(word)),
                Arg::Long("otlp-endpoint") => {
                    self.export.endpoint = Some(parsed(arguments, "--otlp-endpoint", &Endpoint::parse)?)
                }
                Arg::Long("otlp-protocol") => {
                    self.export.protocol = Some(parsed(arguments, "--otlp-protocol", &Protocol::parse)?)
                }
                Arg::Long("otlp-file") => self.export.file = Some(path(arguments, "--otlp-file")?),
                Arg::Long("no-export") => self.export.no_export = true,
                Arg::Long("service-name") => self.export.service_name = Some(text(arguments, "--service-name")?),
                Arg::Long("record-content") => self.level.content = true,
                Arg::Long("hide-titles") => self.level.titles = false,
                Arg::Long("trace-per") => {
                    let parse =
                        |name: &str| TracePer::named(name).ok_or_else(|| format!("'{name}' is not turn or connection"));
                    self.trace_per = Some(parsed(arguments, "--trace-per", &parse)?);
                }
                Arg::Long("usage") => self.basis = Some(basis(arguments)?),
                Arg::Long("propagate") => self.propagate = true,
                Arg::Long("tape") => self.tape = true,
                Arg::Long("snapshots") if cfg!(feature = "snapshots") => (self.snapshots, self.tape) = (true, true),
                Arg::Long("snapshots") => {
                    return Err(Stop::Usage("--snapshots: this build lacks the `snapshots` feature".into()));
                }
                Arg::Long("tape-dir") => self.tape_dir = Some(path(arguments, "--tape-dir")?),
                Arg::Long("max-tape-size") => self.max_tape_size = Some(quantity(arguments, "--max-tape-size", BYTES)?),
                // `acpscope setup` marks its entries with this, so that `--undo` knows them.
                Arg::Long("by-setup") => _ = arguments.optional_value(),
                Arg::Short('v') | Arg::Long("verbose") => {
                    verbosity = verbosity.saturating_add(1);
                    crate::log::set_verbosity(verbosity);
                }
                Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(help)),
                Arg::Short('V') | Arg::Long("version") => {
                    return Err(Stop::Print(concat!("acpscope ", env!("CARGO_PKG_VERSION"), "\n")));
                }
                Arg::Long(name) => {
                    let name = name.to_owned();
                    other(&name, arguments)?
                }
                unknown => return Err(unknown.unexpected().into()),
            }
        }
        Ok(None)
    }
}

pub fn basis(arguments: &mut Parser) -> Result<Basis, Stop> {
    parsed(arguments, "--usage", &|name| Basis::named(name).ok_or_else(|| format!("'{name}' is not turn or session")))
}

/// Takes the value of `--prices`, whose table then serves the whole process.
#[cfg(feature = "commands")]
pub fn use_prices(arguments: &mut Parser) -> Result<(), Stop> {
    use_prices_in(&path(arguments, "--prices")?)
}

#[cfg(feature = "commands")]
pub fn use_prices_in(file: &std::path::Path) -> Result<(), Stop> {
    let json = std::fs::read_to_string(file).map_err(|error| error.to_string());
    let used = json.and_then(|json| crate::prices::use_table(&json));
    used.map_err(|problem| Stop::Trouble(format!("--prices {}: {problem}", file.display())))
}

/// Takes the value of `--agent-home`.
#[cfg(feature = "commands")]
pub fn agent_home(arguments: &mut Parser) -> Result<crate::agent_log::LogPlaces, Stop> {
    let home = path(arguments, "--agent-home")?;
    if !home.is_dir() {
        return Err(Stop::Trouble(format!("--agent-home {}: there is no such folder", home.display())));
    }
    Ok(crate::agent_log::LogPlaces::Home(home))
}

pub fn parsed<T>(arguments: &mut Parser, flag: &str, parse: &dyn Fn(&str) -> Result<T, String>) -> Result<T, Stop> {
    parse(&text(arguments, flag)?).map_err(|problem| Stop::Usage(format!("{flag}: {problem}")))
}

pub fn path(arguments: &mut Parser, flag: &str) -> Result<PathBuf, Stop> {
    value(arguments, flag).map(PathBuf::from)
}

/// A whole number from 1 up, such as that of a turn or a record.
#[cfg(feature = "commands")]
pub fn ordinal(arguments: &mut Parser, flag: &str) -> Result<u64, Stop> {
    let read = |text: &str| text.trim_start_matches('#').parse().ok().filter(|&number| number > 0);
    parsed(arguments, flag, &|text| read(text).ok_or_else(|| format!("'{text}' is not a number from 1 up")))
}

pub fn text(arguments: &mut Parser, flag: &str) -> Result<String, Stop> {
    Ok(value(arguments, flag)?.string()?)
}

/// `--tape-dir -- agent` has lost its folder; it does not name one called `--`.
fn value(arguments: &mut Parser, flag: &str) -> Result<OsString, Stop> {
    Some(arguments.value()?)
        .filter(|value| !value.is_empty() && value != "--")
        .ok_or_else(|| Stop::Usage(format!("{flag} needs a value")))
}
