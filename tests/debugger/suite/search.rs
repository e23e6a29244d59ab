//! What the list of sessions asks for: search by step, accents, tags, notes, costs and the tape folder.

use super::formats::FOLDER;
use crate::debugger::{DEBUGGER, Debugger, each};
use crate::support::bare;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::fs;

fn search(it: &Debugger, words: &str, filters: &str) -> Value {
    it.get(&format!("/api/traces/search?group=step&query={}{filters}", utf8_percent_encode(words, NON_ALPHANUMERIC)))
}

/// One turn that runs `cargo test`, and reports these costs.
fn tape(session: &str, status: &str, costs: &[Value]) -> Vec<u8> {
    let update =
        |update| ("agent", json!({"method": "session/update", "params": {"sessionId": session, "update": update}}));
    let text = |text| json!({"type": "text", "text": text});
    let mut lines = vec![
        ("client", json!({"id": 0, "method": "session/new", "params": {"cwd": "/project"}})),
        ("agent", json!({"id": 0, "result": {"sessionId": session}})),
        (
            "client",
            json!({"id": 1, "method": "session/prompt", "params": {"sessionId": session, "prompt": [text("Mend the parser")]}}),
        ),
        update(
            json!({"sessionUpdate": "tool_call", "toolCallId": "t", "kind": "execute", "title": "Run", "rawInput": {"command": "cargo test"}}),
        ),
        update(json!({"sessionUpdate": "tool_call_update", "toolCallId": "t", "status": status})),
        update(json!({"sessionUpdate": "agent_message_chunk", "content": text("All finished.")})),
    ];
    lines.extend(
        costs.iter().map(|cost| update(json!({"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": cost}))),
    );
    lines.push(("agent", json!({"id": 1, "result": {"stopReason": "end_turn"}})));
    let mut tape = String::new();
    for (t, (from, mut message)) in lines.into_iter().enumerate() {
        message["jsonrpc"] = json!("2.0");
        tape += &format!("{}\n", json!({"t": t, "from": from, "line": message.to_string()}));
    }
    tape.into_bytes()
}

#[test]
fn a_step_is_one_hit_and_the_lists_filters_narrow_the_hits() {
    let it = Debugger::start();
    for (session, status) in [("a", "completed"), ("b", "failed"), ("c", "completed")] {
        assert_eq!(it.upload(&tape(session, status, &[])).0, 201);
    }
    it.call("PUT", "/api/sessions/c", &json!({"tags": ["nightly"]}));
    it.call("POST", "/api/sessions", &json!({"id": "d", "agent_name": "bot"}));
    // The result names no call, and only the call has the words.
    it.add(
        "d",
        json!([
            {"event_type": "tool_call", "tool_name": "shell", "arguments": "cargo test"},
            {"event_type": "tool_result", "tool_name": "shell", "error": "exit 101"},
        ]),
    );
    for (words, filters, sessions, failed) in [
        ("cargo test", "", "d c b a", "true false true false"),
        ("cargo test", "&only_failed=true", "d b", "true true"),
        ("", "&only_failed=true", "d b", "true true"),
        ("parser", "&only_failed=true", "", ""),
        ("cargo test", "&agent_name=bot", "d", "true"),
        ("cargo test", "&tag=nightly", "c", "false"),
        ("cargo test", "&has_errors=false", "c a", "false false"),
        ("cargo test", "&status=running", "d", "true"),
        ("cargo test", "&order=asc&limit=2&offset=1", "b c", "true false"),
        ("%", "", "", ""),
    ] {
        let hits = &search(&it, words, filters)["results"];
        assert_eq!([each(hits, "session_id"), each(hits, "failed")], [sessions, failed], "{words}{filters}");
    }
    for (words, kinds) in [("parser", "turn"), ("finished", "reply"), ("cargo", "tool")] {
        assert_eq!(each(&search(&it, words, "&tag=nightly")["results"], "kind"), kinds, "{words}");
    }
    let first = search(&it, "cargo test", "&limit=1");
    assert_eq!(json!([first["total"], first["total_failed"], first["is_partial"]]), json!([4, 2, false]));
    assert_eq!([&first["results"][0]["agent_name"], &first["results"][0]["error"]], ["bot", "exit 101"]);
    assert_eq!(it.send("GET", "/api/traces/search?group=step&session_id=a", &[], b"").0, 422);
}

#[test]
fn a_filter_reaches_a_hit_behind_more_matches_than_are_counted() {
    let it = Debugger::start();
    it.session("old", json!([{"event_type": "error", "error_message": "common"}]));
    it.session("new", json!(vec![json!({"event_type": "x", "content": "common"}); 10_001]));
    let failed = search(&it, "common", "&only_failed=true");
    assert_eq!((each(&failed["results"], "session_id"), &failed["is_partial"]), ("old".into(), &json!(false)));
    assert_eq!(search(&it, "common", "")["is_partial"], true);
}

#[test]
fn accents_make_no_difference() {
    let it = Debugger::start();
    let texts = [
        ("composed", "Café à Zürich"),
        ("apart", "re\u{301}sume\u{301}"),
        ("plain", "naive"),
        ("strokes", "Łódź Straße İstanbul"),
        ("greek", "ΟΔΌΣ"),
        ("kana", "がき ≠"),
    ];
    it.session("s", texts.map(|(id, text)| json!({"id": id, "event_type": "x", "content": text})).into());
    for (words, expected) in [
        ("cafe zur", "composed"),
        ("CAFE\u{301}", "composed"),
        ("résumé", "apart"),
        ("resume", "apart"),
        ("naïve", "plain"),
        ("lodz strasse istanbul", "strokes"),
        ("οδος", "greek"),
        ("がき ≠", "kana"),
        ("かき", ""),
    ] {
        assert_eq!(each(&search(&it, words, "")["results"], "id"), expected, "{words}");
    }
}

#[test]
fn accents_make_no_difference_in_what_version_0_1_0_stored() {
    let mut it = Debugger::start();
    let is_sqlite = it.get("/health")["engine"] == "sqlite";
    it.process = None;
    let folder = it.folder.path();
    let old_terms = if is_sqlite {
        let database = folder.join(&it.database.location);
        fs::remove_dir_all(database.parent().unwrap()).unwrap();
        fs::create_dir(database.parent().unwrap()).unwrap();
        fs::copy(format!("{FOLDER}/debugger.db"), database).unwrap();
        "INSERT INTO terms (rowid, list) VALUES (9000, 'crème brûlée')"
    } else {
        let dump = fs::read_to_string(format!("{FOLDER}/debugger-postgres.sql")).unwrap();
        it.database.execute(folder, &format!("DROP SCHEMA acpscope CASCADE; {dump}"));
        "INSERT INTO terms VALUES (9000, 'crème brûlée')"
    };
    let head = r#"{"id":"dessert","event_type":"x","content":"Cr\u00e8me br\u00fbl\u00e9e"}"#;
    let columns = "key, session, id, sequence, born, revision, time, type, origin, head";
    let with_our_key = if is_sqlite { "" } else { "OVERRIDING SYSTEM VALUE" };
    it.database.execute(
        folder,
        &format!(
            "INSERT INTO events ({columns}) {with_our_key} \
         SELECT 9000, key, 'dessert', 99, 1, 1, 0, 'x', '', '{head}' FROM sessions WHERE id = 'posted'; {old_terms}"
        ),
    );
    it.restart();
    for words in ["creme+brulee", "cr%C3%A8me"] {
        assert_eq!(each(&it.get(&format!("/api/traces/search?query={words}"))["results"], "id"), "dessert");
    }
}

#[test]
fn tags_and_notes_are_searched_and_every_agent_and_tag_is_listed() {
    let it = Debugger::start();
    let first = json!({"id": "a", "agent_name": "rare", "tags": ["flaky\n\"ci\""], "fix_note": "Déjà vu in the lexer"});
    it.call("POST", "/api/sessions", &first);
    it.call("POST", "/api/sessions", &json!({"id": "b", "agent_name": "usual", "tags": ["flaky", "x"]}));
    it.call("POST", "/api/sessions", &json!({"id": "c", "agent_name": "usual", "config": {"fix_note": "lexer"}}));
    for (words, filters, expected) in [
        ("flaky", "", "b a"),
        ("flaky deja lex", "", "a"),
        ("lexer", "", "a"),
        ("flaky", "&agent_name=usual", "b"),
        ("parser", "", ""),
    ] {
        assert_eq!(each(&search(&it, words, filters)["sessions"], "id"), expected, "{words}{filters}");
    }
    let facets = &it.get("/api/sessions?limit=1&facets=true")["facets"];
    assert_eq!(facets["agent_names"], json!(["rare", "usual"]));
    assert_eq!(facets["tags"], json!(["flaky", "flaky\n\"ci\"", "x"]));
}

#[test]
fn an_import_keeps_the_tags_and_note_of_both_copies() {
    let it = Debugger::start();
    it.upload(&tape("s", "completed", &[]));
    let label = |tags: Value, note: &str| it.call("PUT", "/api/sessions/s", &json!({"tags": tags, "fix_note": note}));
    let labels = || json!([it.sessions()[0]["tags"], it.sessions()[0]["fix_note"]]);
    let export = it.export(&label(json!(["theirs"]), "Retry it.")["session"]);
    for (tags, note, expected) in [
        (json!([]), "", json!([["theirs"], "Retry it."])),
        (json!(["theirs"]), "Retry it. Twice.", json!([["theirs"], "Retry it. Twice."])),
        (json!(["ours"]), "Pin it.", json!([["ours", "theirs"], "Pin it.\n\nRetry it."])),
    ] {
        label(tags, note);
        for _ in 0..2 {
            it.call("POST", "/api/import", &export);
            assert_eq!(labels(), expected);
        }
        it.upload(&tape("s", "completed", &[]));
        assert_eq!(labels(), expected);
    }
}

#[test]
fn the_list_gives_a_cost_in_the_currency_that_it_was_reported_in() {
    let it = Debugger::start();
    let cost = |amount: f64, currency| json!({"amount": amount, "currency": currency});
    it.upload(&tape("euros", "completed", &[cost(0.2, "EUR"), cost(0.42, "EUR")]));
    it.upload(&tape("dollars", "completed", &[cost(0.000008, "USD")]));
    it.upload(&tape("silent", "completed", &[]));
    let sessions = json!(it.sessions());
    assert_eq!(each(&sessions, "cost_text"), "null $0.000008 0.4200 EUR");
    assert_eq!(json!([sessions[2]["total_cost_usd"], sessions[2]["costs"]]), json!([0.0, [cost(0.42, "EUR")]]));
}

#[test]
fn only_a_reader_is_told_the_tape_folder() {
    let it = Debugger::start_with(bare(DEBUGGER).env("ACPSCOPE_API_KEY", "full").env("ACPSCOPE_INGEST_KEY", "ingest"));
    let folder = it.tapes().canonicalize().unwrap();
    for (key, expected) in
        [("", json!([null, null])), ("ingest", json!([null, null])), ("full", json!([folder, false]))]
    {
        let health = it.send("GET", "/api/health", &[("authorization", &format!("Bearer {key}"))], b"").1;
        assert_eq!(json!([health["tape_dir"], health["is_default_tape_dir"]]), expected, "{key}");
    }
}
