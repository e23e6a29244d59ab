//! Reads `OTEL_*` variables by the specification's rules: empty is unset, and a bad value is a warning and unset.

use super::Signal;
use percent_encoding::percent_decode_str;
use std::time::Duration;

pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Variables<'a> {
    pub lookup: Lookup<'a>,
    pub warnings: Vec<String>,
    /// The variable that gave the last value, for `doctor`.
    pub source: Option<String>,
}

impl Variables<'_> {
    /// The first of `names`, each without its `OTEL_`, that is set to something that `parse` accepts.
    pub fn first<T>(&mut self, names: &[&str], parse: &dyn Fn(&str) -> Result<T, String>) -> Option<T> {
        let names: Vec<String> = names.iter().map(|name| format!("OTEL_{name}")).collect();
        self.first_named(&names.iter().map(String::as_str).collect::<Vec<_>>(), parse)
    }

    /// As `first`, for whole names.
    pub fn first_named<T>(&mut self, names: &[&str], parse: &dyn Fn(&str) -> Result<T, String>) -> Option<T> {
        self.source = None;
        for &name in names {
            let Some(value) = self.raw(name) else { continue };
            match parse(&value) {
                Ok(value) => {
                    self.source = Some(name.to_owned());
                    return Some(value);
                }
                Err(problem) => self.warn(format!("ignoring {name}: {problem}")),
            }
        }
        None
    }

    fn raw(&self, name: &str) -> Option<String> {
        Some((self.lookup)(name)?.trim_ascii().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn text(&mut self, names: &[&str]) -> Option<String> {
        self.first(names, &|value| Ok(value.to_owned()))
    }

    pub fn number(&mut self, names: &[&str], least: usize) -> Option<usize> {
        let parse =
            |value: &str| value.parse::<u32>().ok().map(|number| number as usize).filter(|&number| number >= least);
        self.first(names, &|value| {
            parse(value).ok_or_else(|| format!("'{value}' is not a whole number from {least} up"))
        })
    }

    pub fn millis(&mut self, names: &[&str], least: usize) -> Option<Duration> {
        self.number(names, least).map(|millis| Duration::from_millis(millis as u64))
    }

    /// The value as it is spelled in `choices`.
    pub fn choice(&mut self, names: &[&str], choices: &[&'static str]) -> Option<&'static str> {
        let find = |value: &str| choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(value));
        self.first(names, &|value| find(value).ok_or_else(|| format!("'{value}' is not one of {}", choices.join(", "))))
    }

    pub fn is_true(&mut self, names: &[&str]) -> bool {
        self.choice(names, &["true", "false"]) == Some("true")
    }
}

/// The names of an exporter setting: the signal's own, then the general one.
pub fn exporter_names(signal: Signal, setting: &str) -> [String; 2] {
    [format!("EXPORTER_OTLP_{}_{setting}", signal.name().to_ascii_uppercase()), format!("EXPORTER_OTLP_{setting}")]
}

/// The entries of `key=value,key=value`, decoded; `None` for one that is malformed.
pub fn pairs(list: &str) -> impl Iterator<Item = Option<(String, String)>> {
    let decode = |text: &str| Some(percent_decode_str(text.trim_ascii()).decode_utf8().ok()?.into_owned());
    list.split(',').filter(|entry| !entry.trim_ascii().is_empty()).map(move |entry| {
        let (key, value) = entry.split_once('=')?;
        Some((decode(key).filter(|key| !key.is_empty())?, decode(value)?))
    })
}
