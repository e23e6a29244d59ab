//! What is replaced, what is spared, and what each level exports.

use crate::harness::Tape;
use acpscope::privacy::{PrivacyLevel, Scrubber};

/// Feeds the lines to one scrubber. What stands between `«` and `»` must be replaced, and nothing else.
#[track_caller]
pub fn check(lines: &[&str]) {
    let mut scrubber = Scrubber::default();
    for marked in lines {
        let pieces = marked.split(['«', '»']).enumerate();
        let expected = String::from_iter(pieces.map(|(nth, piece)| if nth % 2 == 0 { piece } else { "[redacted]" }));
        assert_eq!(scrubber.line(&marked.replace(['«', '»'], "")), expected);
        assert_eq!(scrubber.line(&expected), expected, "a second pass changed it");
    }
}

#[test]
fn whatever_a_carrier_holds_is_replaced() {
    check(&[
        r#"{"method":"initialize","params":{"clientInfo":{"name":"ed"},"_meta":{"a":[{"b":"«x»"}],"traceparent":"00"}}}"#,
        r#"{"method":"proxy/initialize","params":{"_meta":{"gateway":"«x»"}}}"#,
        r#"{"method":"_proxy/initialize","params":{"_meta":{"gateway":"«x»"}}}"#,
        r#"{"method":"proxy/successor","params":{"method":"authenticate","params":{"_meta":{"gateway":"«x»"}}}}"#,
        r#"{"method":"session/prompt","params":{"_meta":{"baggage":"«user=me»"}}}"#,
        r#"{"method":"authenticate","params":{"methodId":"key","_meta":{"api-key":"«abc»"}}}"#,
        r#"{"method":"auth\/login","params":{"_meta":{"gateway":{"baseUrl":"«https://a.test»"}}}}"#,
        r#"{"method":"providers/set","params":{"providerId":"p","baseUrl":"«https://a.test»","headers":{"X":"«1»"}}}"#,
        r#"{"params":{"mcpServers":[{"name":"db","command":"/bin/db","args":["«-v»"],"env":[{"name":"A","value":"«b»"}]}]}}"#,
        r#"{"params":{"mcpServers":[{"name":"web","url":"«https://a.test/mcp»","headers":[{"value":"«b»","name":"A"}]}]}}"#,
        r#"{"params":{"_meta":{"claudeCode":{"options":{"mcpServers":{"db":{"args":["«x»"]}},"env":{"A":"«b»"}}}}}}"#,
        r#"{"result":{"authMethods":[{"id":"cli","args":["«login»"],"env":{"A":"«b»"}}]}}"#,
        r#"{"method":"elicitation/create","params":{"message":"Sign in","url":"«https://a.test/?state=1»"}}"#,
        r#"{"result":{"action":"accept","content":{"user":"me","password":"«hunter2 hunter2»"}}}"#,
        r#"{"params":{"_meta":{"baggage":"«user=me»"}}}"#,
        r#"[{"method":"x"},{"method":"terminal/create","params":{"command":"make","env":[{"name":"A","value":"«b»"}]}}]"#,
    ]);
}

#[test]
fn a_carrier_is_found_in_a_messy_line() {
    check(&[
        "\u{feff}{ \"params\" : { \"env\" : { \"A\" : \"«b»\" } } }\r",
        "\x1b]0;title\x07{\"params\":{\"env\":{\"A\":\"«b»\"}}}",
        r#"debug: received {"params":{"env":{"A":"«b»"}}} in 3 ms"#,
        r#"{"params":{"\u0065nv":{"A":"«b»"}}}"#,
        r#"{"params":{"cwd":"/","mcpServers"«:[{"env":[{"name":"A","value":"torn»"#,
        r#"{"params":{"mcpServers"«:[{"name":"db"},{"env"»"#,
        r#"{"jsonrpc":"2.0","method":"authenticate","params":{"_meta"«:{"gateway":"torn»"#,
        r#"/bin/db","env"«:[{"name":"A","value":"the second half"}]}]}}»"#,
    ]);
}

#[test]
fn a_carriers_name_means_nothing_outside_its_message() {
    check(&[
        r#"{"session_id":"s","state":{"env":{"STAGE":"test"},"headers":{"Accept":"text/csv"},"baggage":"two bags"}}"#,
        r#"{"session_id":"s","state":{"env":{"STAGE":"test","DB_PASSWORD":"«swordfish»"}}}"#,
        r#"{"event_type":"step","method":"initialize","_meta":{"a":"b"}}"#,
        r#"{"method":"session/update","params":{"update":{"rawInput":{"env":{"CI":"1"},"headers":["Name","Age"]}}}}"#,
        r#"{"method":"session/update","params":{"update":{"rawInput":{"env":{"CI":"torn"#,
        r#"error: the request "initialize" failed: no such model"#,
        r#"warning: "env": {} is empty, and "headers" too"#,
        r#"{"jsonrpc":"2.0","method":"initialize","params":{"clientInfo":{"name":"torn"#,
    ]);
}

#[test]
fn a_credential_that_was_carried_is_known_in_later_text() {
    check(&[
        r#"{"params":{"headers":{"Authorization":"«Bearer q8Zk31LmPw»","X-Pass":"«correct-horse-battery»"},"env":{"TOKEN":"«a\"b\\c-1234-x»"}}}"#,
        r#"{"params":{"mcpServers":[{"url":"«https://me:p4ssw0rd99x@a.test/v1?key=k9Xv22abQ»","args":["«--api-key=zz81Hq7Tt0»"]}]}}"#,
        r#"{"title":"curl -H 'X: «q8Zk31LmPw»' «correct-horse-battery»","rawOutput":["«a\"b\\c-1234-x»"]}"#,
        "401 for «p4ssw0rd99x», «k9Xv22abQ» and «zz81Hq7Tt0»",
    ]);
}

#[test]
fn a_chunk_that_begins_like_the_last_is_still_searched() {
    check(&[
        r#"{"a":"q8Zk31LmPw","text":"one"}"#,
        r#"{"a":"q8Zk31LmPw","text":"Bearer «zz81Hq7Tt0»"}"#,
        r#"{"a":"«q8Zk31LmPw»","text":"two","env":{"TOKEN":"«q8Zk31LmPw»"}}"#,
        r#"{"a":"«q8Zk31LmPw»","text":"three"}"#,
    ]);
}

#[test]
fn ids_keys_paths_and_words_are_spared() {
    check(&[
        r#"{"params":{"env":{"TOKEN":"«q8Zk31LmPw»","NODE_ENV":"«production»","KEY_FILE":"«/etc/app/k3y2025x.pem»","AUTH":"«disabled»"}}}"#,
        r#"{"params":{"env":{"MODEL":"«claude-opus-5-5»","SHORT_KEY":"«a1b2c3»"},"mcpServers":[{"args":["«@scope/server-files»","«/home/me/app»"]}]}}"#,
        r#"{"id":"q8Zk31LmPw","params":{"sessionId":"q8Zk31LmPw","q8Zk31LmPw":1}}"#,
        r#"{"text":"production /etc/app/k3y2025x.pem disabled claude-opus-5-5 a1b2c3 @scope/server-files /home/me/app"}"#,
        r#"{"text":"sk-learn-preprocessing-pipeline, task-1234567890abcdefghijklmn, the bearer of news, key=value"}"#,
        r#"{"usage":{"inputTokens":12345678},"url":"https://a.test:8080/a@b","idempotencyKey":"q7Zk31LmPx"}"#,
    ]);
}

#[test]
fn well_known_shapes_are_replaced_anywhere() {
    // Assembled here, so that no scanner takes this file for a leak.
    let tail = "A1b2C3d4".repeat(5);
    for prefix in ["sk-ant-api03-", "ghp_", "github_pat_", "xoxb-", "AKIA", "AIza", "eyJhbGciOiJIUzI1NiJ9.eyJ"] {
        check(&[&format!(r#"{{"text":"use\n«{prefix}{tail}» here"}}"#), &format!("stderr says «{prefix}{tail}»")]);
    }
    check(&[
        &format!(r#"{{"title":"curl -H \"Authorization: Bearer «{tail}»\""}}"#),
        &format!("API_TOKEN=«{tail}» deploy --password «{tail}»"),
        "postgres://app:«swordfish»@db.test/app",
        &format!(
            r#"{{"text":"-----BEGIN RSA PRIVATE {0}-----«\n{tail}\n{tail}\n»-----END RSA PRIVATE {0}-----"}}"#,
            "KEY"
        ),
    ]);
}

/// Each kind of text in the tape is a word of its own.
#[test]
fn each_level_exports_only_its_part() {
    let exported = |level| {
        let mut tape = Tape::inline(
            r#"
            0 client {"id":0,"method":"session/new","params":{"cwd":"/FOLDER/PROJECT"}}
            0 agent {"id":0,"result":{"sessionId":"s"}}
            1 client {"id":1,"method":"session/prompt","params":{"sessionId":"s","prompt":[{"type":"text","text":"PROMPT"}],"_meta":{"a":"META"}}}
            2 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"THOUGHT"}}}}
            2 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"plan","entries":[{"content":"PLAN","status":"pending"}]}}}
            2 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"notice","severity":"info","title":"NOTICE"}}}
            2 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"subagent_update","sessionId":"c","title":"DELEGATE"}}}
            3 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"t","title":"TITLE","rawInput":"INPUT"}}}
            3 agent {"id":1,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"t"},"options":[{"optionId":"y","name":"OPTION","kind":"allow_once"}]}}
            4 client {"id":1,"result":{"outcome":{"outcome":"selected","optionId":"y"}}}
            4 agent {"id":2,"method":"fs/read_text_file","params":{"sessionId":"s","path":"/PATH"}}
            4 client {"id":2,"result":{"content":"FILE"}}
            5 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call_update","toolCallId":"t","status":"failed","rawOutput":"OUTPUT"}}}
            6 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"REPLY"}}}}
            6 agent NOISE
            6 stderr STDERR
            7 agent {"id":1,"error":{"code":-32603,"message":"COMPLAINT"}}
            "#,
        );
        tape.level = level;
        let all = format!("{:?}", tape.run());
        let words = "PROJECT TITLE DELEGATE PROMPT THOUGHT PLAN NOTICE INPUT PATH FILE OUTPUT REPLY COMPLAINT FOLDER META OPTION NOISE STDERR";
        assert!(all.contains("-32603"));
        Vec::from_iter(words.split(' ').filter(|word| all.contains(word))).join(" ")
    };
    assert_eq!(exported(PrivacyLevel { titles: false, content: false }), "");
    assert_eq!(exported(PrivacyLevel::default()), "PROJECT TITLE DELEGATE");
    let content = "PROMPT THOUGHT PLAN NOTICE INPUT PATH FILE OUTPUT REPLY COMPLAINT";
    assert_eq!(exported(PrivacyLevel { titles: true, content: true }), format!("PROJECT TITLE DELEGATE {content}"));
    assert_eq!(exported(PrivacyLevel { titles: false, content: true }), content);
}
