//! A stream gives the same lines wherever it is cut, and shortening takes only the tails of long strings.
#![no_main]

use acpscope::wire::{Json, KEPT_OF_A_STRING, Lines, decode, too_deep};

/// These bytes of the input are orders, so that a short input can stand for a long stream in many reads.
const CUT: u8 = 0xff;
const NEARLY_TOO_LONG: u8 = 0xfe;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let filler = [b'x'; KEPT_OF_A_STRING - 8];
    let expand = |read: &[u8]| read.splitn(4, |&byte| byte == NEARLY_TOO_LONG).collect::<Vec<_>>().join(&filler[..]);
    let reads: Vec<_> = input.splitn(16, |&byte| byte == CUT).map(expand).collect();
    let stream = reads.concat();
    let whole = stream.split_inclusive(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line));
    let whole: Vec<_> = whole.collect();
    assert!(lines(&reads, false) == whole, "the cuts changed a line");

    let shortened = lines(&reads, true);
    assert!(shortened == lines(&[&stream], true), "the cuts changed what is shortened");
    assert_eq!(shortened.len(), whole.len());
    for (short, whole) in shortened.iter().zip(whole) {
        assert!(whole.len() > KEPT_OF_A_STRING || short == whole, "a short line was changed");
        let (short, whole) = (decode(short), decode(whole));
        if let Some(whole) = Json::parse(&whole).filter(|json| !too_deep(json.raw())) {
            check_value(Json::parse(&short).expect("shortening broke the JSON"), whole);
        }
    }
});

fn lines(reads: &[impl AsRef<[u8]>], shorten: bool) -> Vec<Vec<u8>> {
    let (mut stream, mut lines) = (Lines::new(shorten), Vec::new());
    let mut keep = |line: Option<&[u8]>| lines.push(line.expect("no line is over the limit").to_vec());
    reads.iter().for_each(|read| stream.feed(read.as_ref(), &mut keep));
    stream.finish(&mut keep);
    lines
}

fn check_value(short: Json, whole: Json) {
    if whole.raw().len() <= KEPT_OF_A_STRING {
        assert_eq!(short, whole);
    } else if let Some(text) = whole.str() {
        // The cut may split a character, and a last brace is kept.
        let kept = short.str().expect("a string stays one");
        assert!(text.starts_with(kept.trim_end_matches(['\u{fffd}', '{'])), "not the string's start");
        assert!(short.raw().len() > KEPT_OF_A_STRING - r"\u0000".len(), "too little is kept");
    } else {
        let (short, whole) = (children(short), children(whole));
        assert_eq!(short.len(), whole.len());
        short.into_iter().zip(whole).for_each(|(short, whole)| check_value(short, whole));
    }
}

fn children(json: Json) -> Vec<Json> {
    let mut children = Vec::new();
    json.for_each(&mut |_, child| children.push(child));
    children
}
