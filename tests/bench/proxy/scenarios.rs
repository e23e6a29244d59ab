//! What is measured. Each run starts a wrapper and a sink of its own.

use crate::Wrapper;
use crate::agent::SESSION;
use crate::client::Client;
use crate::sink::Sink;
use crate::table::median;
use std::thread::sleep;
use std::time::Duration;

pub struct Scenario {
    group: &'static str,
    pub name: &'static str,
    pub count: usize,
    pub measure: fn(&Run) -> Figures,
}

pub struct Run<'a> {
    pub wrapper: &'a Wrapper,
    pub count: usize,
    /// The wrapper's memory is capped.
    pub capped: bool,
}

pub type Figures = Vec<(&'static str, f64)>;

/// Long enough for a wrapper to export what it has and come to rest.
const SETTLE: Duration = Duration::from_secs(2);

pub static SCENARIOS: &[Scenario] = &[
    speed("rtt", 10_000, |run| round_trips(run, Duration::ZERO)),
    speed("rtt_idle", 1000, |run| round_trips(run, Duration::from_millis(1))),
    speed("stream", 500_000, |run| flood(start(run), "stream", run.count)),
    speed("big_down", 200, |run| flood(start(run), "big_down", run.count)),
    speed("tools", 20_000, |run| flood(start(run), "tools", run.count)),
    speed("lifecycle", 21, lifecycle),
    speed("show", 5000, crate::show::measure),
    limit("line_256_mib", 256, long_line),
    limit("line_30_mib", 30, long_line),
    limit("unanswered", 200_000, unanswered),
    limit("sessions", 100_000, |run| repeat(run, Client::new_session)),
    limit("turns", 10_000, |run| repeat(run, |client| _ = client.prompt("tools", 1))),
    limit("turns_x10", 100_000, |run| repeat(run, |client| _ = client.prompt("tools", 1))),
    limit("slow_collector", 20_000, slow_collector),
    limit("hung_collector", 500_000, hung_collector),
    limit("full_disk", 500_000, full_disk),
    limit("stalled_disk", 500_000, stalled_disk),
    limit("idle", 5, idle),
];

const fn speed(name: &'static str, count: usize, measure: fn(&Run) -> Figures) -> Scenario {
    Scenario { group: "speed", name, count, measure }
}

const fn limit(name: &'static str, count: usize, measure: fn(&Run) -> Figures) -> Scenario {
    Scenario { group: "limits", name, count, measure }
}

impl Scenario {
    pub fn is_limit(&self) -> bool {
        self.group == "limits"
    }
}

pub fn named(list: &str) -> Result<Vec<&'static Scenario>, String> {
    let mut chosen = Vec::new();
    for name in list.split(',') {
        let before = chosen.len();
        chosen.extend(SCENARIOS.iter().filter(|scenario| scenario.name == name || scenario.group == name));
        if chosen.len() == before {
            let known: Vec<&str> = SCENARIOS.iter().map(|scenario| scenario.name).collect();
            return Err(format!("'{name}' is not one of {}", known.join(", ")));
        }
    }
    Ok(chosen)
}

fn start(run: &Run) -> Client {
    Client::start(run, Sink::prompt())
}

fn round_trips(run: &Run, pause: Duration) -> Figures {
    const WARM_UP: usize = 100;
    let (mut client, params) = (start(run), format!(r#"{SESSION},"modeId":"plan""#));
    let trip = |_| {
        sleep(pause);
        client.call("session/set_mode", &params).as_secs_f64() * 1e6
    };
    let times: Vec<f64> = (0..WARM_UP + run.count).map(trip).collect();
    client.close();
    vec![("p50_us", median(&times[WARM_UP..]).unwrap())]
}

fn flood(mut client: Client, task: &str, count: usize) -> Figures {
    let per_s = count as f64 / client.prompt(task, count).as_secs_f64();
    let (usage, received) = client.close();
    let mut figures = vec![("per_s", per_s), ("cpu_ms", usage.cpu_ms), ("peak_rss_kib", usage.peak_rss_kib)];
    figures.extend((task == "tools").then_some(("tool_spans", received.tool_spans)));
    figures.push(("dropped", received.dropped));
    figures
}

fn lifecycle(run: &Run) -> Figures {
    let life = |_| {
        let mut client = start(run);
        client.prompt("stream", 3);
        (client.first_byte.as_secs_f64() * 1e3, client.close().0.peak_rss_kib)
    };
    let (first_bytes, peaks): (Vec<f64>, Vec<f64>) = (0..run.count).map(life).unzip();
    vec![("first_byte_ms", median(&first_bytes).unwrap()), ("peak_rss_kib", median(&peaks).unwrap())]
}

/// The line comes three times, because an allocator may keep a block of a size that it has seen before.
fn long_line(run: &Run) -> Figures {
    let mut client = start(run);
    for _ in 0..3 {
        client.prompt("one_long_result", run.count);
        sleep(SETTLE / 2);
    }
    sleep(SETTLE / 2);
    let after = client.wrapper.rss_kib();
    let (usage, received) = client.close();
    vec![
        ("peak_rss_kib", usage.peak_rss_kib),
        ("rss_after_kib", after),
        ("tool_spans", received.tool_spans),
        ("dropped", received.dropped),
    ]
}

fn unanswered(run: &Run) -> Figures {
    let mut client = start(run);
    client.prompt("requests", run.count);
    let (usage, received) = client.close();
    vec![("peak_rss_kib", usage.peak_rss_kib), ("spans", received.spans)]
}

fn repeat(run: &Run, step: fn(&mut Client)) -> Figures {
    let mut client = start(run);
    (0..run.count).for_each(|_| step(&mut client));
    let (usage, _) = client.close();
    vec![("cpu_ms", usage.cpu_ms), ("peak_rss_kib", usage.peak_rss_kib)]
}

fn slow_collector(run: &Run) -> Figures {
    flood(Client::start(run, Sink::taking(Duration::from_millis(200))), "tools", run.count)
}

/// The stream is timed once the backlog of spans is full.
fn hung_collector(run: &Run) -> Figures {
    let mut client = Client::start(run, Sink::taking(Duration::MAX));
    client.prompt("tools", 50_000);
    troubled_stream(client, run.count)
}

fn full_disk(run: &Run) -> Figures {
    let client = start(run);
    client.wrapper.limit(libc::RLIMIT_FSIZE as _, 1 << 20);
    troubled_stream(client, run.count)
}

fn stalled_disk(run: &Run) -> Figures {
    let client = start(run);
    sleep(SETTLE / 4);
    client.wrapper.freeze_thread("tape");
    troubled_stream(client, run.count)
}

fn troubled_stream(mut client: Client, count: usize) -> Figures {
    let per_s = count as f64 / client.prompt("stream", count).as_secs_f64();
    let (usage, received) = client.close();
    vec![
        ("per_s", per_s),
        ("peak_rss_kib", usage.peak_rss_kib),
        ("exit_ms", usage.exit_ms),
        ("dropped", received.dropped),
    ]
}

/// Counts the wake-ups in `count` seconds of silence after a turn.
fn idle(run: &Run) -> Figures {
    let mut client = start(run);
    client.prompt("tools", 3);
    sleep(SETTLE);
    let before = client.wrapper.sleeps();
    sleep(Duration::from_secs(run.count as u64));
    let wake_ups = client.wrapper.sleeps() - before;
    client.close();
    vec![("wake_ups", wake_ups)]
}
