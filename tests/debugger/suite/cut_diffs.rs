//! The page's diff of a file that is too long to keep whole.

use crate::debugger::Debugger;
use serde_json::json;

#[test]
fn the_place_where_the_texts_were_cut_is_no_change() {
    let it = Debugger::start();
    let diffs = json!([{"path": "a", "old": "x\nsame\nthe last li…[cut]", "new": "longer\nsame\nthe l…[cut]"}]);
    it.session("s", json!([{"id": "e", "event_type": "x", "diffs": diffs}]));
    let diff = &it.get("/api/sessions/s/traces/e/view")["diffs"][0];
    let signs = diff["lines"].as_array().unwrap().iter().map(|line| line[0].as_str().unwrap());
    assert_eq!(String::from_iter(signs), "-+ ");
    assert_eq!(diff["is_cut"], true);
}
