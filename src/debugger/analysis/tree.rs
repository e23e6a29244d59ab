//! The events nested by their parent links.

use super::Timeline;

/// A list of `{"event", "children"}`. An event whose parent is missing is a root, and so is one of each cycle.
pub fn tree(timeline: &Timeline) -> String {
    let count = timeline.events.len();
    let mut children = vec![Vec::new(); count];
    (0..count)
        .rev()
        .filter_map(|place| Some((timeline.parent(place)?, place)))
        .for_each(|(parent, place)| children[parent].push(place));
    let roots = (0..count).filter(|place| timeline.parent(*place).is_none()).chain(0..count);
    let (mut text, mut written) = (String::from("["), vec![false; count]);
    for root in roots {
        // `None` closes a node. A stack of our own, since a chain of events may be of any length.
        let mut pending = vec![Some(root)];
        while let Some(next) = pending.pop() {
            match next {
                None => text += "]}",
                Some(place) if std::mem::replace(&mut written[place], true) => {}
                Some(place) => {
                    text.extend([
                        if text.ends_with('[') { "" } else { "," },
                        r#"{"event":"#,
                        &timeline.json(place),
                        r#","children":["#,
                    ]);
                    pending.push(None);
                    pending.extend(children[place].iter().copied().map(Some));
                }
            }
        }
    }
    text + "]"
}
