//! The metrics that a tape leaves.

use crate::harness::Tape;
use crate::telemetry::{all_tapes, assert_same, names, table, turn, update};
use acpscope::telemetry::{Data, Metrics};
use acpscope::wire::Loss;
use expect_test::expect;
use serde_json::json;
use std::collections::BTreeSet;

fn measure(mut tape: Tape) -> Metrics {
    let mut core = tape.core();
    while tape.reader.next(|record, text| core.feed(record, text)).unwrap().is_some() {}
    core.close(0);
    core.into_listener().metrics
}

#[test]
fn the_doc_lists_each_metric_with_its_type_unit_and_attributes() {
    const COMMON: &str = "gen_ai.operation.name, gen_ai.provider.name, gen_ai.agent.name, gen_ai.request.model";
    let (mut documented, mut exported) = (BTreeSet::new(), BTreeSet::new());
    for row in table("Metrics") {
        for key in names(&row[3].replace("common", COMMON)) {
            documented.extend(names(row[0]).iter().map(|name| format!("{name} {} {} {key}", row[1], row[2])));
        }
    }
    let mut losses = Metrics::default();
    losses.dropped(Loss::LineTooLong, 1);
    let cached = Tape::inline(
        r#"
        0 client {"id":0,"method":"initialize"}
        0 agent {"id":0,"result":{"agentInfo":{"name":"claude"}}}
        1 client {"id":1,"method":"session/prompt","params":{"sessionId":"s"}}
        2 agent {"id":1,"result":{"stopReason":"end_turn","_meta":{"quota":{"model_usage":[{"model":"m","token_count":{"inputTokens":1,"cachedWriteTokens":1}}]}}}}"#,
    );
    for series in all_tapes().into_iter().chain([cached]).map(measure).chain([losses]).flat_map(|it| it.series) {
        let (name, unit) = (series.instrument.name, series.instrument.unit);
        let kind = if matches!(series.instrument.data, Data::Histogram(_)) { "histogram" } else { "counter" };
        exported.extend(series.labels.iter().map(|(key, _)| format!("{name} {kind} `{unit}` {key}")));
    }
    assert_same(documented, exported);
}

#[test]
fn a_real_turn_has_these_values_and_buckets() {
    let rows = measure(Tape::fixture("real/claude-tools")).series.into_iter().map(|series| {
        let bounds = if let Data::Histogram(bounds) = series.instrument.data { bounds } else { &[] };
        let filled = bounds.iter().zip(&series.buckets).filter(|(_, count)| **count > 0);
        let buckets: String = filled.map(|(bound, count)| format!(" {count}<={bound}")).collect();
        let labels =
            Vec::from_iter(series.labels.iter().skip_while(|it| it.0 == "gen_ai.operation.name").map(|it| &*it.1));
        format!("{} {:.3}{buckets} [{}]\n", series.instrument.name, series.sum, labels.join(" "))
    });
    expect![[r#"
        gen_ai.execute_tool.duration 1.863 1<=2.5 [Read datastore ok @agentclientprotocol/claude-agent-acp]
        gen_ai.execute_tool.duration 1.087 1<=2.5 [Edit extension ok @agentclientprotocol/claude-agent-acp]
        gen_ai.execute_tool.duration 1.387 1<=2.5 [Bash extension ok @agentclientprotocol/claude-agent-acp]
        acp.permission.wait 1.003 2<=1 [allowed @agentclientprotocol/claude-agent-acp]
        gen_ai.client.token.usage 15000.000 1<=16384 [acp.@agentclientprotocol/claude-agent-acp @agentclientprotocol/claude-agent-acp claude-opus-5-5 input]
        gen_ai.client.token.usage 265.000 1<=1024 [acp.@agentclientprotocol/claude-agent-acp @agentclientprotocol/claude-agent-acp claude-opus-5-5 output]
        gen_ai.client.inference.usage.input_tokens 15000.000 [acp.@agentclientprotocol/claude-agent-acp @agentclientprotocol/claude-agent-acp claude-opus-5-5 unknown]
        gen_ai.client.inference.usage.output_tokens 265.000 [acp.@agentclientprotocol/claude-agent-acp @agentclientprotocol/claude-agent-acp claude-opus-5-5 unknown]
        gen_ai.client.inference.usage.cache_read.input_tokens 1500.000 [acp.@agentclientprotocol/claude-agent-acp @agentclientprotocol/claude-agent-acp claude-opus-5-5 unknown]
        gen_ai.server.time_to_first_token 3.872 1<=5 [acp.@agentclientprotocol/claude-agent-acp @agentclientprotocol/claude-agent-acp claude-opus-5-5]
        acp.cost 0.060 [acp.@agentclientprotocol/claude-agent-acp @agentclientprotocol/claude-agent-acp claude-opus-5-5 USD]
        gen_ai.client.operation.duration 10.397 1<=20 [acp.@agentclientprotocol/claude-agent-acp @agentclientprotocol/claude-agent-acp claude-opus-5-5 ok]
        gen_ai.client.invoke_agent.duration 10.397 1<=20 [acp.@agentclientprotocol/claude-agent-acp @agentclientprotocol/claude-agent-acp claude-opus-5-5 ok]
    "#]].assert_eq(&rows.collect::<String>());
}

#[test]
fn ids_and_titles_make_no_series_and_endless_names_overflow() {
    let calls = |name: fn(u32) -> String| {
        let call = |n| json!({"sessionUpdate": "tool_call", "toolCallId": format!("c{n}"), "title": format!("t{n}"), "name": name(n), "status": "completed"});
        let mut series = measure(turn(json!([]), (0..600).map(call).map(update))).series;
        series.retain(|series| series.instrument.name == "gen_ai.execute_tool.duration");
        (series.len(), series.last().map(|last| (last.is_overflow, last.count)))
    };
    assert_eq!(calls(|_| "read".into()), (1, Some((false, 600))));
    assert_eq!(calls(|n| format!("tool{n}")), (501, Some((true, 100))));
}
