//! The store's statements and its search, in PostgreSQL's terms.

use super::pool::PooledClient;
use crate::debugger::problem::Result;
use crate::debugger::store::sql::{Cell, EVENT_COLUMNS, NewEventRow, Sql};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::private::BytesMut;
use postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};
use std::cell::RefCell;
use std::collections::HashSet;

/// A `tsvector` holds terms of up to 2 KiB, and 1 MiB of them.
const MAX_TERM: usize = 2000;
const MAX_TERMS: usize = 1_000_000;

pub struct Transaction<'a> {
    connection: RefCell<&'a mut PooledClient>,
    /// Changes to the search index wait for the commit, which saves a round trip for each event.
    indexed: RefCell<(Vec<i64>, Vec<String>)>,
    unindexed: RefCell<Vec<i64>>,
}

impl Transaction<'_> {
    pub fn new(connection: &mut PooledClient) -> Transaction<'_> {
        Transaction { connection: RefCell::new(connection), indexed: RefCell::default(), unindexed: RefCell::default() }
    }

    fn query_prepared(
        &self,
        statement: &str,
        parameters: &[impl ToSql],
        each: &mut dyn FnMut(&[Cell]) -> Result<()>,
    ) -> Result<()> {
        let PooledClient { client, prepared } = &mut **self.connection.borrow_mut();
        if !prepared.contains_key(statement) {
            prepared.insert(statement.into(), client.prepare(&statement.replace('?', "$"))?);
        }
        let mut rows = client.query_raw(&prepared[statement], parameters.iter().map(|it| it as &dyn ToSql))?;
        while let Some(row) = rows.next()? {
            each(&(0..row.len()).map(|nth| Ok(row.try_get(nth)?)).collect::<Result<Vec<Cell>>>()?)?;
        }
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        let (client, (events, lists)) = (&mut self.connection.into_inner().client, self.indexed.into_inner());
        if !events.is_empty() {
            let insert = "INSERT INTO terms SELECT event, array_to_tsvector(string_to_array(list, ' ')) \
                          FROM unnest($1, $2) AS new (event, list)";
            client.execute_typed(insert, &[(&events, Type::INT8_ARRAY), (&lists, Type::TEXT_ARRAY)])?;
        }
        // No key is used twice, so these can come last.
        let events = self.unindexed.into_inner();
        if !events.is_empty() {
            client.execute_typed("DELETE FROM terms WHERE event = ANY ($1)", &[(&events, Type::INT8_ARRAY)])?;
        }
        Ok(client.batch_execute("COMMIT")?)
    }
}

impl Sql for Transaction<'_> {
    fn query(&self, statement: &str, parameters: &[Cell], each: &mut dyn FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        self.query_prepared(statement, parameters, each)
    }

    fn insert(&self, statement: &str, parameters: &[Cell]) -> Result<Option<i64>> {
        (self as &dyn Sql).int(&format!("{statement} RETURNING key"), parameters)
    }

    /// One statement takes them all, as an array for each column, since a round trip costs more than a row.
    fn insert_events(&self, rows: &[NewEventRow]) -> Result<Vec<i64>> {
        let insert = format!(
            "WITH new AS (SELECT * FROM unnest(?1::bigint[], ?2::text[], ?3::bigint[], ?4::bigint[], ?5::bigint[], \
               ?6::bigint[], ?7::text[], ?8::text[], ?9::bigint[], ?10::text[], ?11::bytea[], ?12::bigint[]) \
               WITH ORDINALITY AS offered ({EVENT_COLUMNS}, nth)), \
             taken AS (SELECT min(nth) AS nth FROM new \
               WHERE (SELECT key FROM events WHERE session = new.session AND id = new.id) IS NOT NULL) \
             INSERT INTO events ({EVENT_COLUMNS}) SELECT {EVENT_COLUMNS} FROM new \
             WHERE coalesce(nth < (SELECT nth FROM taken), true) RETURNING key"
        );
        // The statement does not see its own rows, so it is given no id twice.
        let mut ids = HashSet::new();
        let rows = &rows[..rows.iter().take_while(|[_, id, ..]| ids.insert(id.text())).count()];
        let columns: [Vec<Cell>; 12] = std::array::from_fn(|column| rows.iter().map(|row| row[column]).collect());
        let mut keys = Vec::with_capacity(rows.len());
        self.query_prepared(&insert, &columns, &mut |row| {
            keys.push(row[0].int());
            Ok(())
        })?;
        Ok(keys)
    }

    fn index(&self, event: i64, terms: &str) -> Result<()> {
        if terms.is_empty() {
            self.unindexed.borrow_mut().push(event);
            return Ok(());
        }
        let list = if terms.len() > MAX_TERMS { first_distinct(terms) } else { terms.to_owned() };
        self.indexed.borrow_mut().extend([(event, list)]);
        Ok(())
    }

    /// The old terms go at once, since deletions that wait for the commit come after its insertions.
    fn reindex(&self, event: i64, terms: &str) -> Result<()> {
        (self as &dyn Sql).run("DELETE FROM terms WHERE event = ?1", &[Cell::Int(event)])?;
        self.index(event, terms)
    }

    fn find(&self, terms: &[String], prefix: Option<&str>, limit: usize) -> Result<Vec<i64>> {
        if terms.iter().any(|term| term.len() > MAX_TERM) {
            return Ok(Vec::new());
        }
        // A term has no ASCII but letters and digits, so no quote.
        let all = terms.iter().map(|term| format!("'{term}'")).chain(prefix.map(|prefix| format!("'{prefix}':*")));
        let query = Vec::from_iter(all).join(" & ");
        // It is planned each time, since a rare term and a common one need different plans.
        let rows = self.connection.borrow_mut().client.query_typed(
            "SELECT event FROM terms WHERE list @@ $1 ORDER BY event DESC LIMIT $2",
            &[(&Cell::Text(&query), Type::TSQUERY), (&(limit as i64), Type::INT8)],
        )?;
        Ok(rows.iter().map(|row| row.get(0)).collect())
    }
}

/// As many as a `tsvector` holds.
fn first_distinct(terms: &str) -> String {
    let (mut seen, mut bytes) = (HashSet::new(), 0);
    let distinct = terms.split(' ').filter(|term| seen.insert(*term)).take_while(|term| {
        bytes += term.len();
        bytes <= MAX_TERMS
    });
    Vec::from_iter(distinct).join(" ")
}

type Conversion<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

impl ToSql for Cell<'_> {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Conversion<IsNull> {
        match *self {
            Cell::Null => Ok(IsNull::Yes),
            Cell::Int(number) => number.to_sql_checked(wanted, out),
            Cell::Real(number) => number.to_sql_checked(wanted, out),
            // No text can hold a NUL. Only a column to filter by can be given one; the rest is JSON.
            Cell::Text(text) => text.replace('\0', "\u{fffd}").to_sql(&Type::TEXT, out),
            Cell::Blob(bytes) => bytes.to_sql_checked(wanted, out),
        }
    }

    fn encode_format(&self, _: &Type) -> Format {
        if let Cell::Text(_) = self { Format::Text } else { Format::Binary }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(found: &Type, raw: &'a [u8]) -> Conversion<Cell<'a>> {
        match *found {
            Type::INT8 => i64::from_sql(found, raw).map(Cell::Int),
            Type::FLOAT8 => f64::from_sql(found, raw).map(Cell::Real),
            Type::BYTEA => Ok(Cell::Blob(raw)),
            _ => <&str>::from_sql(found, raw).map(Cell::Text),
        }
    }

    fn from_sql_null(_: &Type) -> Conversion<Cell<'a>> {
        Ok(Cell::Null)
    }

    fn accepts(found: &Type) -> bool {
        [Type::INT8, Type::FLOAT8, Type::BYTEA, Type::TEXT].contains(found)
    }
}
