//! The events nested by their parent links.

use super::Timeline;

/// A list of `{"event", "children"}`.
pub fn tree(timeline: &Timeline) -> String {
    let (mut text, mut open) = (String::from("["), 0);
    for (place, depth) in nest(timeline.events.len(), |place| timeline.parent(place)) {
        text.extend(std::iter::repeat_n("]}", open - depth));
        text.extend([if open > depth { "," } else { "" }, r#"{"event":"#, &timeline.json(place), r#","children":["#]);
        open = depth + 1;
    }
    text + &"]}".repeat(open) + "]"
}

/// Each of `count` things with its depth, followed by those under it. One with no parent is a root, and so is one of
/// each cycle.
pub fn nest(count: usize, parent: impl Fn(usize) -> Option<usize>) -> Vec<(usize, usize)> {
    let (mut children, mut roots) = (vec![Vec::new(); count], Vec::new());
    (0..count).for_each(|nth| parent(nth).map_or(&mut roots, |parent| &mut children[parent]).push(nth));
    let (mut nested, mut taken) = (Vec::with_capacity(count), vec![false; count]);
    // A stack of our own, since a chain may be of any length.
    let mut pending = Vec::from_iter(roots.into_iter().chain(0..count).rev().map(|root| (root, 0)));
    while let Some((nth, depth)) = pending.pop() {
        if !std::mem::replace(&mut taken[nth], true) {
            nested.push((nth, depth));
            pending.extend(children[nth].iter().rev().map(|child| (*child, depth + 1)));
        }
    }
    nested
}
