//! What went wrong, in sentences that point at their evidence. Each finding is one file, named in `KINDS` and `rules` below.

mod agent_crashed;
mod cache_miss;
mod calls;
mod cancel_ignored;
mod causes;
mod compaction_loop;
mod connection_log;
mod context_bloat;
mod context_nearly_full;
mod edit_undone;
mod empty_turn;
mod ended_failing;
mod guard_tripped;
mod hidden_error;
mod long_silence;
mod long_wait_for_user;
mod model_retries;
mod protocol_noise;
mod records_lost;
mod rejection_bypassed;
mod repeated_call;
mod repeated_text;
mod request_failed;
mod slow_request;
mod slow_tool;
mod step_failed;
mod tool_failed;
mod tool_rejected;
mod turn_cut_short;
mod turn_failed;
mod unanswered_request;
mod without_content;

pub use cancel_ignored::{CROSSING, TIME_TO_STOP};
pub(super) use without_content::FindingsWithoutContent;

use super::prose::Prose;
use super::{Step, StepKind, Turn, Verdict, Waste};
use crate::conversation::{Moment, Role};

/// The name of every kind of finding.
pub const KINDS: [&str; 29] = [
    agent_crashed::KIND.name,
    cache_miss::KIND.name,
    cancel_ignored::KIND.name,
    compaction_loop::KIND.name,
    context_bloat::KIND.name,
    context_nearly_full::KIND.name,
    edit_undone::LOST.name,
    empty_turn::KIND.name,
    ended_failing::KIND.name,
    guard_tripped::KIND.name,
    hidden_error::KIND.name,
    long_silence::IN_MODEL_CALL.name,
    long_wait_for_user::ANSWERED.name,
    model_retries::KIND.name,
    protocol_noise::KIND.name,
    records_lost::KIND.name,
    rejection_bypassed::KIND.name,
    repeated_call::FAILING.name,
    repeated_text::KIND.name,
    request_failed::KIND.name,
    slow_request::OF_AGENT.name,
    slow_tool::FINISHED.name,
    step_failed::KIND.name,
    step_failed::OF_SUBAGENT.name,
    tool_failed::KIND.name,
    tool_rejected::KIND.name,
    turn_cut_short::KIND.name,
    turn_failed::KIND.name,
    unanswered_request::KIND.name,
];

/// A verdict names the first of the findings that are most severe, so those that explain others come early.
fn rules() -> Vec<Box<dyn Rule>> {
    vec![
        Box::new(long_silence::check),
        Box::new(model_retries::check),
        Box::new(context_bloat::ContextBloat::default()),
        Box::new(cache_miss::CacheMiss::default()),
        Box::new(slow_tool::check),
        Box::new(slow_request::check),
        Box::new(long_wait_for_user::check),
        Box::new(turn_failed::check),
        Box::new(hidden_error::check),
        Box::new(rejection_bypassed::check),
        Box::new(cancel_ignored::check),
        Box::new(compaction_loop::check),
        Box::new(ended_failing::check),
        Box::new(edit_undone::check),
        Box::new(repeated_call::RepeatedCall::default()),
        Box::new(guard_tripped::check),
        Box::new(repeated_text::check),
        Box::new(turn_cut_short::check),
        Box::new(empty_turn::check),
        Box::new(tool_failed::ToolFailed::default()),
        Box::new(context_nearly_full::ContextNearlyFull::default()),
        Box::new(tool_rejected::check),
        Box::new(step_failed::check),
        Box::new(request_failed::RequestFailed::default()),
        Box::new(agent_crashed::AgentCrashed::default()),
        Box::new(unanswered_request::UnansweredRequest::default()),
        Box::new(protocol_noise::ProtocolNoise::default()),
        Box::new(records_lost::RecordsLost::default()),
    ]
}

/// A rule that needs only the turn is a plain function. One that needs earlier turns is a struct with a bounded memory.
trait Rule: CloneRule + Send + Sync {
    /// Sees each turn once, in order. The steps between two turns come as a turn with no number.
    fn check(&mut self, turn: &Turn) -> Vec<Finding>;

    /// Gives what could only be said once all had been seen.
    fn finish(&mut self) -> Vec<Finding> {
        Vec::new()
    }
}

impl<F: Fn(&Turn) -> Vec<Finding> + Clone + Send + Sync + 'static> Rule for F {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        self(turn)
    }
}

/// The debugger goes on from a copy of the rules as they stood after the last settled turn.
trait CloneRule {
    fn clone_rule(&self) -> Box<dyn Rule>;
}

impl<R: Rule + Clone + 'static> CloneRule for R {
    fn clone_rule(&self) -> Box<dyn Rule> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Rule> {
    fn clone(&self) -> Self {
        (**self).clone_rule()
    }
}

/// Beyond this, findings about calls and turns are counted and not listed.
pub const MAX_FINDINGS: usize = 1000;
/// A finding about many steps cites so many of them.
const MAX_EVIDENCE: usize = 20;

/// What all findings of one kind have in common.
struct FindingKind {
    name: &'static str,
    /// A rule may lower it for one finding.
    severity: Severity,
    concern: Concern,
    /// What to do about it, as whole sentences.
    advice: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

/// Whether a finding says why a turn was slow, expensive or wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Concern {
    Time,
    Cost,
    Outcome,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: &'static str,
    pub severity: Severity,
    pub concern: Concern,
    pub message: String,
    pub advice: &'static str,
    pub waste: Waste,
    pub session: Option<String>,
    pub turn: Option<u64>,
    /// The step that it is about comes first.
    pub evidence: Vec<Evidence>,
    /// The likeliest comes first.
    pub causes: Vec<Cause>,
    /// Findings are listed in this order.
    position: Moment,
    /// The findings that this one stands for, which are then left out.
    replaces: Vec<Replaced>,
}

#[derive(Clone, Debug, PartialEq)]
struct Replaced {
    kind: &'static str,
    step: String,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub message: String,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    /// The step's id.
    pub step: String,
    pub at: Moment,
}

#[derive(Clone)]
pub struct FindingCount {
    pub kind: &'static str,
    pub severity: Severity,
    pub count: u64,
}

#[derive(Clone)]
pub struct Findings {
    pub omitted: u64,
    /// Of all that were found, the omitted included.
    pub counts: Vec<FindingCount>,
    found: Vec<Finding>,
    rules: Vec<Box<dyn Rule>>,
}

impl Default for Findings {
    fn default() -> Findings {
        Findings { omitted: 0, counts: Vec::new(), found: Vec::new(), rules: rules() }
    }
}

impl Findings {
    /// Returns the turn's verdict, if it has ended.
    pub fn check(&mut self, turn: &Turn) -> Option<Verdict> {
        let found = self.run_rules(turn);
        self.keep(turn, found)
    }

    fn run_rules(&mut self, turn: &Turn) -> Vec<Finding> {
        let mut found = Vec::from_iter(self.rules.iter_mut().flat_map(|rule| rule.check(turn)));
        if !turn.has_duration() {
            remove_times(&mut found);
        }
        remove_replaced(&mut found);
        found
    }

    fn keep(&mut self, turn: &Turn, mut found: Vec<Finding>) -> Option<Verdict> {
        self.count(&found);
        let verdict = Verdict::of(turn, &found);
        // How a connection ended is said once, and matters most.
        let ends_connection = turn.steps.iter().any(|step| matches!(step.kind, StepKind::ConnectionEnd(_)));
        let room = if ends_connection { MAX_FINDINGS } else { MAX_FINDINGS.saturating_sub(self.found.len()) };
        self.omitted += found.len().saturating_sub(room) as u64;
        found.truncate(room);
        self.found.extend(found);
        verdict
    }

    /// All that were found, in the order of the steps that they are about.
    pub fn finish(&mut self) -> Vec<Finding> {
        let last = self.finish_rules();
        self.in_order_with(last)
    }

    fn finish_rules(&mut self) -> Vec<Finding> {
        self.rules.iter_mut().flat_map(|rule| rule.finish()).collect()
    }

    fn in_order_with(&mut self, last: Vec<Finding>) -> Vec<Finding> {
        let mut found = std::mem::take(&mut self.found);
        self.count(&last);
        found.extend(last);
        found.sort_by_key(|finding| finding.position);
        found
    }

    fn count(&mut self, found: &[Finding]) {
        for &Finding { kind, severity, .. } in found {
            match self.counts.iter_mut().find(|it| it.kind == kind && it.severity == severity) {
                Some(known) => known.count += 1,
                None => self.counts.push(FindingCount { kind, severity, count: 1 }),
            }
        }
    }
}

/// For a turn with no duration. A provider's retries are counted, and so stand without their time.
fn remove_times(found: &mut Vec<Finding>) {
    found.retain(|finding| finding.concern != Concern::Time || finding.kind == model_retries::KIND.name);
    found.iter_mut().for_each(|finding| finding.waste.time = None);
}

/// A finding that has no causes of its own takes those of the first one that it replaces.
fn remove_replaced(found: &mut Vec<Finding>) {
    let mut replacers = std::collections::BTreeMap::<_, Vec<usize>>::new();
    for (place, finding) in found.iter().enumerate() {
        for replaced in &finding.replaces {
            replacers.entry((replaced.kind, replaced.step.clone())).or_default().push(place);
        }
    }
    let replacers_of = |finding: &Finding| replacers.get(&(finding.kind, finding.evidence[0].step.clone()));
    for place in 0..found.len() {
        for &replacer in replacers_of(&found[place]).into_iter().flatten() {
            if found[replacer].causes.is_empty() {
                found[replacer].causes = found[place].causes.clone();
            }
        }
    }
    found.retain(|finding| replacers_of(finding).is_none());
}

impl Finding {
    fn new(kind: &FindingKind, step: &Step, message: String) -> Finding {
        debug_assert!(KINDS.contains(&kind.name), "{} is not in KINDS", kind.name);
        Finding {
            kind: kind.name,
            severity: kind.severity,
            concern: kind.concern,
            message,
            advice: kind.advice,
            waste: Waste::default(),
            session: step.session.clone(),
            turn: step.turn,
            evidence: vec![step.evidence()],
            causes: Vec::new(),
            position: step.start,
            replaces: Vec::new(),
        }
    }

    /// A finding about how a turn ended, which cites its prompt, its last reply and its end.
    fn of_ending(kind: &FindingKind, turn: &Turn, message: String) -> Finding {
        let prompt = &turn.steps[0];
        let mut finding = Finding::new(kind, prompt, message);
        finding.evidence.extend(turn.last_reply().map(Step::evidence));
        finding.evidence.push(Evidence { step: prompt.id.clone(), at: prompt.last_moment() });
        finding
    }

    /// The id of the step that it is about.
    pub fn subject(&self) -> &str {
        &self.evidence[0].step
    }
}

impl Turn {
    /// The last thing that the agent itself said.
    pub fn last_reply(&self) -> Option<&Step> {
        self.steps
            .iter()
            .rfind(|step| step.kind == StepKind::Message(Role::Agent) && step.depth == 1 && !step.retracted)
    }

    /// The start of the last reply, without the JSON that an error may have come in.
    fn last_words(&self) -> String {
        super::text::error_in_json(self.last_reply().map_or("", |reply| &reply.title))
    }
}

impl Step {
    fn evidence(&self) -> Evidence {
        Evidence { step: self.id.clone(), at: self.start }
    }

    /// A source that gives only the start of a reply is judged by that.
    fn reply_prose(&self) -> Prose {
        self.prose.as_deref().cloned().unwrap_or_else(|| Prose::of_reply(&self.title))
    }

    fn cause(&self, message: String) -> Cause {
        Cause { message, evidence: self.evidence() }
    }

    fn quoted(&self) -> String {
        // A step that has only its error for a title would say it twice.
        format!(
            "“{}”",
            if self.title == self.error && !self.name.is_empty() { self.name.clone() } else { self.label() }
        )
    }
}

/// Cites steps that are in order of time.
fn latest_first(steps: &[&Step]) -> Vec<Evidence> {
    steps.iter().rev().take(MAX_EVIDENCE).map(|step| step.evidence()).collect()
}

/// Ends a sentence with what was said, if anything was.
fn saying(words: &str) -> String {
    if words.is_empty() { ".".into() } else { format!(", saying “{words}”.") }
}

fn with_code(step: &Step) -> String {
    step.error_code.map(|code| format!(" with error {code}")).unwrap_or_default()
}
