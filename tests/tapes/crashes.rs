//! A tape is most needed when the run went badly.

use crate::dialogue::{DRAIN, OPEN_TURN, TURN, talk};
use crate::support::{Running, acpscope, attribute, run, wrap};
use crate::{export, files, recording, show, wait_for_tape};
use std::fs;

#[test]
fn sigkill_leaves_a_tape_that_opens() {
    let folder = tempfile::tempdir().unwrap();
    let proxy = talk(&recording(folder.path()), OPEN_TURN, DRAIN);
    let tape = wait_for_tape(folder.path(), r#""from":"agent","line":"{\"jsonrpc\":\"2.0\",\"method\""#);
    proxy.signal(libc::SIGKILL);
    assert_eq!(proxy.wait(), None);
    let shown = show(&tape);
    assert!(shown.code == Some(0) && shown.text().contains("Look around"), "{}", shown.text());
    let (done, sink) = export(&tape, &[]);
    assert_eq!(done.code, Some(0));
    assert_eq!(attribute(&sink.wait_for_span(TURN), "acp.outcome").unwrap(), "unfinished");
    assert_eq!(attribute(&sink.wait_for_span("acp_session"), "process.exit.code"), None);
}

#[test]
fn an_agent_that_fails_to_start_leaves_its_reason() {
    for (agent, status, reason) in [
        (&["sh", "-c", "echo no licence key | tr a-z A-Z >&2; exit 1"][..], 1, "NO LICENCE KEY"),
        (&["./no-such-agent"], 127, "No such file"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let live = run(acpscope().args(recording(folder.path())).arg("--").args(agent), b"");
        assert!(live.code == Some(status) && live.stderr.contains(reason), "{live:?}");
        let tape = &files(folder.path())[0];
        assert!(fs::read_to_string(tape).unwrap().contains(reason));
        assert!(Vec::from_iter(show(tape).text().split_whitespace()).join(" ").contains(reason));
        let session = export(tape, &[]).1.wait_for_span("acp_session");
        assert_eq!(attribute(&session, "process.exit.code"), Some(status.to_string()));
    }
}

#[test]
fn concurrent_proxies_never_share_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let proxies = Vec::from_iter((0..8).map(|_| Running::start(&mut wrap(&recording(folder.path()), "cat"))));
    for (nth, mut proxy) in proxies.into_iter().enumerate() {
        proxy.send(format!("proxy-{nth}\n"));
        proxy.close_stdin();
        proxy.finish();
        let tape = wait_for_tape(folder.path(), &format!("proxy-{nth}"));
        assert_eq!(fs::read_to_string(&tape).unwrap().matches("proxy-").count(), 2);
        assert_eq!(show(&tape).code, Some(0));
    }
    assert_eq!(files(folder.path()).len(), 8);
}
