//! What the store needs of a database. Statements are in the SQL that engines share, with `?1` for a parameter.

use crate::debugger::problem::{Problem, Result};

pub type Job<'a> = Box<dyn FnOnce(&dyn Sql) -> Result<()> + 'a>;

/// The columns of a `NewEventRow`.
pub const EVENT_COLUMNS: &str =
    "session, id, sequence, born, revision, time, type, origin, signature, head, body, has_step";
pub type NewEventRow<'a> = [Cell<'a>; 12];

pub trait Engine: Send + Sync {
    fn name(&self) -> &'static str;

    /// Commits if the job succeeds. Transactions that write take turns.
    fn transaction(&self, writes: bool, job: Job) -> Result<()>;

    /// Fails if a commit would not last, for a reason that the database itself does not report.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Clears what is left of deleted rows from the files, where those are ours to manage.
    fn erase_deleted(&self) -> Result<()> {
        Ok(())
    }
}

/// Refuses a schema that has had more migrations than we know.
pub fn check_version(found: usize, known: usize) -> Result<usize> {
    if found > known {
        let detail =
            format!("the database is of a newer version ({found}), and this debugger reads up to {known}: upgrade it");
        return Err(Problem::new(503, detail));
    }
    Ok(found)
}

pub trait Sql {
    /// An engine may keep each distinct statement, so values go in as parameters. `each` asks for nothing itself.
    fn query(&self, statement: &str, parameters: &[Cell], each: &mut dyn FnMut(&[Cell]) -> Result<()>) -> Result<()>;

    /// Runs an `INSERT` of one row, and returns its new `key`, or nothing if it was left out for a conflict.
    fn insert(&self, statement: &str, parameters: &[Cell]) -> Result<Option<i64>>;

    /// Inserts events of one session, and stops before the first whose id is taken. Returns their new keys.
    fn insert_events(&self, rows: &[NewEventRow]) -> Result<Vec<i64>>;

    /// Makes an event findable by `terms`, or by nothing if there are none.
    fn index(&self, event: i64, terms: &str) -> Result<()>;

    /// Replaces the terms of an event that an earlier transaction indexed.
    fn reindex(&self, event: i64, terms: &str) -> Result<()> {
        self.index(event, "")?;
        self.index(event, terms)
    }

    /// The newest events that have all the terms, and one that begins with `prefix`.
    fn find(&self, terms: &[String], prefix: Option<&str>, limit: usize) -> Result<Vec<i64>>;

    /// Whether the index may merge its parts by itself as it changes.
    fn allow_index_merges(&self, _allowed: bool) -> Result<()> {
        Ok(())
    }

    /// Begins to rewrite the index, in an engine whose index keeps deleted events' terms until it is rewritten.
    fn begin_index_merge(&self) -> Result<()> {
        Ok(())
    }

    /// Takes one short step. Returns whether there was anything to do.
    fn continue_index_merge(&self) -> Result<bool> {
        Ok(false)
    }

    /// No merge of the index as it is takes more steps than this.
    fn index_merge_steps(&self) -> Result<i64> {
        Ok(0)
    }
}

impl dyn Sql + '_ {
    pub fn run(&self, statement: &str, parameters: &[Cell]) -> Result<()> {
        self.query(statement, parameters, &mut |_| Ok(()))
    }

    pub fn all<T>(&self, statement: &str, parameters: &[Cell], read: impl Fn(&[Cell]) -> Result<T>) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.query(statement, parameters, &mut |row| read(row).map(|it| rows.push(it)))?;
        Ok(rows)
    }

    pub fn one<T>(
        &self,
        statement: &str,
        parameters: &[Cell],
        read: impl Fn(&[Cell]) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(statement, parameters, read)?.pop())
    }

    /// The first cell of the one row.
    pub fn int(&self, statement: &str, parameters: &[Cell]) -> Result<Option<i64>> {
        self.one(statement, parameters, |row| Ok(row[0].int()))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Null,
    Int(i64),
    Real(f64),
    Text(&'a str),
    Blob(&'a [u8]),
}

impl<'a> Cell<'a> {
    pub fn int(self) -> i64 {
        if let Cell::Int(number) = self { number } else { 0 }
    }

    pub fn text(self) -> &'a str {
        if let Cell::Text(text) = self { text } else { "" }
    }

    pub fn text_if_any(self) -> Option<&'a str> {
        if let Cell::Text(text) = self { Some(text) } else { None }
    }

    pub fn count(self) -> Option<u64> {
        if let Cell::Int(number) = self { number.try_into().ok() } else { None }
    }

    pub fn real(self) -> Option<f64> {
        if let Cell::Real(number) = self { Some(number) } else { None }
    }

    pub fn of_count(count: u64) -> Cell<'a> {
        Cell::Int(count.min(i64::MAX as u64) as i64)
    }

    pub fn or_null(cell: Option<Cell<'a>>) -> Cell<'a> {
        cell.unwrap_or(Cell::Null)
    }
}
