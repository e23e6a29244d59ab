//! Whatever order messages come in, each step closes once, under a parent that exists, and its time adds up.

use crate::any_order::{any_line, check_tape};
use crate::harness::Tape;

#[test]
fn any_order_gives_a_sound_tree() {
    for seed in 0..150 {
        let (lines, version) = (shuffled(seed), 1 + (seed % 2) as u8);
        let outcome = std::panic::catch_unwind(|| check_tape(|| Tape::version(version, &lines)));
        assert!(outcome.is_ok(), "seed {seed}, v{version}:\n{lines}");
    }
}

fn shuffled(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    // Now and then the clock steps back.
    let line = |nth: u32| format!("{} {}\n", f64::from(nth) + 1.2 * rng.f64(), any_line(&mut |len| rng.usize(..len)));
    (0..50).map(line).collect()
}
