//! `make bench`: what wrapping costs, beside a relay that parses nothing. Linux only; `docs/performance.md` has the method.

mod agent;
mod client;
mod process;
mod relay;
mod scenarios;
mod show;
mod sink;
mod table;

use lexopt::{Arg, ValueExt};
use scenarios::{Run, SCENARIOS, Scenario};
use table::Table;

const HELP: &str = "\
Usage: make bench [BENCH='OPTIONS'] [WRAPPER='COMMAND {url} --']

  --only NAMES     scenarios, or the groups speed and limits, with commas between [all]
  --rounds N       how often each wrapper runs each scenario [5, and 1 for limits]
  --scale FACTOR   multiplies the work of the speed scenarios [1]
  --proxy PATH     the acpscope to measure [the one that Cargo built]
  --wrapper WORDS  another wrapper, split at spaces; {url} becomes the sink's. Repeatable";

/// What goes before the agent's command. `{url}` stands for the sink, and `{folder}` for an empty folder.
pub struct Wrapper {
    pub name: String,
    pub words: Vec<String>,
}

struct Options {
    scenarios: Vec<&'static Scenario>,
    rounds: Option<usize>,
    scale: f64,
    wrappers: Vec<Wrapper>,
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    match words.first().map(String::as_str) {
        Some("agent") => agent::run(),
        Some("relay") => relay::run(&words[1..]),
        _ => compare(&read_options().unwrap_or_else(|error| {
            eprintln!("{error}\n\n{HELP}");
            std::process::exit(2)
        })),
    }
}

fn compare(options: &Options) {
    let wrappers = &options.wrappers;
    let mut table = Table::new(wrappers.iter().map(|wrapper| wrapper.name.clone()).collect());
    for &scenario in &options.scenarios {
        eprintln!("running {}", scenario.name);
        let (rounds, scale) = if scenario.is_limit() { (1, 1.0) } else { (5, options.scale) };
        let count = ((scenario.count as f64 * scale) as usize).max(1);
        for round in 0..options.rounds.unwrap_or(rounds) {
            // Each round begins with another wrapper, so that none always follows the same one.
            for column in (0..wrappers.len()).map(|nth| (nth + round) % wrappers.len()) {
                let run = Run { wrapper: &wrappers[column], count, capped: scenario.is_limit() };
                for (figure, value) in (scenario.measure)(&run) {
                    table.add(format!("{}.{figure}", scenario.name), column, value);
                }
            }
        }
    }
    print!("{}", table.markdown());
}

fn read_options() -> Result<Options, lexopt::Error> {
    let mut options = Options { scenarios: SCENARIOS.iter().collect(), rounds: None, scale: 1.0, wrappers: Vec::new() };
    let mut proxy = process::own_path().replace("examples/bench-proxy", "acpscope");
    let mut arguments = lexopt::Parser::from_env();
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Long("only") => options.scenarios = scenarios::named(&arguments.value()?.string()?)?,
            Arg::Long("rounds") => options.rounds = Some(arguments.value()?.parse()?),
            Arg::Long("scale") => options.scale = arguments.value()?.parse()?,
            Arg::Long("proxy") => proxy = arguments.value()?.string()?,
            Arg::Long("wrapper") => {
                let words: Vec<String> = arguments.value()?.string()?.split_whitespace().map(String::from).collect();
                let name = words.first().and_then(|path| path.rsplit('/').next()).ok_or("--wrapper needs a command")?;
                options.wrappers.push(Wrapper { name: name.into(), words });
            }
            unknown => return Err(unknown.unexpected()),
        }
    }
    options.wrappers.splice(..0, standard_wrappers(&proxy));
    Ok(options)
}

fn standard_wrappers(proxy: &str) -> [Wrapper; 5] {
    let acpscope = |name: &str, flags: &[&str]| {
        let words = [&[proxy, "--otlp-endpoint", "{url}"], flags, &["--"]].concat();
        Wrapper { name: name.into(), words: words.into_iter().map(String::from).collect() }
    };
    [
        Wrapper { name: "relay".into(), words: vec![process::own_path(), "relay".into()] },
        acpscope("acpscope", &[]),
        acpscope("`--record-content`", &["--record-content"]),
        acpscope("`--tape`", &["--tape-dir", "{folder}"]),
        acpscope("`--snapshots`", &["--snapshots", "--tape-dir", "{folder}"]),
    ]
}
