//! The tool that searches steps.

use super::arguments::ToolArguments;
use super::entries::start_of;
use super::recordings::ToolContext;
use super::reply::ReplyObject;
use super::selection::{SessionChoice, named_session};
use super::tools::{McpTool, flag_schema, limit_schema, offset_schema, string_schema};
use crate::debugger::events::SessionRecord;
use crate::debugger::page_views::problem_of;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::search::{StepQuery, find_steps};
use crate::debugger::store::SearchTerms;
use crate::session::Step;
use serde_json::Value;

const DEFAULT_LIMIT: usize = 15;

pub const TOOL: McpTool = McpTool {
    name: "search_steps",
    title: "Search recorded steps",
    description: "Finds the steps whose prompt, message, command, file path, output or error has all the given words. The \
        last active session comes first. Give `only_failed` and no query to list failed steps. `since` and `until` \
        choose the sessions to look in, so check each hit's `started`.",
    properties,
    required: &[],
    answer,
};

fn properties() -> Value {
    let mut properties = SessionChoice::properties();
    properties["query"] =
        string_schema("Whole words, in any order and case; the last may be a word's start. There are no operators.");
    properties["session_id"] = string_schema("Only this session");
    properties["only_failed"] = flag_schema("Only steps that failed");
    properties["limit"] = limit_schema(DEFAULT_LIMIT);
    properties["offset"] = offset_schema();
    properties
}

fn answer(context: &ToolContext, arguments: &ToolArguments, reply: ReplyObject) -> Result<ReplyObject> {
    let (limit, offset) = (arguments.limit(DEFAULT_LIMIT)?, arguments.offset()?);
    let only_failed = arguments.flag("only_failed")?;
    let terms = SearchTerms::of_query(arguments.text("query")?.unwrap_or_default());
    let Some(terms) = terms.filter(|terms| only_failed || !terms.is_empty()) else {
        return Err(Problem::invalid("query", "it must have a word, or be left out with only_failed"));
    };
    context.store.read(|tx| {
        let filter = SessionChoice::read(tx, arguments)?.session_filter();
        let only_session = arguments.text("session_id")?.map(|id| named_session(tx, id)).transpose()?;
        let only_session = only_session.map(|record| record.key);
        let query = StepQuery { terms, filter, only_session, only_failed, limit, offset };
        let mut hits = Vec::new();
        let counts = find_steps(tx, context.cache, &query, &mut |record, step| hits.push(hit(record, step)))?;
        let hint = counts.is_partial.then_some("Counting stopped early, so more steps may match than `total` says.");
        Ok(reply.value("hint", hint).page("steps", hits, offset, counts.total))
    })
}

fn hit(record: &SessionRecord, step: &Step) -> ReplyObject {
    ReplyObject::default()
        .value("session_id", &record.id)
        .line("agent", &*record.agent_name)
        .value("turn", step.turn)
        .value("step_id", &step.id)
        .value("started", start_of(step))
        .value("kind", step.kind_name())
        .line("name", &*step.name)
        .line("title", step.subtitle())
        .value("failed", step.is_failure().then_some(true))
        .line("error", problem_of(step))
}
