//! JSON, Markdown, the wire, the list, and a live tape.

use crate::call;
use crate::script::Script;
use crate::support::{Running, acpscope, wait_for, wrap};
use expect_test::expect;
use serde_json::{Value, json};

#[test]
fn json_has_the_turn_whole() {
    let shown: Value =
        serde_json::from_str(call(&["show", "--json", "fixtures/real/claude-tools.jsonl"]).text()).unwrap();
    let mut turn = shown["turns"][0].clone();
    let [tools, steps] = ["tools", "steps"].map(|key| turn.as_object_mut().unwrap().remove(key).unwrap());
    let outside = &shown["outside_turns"][0];
    expect![[r#"
        {"context":{"size":1000000,"used":5055},"cost":{"amount":0.0596,"currency":"USD"},"duration_ms":10397,"estimated_cost":{"amount":0.0596,"currency":"USD"},"files":[{"added":1,"path":"greet.py","removed":1}],"first_token_ms":3872,"mode":"default","model":"claude-opus-5-5","model_calls":[{"context":2052,"duration_ms":3973,"model":"claude-opus-5-5","outcome":"ok","record":7,"source":"inferred","start_ms":14340},{"context":3053,"duration_ms":671,"model":"claude-opus-5-5","outcome":"ok","record":17,"source":"inferred","start_ms":20175},{"context":4054,"duration_ms":711,"model":"claude-opus-5-5","outcome":"ok","record":26,"source":"inferred","start_ms":21933},{"context":5055,"duration_ms":624,"model":"claude-opus-5-5","outcome":"ok","record":34,"source":"inferred","start_ms":24030}],"outcome":"ok","prompt":"Fix the typo in greet.py and run it.","record":7,"session_id":"3d3d9845-f31c-4002-94ae-e6ba976bc552","session_title":"Mock title","start_ms":14340,"stop_reason":"end_turn","time":{"agent_ms":6061,"model_ms":5978,"tools_ms":3333,"user_ms":1003},"turn":1,"usage":{"basis":"turn","cache_read_tokens":1500,"input_tokens":15000,"output_tokens":265},"verdict":{"cost":"Most cost (an estimated 91%) went to input that was not cached.","time":"Most time (6.0 s, 58%) went to 4 model calls, of which the one at #7 took 4.0 s."}}
        {"call_id":"toolu_23782_4_0","duration_ms":1387,"kind":"execute","name":"Bash","outcome":"ok","record":28,"start_ms":22643,"title":"python3 greet.py && touch ran.txt"}
        {"answer":"allowed","call_id":"toolu_23782_3_0","duration_ms":501,"name":"permission","outcome":"ok","record":23,"start_ms":21265,"title":"Edit greet.py"}
        {"duration_ms":6027,"name":"initialize","outcome":"ok","record":1,"start_ms":53}
    "#]].assert_eq(&format!("{turn}\n{}\n{}\n{outside}\n", tools[2], steps[1]));
}

#[test]
fn json_keeps_hostile_text_and_escapes_it() {
    let hostile = "a\"\u{9b}\u{7f}\u{202e}\x1b[2J";
    let done = call(&["show", "--json", Script::new().prompt(hostile).save().path()]);
    assert!(done.text().is_ascii() && !done.text().contains(['\x1b', '\x7f']), "{}", done.text());
    assert_eq!(serde_json::from_str::<Value>(done.text()).unwrap()["turns"][0]["prompt"], hostile);
}

#[test]
fn a_turn_too_long_to_list_says_how_much_is_left_out() {
    let script = (0..10_500).fold(Script::new().prompt("go"), |script, _| script.begin(json!({"status": "completed"})));
    let shown: Value = serde_json::from_str(call(&["show", "--json", script.end().save().path()]).text()).unwrap();
    let turn = &shown["turns"][0];
    assert_eq!(turn["tools"].as_array().unwrap().len() as u64 + turn["steps_omitted"].as_u64().unwrap(), 10_500);
}

#[test]
fn markdown_cannot_be_broken_out_of() {
    let script = Script::new().prompt("# <img src=x> [a](b)").run("```\n<b>", 1, "**![x](y)**").end();
    expect![[r#"
        # toy · ACP v1

        ## Start-up

        ```text
            #1 initialize                                   █████████···················   100 ms
            #3 session/new                                  ···················█████████   100 ms
        ```

        ## Turn 1 · ok · 300 ms

        > \# \<img src=x\> \[a\](b)

        - **verdict:** “execute \`\`\` \<b\>” exited with 1, saying “\*\*\!\[x\](y)\*\*”. Most time (200 ms, 67%) went to 2 model calls.
        - **advice:** Read the call's output, and look first at its likely cause.

        ```text
            #5 model call                                   ▓▓▓▓▓▓▓▓▓···················   100 ms
            #6 execute ``` <b>                              ·········██████████·········   100 ms exit 1
            #7 model call                                   ···················▓▓▓▓▓▓▓▓▓   100 ms
        ```

        - **time:** agent 200 ms (67%) · tools 100 ms (33%)
        - **calls:** 2 model calls in 200 ms · inferred from the wire
        - **tokens:** not reported

        ## Findings

        - **warning:** “execute \`\`\` \<b\>” exited with 1, saying “\*\*\!\[x\](y)\*\*”. `turn 1, #6`
    "#]]
    .assert_eq(call(&["show", "--markdown", script.save().path()]).text());
}

#[test]
fn the_wire_is_numbered_as_findings_cite_it() {
    let script =
        Script::empty().prompt("go").stderr("\x1b[31mred").record(json!({"lost": "line_too_long", "count": 2}));
    let shown = call(&["show", "--wire", script.record(json!({"exit": 3})).save().path()]);
    expect![[r#"
            #1     0.100 client {"id":1,"method":"session/prompt","params":{"prompt":[{"text":"go","type":"text"}],"sessionId":"s"}}
            #2     0.200 stderr ␛[31mred
            #4     0.300 lost   2 line(s) over 64 MiB were forwarded but not observed
            #5     0.400 exit   3
    "#]].assert_eq(&String::from_iter(shown.text().lines().map(|line| format!("{}\n", line.trim_start()))));
}

#[test]
fn a_live_tape_is_listed_shown_as_running_and_followed_to_its_end() {
    let dir = tempfile::tempdir().unwrap();
    let folder = dir.path().to_str().unwrap();
    assert!(call(&["show", folder]).stderr.contains("no tapes here"));
    let agent = r#"read -r a; read -r b; echo '{"id":1,"result":{"stopReason":"end_turn"}}'; cat >/dev/null; exit 3"#;
    let mut proxy = Running::start(&mut wrap(&["--no-export", "--tape-dir", folder], agent));
    let params = json!({"sessionId": "s", "prompt": [{"type": "text", "text": "hello"}]});
    proxy.send(format!("{}\n", json!({"id": 1, "method": "session/prompt", "params": params})));
    wait_for("the turn", || call(&["show", folder]).text().contains("Turn 1 · running").then_some(()));
    assert!(call(&["show", folder]).text().ends_with("No findings\n"));
    assert!(call(&["show", "--list", "--tape-dir", folder]).text().contains("KiB  live · sh · “hello”"));

    let mut follower = Running::start(acpscope().args(["show", "--follow", folder]));
    proxy.send("\n");
    while !follower.line().starts_with("Turn 1 · ok") {}
    proxy.close_stdin();
    assert!(follower.finish().text().contains("The agent exited with status 3."));
}
