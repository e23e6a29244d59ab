//! In any conversation each step closes once, the spans make a sound tree, and each turn and call is listed once.
//! With `SHOW_TAPE=1` it prints each input as an inline tape, ready for `tests/core`.
#![no_main]

#[path = "../../core/any_order.rs"]
mod any_order;
#[path = "../../core/harness.rs"]
#[allow(dead_code)]
mod harness;
#[path = "../../core/tree.rs"]
mod tree;

use acpscope::conversation::{Conversation, Options};
use acpscope::session::TurnCollector;
use acpscope::tape::Reader;
use acpscope::wire::{Entry, Json};
use arbitrary::Unstructured;
use harness::Tape;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::LazyLock;

const VALUES: &str = r#"null true 0 -1 0.5 1e308 9223372036854775807 "" "s" "a" "é\u001b\n" [] {} [null] [{}]"#;

/// The lines of each fixture, as an inline tape has them. They bring in what each real agent does differently.
static FIXTURES: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let folder = |name| std::fs::read_dir(format!("{}/../../fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let paths: BTreeSet<_> = folder("cases").chain(folder("real")).map(|file| file.unwrap().path()).collect();
    paths.iter().map(|path| lines_of(Reader::open(path).unwrap())).filter(|lines| !lines.is_empty()).collect()
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&FIXTURES), |input: &[u8]| {
    let mut input = Unstructured::new(input);
    let (version, eager) = (1 + input.choose_index(2).unwrap() as u8, input.arbitrary().unwrap());
    let lines = conversation(&mut input);
    if std::env::var_os("SHOW_TAPE").is_some() {
        eprintln!("v{version}:\n{lines}");
    }
    any_order::check_tape(|| Tape::version(version, &lines));
    check_turns(Tape::version(version, &lines).reader, eager);
});

fn conversation(input: &mut Unstructured) -> String {
    let (mut lines, mut t) = (String::new(), 0.0_f64);
    let (fixture, mut next) = (input.choose(&FIXTURES).unwrap(), 0);
    for _ in 0..100 {
        let done = input.is_empty();
        let below = &mut |len| input.choose_index(len).unwrap();
        t = (t + [1.0, 0.0, 0.0004, 60.0, -0.5][below(5)]).max(0.0);
        let line = match below(8) {
            0..4 => any_order::any_line(below),
            kind => {
                next = if kind == 4 { below(fixture.len()) } else { (next + 1) % fixture.len() };
                if kind == 5 { with_another_value(&fixture[next], below) } else { fixture[next].clone() }
            }
        };
        writeln!(lines, "{t} {line}").unwrap();
        if done {
            break;
        }
    }
    lines
}

fn lines_of(mut reader: Reader) -> Vec<String> {
    let line = |record: acpscope::wire::Record, text: &str| match record.entry {
        Entry::Line { from, .. } if (1..4096).contains(&text.trim().len()) => Some(format!("{} {text}", from.name())),
        _ => None,
    };
    std::iter::from_fn(|| reader.next(line).unwrap()).flatten().collect()
}

fn with_another_value(line: &str, below: &mut dyn FnMut(usize) -> usize) -> String {
    let mut values = Vec::from_iter(line.split_once(' ').and_then(|(_, text)| Json::parse(text)));
    let mut visited = 0;
    while let Some(value) = values.get(visited) {
        value.for_each(&mut |_, child| values.push(child));
        visited += 1;
    }
    let Some(old) = values.get(below(values.len().max(1))) else { return line.to_owned() };
    let start = old.raw().as_ptr().addr() - line.as_ptr().addr();
    let others: Vec<_> = VALUES.split(' ').collect();
    [&line[..start], others[below(others.len())], &line[start + old.raw().len()..]].concat()
}

fn check_turns(mut reader: Reader, eager: bool) {
    let identity = reader.header.identity.clone();
    let mut core = Conversation::new(Options::new(true, None), TurnCollector::new(identity.clone()));
    let mut turns = Vec::new();
    while reader.next(|record, text| core.feed(record, text)).unwrap().is_some() {
        turns.extend(std::iter::from_fn(|| core.listener().next_turn(eager)));
    }
    core.close(0);
    let (now, mut collector) = (identity.started + core.now().t, core.into_listener());
    assert!(collector.at_work().is_none(), "a step is open after the end");
    turns.extend(std::iter::from_fn(|| collector.remaining_turn()));
    let mut listed = BTreeSet::new();
    for turn in &turns {
        let extent = turn.extent(now);
        assert!(extent.start <= extent.end && extent.end <= now, "a turn lasts {extent:?}");
        for step in turn.root().into_iter().chain(turn.tool_calls().map(|(step, _)| step)) {
            assert!(step.end.is_none() || listed.insert(&step.id), "listed twice: {step:?}");
            assert!(eager || step.end.is_some(), "listed before its end: {step:?}");
        }
        assert!(turn.inner_steps().iter().all(|step| !step.is_turn()), "a turn is listed inside another");
    }
}
