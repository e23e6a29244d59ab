//! Counting the lines of an edit, against the textbook method.

use acpscope::acp::LineCount;
use fastrand::Rng;

fn text(lines: impl IntoIterator<Item = u32>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

fn common_by_table(old: &[u32], new: &[u32]) -> usize {
    let mut row = vec![0; new.len() + 1];
    for line in old {
        let above = row.clone();
        for (at, other) in new.iter().enumerate() {
            row[at + 1] = if line == other { above[at] + 1 } else { row[at].max(above[at + 1]) };
        }
    }
    row[new.len()]
}

/// The long texts differ too much for the first method, and so try the second.
#[test]
fn the_count_is_the_smallest_possible() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let (longest, kinds) = if seed % 10 == 0 { (700, random.u32(2..80)) } else { (20, random.u32(1..6)) };
        let [old, new] = [(); 2].map(|()| Vec::from_iter((0..random.usize(..longest)).map(|_| random.u32(..kinds))));
        let common = common_by_table(&old, &new);
        let expected = LineCount { added: (new.len() - common) as u64, removed: (old.len() - common) as u64 };
        assert_eq!(LineCount::between(&text(old), &text(new)), Some(expected), "seed {seed}");
    }
}

#[test]
fn line_ends_count_unless_both_texts_are_fragments() {
    for (old, new, added, removed) in
        [("a", "a\nb", 1, 0), ("a", "a\n", 1, 1), ("a\r\n", "a\n", 1, 1), ("", "a\n", 1, 0)]
    {
        assert_eq!(LineCount::between(old, new), Some(LineCount { added, removed }), "{old:?} to {new:?}");
    }
}

#[test]
fn a_huge_text_has_a_count_unless_its_order_is_all_changed() {
    const LINES: u32 = 140_000;
    let old = text(0..LINES);
    let first_line_moved_last = text((1..LINES).chain([0]));
    assert_eq!(LineCount::between(&old, &first_line_moved_last), Some(LineCount { added: 1, removed: 1 }));
    assert_eq!(LineCount::between(&old, &text((0..LINES).rev())), None);
}
