//! `acpscope stats`

mod csv;
mod table;

use super::database;
use super::sources::{SourceOptions, source_options_help};
use crate::cli::commands::progress::ProgressBar;
use crate::cli::commands::terminal::print;
use crate::cli::{Stop, options};
use crate::debugger::stats::{Calendar, Grouping, StatsFilter, TIME_FORMS, stats_table};
use crate::debugger::{CatchUp, Depth, Problem};
use crate::platform;
use lexopt::{Arg, Parser, ValueExt};

const HELP: &str = concat!(
    "\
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
",
    source_options_help!()
);

pub fn run(mut arguments: Parser) -> Result<(), Stop> {
    let (mut by, mut filter) = (Grouping::default(), StatsFilter::default());
    let (mut since, mut until, mut as_json, mut as_csv) = (None, None, false, false);
    let mut source_options = SourceOptions::new();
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
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            Arg::Long(name) => source_options.read(name.into(), &mut arguments)?,
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    if as_json && as_csv {
        return Err(Stop::Usage("choose one of --json and --csv".into()));
    }
    filter.period = filter.calendar.period(since, until);
    if filter.period.is_empty() {
        return Err(Stop::Usage("--since must be before --until".into()));
    }
    let sources = source_options.sources(Depth::Steps)?;

    platform::survive_file_size_limit();
    let (store, name) = database::open(&source_options.database)?;
    let trouble = |problem: Problem| Stop::Trouble(format!("{name}: {problem}"));
    let mut bar = ProgressBar::new();
    CatchUp::new(&store, &sources).run(&mut |what, done, all| bar.show(what, done, all)).map_err(trouble)?;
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
