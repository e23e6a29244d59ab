//! `acpscope stats`

mod csv;
mod table;

use super::database;
use crate::agent_log::LogPlaces;
use crate::cli::commands::progress::ProgressBar;
use crate::cli::commands::terminal::print;
use crate::cli::{Stop, options};
use crate::debugger::stats::{Calendar, Grouping, StatsFilter, TIME_FORMS, stats_table};
use crate::debugger::{self, Problem};
use crate::{platform, tape};
use lexopt::{Arg, Parser, ValueExt};

const HELP: &str = "\
Totals the money, tokens, time and waste of many sessions. It reads new tapes first, and needs no running server.

Usage: acpscope stats [OPTIONS]

Options:
      --by GROUPING      day, project, agent, model, user, tool or finding [day]
      --since WHEN       a day such as 2026-01-05, a time, an age such as 7d, today, yesterday or all [30 days]
      --until WHEN       the same; a day is included [now]
      --project NAME     only this project
      --agent NAME       only this agent
      --model NAME       only this model
      --user NAME        only this user
      --json             print JSON
      --csv              print CSV
      --db PATH|URL      the debugger's database [$ACPSCOPE_DB, or $XDG_DATA_HOME/acpscope/debugger.db]
      --tape-dir DIR     the tapes to read [$XDG_STATE_HOME/acpscope/tapes]
      --prices FILE      newer or private prices, for the estimates
      --agent-history    also read the sessions in Claude's and Codex's own logs that have no tape
      --agent-home DIR   look for the agents' own logs here, in place of the home folder
      --no-agent-logs    do not read the agents' own logs
  -h, --help
";

pub fn run(mut arguments: Parser) -> Result<(), Stop> {
    let (mut by, mut filter) = (Grouping::default(), StatsFilter::default());
    let (mut since, mut until, mut as_json, mut as_csv) = (None, None, false, false);
    let (mut database, mut tapes, mut logs) = (database::default_location(), None, LogPlaces::default());
    let mut reads_history = false;
    let grouping = |text: &str| Grouping::named(text).ok_or_else(|| Grouping::CHOICES.to_owned());
    let extent = |text: &str| Calendar::Local.parse(text).ok_or_else(|| TIME_FORMS.to_owned());
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Long("by") => by = options::parsed(&mut arguments, "--by", &grouping)?,
            Arg::Long("since") => since = Some(options::parsed(&mut arguments, "--since", &extent)?.start),
            Arg::Long("until") => until = Some(options::parsed(&mut arguments, "--until", &extent)?.end),
            Arg::Long("project") => filter.project = Some(arguments.value()?.string()?),
            Arg::Long("agent") => filter.agent = Some(arguments.value()?.string()?),
            Arg::Long("model") => filter.model = Some(arguments.value()?.string()?),
            Arg::Long("user") => filter.user = Some(arguments.value()?.string()?),
            Arg::Long("json") => as_json = true,
            Arg::Long("csv") => as_csv = true,
            Arg::Long("db") => database = options::path(&mut arguments, "--db")?,
            Arg::Long("tape-dir") => tapes = Some(options::path(&mut arguments, "--tape-dir")?),
            Arg::Long("prices") => options::use_prices(&mut arguments)?,
            Arg::Long("agent-history") => reads_history = true,
            Arg::Long("agent-home") => logs = options::agent_home(&mut arguments)?,
            Arg::Long("no-agent-logs") => logs = LogPlaces::Nowhere,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    super::check_history(reads_history, &logs)?;
    if as_json && as_csv {
        return Err(Stop::Usage("choose one of --json and --csv".into()));
    }
    filter.period = filter.calendar.period(since, until);
    if filter.period.is_empty() {
        return Err(Stop::Usage("--since must be before --until".into()));
    }
    if let Some(folder) = tapes.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(Stop::Trouble(format!("--tape-dir {}: there is no such folder", folder.display())));
    }
    // The database keeps the tapes' paths.
    let tapes = std::path::absolute(tapes.unwrap_or_else(tape::default_folder));
    let tapes = tapes.map_err(|error| Stop::Trouble(error.to_string()))?;

    platform::survive_file_size_limit();
    let (store, name) = database::open(&database)?;
    let trouble = |problem: Problem| Stop::Trouble(format!("{name}: {problem}"));
    let mut bar = ProgressBar::new();
    debugger::read_tapes_once(&tapes, &logs, &store, &mut |done, all| bar.show("Reading tapes", done, all))
        .map_err(trouble)?;
    if reads_history {
        debugger::read_agent_history(&logs, &store, &mut |done, all| bar.show("Reading the agents' logs", done, all))
            .map_err(trouble)?;
    }
    debugger::total_turns_once(&store, &mut |done, all| bar.show("Totalling sessions", done, all)).map_err(trouble)?;
    drop(bar);

    let stats = stats_table(&store, &filter, by).map_err(trouble)?;
    if as_json {
        print(&format!("{}\n", serde_json::json!(stats)))
    } else if as_csv {
        print(&csv::render(&stats))
    } else {
        print(&table::render(&stats))
    }
}
