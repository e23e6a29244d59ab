use crate::recording::{Recording, TAPE_ID, listing};
use serde_json::{Value, json};
use std::fs;

/// Answers every request at once, and says "done" in each turn.
const AGENT: &str = r#"while read -r line; do
id=$(printf %s "$line" | sed 's/.*"id":\([0-9]*\).*/\1/')
case $line in *session/prompt*) echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"new","update":
{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"done"}}}}' | tr -d '\n'; echo;; esac
echo '{"jsonrpc":"2.0","id":'$id',"result":{"protocolVersion":1,"sessionId":"new","stopReason":"end_turn"}}'
done"#;

struct Branched {
    header: Value,
    /// The texts of each prompt's blocks.
    prompts: Vec<Vec<String>>,
    files: String,
    comparison: String,
}

fn three_turns() -> Recording {
    let mut recording = Recording::new("echo 1 >a");
    recording.begin_turn("first words");
    recording.call("echo 2 >a");
    recording.end_turn("first reply");
    for prompt in ["second words", "third words"] {
        recording.begin_turn(prompt);
        recording.sh("echo more >>a");
        recording.end_turn("done");
    }
    recording
}

fn branch(options: &[&str]) -> Branched {
    let recording = three_turns();
    let (before, folder) = (recording.state(), recording.root.path().join("branch"));
    let rest = ["--cwd", folder.to_str().unwrap(), "--", "sh", "-c", AGENT];
    let finished = recording.run("rerun", &[options, &rest].concat());
    assert_eq!(recording.state(), before);
    let paths = fs::read_dir(recording.tape.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let tapes = Vec::from_iter(paths.filter(|path| path.is_file() && *path != recording.tape));
    let text = fs::read_to_string(tapes.first().expect(&finished.stderr)).unwrap();
    assert!(text.contains(r#"\"clientCapabilities\":{}"#), "{text}");
    let records = Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let messages = records.iter().filter_map(|record| serde_json::from_str::<Value>(record["line"].as_str()?).ok());
    let texts = |message: Value| {
        let blocks = message["params"]["prompt"].as_array()?;
        Some(blocks.iter().map(|block| block["text"].as_str().unwrap().to_owned()).collect())
    };
    let prompts = messages.filter_map(texts).collect();
    Branched { header: records[0].clone(), prompts, files: listing(&folder), comparison: finished.text().into() }
}

#[test]
fn a_branch_has_that_turns_files_the_conversation_and_its_parent() {
    let Branched { header, prompts, files, comparison } = branch(&["--from-turn", "2"]);
    assert_eq!((&header["parent"], &*files), (&json!({"tape": TAPE_ID, "turn": 2}), "a=2"));
    assert_eq!(prompts[0][0], "second words");
    let told = "<user>\nfirst words\n</user>\n<agent>\n[tool call: echo 2 >a]\nfirst reply\n</agent>";
    assert!(prompts[0][1].ends_with(told), "{prompts:?}");
    assert_eq!(prompts[1..], [["third words"]]);
    assert!(comparison.starts_with("The same behaviour in 2 turns."), "{comparison}");
}

#[test]
fn another_prompt_takes_the_turns_place() {
    let Branched { prompts, files, comparison, .. } = branch(&["--from-turn", "1", "--prompt", "other words"]);
    assert_eq!(prompts, [["other words"]]);
    assert!(files == "a=1" && comparison.starts_with("The runs part at turn 1, call 1"), "{files} {comparison}");
}

#[test]
fn a_branch_never_writes_among_other_files() {
    let recording = three_turns();
    let finished = recording.run("rerun", &["--from-turn", "1", "--cwd", "project", "--", "true"]);
    assert!(finished.code == Some(2) && finished.stderr.contains("not empty"), "{finished:?}");
}
