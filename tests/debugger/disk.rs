//! What happens to the SQLite file, and what stays in it.

use crate::debugger::{DEBUGGER, Debugger};
use crate::support::{bare, wait_for};
use serde_json::{Value, json};
use std::fs;
use std::time::Duration;

fn start_under(limit: &str) -> Debugger {
    Debugger::start_with(bare("sh").args(["-c", &format!(r#"ulimit {limit}; exec "$0" "$@""#), DEBUGGER]))
}

fn post_event(it: &Debugger, session: &str, content: &str) -> u16 {
    let event = json!({"session_id": session, "event_type": "x", "content": content});
    it.send("POST", "/api/traces", &[], event.to_string().as_bytes()).0
}

fn words(random: &mut fastrand::Rng, count: usize) -> String {
    (0..count).map(|_| format!("{:x} ", random.u64(..))).collect()
}

/// A tape of one prompt, with no exit.
fn tape(number: usize, prompt: &str) -> String {
    let params = json!({"sessionId": format!("s{number}"), "prompt": [{"type": "text", "text": prompt}]});
    let line = json!({"id": 1, "method": "session/prompt", "params": params});
    let header = json!({"tape": 1, "id": format!("{:032x}", number + 1)});
    format!("{header}\n{}\n", json!({"t": 0, "from": "client", "line": line.to_string()}))
}

fn files_hold(it: &Debugger, text: &str) -> bool {
    let mut files = it.folder.path().join("data").read_dir().unwrap();
    files.any(|file| memchr::memmem::find(&fs::read(file.unwrap().path()).unwrap(), text.as_bytes()).is_some())
}

#[test]
fn more_fresh_tapes_than_descriptors_are_all_listed() {
    let it = start_under("-n 64");
    for number in 0..200 {
        fs::write(it.tapes().join(format!("{number}.jsonl")), tape(number, "hello")).unwrap();
    }
    wait_for("all of them", || (it.get("/api/sessions?limit=1")["total"] == 200).then_some(()));
}

#[test]
fn on_a_full_disk_health_says_so_and_a_deletion_makes_room_for_the_tapes_that_wait() {
    let (it, mut random) = (start_under("-f 2000"), fastrand::Rng::with_seed(1));
    it.session("large", json!([]));
    // One write may find only the log full, which that failure empties.
    while (0..2).any(|_| post_event(&it, "large", &words(&mut random, 40)) == 202) {}
    assert_eq!(post_event(&it, "large", &words(&mut random, 5000)), 507);
    let (status, reply) = it.upload(tape(0, &words(&mut random, 3000)).as_bytes());
    assert!(status == 507 && reply["detail"].as_str().unwrap().contains("is saved"), "{reply}");
    it.call("PUT", "/api/sessions/large", &json!({"status": "completed"}));
    let health = it.get("/health");
    assert_eq!([&health["status"], &health["database"]], ["degraded", "disk full"]);

    it.call("DELETE", "/api/sessions/large", &Value::Null);
    it.wait_for_session(|session| session["id"] == "s0");
    wait_for("health", || (it.get("/health")["status"] == "ok").then_some(()));
}

#[test]
fn a_session_that_shares_the_index_with_another_is_deleted_from_a_full_disk() {
    let (it, mut random) = (start_under("-f 6000"), fastrand::Rng::with_seed(3));
    let mut post_batch = |session: &str| {
        let event = |_| json!({"session_id": session, "event_type": "x", "content": words(&mut random, 30)});
        it.send("POST", "/api/traces", &[], Value::from_iter((0..20).map(event)).to_string().as_bytes()).0
    };
    it.session("large", json!([]));
    it.session("kept", json!([]));
    while ["large", "large", "large", "kept"].map(&mut post_batch).contains(&202) {}
    let kept = it.get("/api/sessions/kept")["session"]["event_count"].take();
    it.call("DELETE", "/api/sessions/large", &Value::Null);
    assert_eq!(it.get("/api/traces/search?event_type=x")["total"], kept);
    assert_eq!(post_batch("kept"), 202);
}

#[test]
fn writes_are_refused_while_a_file_is_not_in_its_place() {
    for name in ["db", "db-wal"] {
        let mut it = Debugger::start();
        it.session("s", json!([]));
        let (place, aside) = (it.folder.path().join("data").join(name), it.folder.path().join("aside"));
        let statuses = |it: &Debugger| [post_event(it, "s", "text"), it.send("GET", "/health", &[], b"").0];
        fs::rename(&place, &aside).unwrap();
        assert_eq!(statuses(&it), [503, 503]);
        fs::copy(&aside, &place).unwrap();
        assert_eq!(statuses(&it), [503, 503]);
        fs::rename(&aside, &place).unwrap();
        assert_eq!(statuses(&it), [202, 200]);
        it.restart();
        assert_eq!(it.sessions()[0]["event_count"], 1);
    }
}

#[test]
fn the_text_of_a_session_that_was_deleted_or_expired_is_in_no_file() {
    // The second is too large to be rebuilt.
    for padding in [0, 40 << 20] {
        let (mut it, mut random) = (Debugger::start(), fastrand::Rng::with_seed(2));
        let pad = format!("CREATE TABLE padding (x); INSERT INTO padding VALUES (zeroblob({padding}))");
        it.database.execute(it.folder.path(), &pad);
        // The index stores what a word has in common with the one before only once, so they begin apart.
        let sessions = [("asked", "quixotically"), ("expired", "zeppelinesque"), ("kept", "jabberwocky")];
        for (id, word) in sessions {
            it.call("POST", "/api/sessions", &json!({"id": id, "fix_note": word}));
            it.call("POST", "/api/checkpoints", &json!({"id": word, "session_id": id}));
        }
        for nth in 0..60 {
            let (id, word) = sessions[nth % 3];
            let event = |_| json!({"event_type": "x", "content": format!("{word} {}", words(&mut random, nth))});
            it.add(id, (0..10).map(event).collect());
        }
        let held = |it: &Debugger| sessions.map(|(_, word)| files_hold(it, &word[2..]));
        assert_eq!(held(&it), [true, true, true]);
        it.call("DELETE", "/api/sessions/asked", &Value::Null);
        assert_eq!(held(&it), [false, true, true]);
        let age = "PRAGMA secure_delete = ON; UPDATE sessions SET updated_at = 0 WHERE id = 'expired'";
        it.database.execute(it.folder.path(), age);
        it.restart_with(&["--max-age", "1d"]);
        wait_for("the sweep", || (held(&it) == [false, false, true]).then_some(()));
        assert_eq!(it.get("/api/traces/search?query=jabberwocky")["total"], 200);
    }
}

#[test]
fn a_write_outwaits_another_programs_lock_for_longer_than_the_librarys_5_seconds() {
    let it = Debugger::start();
    it.session("s", json!([]));
    let other = it.database.open(it.folder.path());
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|scope| {
        let posted = scope.spawn(|| post_event(&it, "s", "text"));
        std::thread::sleep(Duration::from_secs(6));
        drop(other);
        assert_eq!(posted.join().unwrap(), 202);
    });
}
