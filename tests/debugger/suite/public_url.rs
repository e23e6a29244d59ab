//! `--public-url`. `tests/peers/test_reverse_proxy.py` tries it behind a real nginx.

use crate::debugger::{DEBUGGER, Debugger};
use crate::support::{bare, run};

#[test]
fn the_public_host_and_origin_are_let_in_and_no_others() {
    let mut command = bare(DEBUGGER);
    command.args(["--public-url", "HTTPS://Debugger.test:443/"]).env("ACPSCOPE_API_KEY", "sesame");
    let it = Debugger::start_with(&mut command);
    for (host, origin, expected) in [
        ("debugger.test", None, 200),
        ("debugger.test", Some("https://debugger.test"), 200),
        ("127.0.0.1:1", Some("https://debugger.test"), 200),
        ("127.0.0.1:1", Some("http://127.0.0.1:1"), 200),
        ("other.test", None, 403),
        ("debugger.test.other.test", None, 403),
        ("debugger.test", Some("http://debugger.test"), 403),
        ("debugger.test", Some("https://debugger.test:8443"), 403),
        ("127.0.0.1:1", Some("https://other.test"), 403),
    ] {
        let mut headers = vec![("host", host)];
        headers.extend(origin.map(|origin| ("origin", origin)));
        assert_eq!(it.send("GET", "/health", &headers, b"").0, expected, "{host} {origin:?}");
    }
}

#[test]
fn a_url_that_would_not_work_or_not_protect_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (url, cause) in [
        ("https://a.test/debugger/", "cannot have a path"),
        ("a.test", "must begin with http"),
        ("https://me:sesame@a.test", "only a scheme, a host"),
        ("https://a.test:99999", "only a scheme, a host"),
        ("https://a.test/?key=sesame", "only a scheme, a host"),
        ("https://a.test", "a public URL beyond loopback needs an API key"),
    ] {
        let mut command = bare(DEBUGGER);
        command.args(["--listen", "0", "--db", "db", "--tape-dir", ".", "--public-url", url]).current_dir(&folder);
        let done = run(&mut command, b"");
        assert!(done.code == Some(2) && done.stderr.contains(cause) && !done.stderr.contains("sesame"), "{done:?}");
    }
}
