//! The flags and variables that set guards. A build without guards refuses them, so that none seems to protect.

use super::Stop;
use lexopt::{Arg, Parser};
#[cfg(feature = "guards")]
use {
    super::options::{self, parsed},
    super::quantity::{SECONDS, quantity},
    crate::guard::GuardSettings,
    crate::proxy::Guarding,
};

/// Each flag, and the variable that it beats.
const NAMES: [(&str, &str); 6] = [
    ("max-cost", "ACPSCOPE_MAX_COST"),
    ("max-tokens", "ACPSCOPE_MAX_TOKENS"),
    ("max-calls", "ACPSCOPE_MAX_CALLS"),
    ("max-time", "ACPSCOPE_MAX_TIME"),
    ("max-repeats", "ACPSCOPE_MAX_REPEATS"),
    ("notify", "ACPSCOPE_NOTIFY"),
];

#[derive(Default)]
pub struct GuardFlags {
    given: Vec<&'static str>,
    #[cfg(feature = "guards")]
    settings: GuardSettings,
    #[cfg(feature = "guards")]
    prices: Option<std::path::PathBuf>,
}

impl GuardFlags {
    pub fn read_flag(&mut self, name: &str, arguments: &mut Parser) -> Result<(), Stop> {
        #[cfg(feature = "guards")]
        if name == "prices" {
            self.prices = Some(options::path(arguments, "--prices")?);
            return Ok(());
        }
        let (flag, _) =
            NAMES.into_iter().find(|(flag, _)| *flag == name).ok_or_else(|| Arg::Long(name).unexpected())?;
        self.given.push(flag);
        self.set(flag, &format!("--{flag}"), arguments)
    }

    /// An empty variable counts as unset.
    pub fn read_variables(&mut self) -> Result<(), Stop> {
        for (flag, variable) in NAMES {
            if let Some(value) = std::env::var_os(variable).filter(|it| !it.is_empty() && !self.given.contains(&flag)) {
                self.set(flag, variable, &mut Parser::from_args([value]))?;
            }
        }
        Ok(())
    }

    #[cfg(not(feature = "guards"))]
    fn set(&mut self, _flag: &str, source: &str, _value: &mut Parser) -> Result<(), Stop> {
        Err(Stop::Usage(format!("{source}: this build lacks the `guards` feature")))
    }

    /// `source` is the flag or variable, for an error to name.
    #[cfg(feature = "guards")]
    fn set(&mut self, flag: &str, source: &str, value: &mut Parser) -> Result<(), Stop> {
        let limits = &mut self.settings.limits;
        match flag {
            "max-cost" => limits.dollars = Some(parsed(value, source, &dollars)?),
            "max-tokens" => limits.tokens = Some(options::ordinal(value, source)?),
            "max-calls" => limits.calls = Some(options::ordinal(value, source)?),
            "max-repeats" => limits.repeats = Some(options::ordinal(value, source)?),
            "max-time" => match quantity(value, source, SECONDS)? {
                0 => return Err(Stop::Usage(format!("{source}: the least is 1s"))),
                seconds => limits.time = Some(seconds.saturating_mul(1_000_000)),
            },
            _ => self.settings.notify = Some(options::text(value, source)?),
        }
        Ok(())
    }

    /// Nothing if no guard is set.
    #[cfg(feature = "guards")]
    pub fn into_guarding(self) -> Result<Option<Guarding>, Stop> {
        match self.prices {
            Some(file) if self.settings.limits.dollars.is_some() => options::use_prices_in(&file)?,
            Some(_) => crate::log::say("--prices does nothing here without --max-cost"),
            None => {}
        }
        Ok((self.settings != GuardSettings::default()).then(|| Guarding::new(self.settings)))
    }
}

#[cfg(feature = "guards")]
fn dollars(text: &str) -> Result<f64, String> {
    let amount = text.trim_start_matches('$').parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or_else(|| format!("'{text}' is not a number of dollars above 0, such as 2.50"))
}
