//! `execute_tool` spans for the calls that the agent reports.

use super::{CONTENT_LIMIT, Span, SpanSink, Telemetry, Value, messages, metrics};
use crate::conversation::{StepUpdate, Tool};

impl<S: SpanSink> Telemetry<S> {
    pub(super) fn tool(&mut self, event: &StepUpdate, tool: &Tool) {
        let mut span = self.span(event, ["execute_tool ", tool.name()].concat(), "session/update");
        let tool_type = if matches!(tool.kind(), "read" | "search" | "fetch") { "datastore" } else { "extension" };
        span.attributes
            .set("gen_ai.operation.name", "execute_tool")
            .set("gen_ai.tool.name", tool.name())
            .set("gen_ai.tool.call.id", tool.call_id.as_str())
            .set("gen_ai.tool.type", tool_type)
            .maybe("gen_ai.agent.name", event.peers.agent.name.as_deref())
            .set("acp.tool.kind", tool.kind())
            .maybe("acp.tool.title", tool.title.as_deref().filter(|_| self.level.titles))
            .maybe("process.exit.code", tool.exit.code)
            .maybe("acp.exit.signal", tool.exit.signal.as_deref())
            .maybe("acp.outside_turn", event.step.turn.is_none().then_some(true));
        if self.level.content {
            let (arguments, result) = (messages::arguments(tool), messages::result(tool, CONTENT_LIMIT));
            self.transcript(event)
                .into_iter()
                .for_each(|it| it.add_tool(event.step, tool, arguments.as_deref(), result.as_deref()));
            span.attributes.maybe("gen_ai.tool.call.arguments", arguments).maybe("gen_ai.tool.call.result", result);
            messages::mark_if_cut(&mut span.attributes, false);
        }
        self.conclude(&mut span, event, None, ("tool_error", "tool call failed"));
        self.sink.span(&span);
        self.measure_tool(event, &span, tool.name(), tool_type);
    }

    /// `span` is the call's own, with its outcome set.
    pub(super) fn measure_tool(&mut self, event: &StepUpdate, span: &Span, name: &str, tool_type: &str) {
        let mut labels = vec![
            ("gen_ai.tool.name", name.into()),
            ("gen_ai.tool.type", tool_type.into()),
            ("acp.outcome", event.step.outcome.name().into()),
        ];
        labels.extend(event.peers.agent.name.as_deref().map(|agent| ("gen_ai.agent.name", agent.into())));
        labels.extend(span.attributes.get("error.type").and_then(Value::text).map(|kind| ("error.type", kind.into())));
        self.measure_duration(&metrics::TOOL_DURATION, &labels, event);
    }
}
