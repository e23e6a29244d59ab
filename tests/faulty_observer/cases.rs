//! Each case waits for its fault to strike, and then uses the proxy as if nothing had happened.

use crate::proxy::LINE_LENGTH;
use crate::support::{Running, bare, wait_for};
use std::fs;
use std::io::Write;
use std::process::ChildStdin;
use tempfile::TempDir;

/// 12 MB each way, which is more than the queue holds.
const FLOOD: u64 = 12_000;

pub fn run() {
    for kind in ["panic", "hang"] {
        for place in ["setup", "record", "rest"] {
            case(&format!("{kind} in {place}"), traffic_and_status_are_unharmed);
        }
        case(&format!("{kind} in record"), signals_are_still_passed_on);
        case(&format!("{kind} in finish"), we_still_exit_with_the_agents_status);
    }
    case("pause in record", only_whole_lines_go_unobserved_and_each_is_counted);
}

fn case<F: Fn(&str)>(fault: &str, check: F) {
    print!("test {} ({fault}) ... ", std::any::type_name::<F>());
    check(fault);
    println!("ok");
}

fn traffic_and_status_are_unharmed(fault: &str) {
    let mut client = Client::after(fault, "cat; echo from the agent >&2; exit 7");
    client.echo_lines(FLOOD);
    client.echo(b"\xff\x00 half a li");
    drop(client.stdin);
    let done = client.proxy.finish();
    assert_eq!((done.code, done.text()), (Some(7), ""));
    assert!(done.stderr.contains("from the agent\n"), "{done:?}");
    let reports = done.stderr.lines().filter(|line| line.contains("planted fault") && line.contains("unaffected"));
    assert_eq!(reports.count(), usize::from(fault.starts_with("panic")), "{done:?}");
}

fn signals_are_still_passed_on(fault: &str) {
    let client = Client::after(fault, "exec cat");
    client.proxy.signal(libc::SIGTERM);
    assert_eq!(client.proxy.finish().code, Some(128 + libc::SIGTERM));
}

fn we_still_exit_with_the_agents_status(fault: &str) {
    let mut client = Client::start(fault, "cat; echo last; exit 7");
    client.echo_lines(1);
    client.wait_for_tally(|[whole, ..]| whole == 2);
    drop(client.stdin);
    let done = client.proxy.finish();
    assert_eq!((done.code, done.text()), (Some(7), "last\n"));
    assert!(client.dir.path().join("struck").exists());
}

fn only_whole_lines_go_unobserved_and_each_is_counted(fault: &str) {
    let mut client = Client::after(fault, "cat");
    client.echo_lines(FLOOD);
    fs::write(client.dir.path().join("resume"), "").unwrap();
    let [caught_up, ..] = client.wait_for_tally(|[whole, ..]| whole > 2);
    client.echo_lines(1);
    let sent = 2 * (FLOOD + 2);
    let [whole, torn, lost] = client.wait_for_tally(|tally| tally.iter().sum::<u64>() >= sent);
    assert!(lost > 0, "the queue grew without bound");
    assert_eq!((whole, torn, lost), (caught_up + 2, 0, sent - whole));
}

struct Client {
    proxy: Running,
    stdin: ChildStdin,
    dir: TempDir,
}

impl Client {
    fn start(fault: &str, script: &str) -> Client {
        let (program, dir) = (std::env::current_exe().unwrap(), tempfile::tempdir().unwrap());
        let mut proxy =
            Running::start(bare(program.to_str().unwrap()).args(["--fault", fault, script]).current_dir(&dir));
        Client { stdin: proxy.take_stdin(), proxy, dir }
    }

    /// Returns once the fault has struck, with one line sent and echoed.
    fn after(fault: &str, script: &str) -> Client {
        let mut client = Client::start(fault, script);
        client.echo_lines(1);
        wait_for(fault, || client.dir.path().join("struck").exists().then_some(()));
        client
    }

    fn echo_lines(&mut self, count: u64) {
        self.echo(String::from_iter((0..count).map(|number| format!("{number:0LINE_LENGTH$}\n"))).as_bytes());
    }

    fn echo(&mut self, bytes: &[u8]) {
        std::thread::scope(|scope| {
            scope.spawn(|| self.stdin.write_all(bytes).unwrap());
            assert!(self.proxy.read(bytes.len()) == bytes, "the bytes were changed");
        });
    }

    /// The lines that the observer saw whole, saw torn, and was told were lost.
    fn wait_for_tally(&self, ready: impl Fn([u64; 3]) -> bool) -> [u64; 3] {
        let tally = || serde_json::from_slice(&fs::read(self.dir.path().join("tally")).ok()?).ok();
        wait_for("the observer's tally", || tally().filter(|&tally| ready(tally)))
    }
}
