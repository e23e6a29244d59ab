//! Any bytes, cut anywhere, give the same spans.

use crate::harness::{Tape, Trace};
use crate::tree::draw;
use acpscope::privacy::Scrubber;
use acpscope::wire::{Entry, KEPT_OF_A_STRING, Lines, Micros, Record, Side};
use fastrand::Rng;

/// What one side wrote at one time.
type Write = (Micros, Side, Vec<u8>);

#[test]
fn any_bytes_cut_anywhere_give_the_same_spans() {
    for (nth, name) in fixtures().iter().enumerate() {
        for seed in (0..4).map(|round| 4 * nth as u64 + round) {
            let mut random = Rng::with_seed(seed);
            let mut writes = writes_of(name);
            writes.iter_mut().for_each(|(.., bytes)| disturb(bytes, &mut random));
            // Strings are shortened only when no content is recorded.
            for (content, shorten) in [(false, false), (false, true), (true, false)] {
                let tape = if content { Tape::fixture(name).with_content() } else { Tape::fixture(name) };
                let expected = spans(&tape, split_whole(&writes));
                let actual = spans(&tape, split_in_pieces(&writes, shorten, &mut random));
                assert_eq!(draw(&actual), draw(&expected), "{name}, seed {seed}, shorten {shorten}");
                assert!(actual == expected, "{name}, seed {seed}, shorten {shorten}: the attributes differ");
            }
        }
    }
}

#[test]
fn a_message_written_into_a_torn_long_string_is_read() {
    let torn = format!(r#"{{"method":"session/update","params":{{"text":"{}"#, "x".repeat(2 * KEPT_OF_A_STRING));
    let writes = [
        (1_000_000, Side::Client, b"{\"id\":1,\"method\":\"session/prompt\"}\n".to_vec()),
        (2_000_000, Side::Agent, torn.into()),
        (3_000_000, Side::Agent, b"{\"id\":1,\"result\":{\"stopReason\":\"end_turn\"}}\n".to_vec()),
    ];
    let lines = split_in_pieces(&writes, true, &mut Rng::with_seed(0));
    let tree = draw(&spans(&Tape::fixture("cases/huge-line"), lines));
    assert_eq!(tree, "acp_session 0-3 noise=1\ninvoke_agent 1-3 stop=end_turn empty\n");
}

/// Every case, and a real agent in each version of the protocol.
fn fixtures() -> Vec<String> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cases")).unwrap();
    let cases = files.map(|file| format!("cases/{}", file.unwrap().path().file_stem().unwrap().display()));
    let mut names: Vec<_> = cases.chain(["real/gemini-tools".into(), "real/codex-v2-tools".into()]).collect();
    names.sort();
    names
}

fn writes_of(name: &str) -> Vec<Write> {
    let (mut reader, mut writes) = (Tape::fixture(name).reader, Vec::new());
    let mut keep = |record: Record, _: &str| {
        if let Entry::Line { from, bytes, .. } = record.entry {
            writes.push((record.t, from, [bytes, b"\n"].concat()));
        }
    };
    while reader.next(&mut keep).unwrap().is_some() {}
    writes
}

/// Most lines stay whole, so that there are turns and tools to compare.
fn disturb(line: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..line.len());
    match random.u8(..32) {
        0 => *line = (0..random.usize(..2000)).map(|_| random.u8(..)).collect(),
        1 => line.truncate(at),
        2 => line[at] = random.u8(..),
        3..=5 => lengthen_a_string(line, random),
        6 => {
            lengthen_a_string(line, random);
            line.splice(..0, random.choice(["\u{feff}", "\x1b]0;a \"title\x07", "\x1b]0;{\x07"]).unwrap().bytes());
        }
        _ => {}
    }
}

/// Makes one string value longer than what is kept of it, with escapes and wide characters where the cut will fall.
fn lengthen_a_string(line: &mut Vec<u8>, random: &mut Rng) {
    let starts: Vec<_> = memchr::memmem::find_iter(line, r#"":""#).collect();
    let Some(start) = random.choice(starts) else { return };
    let mut filler = "x".repeat(KEPT_OF_A_STRING - 40);
    for _ in 0..random.usize(..60) {
        filler +=
            random.choice(["a", "é", "🦀", "{", r"\\", r#"\""#, r"\n", r"\u00e9", r"\ud83e\udd80", r"\ud83e"]).unwrap();
    }
    line.splice(start + 3..start + 3, filler.bytes());
}

/// The lines, by the plainest method that there is.
fn split_whole(writes: &[Write]) -> Vec<Write> {
    let (mut lines, mut open) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (t, from, bytes) in writes {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            open[*from as usize].extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                lines.push((*t, *from, std::mem::take(&mut open[*from as usize])));
            }
        }
    }
    let rest = [Side::Client, Side::Agent].into_iter().zip(open).filter(|(_, bytes)| !bytes.is_empty());
    lines.extend(rest.map(|(from, bytes)| (0, from, bytes)));
    lines
}

fn split_in_pieces(writes: &[Write], shorten: bool, random: &mut Rng) -> Vec<Write> {
    let (mut lines, mut streams) = (Vec::new(), [Lines::new(shorten), Lines::new(shorten)]);
    for (t, from, bytes) in writes {
        let (mut rest, longest) = (&bytes[..], 1 << random.u32(0..15));
        while !rest.is_empty() {
            let piece = rest.split_off(..random.usize(1..=longest.min(rest.len()))).unwrap();
            streams[*from as usize].feed(piece, &mut |line| lines.push((*t, *from, [line.unwrap(), b"\n"].concat())));
        }
    }
    for from in [Side::Client, Side::Agent] {
        streams[from as usize].finish(&mut |line| lines.push((0, from, line.unwrap().to_vec())));
    }
    lines
}

fn spans(settings: &Tape, lines: Vec<Write>) -> Trace {
    let (mut scrubber, mut core) = (Scrubber::default(), settings.core());
    for (t, from, line) in lines {
        let whole = line.strip_suffix(b"\n");
        let entry = Entry::Line { from, bytes: whole.unwrap_or(&line), eol: whole.is_some() };
        scrubber.record(Record { t, entry }, |record, text| core.feed(record, text));
    }
    Trace::at_end_of(core)
}
