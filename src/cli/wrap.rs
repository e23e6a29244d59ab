//! `acpscope [OPTIONS] [--] COMMAND...`

use super::Stop;
use super::guard_flags::GuardFlags;
use super::options::SharedFlags;
use crate::acp::TraceParent;
use crate::otlp::Settings;
use crate::proxy::{self, Tracing};
use crate::tape::{self, Header};
use crate::telemetry::{ConnectionId, Identity};
use crate::{log, platform};
use lexopt::Parser;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::Command;
use std::time::SystemTime;

const HELP: &str = "\
Wraps an ACP agent, forwards every byte unchanged, and tells why a turn was slow, expensive or wrong.

Usage: acpscope [OPTIONS] [--] COMMAND [ARGS...]   wrap an agent
       acpscope NAME [ARGS...]                     run one of these commands, each of which has --help

Get started:
  setup     wrap the agents that your editors have, or undo that
  doctor    say what is wrapped, print the settings in force and try the endpoint

Find the cause and the waste:
  show      the verdict, steps, time and cost of each turn, in a tape or another tool's log
  stats     money, time and waste across sessions
  diff      where two runs part
  bisect    the step after which a test fails
  mcp       let an agent ask these questions

Undo it, or try again:
  rewind    the files as they were before a step or turn
  rerun     play a tape's prompts to an agent
  replay    play a tape's answers to a client

Pass it on, or tidy up:
  share     write a session as one HTML file
  export    send tapes as OTLP
  prune     delete old tapes

`acpscope-debugger --open` shows every session in the browser.

Recording:
      --tape                  record a tape, with content, in $XDG_STATE_HOME/acpscope/tapes
      --tape-dir DIR          record a tape in DIR
      --snapshots             record a tape, and with it the project's files as the agent changes them; needs git
      --max-tape-size SIZE    stop recording lines at this size, and stderr at a tenth of it [1GiB]
      --usage SCOPE           whether the agent's token figures cover a turn or the session [per agent]

Exporting, where flags beat the standard OTEL_* variables:
      --otlp-endpoint URL     the collector [http://localhost:4318, or :4317 for grpc]
      --otlp-protocol NAME    grpc, http or http-json [http, or grpc if the port is 4317]
      --otlp-file PATH        write OTLP JSON Lines in place of the network
      --no-export             export nothing
      --service-name NAME     [acp-agent]
      --record-content        also export prompts, replies, thoughts, tool input and output, and error text
      --hide-titles           leave tool titles out too
      --trace-per SCOPE       one trace for each turn or connection [turn]
      --propagate             set TRACEPARENT for the agent, so that its own spans join ours

Guards, which cancel a turn that goes past a limit (also ACPSCOPE_MAX_COST and so on):
      --max-cost USD          as the agent reports it, or else estimated
      --max-tokens N          input and output of all the turn's model calls
      --max-calls N           tool calls
      --max-time DURATION     such as 20m, not counting waits for you
      --max-repeats N         times that one call may give the same result
      --prices FILE           your own prices, for --max-cost
      --notify COMMAND        run it with a JSON line on stdin when a guard trips, a permission waits or a turn fails

Other options:
  -v, --verbose               log more to stderr; repeatable
  -h, --help
  -V, --version

The exit status is the agent's.
";

pub fn run(mut arguments: Parser) -> Result<i32, Stop> {
    let mut options = SharedFlags::default();
    let mut guards = GuardFlags::default();
    let program = options.read_with(&mut arguments, HELP, &mut |name, arguments| guards.read_flag(name, arguments))?;
    let program = program.ok_or_else(|| Stop::Usage("no agent command was given".into()))?;
    guards.read_variables()?;
    if options.export.file.as_ref().is_some_and(|path| path.as_os_str() == "-" || path.as_os_str() == "/dev/stdout") {
        return Err(Stop::Usage("--otlp-file: stdout belongs to the agent".into()));
    }
    let words: Vec<OsString> = std::iter::once(program).chain(arguments.raw_args()?).collect();
    let mut command = platform::command(&words[0]);
    command.args(&words[1..]);
    if std::io::stdin().is_terminal() {
        return Ok(run_unobserved(command));
    }
    let mut header = new_header(&words);
    header.identity.parent = inherited_context();
    header.identity.trace_per = options.trace_per.unwrap_or_default();
    header.basis = options.basis;
    if options.propagate {
        let sampled = Settings::from_environment(&options.export).samples_connection(&header.identity);
        command.env("TRACEPARENT", TraceParent { sampled, ..header.identity.context() }.header());
    }
    let tape_folder = options.tape_dir.or_else(|| options.tape.then(tape::default_folder));
    let max_tape_size = options.max_tape_size.unwrap_or(tape::DEFAULT_MAX_SIZE);
    let tracing = Tracing {
        header,
        level: options.level,
        export: options.export,
        tape_folder,
        max_tape_size,
        snapshots: options.snapshots,
        #[cfg(feature = "guards")]
        guarding: guards.into_guarding()?,
    };
    Ok(proxy::trace(command, tracing))
}

/// The header of a connection that begins now.
pub fn new_header(command: &[OsString]) -> Header {
    let (id, started) = (ConnectionId(platform::random_id()), platform::unix_micros(SystemTime::now()));
    let command = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    Header { identity: Identity { id, started, ..Identity::default() }, command, ..Header::default() }
}

/// ACP's terminal login runs the configured command again for a person to talk to.
fn run_unobserved(mut command: Command) -> i32 {
    log::say("stdin is a terminal, not an editor, so the command runs unobserved");
    log::flush();
    platform::hand_over(&mut command).map(platform::exit_code).unwrap_or_else(|error| {
        let (status, reason) = proxy::explain_failure(&command, &error);
        log::say(&reason);
        status
    })
}

fn inherited_context() -> Option<TraceParent> {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let wanted = !variable("OTEL_PROPAGATORS").eq_ignore_ascii_case("none");
    TraceParent::parse(&variable("TRACEPARENT"), &variable("TRACESTATE")).filter(|_| wanted)
}
