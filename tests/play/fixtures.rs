//! Both sides of every tape in `fixtures/`, played against each other.

use crate::support::{ACPSCOPE, acpscope, run};
use crate::tapes::{AGENT, CLIENT, only_file, said_by};
use serde_json::Value;
use std::path::Path;

/// How turns ended and how permissions were answered.
fn outcomes(tape: &Path) -> Vec<Value> {
    let places = ["/result/stopReason", "/params/update/stopReason", "/result/outcome/optionId"];
    let messages = [AGENT, CLIENT].into_iter().flat_map(|side| said_by(side, tape));
    messages.filter_map(|message| places.iter().find_map(|place| message.pointer(place).cloned())).collect()
}

#[test]
fn every_fixture_plays_to_its_end_with_the_recorded_outcomes() {
    let folders = ["real", "cases"].map(|name| Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name));
    let tapes = folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
    let tapes: Vec<_> = tapes.filter(|path| path.extension().is_some_and(|end| end == "jsonl")).collect();
    assert!(tapes.len() > 50);
    for tape in tapes {
        let folder = tempfile::tempdir().unwrap();
        let mut command = acpscope();
        command.arg("rerun").arg(&tape).arg("--tape-dir").arg(folder.path());
        let finished = run(command.args(["--", ACPSCOPE, "replay"]).arg(&tape), b"");
        // In these the agent works between turns, and without `--pace` that work may fall in the next one; or it dies
        // with no exit on the tape.
        let races = ["agent-dies.jsonl", "load-replay-late.jsonl", "codex-mcp-traceparent.jsonl"]
            .iter()
            .any(|name| tape.ends_with(name));
        assert!(
            finished.code == Some(0) || races && finished.code == Some(1),
            "{tape:?}: {}{}",
            finished.text(),
            finished.stderr
        );
        assert_eq!(outcomes(&only_file(folder.path())), outcomes(&tape), "{tape:?}: {}", finished.stderr);
    }
}
