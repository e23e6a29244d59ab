//! Whatever the agent and the user did, a rewind keeps the user's work, and its undo gives the same bytes.

use crate::recording::{FolderState, Found, Recording};
use fastrand::Rng;

const PATHS: [&str; 8] = ["a", "b", "c", "d", "d/a", "d/e", "d/e/a", "f/a"];

/// A few shell commands, each of which may fail.
fn changes(random: &mut Rng) -> String {
    let mut script = String::new();
    for _ in 0..random.usize(1..5) {
        let [path, other] = [(); 2].map(|()| PATHS[random.usize(..PATHS.len())]);
        let text = random.u32(..);
        let command = match random.u8(..10) {
            0..=2 => format!("mkdir -p $(dirname {path}); echo {text} >>{path}"),
            3 => format!("rm -rf {path}; echo {text} >{path}"),
            4 => format!("rm -rf {path}"),
            5 => format!("mv {path} {other}"),
            6 => format!("test -f {path} && chmod {} {path}", ["755", "600", "644"][random.usize(..3)]),
            7 => format!("rm -rf {path}; ln -s {other} {path}"),
            8 => format!("echo {path} >.gitignore"),
            _ => format!("rm -f {path}; mkdir -p {path}"),
        };
        script += &format!("({command}) || true\n");
    }
    script
}

fn text_at<'a>(state: &'a FolderState, path: &str) -> Option<&'a String> {
    match state.get(path) {
        Some(Found::File { bytes, .. }) => Some(bytes),
        _ => None,
    }
}

#[test]
fn rewind_then_undo_gives_the_same_bytes() {
    let mut undone = 0;
    for seed in 0..16 {
        let random = &mut Rng::with_seed(seed);
        let mut recording = Recording::new(&(changes(random) + &changes(random)));
        let turns = random.u64(1..4);
        let mut agents_state = recording.state();
        for _ in 0..turns {
            recording.turn(&[&changes(random)]);
            agents_state = recording.state();
            if random.bool() {
                recording.sh(&changes(random));
            }
        }
        let before = recording.state();
        let said = recording.rewind_to_turn(random.u64(1..=turns));
        let rewound = recording.state();
        for path in before.keys().filter(|path| text_at(&before, path).is_some()) {
            if text_at(&before, path) != text_at(&agents_state, path) {
                assert_eq!(text_at(&rewound, path), text_at(&before, path), "seed {seed}: the user's {path}\n{said}");
            }
        }
        if !said.contains("nothing to change") {
            recording.rewind(&["--undo"]);
            undone += usize::from(rewound != before);
        }
        assert_eq!(recording.state(), before, "seed {seed}\n{said}");
    }
    assert!(undone >= 8, "only {undone} rewinds changed anything");
}
