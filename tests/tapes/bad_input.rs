//! Tapes as editors, copies and crashes leave them, through `show` and `export`.

use crate::dialogue::{TOOL, TURN};
use crate::{V1, export, show};
use std::fs;

#[test]
fn a_tape_as_people_save_it_reads_like_a_clean_one() {
    let (clean, tape) = (fs::read_to_string(V1).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let read = |text: &str| {
        fs::write(&tape, text).unwrap();
        let (shown, (exported, sink)) = (show(&tape), export(&tape, &[]));
        assert_eq!((shown.code, exported.code), (Some(0), Some(0)), "{shown:?}");
        (shown.text().to_owned(), shown.stderr, exported.stderr, sink.spans())
    };
    let expected = read(&clean);
    for (name, text) in [
        ("a torn last line", clean.clone() + r#"{"t":6.0,"from":"agent","line":"{\"id\":{}"#),
        ("no last newline", clean.trim_end().into()),
        ("an offset", clean.replace("10:00:00.000000Z", "15:30:00+05:30")),
        ("a space and a short offset", clean.replace("T10:00:00.000000Z", " 09:00:00.000-0100")),
        ("a BOM", format!("\u{feff}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("blank lines", format!("\n{}", clean.replace('\n', "\n\n \t\n"))),
        ("unknown keys", clean.replace("}\n", ",\"later\":[1]}\n")),
        ("an unknown record", clean.replacen('\n', "\n{\"t\":0.0,\"later\":1}\n", 1)),
    ] {
        assert_eq!(read(&text), expected, "{name}");
    }
}

#[test]
fn a_damaged_line_is_named_and_the_rest_keeps_its_ids() {
    let (clean, tape) = (fs::read_to_string(V1).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let whole = export(V1, &[]).1;
    for damage in
        [r#"{"t":0.3,"fr"#, "\0\0\0", "[]", r#"{"t":0.3,"from":"agent"}"#, r#"{"t":0.3,"from":"Agent","line":"{}"}"#]
    {
        fs::write(&tape, clean.replace(clean.lines().nth(3).unwrap(), damage)).unwrap();
        let (shown, (exported, sink)) = (show(&tape), export(&tape, &[]));
        assert!(shown.text().contains("Read notes.txt"));
        for done in [shown, exported] {
            assert!(done.code == Some(0) && done.stderr.contains("damaged line 4;"), "{damage}: {}", done.stderr);
        }
        for name in [TURN, TOOL] {
            assert_eq!(sink.wait_for_span(name), whole.wait_for_span(name));
        }
    }
}

#[test]
fn a_note_above_the_header_is_named_and_changes_nothing() {
    let tape = tempfile::NamedTempFile::new().unwrap();
    fs::write(&tape, format!("# The slow run\n{}", fs::read_to_string(V1).unwrap())).unwrap();
    let (done, sink) = export(&tape, &[]);
    assert!(done.stderr.contains("damaged line 1;"), "{done:?}");
    assert_eq!(sink.spans(), export(V1, &[]).1.spans());
}

#[test]
fn what_cannot_be_read_is_refused_in_words() {
    let (clean, tape) = (fs::read_to_string(V1).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, said) in [
        (Vec::new(), "is empty"),
        (b"# Notes\n\nSome prose.\n".into(), "not a tape"),
        (b"{\"level\":\"info\",\"id\":0,\"method\":\"initialize\"}\n".into(), "not a tape"),
        (b"\x1f\x8b\x08\0\xff\xfe".into(), "not a tape"),
        (utf16, "UTF-8"),
        (clean.replace("10:00:00.000000Z", "10:00:00").into_bytes(), "`started` must be a time with its offset"),
        (clean.replace("2026-01-05T10:00:00.000000Z", "9999-12-31T23:00:00-05:00").into_bytes(), "`started` must be"),
        (clean.replace("000102030405", "").into_bytes(), "`id` must be 32 hex digits"),
        (clean.replace(r#""tape":1"#, r#""tape":2"#).into_bytes(), "version 2"),
    ] {
        fs::write(&tape, bytes).unwrap();
        let (exported, sink) = export(&tape, &[]);
        assert!(sink.requests().is_empty());
        for done in [show(&tape), exported] {
            assert!(done.code == Some(2) && done.stdout.is_empty() && done.stderr.contains(said), "{done:?}");
        }
    }
}
