//! `session/request_permission` and its answer.

use super::label;
use crate::wire::{Json, Object};
use serde::{Deserialize, Serialize};

const MAX_CHOICES: usize = 32;

#[derive(Clone, Debug)]
pub struct Choice {
    pub id: String,
    pub name: String,
    pub kind: String,
}

pub fn choices(params: &Object) -> Vec<Choice> {
    let read = |option: Json| {
        let field = |key| label(option.get(key)).unwrap_or_default();
        Choice { id: field("optionId"), name: field("name"), kind: field("kind") }
    };
    params.get("options").items().into_iter().take(MAX_CHOICES).map(read).collect()
}

/// The call that is asked about, in the shape of a tool update. A v2 `command` subject has only its id.
pub fn subject<'a>(params: &Object<'a>) -> Json<'a> {
    let subject = params.get("subject");
    params.get("toolCall").or(subject.get("toolCall")).or(subject)
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Allowed,
    Rejected,
    Cancelled,
}

impl Answer {
    /// The answer, and which choice was taken. Option ids are opaque, so only the option's kind says yes or no.
    pub fn read(result: Json, choices: &[Choice]) -> (Option<Answer>, Option<usize>) {
        // Some clients leave out the inner object.
        let outcome = Some(result.get("outcome")).filter(|inner| inner.is_object()).unwrap_or(result).object();
        if outcome.get("outcome").is("cancelled") {
            return (Some(Answer::Cancelled), None);
        }
        let id = label(outcome.get("optionId"));
        let taken = choices.iter().position(|choice| Some(&choice.id) == id.as_ref());
        (taken.and_then(|taken| choices[taken].meaning()), taken)
    }

    /// The answer to `elicitation/create`.
    pub fn of_question(result: Json) -> Option<Answer> {
        match &*result.get("action").str()? {
            "accept" => Some(Answer::Allowed),
            "decline" => Some(Answer::Rejected),
            "cancel" => Some(Answer::Cancelled),
            _ => None,
        }
    }

    pub fn named(name: &str) -> Option<Answer> {
        [Answer::Allowed, Answer::Rejected, Answer::Cancelled].into_iter().find(|answer| answer.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Answer::Allowed => "allowed",
            Answer::Rejected => "rejected",
            Answer::Cancelled => "cancelled",
        }
    }
}

impl Choice {
    pub fn meaning(&self) -> Option<Answer> {
        match self.kind.split('_').next() {
            Some("allow") => Some(Answer::Allowed),
            Some("reject") => Some(Answer::Rejected),
            _ => None,
        }
    }
}
