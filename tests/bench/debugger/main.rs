//! `make bench-debugger`: what the server costs. Linux only; `docs/performance.md` has the method.

#[path = "../../support/cluster.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod cluster;
#[path = "../proxy/process.rs"]
#[allow(dead_code, reason = "the proxy's benchmark uses the rest")]
mod process;

mod at_rest;
mod fleet;
mod history;
mod intake;
mod long_session;
mod queries;
mod run;
mod server;
mod stats;
mod workload;

use cluster::Cluster;
use lexopt::{Arg, ValueExt};
use run::{Figure, Run};

const HELP: &str = "\
Usage: make bench-debugger [DEBUGGER_BENCH='OPTIONS'] [EVENTS=N] [ENGINES=sqlite] [BASELINE=PATH]

  --only NAMES     of start, idle, intake, history, steps, memory, queries, stats and fleet, with commas between [all]
  --engines NAMES  of sqlite and postgres, with commas or spaces between [both]
  --events N       how many events `queries` stores first [1000000]
  --paces NUMBERS  how many turns a second each proxy of `fleet` makes, with commas between [0.2,1,2,5]
  --debugger PATH  the acpscope-debugger to measure [the one that Cargo built]
  --baseline PATH  another acpscope-debugger, to measure too and to give ratios to";

struct Scenario {
    name: &'static str,
    measure: fn(&mut Run),
}

const SCENARIOS: [Scenario; 9] = [
    Scenario { name: "start", measure: at_rest::start },
    Scenario { name: "idle", measure: at_rest::idle },
    Scenario { name: "intake", measure: intake::measure },
    Scenario { name: "history", measure: history::measure },
    Scenario { name: "steps", measure: long_session::steps },
    Scenario { name: "memory", measure: long_session::memory },
    Scenario { name: "queries", measure: queries::measure },
    Scenario { name: "stats", measure: stats::measure },
    Scenario { name: "fleet", measure: fleet::measure },
];
const ENGINES: [&str; 2] = ["sqlite", "postgres"];

pub struct Options {
    scenarios: Vec<String>,
    engines: Vec<String>,
    events: usize,
    paces: Vec<f64>,
    debugger: String,
    baseline: Option<String>,
}

fn main() {
    let options = read_options().unwrap_or_else(|error| {
        eprintln!("{error}\n\n{HELP}");
        std::process::exit(2)
    });
    for engine in &options.engines {
        let mut cluster = (engine == "postgres").then(Cluster::new);
        cluster.iter_mut().for_each(|cluster| cluster.start(&[]));
        match options.baseline {
            Some(_) => println!("\n| Figure, on {engine} | This build | Baseline | Ratio |\n|---|--:|--:|--:|"),
            None => println!("\n| Figure | {engine} |\n|---|--:|"),
        }
        for scenario in SCENARIOS.iter().filter(|scenario| options.scenarios.iter().any(|name| name == scenario.name)) {
            let measure = |debugger: &String| {
                let mut run = Run::new(debugger, cluster.as_ref(), &options);
                (scenario.measure)(&mut run);
                run.figures
            };
            print_rows(&measure(&options.debugger), &options.baseline.as_ref().map(measure).unwrap_or_default());
        }
    }
}

fn print_rows(figures: &[Figure], baseline: &[Figure]) {
    for Figure { name, value, unit } in figures {
        match baseline.iter().find(|other| other.name == *name).map(|other| other.value) {
            Some(other) => println!("| {name} | {value:.2} {unit} | {other:.2} {unit} | {:.2} |", value / other),
            None => println!("| {name} | {value:.2} {unit} |"),
        }
    }
}

fn read_options() -> Result<Options, lexopt::Error> {
    let scenarios = SCENARIOS.map(|scenario| scenario.name);
    let mut options = Options {
        scenarios: scenarios.map(String::from).into(),
        engines: ENGINES.map(String::from).into(),
        events: 1_000_000,
        paces: vec![0.2, 1.0, 2.0, 5.0],
        debugger: server::binary("acpscope-debugger"),
        baseline: None,
    };
    let mut arguments = lexopt::Parser::from_env();
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Long("only") => options.scenarios = choose(&arguments.value()?.string()?, &scenarios)?,
            Arg::Long("engines") => options.engines = choose(&arguments.value()?.string()?, &ENGINES)?,
            Arg::Long("events") => options.events = arguments.value()?.parse()?,
            Arg::Long("paces") => {
                options.paces =
                    arguments.value()?.parse_with(|list| list.split(',').map(str::parse::<f64>).collect())?
            }
            Arg::Long("debugger") => options.debugger = arguments.value()?.string()?,
            Arg::Long("baseline") => options.baseline = Some(arguments.value()?.string()?),
            unknown => return Err(unknown.unexpected()),
        }
    }
    Ok(options)
}

fn choose(list: &str, choices: &[&str]) -> Result<Vec<String>, String> {
    let known = |name: &str| match choices.contains(&name) {
        true => Ok(name.to_owned()),
        false => Err(format!("'{name}' is none of {}", choices.join(", "))),
    };
    list.split([',', ' ']).map(known).collect()
}
