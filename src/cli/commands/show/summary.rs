//! What the terminal and Markdown both say of a tape and a turn.

use crate::acp::{Basis, Peer, Tokens, Usage};
use crate::cli::commands::telling::Telling;
use crate::conversation::TimeSplit;
use crate::story::words::{count, duration, money, number, percent};
use crate::story::{Chapter, Finding, ROWS_IN_A_TURN, Totals, TurnFacts};
use crate::wire::Micros;

pub fn peers(tape: &mut Telling) -> String {
    let peers = tape.story().peers.clone();
    let named = |peer: &Peer| {
        let name = peer.name.clone()?;
        Some(peer.version.as_ref().map_or(name.clone(), |version| format!("{name} {version}")))
    };
    let command = Some(tape.reader.header.command.join(" ")).filter(|command| !command.is_empty());
    let started = humantime::format_rfc3339_seconds(tape.reader.header.started()).to_string();
    dotted([
        named(&peers.agent).or(command).or(Some("an unnamed agent".into())),
        named(&peers.client),
        peers.protocol.map(|version| format!("ACP v{version}")),
        tape.reader.has_header.then(|| started.replace('T', " ").replace('Z', " UTC")),
        tape.live.then(|| "live".into()),
    ])
}

pub fn heading(chapter: &Chapter, now: Micros) -> String {
    let (Some(turn), Some(facts)) = (&chapter.turn, chapter.facts()) else {
        let opens = chapter.steps().next().is_some_and(|first| first.name == "initialize");
        return if opens { "Start-up" } else { "Outside turns" }.into();
    };
    let reason = facts.stop_reason.as_ref().filter(|reason| *reason != "end_turn" && *reason != turn.status());
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    format!("Turn {} · {}{reason} · {}", turn.turn.unwrap_or(0), turn.status(), duration(turn.duration(now)))
}

/// Each with its name.
pub type Lines = Vec<(&'static str, String)>;

/// Below this, a turn's input is little more than one model call's.
const RESENT: f64 = 1.5;

/// The lines under a waterfall.
pub fn summary(chapter: &Chapter) -> Lines {
    let ended = chapter.turn.as_ref().filter(|turn| turn.end.is_some());
    let facts = chapter.facts().filter(|_| ended.is_some());
    let files = Vec::from_iter(chapter.files().iter().map(ToString::to_string)).join(", ");
    let omitted =
        format!("{}, past the {} that are listed", count(chapter.omitted, "step"), number(ROWS_IN_A_TURN as u64));
    let model = facts.and_then(|facts| facts.model.clone());
    let context = facts.and_then(context);
    let cost = chapter.facts().and_then(|facts| facts.cost.as_ref()).map(money);
    said([
        ("more", (chapter.omitted > 0).then_some(omitted)),
        ("error", ended.map(|turn| turn.problem.clone())),
        ("time", facts.map(time)),
        ("tokens", facts.map(|facts| facts.usage.as_ref().map_or("not reported".into(), |it| usage(it, facts)))),
        ("cost", cost.map(|cost| if ended.is_some() { cost } else { format!("{cost} so far") })),
        ("agents", Some(subagents(chapter))),
        match model {
            Some(_) => ("model", Some(dotted([model, context.map(|context| format!("context {context}"))]))),
            None => ("context", context),
        },
        ("files", Some(files)),
    ])
}

/// What subagents reported of their own sessions. The turn's figures may or may not include it.
fn subagents(chapter: &Chapter) -> String {
    let mut reports = Vec::new();
    for row in chapter.steps() {
        if let Some(spent) = &row.spent {
            let figures =
                dotted([spent.usage.as_ref().map(|usage| tokens(usage.tokens)), spent.cost.as_ref().map(money)]);
            reports.push(format!("{}: {figures}", row.label()));
        }
    }
    reports.join("; ")
}

/// A heading and its lines, for a tape of several turns.
pub fn all_turns(totals: &Totals) -> Option<(String, Lines)> {
    let partly = |turns: u64| (turns < totals.turns).then(|| format!("reported for {}", count(turns, "turn")));
    let most = |turn: u64, amount: String| Some(format!("most in turn {turn}: {amount}"));
    let mut lines = said([
        ("time", totals.slowest.map(|(turn, time)| dotted([Some(shares(totals.split)), most(turn, duration(time))]))),
        (
            "tokens",
            totals.most_tokens.map(|(turn, amount)| {
                dotted([Some(tokens(totals.tokens)), partly(totals.with_tokens), most(turn, number(amount))])
            }),
        ),
    ]);
    for total in totals.costs.values() {
        let dearest = total.dearest.as_ref().and_then(|(turn, cost)| most(*turn, money(cost)));
        let reported = partly(totals.with_cost).filter(|_| totals.costs.len() == 1);
        lines.push(("cost", dotted([Some(money(&total.sum)), reported, dearest])));
    }
    if totals.costs.len() > 1 {
        lines.extend(partly(totals.with_cost).map(|reported| ("cost", reported)));
    }
    (totals.turns > 1)
        .then(|| (format!("All {} · {}", count(totals.turns, "turn"), duration(totals.split.whole())), lines))
}

fn said(lines: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Lines {
    lines.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?))).collect()
}

fn dotted(parts: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(parts.into_iter().flatten().filter(|part| !part.is_empty())).join(" · ")
}

fn time(facts: &TurnFacts) -> String {
    dotted([Some(shares(facts.split)), facts.first_token.map(|wait| format!("first words after {}", duration(wait)))])
}

fn shares(split: TimeSplit) -> String {
    dotted([("agent", split.agent), ("tools", split.tools), ("you", split.user)].map(|(name, part)| {
        (part > 0).then(|| format!("{name} {} ({})", duration(part), percent(part, split.whole())))
    }))
}

fn usage(usage: &Usage, facts: &TurnFacts) -> String {
    let context = facts.context.map(|context| context.used).filter(|used| *used > 0);
    let times = usage.tokens.input.zip(context).map(|(input, context)| input as f64 / context as f64);
    dotted([
        Some(tokens(usage.tokens)),
        (usage.basis == Basis::LastCall).then(|| "of the last model call only".into()),
        times.filter(|times| *times >= RESENT).map(|times| format!("input is {times:.1}× the context")),
    ])
}

fn tokens(tokens: Tokens) -> String {
    let side = |total: Option<u64>, name, share: u64, share_name| {
        let share = if share > 0 { format!(" ({} {share_name})", number(share)) } else { String::new() };
        total.map(|total| format!("{} {name}{share}", number(total)))
    };
    dotted([
        side(tokens.input, "in", tokens.cache_read, "cached"),
        side(tokens.output, "out", tokens.reasoning, "reasoning"),
    ])
}

fn context(facts: &TurnFacts) -> Option<String> {
    facts.context.filter(|context| context.used > 0).map(|context| match context.size {
        Some(size @ 1..) => {
            format!("{} full ({} of {})", percent(context.used, size), number(context.used), number(size))
        }
        _ => number(context.used),
    })
}

/// Where to look: "turn 2, #22 #29".
pub fn citation(finding: &Finding) -> String {
    let records =
        Vec::from_iter(finding.evidence.iter().take(5).map(|evidence| format!("#{}", evidence.record))).join(" ");
    finding.turn.map(|turn| format!("turn {turn}, ")).unwrap_or_default() + &records
}
