//! `HTTP_PROXY` and its kin. Choosing a proxy contacts nothing, and a request goes to a proxy that the test opened.

use crate::session::{Session, nth_request};
use crate::support::{Sink, acpscope, run};
use acpscope::otlp::{Endpoint, Flags, Settings};

fn resolve(endpoint: &str, variables: &[(&str, &str)]) -> Settings {
    let flags = Flags { endpoint: Some(Endpoint::parse(endpoint).unwrap()), ..Flags::default() };
    Settings::resolve(&flags, &|name| variables.iter().find(|(key, _)| *key == name).map(|(_, it)| it.to_string()))
}

/// The proxy and the variable that chose it, as `doctor` prints them.
fn chosen(settings: &Settings) -> String {
    settings.report.iter().find(|row| row[0] == "traces proxy").unwrap()[1..].join(" ")
}

#[test]
fn the_variable_goes_by_the_endpoints_scheme() {
    let (http, https, all) =
        (("HTTP_PROXY", "h.test:1"), ("HTTPS_PROXY", "http://s.test:2"), ("ALL_PROXY", "a.test:3"));
    for (endpoint, variables, expected) in [
        ("http://c.test", &[http, https, all][..], "http://h.test:1 HTTP_PROXY"),
        ("https://c.test", &[http, https, all], "http://s.test:2 HTTPS_PROXY"),
        ("http://c.test", &[https], "none default"),
        ("https://c.test", &[http], "none default"),
        ("https://c.test", &[http, all], "http://a.test:3 ALL_PROXY"),
        ("http://c.test", &[http, ("http_proxy", "me:secret@l.test:4")], "http://l.test:4 http_proxy"),
        ("http://c.test", &[http, ("http_proxy", "")], "http://h.test:1 HTTP_PROXY"),
    ] {
        assert_eq!(chosen(&resolve(endpoint, variables)), expected, "{endpoint} {variables:?}");
    }
}

#[test]
fn no_proxy_matches_as_curls_does() {
    for (host, list, excepted) in [
        ("a.corp.test", "*", true),
        ("a.corp.test", "corp.test", true),
        ("corp.test", ".corp.test", true),
        ("A.Corp.test.", "other.test , CORP.test.", true),
        ("acorp.test", "corp.test", false),
        ("a.corp.test", "*.corp.test", false),
        ("a.corp.test", "other.test,*", false),
        ("a.corp.test", "a.corp.test:80", false),
        ("a.corp.test", ",.", false),
        ("192.0.2.7", "192.0.2.7", true),
        ("192.0.2.7", "192.0.2.0/29", true),
        ("192.0.2.8", "192.0.2.0/29", false),
        ("192.0.2.7", "2.7,192.0.2.7/33", false),
        ("[2001:db8::1]", "2001:db8:0::1", true),
        ("[2001:db8::1]", "2001:db8::/32", true),
        ("[2001:db8::1]", "2001:db8:1::/48,0.0.0.0/0", false),
    ] {
        let settings = resolve(&format!("http://{host}"), &[("HTTP_PROXY", "p.test:1"), ("NO_PROXY", list)]);
        let expected = if excepted { "none NO_PROXY" } else { "http://p.test:1 HTTP_PROXY" };
        assert_eq!(chosen(&settings), expected, "{host} in {list}");
    }
}

#[test]
fn a_socks_proxy_is_a_warning() {
    let settings = resolve("http://c.test", &[("ALL_PROXY", "socks5h://me:secret@p.test:1080")]);
    let warning = "ignoring ALL_PROXY: it names a SOCKS proxy, and acpscope can use only an http:// or https:// one";
    assert_eq!((chosen(&settings), settings.warnings), ("none default".into(), vec![warning.into()]));
}

#[test]
fn plain_http_is_forwarded_without_connect() {
    let proxy = Sink::start();
    let url = proxy.url.replace("://", "://me:p%40ss@");
    let mut session = Session::to("http://you:key@collector.invalid:4318/in?a=b", &[("HTTP_PROXY", &url)]);
    for nth in 0..2 {
        session.turn();
        let request = nth_request(&proxy, nth);
        assert_eq!((&*request.path, request.connection), ("http://collector.invalid:4318/in/v1/traces?a=b", 0));
        let headers = ["host", "proxy-authorization", "authorization"].map(|name| &request.headers[name]);
        assert_eq!(headers, ["collector.invalid:4318", "Basic bWU6cEBzcw==", "Basic eW91OmtleQ=="]);
    }
    assert_eq!(session.finish(), "");
}

#[test]
fn https_asks_for_a_tunnel_and_a_refusal_names_the_proxy() {
    let proxy = Sink::answering(|_| "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n".into());
    let mut doctor = acpscope();
    let done = run(
        doctor.args(["doctor", "--otlp-endpoint", "https://collector.invalid"]).env("HTTPS_PROXY", &proxy.url),
        b"",
    );
    assert_eq!(proxy.requests()[0].path, "collector.invalid:443");
    assert!(done.text().contains(&format!("through the proxy {}: ", proxy.url)), "{}", done.text());
}
