//! Why a request cannot be done, with the HTTP status that says so.

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Debug)]
pub struct Problem {
    pub status: u16,
    pub detail: String,
}

impl Problem {
    pub fn new(status: u16, detail: impl Into<String>) -> Problem {
        Problem { status, detail: detail.into() }
    }

    pub fn invalid(field: &str, rule: &str) -> Problem {
        Problem::new(422, format!("{field}: {rule}"))
    }

    pub fn missing(what: &str, id: &str) -> Problem {
        Problem::new(404, format!("there is no {what} '{}'", crate::acp::clip(id)))
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}
