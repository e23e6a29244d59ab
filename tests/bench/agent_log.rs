//! `make bench-agent-log`: the time and memory that `show` takes to join a log of 100 MB. Linux only.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/agent-logs");
const LOG_BYTES: usize = 100_000_000;
const GOAL_SECONDS: f64 = 2.0;
const GOAL_MIB: f64 = 50.0;

/// Each tape with its log.
const SESSIONS: [[&str; 2]; 4] = [
    ["claude-tools", ".claude/projects/-home-user-project/a5ec86fe-0556-4b00-8022-f430fabf53d0.jsonl"],
    [
        "codex-tools",
        ".codex/sessions/2026/12/26/rollout-2026-12-26T19-37-20-01a2b3db-8e2d-7660-bbc9-2aa36ebebc3b.jsonl",
    ],
    ["gemini-tools", ".gemini/tmp/project/chats/session-2026-12-26T19-37-d9e34be5.jsonl"],
    ["qwen-tools", ".qwen/projects/-home-user-project/chats/e511c1d0-bd95-4572-ad4d-ae791dda206f.jsonl"],
];

fn main() {
    let acpscope = std::env::current_exe().unwrap().parent().unwrap().with_file_name("acpscope");
    let mut has_met_goals = true;
    for [tape, log] in SESSIONS {
        let home = tempfile::tempdir().unwrap();
        write_long_log(&fs::read_to_string(format!("{FIXTURES}/home/{log}")).unwrap(), &home.path().join(log));
        let mut command = Command::new(&acpscope);
        command.args(["show", "--json", &format!("{FIXTURES}/{tape}.jsonl"), "--agent-home"]).arg(home.path());
        let began = Instant::now();
        let shown = String::from_utf8(command.output().unwrap().stdout).unwrap();
        let (seconds, mib) = (began.elapsed().as_secs_f64(), peak_mib_of_children());
        assert_eq!(shown.matches(r#""source":"logged""#).count(), 4, "{tape} was not joined");
        println!("{tape:14} {seconds:5.2} s (goal {GOAL_SECONDS})  at most {mib:4.1} MiB (goal {GOAL_MIB})");
        has_met_goals &= seconds < GOAL_SECONDS && mib < GOAL_MIB;
    }
    std::process::exit(i32::from(!has_met_goals));
}

/// The turn comes after thousands of copies from a day before, each with ids of its own. Their outputs are short, so
/// the log has more calls than a real one of its size.
fn write_long_log(turn: &str, path: &Path) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = BufWriter::new(File::create(path).unwrap());
    let earlier = turn.replace("2026-12-26T", "2026-12-25T");
    for copy in 0..LOG_BYTES / turn.len() {
        let lines = earlier.replace(r#"id":""#, &format!(r#"id":"{copy}"#));
        file.write_all(lines.as_bytes()).unwrap();
    }
    file.write_all(turn.as_bytes()).unwrap();
    file.flush().unwrap();
}

fn peak_mib_of_children() -> f64 {
    // SAFETY: zeroes are a valid `rusage`, which the call fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    usage.ru_maxrss as f64 / 1024.0
}
