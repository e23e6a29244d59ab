//! Flags beat variables, which beat defaults; and each setting does what it says.

use crate::support::{Sink, acpscope, attribute, run};
use acpscope::otlp::{Endpoint, Flags, Settings};
use serde_json::Value;

/// `variables` is `NAME=value` pairs without their `OTEL_`. Each expected line is a row of the report, or a warning.
#[track_caller]
fn check(flags: Flags, variables: &str, expected: &[&str]) {
    let pairs = Vec::from_iter(variables.split_whitespace().map(|pair| pair.split_once('=').unwrap()));
    let lookup = |name: &str| pairs.iter().find(|(key, _)| format!("OTEL_{key}") == name).map(|(_, it)| it.to_string());
    let settings = Settings::resolve(&flags, &lookup);
    let rows = Vec::from_iter(settings.report.iter().map(|row| row.join(" | ")).chain(settings.warnings.clone()));
    for line in expected {
        assert!(rows.iter().any(|row| row == line), "{line:?} is not in {rows:#?}");
    }
    assert!(settings.warnings.iter().all(|warning| expected.contains(&&**warning)), "{:?}", settings.warnings);
}

fn endpoint(url: &str) -> Flags {
    Flags { endpoint: Some(Endpoint::parse(url).unwrap()), ..Flags::default() }
}

#[test]
fn endpoints_and_protocols() {
    let none = Flags::default;
    check(none(), "EXPORTER_OTLP_ENDPOINT=", &["traces endpoint | http://localhost:4318/v1/traces | default"]);
    check(none(), "EXPORTER_OTLP_PROTOCOL=GRPC", &["metrics endpoint | http://localhost:4317 | default"]);
    check(endpoint("http://a.test:4317"), "", &["traces protocol | grpc | the port"]);
    check(
        endpoint("https://a.test/otel/v1/traces?key=1"),
        "EXPORTER_OTLP_TRACES_ENDPOINT=http://b.test",
        &[
            "traces endpoint | https://a.test:443/otel/v1/traces?… | --otlp-endpoint",
            "metrics endpoint | https://a.test:443/otel/v1/metrics?… | --otlp-endpoint",
        ],
    );
    check(
        none(),
        "EXPORTER_OTLP_ENDPOINT=http://a.test/ EXPORTER_OTLP_METRICS_ENDPOINT=http://b.test/in EXPORTER_OTLP_METRICS_PROTOCOL=http/json",
        &[
            "traces endpoint | http://a.test:80/v1/traces | OTEL_EXPORTER_OTLP_ENDPOINT",
            "traces protocol | http/protobuf | default",
            "metrics endpoint | http://b.test:80/in | OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
            "metrics protocol | http/json | OTEL_EXPORTER_OTLP_METRICS_PROTOCOL",
        ],
    );
    for (insecure, scheme) in [("TRUE", "http"), ("", "https")] {
        let variables = format!("EXPORTER_OTLP_ENDPOINT=a.test:4317 EXPORTER_OTLP_INSECURE={insecure}");
        check(
            none(),
            &variables,
            &[&format!("traces endpoint | {scheme}://a.test:4317 | OTEL_EXPORTER_OTLP_ENDPOINT")],
        );
    }
}

#[test]
fn the_service_name_has_four_sources() {
    let flag = Flags { service_name: Some("flag".into()), ..Flags::default() };
    let both = "SERVICE_NAME=own RESOURCE_ATTRIBUTES=service.name=listed";
    check(flag, both, &["service name | flag | --service-name"]);
    check(Flags::default(), both, &["service name | own | OTEL_SERVICE_NAME"]);
    check(Flags::default(), &both[17..], &["service name | listed | OTEL_RESOURCE_ATTRIBUTES"]);
    check(Flags::default(), "", &["service name | acp-agent | default"]);
}

#[test]
fn a_bad_value_is_a_warning_and_counts_as_unset() {
    check(
        Flags::default(),
        "SDK_DISABLED=1 EXPORTER_OTLP_TIMEOUT=5s EXPORTER_OTLP_HEADERS=a=b,oops RESOURCE_ATTRIBUTES=a=b,c TRACES_EXPORTER=console",
        &[
            "export | on | default",
            "traces timeout | 10000 ms | default",
            "traces headers | a=… | OTEL_EXPORTER_OTLP_HEADERS",
            "resource attributes | none | default",
            "ignoring OTEL_SDK_DISABLED: '1' is not one of true, false",
            "ignoring OTEL_EXPORTER_OTLP_TIMEOUT: '5s' is not a whole number from 0 up",
            "ignoring entry 2 of OTEL_EXPORTER_OTLP_HEADERS: it is not a valid name=value header",
            "ignoring OTEL_RESOURCE_ATTRIBUTES: it is not a list of key=value",
            "ignoring OTEL_TRACES_EXPORTER: 'console' is not otlp or none; for a file, use --otlp-file",
        ],
    );
    let seconds = "the OTLP timeout is only 10 ms: it counts milliseconds, not seconds";
    check(Flags::default(), "EXPORTER_OTLP_TIMEOUT=10", &[seconds]);
}

/// Has an agent answer forty prompts, and returns the collector.
fn export(variables: &[(&str, &str)]) -> Sink {
    let sink = Sink::start();
    let prompt =
        |id| format!(r#"{{"id":{id},"method":"session/prompt","params":{{"sessionId":"session-{id}"}}}}"#) + "\n";
    let agent =
        r#"n=0; while read -r line; do echo "{\"id\":$n,\"result\":{\"stopReason\":\"end_turn\"}}"; n=$((n+1)); done"#;
    let mut command = acpscope();
    command.args(sink.options()).args(["sh", "-c", agent]).envs(variables.iter().copied());
    let done = run(&mut command, String::from_iter((0..40).map(prompt)).as_bytes());
    assert_eq!((done.code, &*done.stderr), (Some(0), ""));
    sink
}

#[test]
fn headers_compression_and_the_resource_reach_the_collector() {
    let sink = export(&[
        ("OTEL_EXPORTER_OTLP_HEADERS", "Authorization = Basic%20abc==, x-team=a"),
        ("OTEL_EXPORTER_OTLP_METRICS_HEADERS", "x-team=b"),
        ("OTEL_EXPORTER_OTLP_TRACES_COMPRESSION", "none"),
        ("OTEL_RESOURCE_ATTRIBUTES", "host.name=box%2C1"),
    ]);
    let first = |path| sink.requests().into_iter().find(|request| request.path == path).unwrap();
    let (traces, metrics) = (first("/v1/traces"), first("/v1/metrics"));
    let headers = |request: &crate::support::Request| {
        ["authorization", "x-team", "content-encoding"]
            .map(|name| request.headers.get(name).cloned().unwrap_or_default())
    };
    assert_eq!(headers(&traces), ["Basic abc==", "a", ""]);
    assert_eq!(headers(&metrics), ["", "b", "gzip"]);
    let body: Value = serde_json::from_slice(&traces.body).unwrap();
    assert_eq!(attribute(&body["resourceSpans"][0]["resource"], "host.name").unwrap(), "box,1");
}

#[test]
fn each_signal_can_be_turned_off() {
    let sent = |variable, value| {
        let sink = export(&[(variable, value)]);
        (sink.spans().len(), !sink.metrics().is_empty())
    };
    assert_eq!(sent("OTEL_SDK_DISABLED", "true"), (0, false));
    assert_eq!(sent("OTEL_TRACES_EXPORTER", "none"), (0, true));
    assert_eq!(sent("OTEL_METRICS_EXPORTER", "none"), (41, false));
    assert_eq!(sent("OTEL_TRACES_SAMPLER", "always_off"), (0, true));
    // A caller's "not sampled" covers the connection's span; each turn is a trace of its own.
    assert_eq!(sent("TRACEPARENT", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00"), (40, true));
    // The ids are random, so this fails once in 2^40 runs.
    let half = export(&[("OTEL_TRACES_SAMPLER", "traceidratio"), ("OTEL_TRACES_SAMPLER_ARG", "0.5")]);
    assert!((1..41).contains(&half.spans().len()));
}

#[test]
fn limits_and_temporality_shape_what_is_sent() {
    let sink = export(&[
        ("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "10"),
        ("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "2"),
        ("OTEL_ATTRIBUTE_COUNT_LIMIT", "1"),
        ("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "3"),
        ("OTEL_SPAN_LINK_COUNT_LIMIT", "0"),
        ("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta"),
    ]);
    assert!(sink.requests().iter().filter(|request| request.path == "/v1/traces").count() >= 5);
    let turn = sink.wait_for_span("invoke_agent");
    assert_eq!(turn["attributes"].as_array().unwrap().len(), 3);
    assert_eq!(attribute(&turn, "network.transport").unwrap(), "pi");
    assert!(turn["droppedAttributesCount"].as_u64() > Some(0) && turn["droppedLinksCount"] == 1, "{turn}");
    assert_eq!(sink.wait_for_metric("gen_ai.client.operation.duration")["histogram"]["aggregationTemporality"], 1);
}
