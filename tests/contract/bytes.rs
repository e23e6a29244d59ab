//! Whatever is sent arrives unchanged, and at once.

use crate::agent;
use crate::dialogue::WHOLE_TURN;
use crate::support::{Running, Sink, attribute, run, wrap};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::time::Duration;

#[test]
fn bad_input_is_forwarded_intact() {
    let deep = ["[".repeat(100_000), "]".repeat(100_000), "\n".into()].concat();
    let cases: [&[u8]; 9] = [
        b"",
        b"\n\n\r\n \n",
        b"Loading agent...\n",
        b"\xff\xfe\x00\xc3\n{\"method\":\"\xe9\"}\n",
        b"\xef\xbb\xbf{ \"jsonrpc\" : \"2.0\", \"id\": 1.0e0, \"method\": \"\\u0061\\ud800\" }\r\n",
        b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"session/pro",
        b"{\"id\":{},\"method\":7,\"params\":null}\n[]\n[1,{}]\nnull\n",
        b"{\"id\":1,\"method\":\"session/prompt\",\"params\":[]}\n{\"id\":1,\"error\":0}\n",
        deep.as_bytes(),
    ];
    for (nth, input) in cases.into_iter().enumerate() {
        let done = run(&mut agent("cat"), input);
        assert!(done.code == Some(0) && done.stdout == input, "case {nth}: {:?}", done.stderr);
        assert!(!done.stderr.contains("panic"), "case {nth}: {}", done.stderr);
    }
}

#[test]
fn a_line_too_long_to_observe_is_forwarded_and_counted() {
    let sink = Sink::start();
    let mut input = vec![b'x'; 65 << 20];
    input.push(b'\n');
    let done = run(&mut wrap(&sink.options(), "cat"), &input);
    assert!(done.stdout == input);
    assert!(done.stderr.contains("not observed"), "{}", done.stderr);
    let dropped = sink.wait_for_metric("acp.proxy.dropped");
    assert!(attribute(&dropped["sum"]["dataPoints"][0], "acp.drop.reason").is_some(), "{dropped}");
}

/// Each piece has to come back before the next is sent, which fixes the cuts and shows that no newline is awaited.
#[test]
fn any_bytes_cut_anywhere_arrive_unchanged() {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let input: Vec<u8> = (0..40).flat_map(|_| fragment(&mut random)).collect();
        let dir = tempfile::tempdir().unwrap();
        let options = ["--otlp-file", "spans", "--record-content", "--tape-dir", "."];
        let mut proxy = Running::start(wrap(&options, "cat").current_dir(&dir));
        let mut rest = &input[..];
        while !rest.is_empty() {
            let longest = 1 << random.u32(0..13);
            let piece = rest.split_off(..random.usize(1..=longest.min(rest.len()))).unwrap();
            proxy.send(piece);
            assert_eq!(proxy.read(piece.len()), piece, "seed {seed}");
        }
        proxy.close_stdin();
        let done = proxy.finish();
        assert_eq!((done.code, done.text(), &*done.stderr), (Some(0), "", ""), "seed {seed}");
    }
}

#[test]
fn the_spans_are_the_same_however_the_bytes_were_cut() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let output = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&output, Vec::from_iter((0..40).flat_map(|_| fragment(&mut random)))).unwrap();
        let spans = |piece: usize| {
            let sink = Sink::start();
            let script = format!("read -r line; dd bs={piece} if={} 2>/dev/null", output.path().display());
            let mut proxy = Running::start(&mut wrap(&sink.options(), &script));
            proxy.send(format!("{}\n", WHOLE_TURN[2].0));
            assert_eq!(proxy.finish().stdout, std::fs::read(&output).unwrap());
            Vec::from_iter(sink.spans().iter().map(|span| (span["name"].clone(), attribute(span, "acp.outcome"))))
        };
        let whole = spans(1 << 20);
        assert!(whole.len() > 2, "seed {seed}: {whole:?}");
        assert_eq!(spans(1), whole, "seed {seed}");
        assert_eq!(spans(random.usize(2..200)), whole, "seed {seed}");
    }
}

/// Noise, or a real message that may be damaged.
fn fragment(random: &mut fastrand::Rng) -> Vec<u8> {
    let (said, answer) = random.choice(WHOLE_TURN).unwrap();
    let mut bytes = format!("{}\n", if random.bool() { said } else { answer }).into_bytes();
    let at = random.usize(..bytes.len());
    match random.u8(..6) {
        0 => bytes = (0..random.usize(..2000)).map(|_| random.u8(..)).collect(),
        1 => bytes.truncate(at),
        2 => bytes[at] = random.u8(..),
        _ => {}
    }
    bytes
}

/// Node.js and other event loops hand over descriptors in this state.
#[test]
fn non_blocking_stdin_and_stdout_lose_nothing() {
    let ((stdin, mut to_proxy), (mut from_proxy, stdout)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    for fd in [stdin.as_raw_fd(), stdout.as_raw_fd()] {
        // SAFETY: the descriptor is open.
        assert_eq!(unsafe { libc::fcntl(fd, libc::F_SETFL, libc::O_NONBLOCK) }, 0);
    }
    let proxy = Running::start_with(&mut agent("echo; cat"), stdin, stdout);
    from_proxy.read_exact(&mut [0]).unwrap();

    // The pauses leave stdin empty, and then stdout full.
    let pause = || std::thread::sleep(Duration::from_millis(200));
    let input: String = (0..20_000).map(|number| format!("{number:050}\n")).collect();
    let mut output = String::new();
    pause();
    std::thread::scope(|scope| {
        let input = input.as_bytes();
        scope.spawn(move || to_proxy.write_all(input).unwrap());
        pause();
        from_proxy.read_to_string(&mut output).unwrap();
    });
    assert!(output == input, "{} of {} bytes arrived", output.len(), input.len());
    assert_eq!(proxy.finish().code, Some(0));
}
