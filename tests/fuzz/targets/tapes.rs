//! Any file is refused or read to its end. What was read, or any line at all, is the same when written and read again.
#![no_main]

use acpscope::privacy::Scrubber;
use acpscope::tape::{Header, Reader, write_record};
use acpscope::wire::{Entry, Record, Side};
use std::io::Cursor;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let line = Entry::Line { from: Side::Agent, bytes: input, eol: input.len().is_multiple_of(2) };
    check_round_trip(&Header::default(), Record { t: input.len() as u64 * 999_983, entry: line });

    let Ok(mut reader) = Reader::new(Box::new(Cursor::new(input.to_vec())), 0) else { return };
    let (header, mut last) = (reader.header.clone(), 0);
    let mut check = |record: Record, _: &str| {
        assert!(std::mem::replace(&mut last, record.t) <= record.t, "time went back");
        check_round_trip(&header, record);
    };
    while reader.next(&mut check).unwrap().is_some() {}
    assert_eq!(reader.position, input.len() as u64);
});

fn check_round_trip(header: &Header, record: Record) {
    let mut tape = header.line().into_bytes();
    write_record(&mut tape, record);
    let mut reader = Reader::new(Box::new(Cursor::new(tape)), 1).unwrap();
    // Reading replaces secrets.
    let mut scrubber = Scrubber::default();
    assert_eq!(reader.header.line(), Header { command: scrubber.command(&header.command), ..header.clone() }.line());
    let read = scrubber.record(record, |written, _| reader.next(|read, _| assert_eq!(read, written)));
    assert!(read.unwrap().is_some(), "lost: {record:?}");
    assert!(reader.next(|_, _| ()).unwrap().is_none(), "a record was added");
}
