//! What the terminal and Markdown both say of a tape and a turn.

use crate::acp::{Basis, Peer, Usage};
use crate::cli::commands::telling::Telling;
use crate::story::words::{count, duration, money, number, percent};
use crate::story::{Chapter, Finding, ROWS_IN_A_TURN, TurnFacts};
use crate::wire::Micros;

pub fn peers(tape: &mut Telling) -> String {
    let peers = tape.story().peers.clone();
    let named = |peer: &Peer| {
        let name = peer.name.clone()?;
        Some(peer.version.as_ref().map_or(name.clone(), |version| format!("{name} {version}")))
    };
    let command = Some(tape.reader.header.command.join(" ")).filter(|command| !command.is_empty());
    let started = humantime::format_rfc3339_seconds(tape.reader.header.started()).to_string();
    let parts = [
        named(&peers.agent).or(command).or(Some("an unnamed agent".into())),
        named(&peers.client),
        peers.protocol.map(|version| format!("ACP v{version}")),
        tape.reader.has_header.then(|| started.replace('T', " ").replace('Z', " UTC")),
        tape.live.then(|| "live".into()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" · ")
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

/// The lines under a waterfall, each with its name.
pub fn summary(chapter: &Chapter) -> Vec<(&'static str, String)> {
    let ended = chapter.turn.as_ref().filter(|turn| turn.end.is_some());
    let facts = chapter.facts().filter(|_| ended.is_some());
    let files = Vec::from_iter(chapter.files().iter().map(ToString::to_string)).join(", ");
    let omitted =
        format!("{}, past the {} that are listed", count(chapter.omitted, "step"), number(ROWS_IN_A_TURN as u64));
    let lines = [
        ("more", (chapter.omitted > 0).then_some(omitted)),
        ("error", ended.map(|turn| turn.problem.clone())),
        ("time", facts.map(time)),
        ("tokens", facts.map(|facts| facts.usage.as_ref().map_or("not reported".into(), tokens))),
        ("cost", facts.and_then(|facts| facts.cost.as_ref()).map(money)),
        ("model", facts.map(model)),
        ("files", Some(files)),
    ];
    lines.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?))).collect()
}

fn time(facts: &TurnFacts) -> String {
    let split = facts.split;
    let shares = [("agent", split.agent), ("tools", split.tools), ("you", split.user)];
    let whole = split.agent + split.tools + split.user;
    let share = |(name, part): (&str, Micros)| format!("{name} {} ({})", duration(part), percent(part, whole));
    let shares = shares.into_iter().filter(|(_, part)| *part > 0).map(share);
    let first = facts.first_token.map(|wait| format!("first words after {}", duration(wait)));
    Vec::from_iter(shares.chain(first)).join(" · ")
}

fn tokens(Usage { tokens, basis, .. }: &Usage) -> String {
    let side = |total: Option<u64>, name, share: u64, share_name| {
        let share = if share > 0 { format!(" ({} {share_name})", number(share)) } else { String::new() };
        total.map(|total| format!("{} {name}{share}", number(total)))
    };
    let parts = [
        side(tokens.input, "in", tokens.cache_read, "cached"),
        side(tokens.output, "out", tokens.reasoning, "reasoning"),
        (*basis == Basis::LastCall).then(|| "of the last model call only".into()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" · ")
}

fn model(facts: &TurnFacts) -> String {
    let context = facts.context.filter(|context| context.used > 0).map(|context| match context.size {
        Some(size @ 1..) => {
            format!("context {} full ({} of {})", percent(context.used, size), number(context.used), number(size))
        }
        _ => format!("context {}", number(context.used)),
    });
    Vec::from_iter(facts.model.clone().into_iter().chain(context)).join(" · ")
}

/// Where to look: "turn 2, #22 #29".
pub fn citation(finding: &Finding) -> String {
    let records =
        Vec::from_iter(finding.evidence.iter().take(5).map(|evidence| format!("#{}", evidence.record))).join(" ");
    finding.turn.map(|turn| format!("turn {turn}, ")).unwrap_or_default() + &records
}
