//! `show --follow` in a pipe.

use crate::dialogue::{DRAIN, OPEN_TURN, talk};
use crate::support::{Running, acpscope};
use crate::{recording, wait_for_tape};

#[test]
fn a_pipe_is_told_once_what_is_running_in_mid_turn() {
    let folder = tempfile::tempdir().unwrap();
    let mut proxy = talk(&recording(folder.path()), OPEN_TURN, DRAIN);
    let tape = wait_for_tape(folder.path(), "Look around");
    let mut follower = Running::start(acpscope().args(["show", "--follow"]).arg(&tape));
    assert!(follower.line().contains("toy"));
    while follower.line() != "running in turn 1: #6 read Look around" {}
    proxy.close_stdin();
    let rest = follower.finish();
    assert!(rest.text().contains("Turn 1") && !rest.text().contains("running in turn"), "{}", rest.text());
}
