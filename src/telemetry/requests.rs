//! Spans for requests other than prompts.

use super::{Link, SpanSink, Telemetry, messages, metrics};
use crate::conversation::{RpcRequest, StepUpdate};

impl<S: SpanSink> Telemetry<S> {
    pub(super) fn request(&mut self, event: &StepUpdate, request: &RpcRequest) {
        let (method, tool_name) = (request.method.as_str(), request.tool_name());
        let name = tool_name.map_or(method.to_owned(), |tool| ["execute_tool ", tool].concat());
        let mut span = self.span(event, name, method);
        span.links.extend(request.caller.as_deref().map(Link::to));
        span.attributes
            .set("rpc.system", "jsonrpc")
            .set("rpc.system.name", "jsonrpc")
            .set("jsonrpc.protocol.version", "2.0")
            .set("rpc.method", method)
            .maybe("jsonrpc.request.id", Some(request.id.as_str()).filter(|id| *id != "null"))
            .set("acp.request.from", request.from.name())
            .maybe("mcp.method.name", request.mcp.as_ref().map(|mcp| mcp.method.as_str()));
        if let Some(tool_name) = tool_name {
            span.attributes
                .set("gen_ai.operation.name", "execute_tool")
                .set("gen_ai.tool.name", tool_name)
                .set("gen_ai.tool.call.id", request.id.as_str())
                .set("gen_ai.tool.type", "function")
                .maybe("gen_ai.agent.name", event.peers.agent.name.as_deref())
                .maybe("process.exit.code", request.exit.code)
                .maybe("acp.exit.signal", request.exit.signal.as_deref());
            if self.level.content {
                span.attributes.maybe("gen_ai.tool.call.arguments", request.params.as_deref());
                span.attributes.maybe("gen_ai.tool.call.result", request.result.as_deref());
                messages::mark_if_cut(&mut span.attributes, false);
            }
        } else if method == "initialize" {
            let agent = event.peers.agent.name.as_deref();
            span.attributes.maybe("gen_ai.agent.name", agent).maybe("gen_ai.agent.id", agent);
            span.attributes.maybe("acp.protocol.version", event.peers.protocol);
        } else if let Some(ask) = request.ask.as_ref().filter(|_| request.is_permission()) {
            let answer = ask.answer.map(|answer| answer.name());
            span.attributes
                .maybe("acp.permission.outcome", answer)
                .maybe("acp.permission.option_kind", ask.taken.map(|taken| ask.choices[taken].kind.as_str()))
                .maybe("gen_ai.tool.call.id", ask.call_id.as_deref())
                .maybe("acp.tool.title", ask.title.as_deref().filter(|_| self.level.titles));
            let labels = [("acp.permission.outcome", answer), ("gen_ai.agent.name", event.peers.agent.name.as_deref())];
            let labels = Vec::from_iter(labels.into_iter().filter_map(|(key, value)| Some((key, value?.into()))));
            self.measure_duration(&metrics::PERMISSION_WAIT, &labels, event);
        } else if let Some(question) = &request.ask {
            span.attributes
                .maybe("acp.elicitation.mode", question.mode.as_deref())
                .maybe("acp.elicitation.outcome", question.answer.map(|answer| answer.name()));
        }
        self.conclude(&mut span, event, Some("process exited before response"), ("tool_error", "tool call failed"));
        self.sink.span(&span);
        if let Some(tool_name) = tool_name {
            self.measure_tool(event, &span, tool_name, "function");
        }
    }
}
