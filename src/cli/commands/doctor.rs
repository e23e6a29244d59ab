//! `acpscope doctor`

use crate::cli::guard_flags::GuardFlags;
use crate::cli::options::SharedFlags;
use crate::cli::{Stop, dispatch, wrap};
use crate::log::printable;
use crate::otlp::{self, Settings};
use crate::tape;
use crate::telemetry::Span;
use crate::wire::to_hex;
use lexopt::Parser;
use std::io::Write;
use std::process::{Command, Stdio};

const HELP: &str = "\
Prints each setting with where it came from, says which of your editors' agents are wrapped and whether their
commands exist, and sends one test span.

Usage: acpscope doctor [OPTIONS]

Give it the options and OTEL_* variables that you give acpscope. Header values are never printed.
The exit status is 0 if the span was accepted, and 1 if not. The editors do not change it.
";

pub fn run(mut arguments: Parser) -> Result<i32, Stop> {
    let mut options = SharedFlags::default();
    let mut guards = GuardFlags::default();
    // An agent's command may follow, so that a whole configured line can be pasted.
    options.read_with(&mut arguments, HELP, &mut |name, arguments| guards.read_flag(name, arguments))?;
    let settings = Settings::from_environment(&options.export);
    let row = |name: &str, value: &str, flag: Option<&str>| [name, value, flag.unwrap_or("default")].map(String::from);
    let folder = options.tape_dir.clone().or(options.tape.then(tape::default_folder));
    let tape_flag = folder.as_ref().map(|_| if options.tape_dir.is_some() { "--tape-dir" } else { "--tape" });
    let (content, titles) = (options.level.content, options.level.titles);
    let own = [
        row("content", if content { "exported" } else { "not exported" }, content.then_some("--record-content")),
        row("tool titles", if titles { "exported" } else { "not exported" }, (!titles).then_some("--hide-titles")),
        row("tape", &folder.map_or("off".into(), |folder| folder.display().to_string()), tape_flag),
    ];
    let rows: Vec<_> = settings.report.iter().chain(&own).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(48);
    let (names, values) = (width(0), width(1));
    let mut lines: Vec<String> =
        rows.iter().map(|[name, value, source]| format!("{name:names$}  {value:values$}  {source}")).collect();
    lines.push(String::new());
    lines.extend(describe_editors());
    lines.push(String::new());
    lines.extend(settings.warnings.iter().map(|warning| format!("warning: {warning}")));

    let identity = wrap::new_header(&[]).identity;
    let (context, now) = (identity.context(), identity.nanos(0));
    let name = "acpscope doctor".into();
    let mut span =
        Span { name, trace_id: context.trace_id, span_id: context.span_id, start: now, end: now, ..Span::default() };
    // As a whole connection, so that a receiver that keeps it lists it by name and as ended.
    span.attributes.set("acp.method.name", "session").set("gen_ai.agent.name", "acpscope doctor");
    let say = |line: &str| _ = writeln!(std::io::stdout(), "{}", printable(line));
    lines.iter().for_each(|line| say(line));
    let result = otlp::probe(&settings, &identity, &span);
    match &result {
        Ok(verdict) => say(&format!("ok: {verdict} Its trace id is {}.", to_hex(&span.trace_id))),
        Err(verdict) => {
            say("Tapes need no collector, so the next line matters only if you export.");
            say(&format!("failed: {verdict}"));
        }
    }
    Ok(i32::from(result.is_err()))
}

/// Only the debugger's binary can read the editors' settings.
fn describe_editors() -> Vec<String> {
    let Some(debugger) = dispatch::find_debugger() else {
        return vec![
            "To see which of your editors' agents are wrapped, install acpscope-debugger beside acpscope.".into(),
        ];
    };
    match Command::new(&debugger).args(["setup", "--status"]).stdin(Stdio::null()).output() {
        Ok(said) => String::from_utf8_lossy(&[said.stdout, said.stderr].concat()).lines().map(String::from).collect(),
        Err(error) => vec![format!("The editors were not checked: cannot run {}: {error}", debugger.display())],
    }
}
