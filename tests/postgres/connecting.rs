//! URLs, passwords and TLS.

use crate::cluster::{Cluster, PASSWORD, execute, number};
use crate::debugger::{DEBUGGER, Debugger};
use crate::support::{Running, bare};
use crate::{Database, refusal};
use std::fs;
use std::path::Path;

#[test]
fn a_url_that_does_not_work_is_refused_by_its_cause_and_without_its_password() {
    let (database, latin) = (Database::new(), Database::with("ENCODING LATIN1 TEMPLATE template0"));
    let url = &database.location;
    for (url, cause) in [
        (url.replace(PASSWORD, "shut-sesame"), "password authentication failed"),
        (url.replace(PASSWORD, "open@sesame"), "%40"),
        ("postgres://127.0.0.1/db?password=open-sesame&user=me@corp".into(), "%40"),
        ("host=127.0.0.1 password=open-sesame".into(), "begins with postgres://"),
        (format!("{url}x"), "does not exist"),
        (format!("{url}?sslmode=prefer"), "sslmode must be"),
        (format!("{url}?sslmode=require"), "does not support TLS"),
        (format!("{url}?sslrootcert=missing.pem"), "missing.pem"),
        (format!("{url}?colour=red"), "colour"),
        (url.replace("postgres:", "mysql:"), "begins with postgres://"),
        ("postgres:///db".into(), "no host"),
        (latin.location.clone(), "LATIN1"),
    ] {
        assert!(refusal(&url).contains(cause), "{url}: {}", refusal(&url));
    }
}

#[test]
fn the_url_and_the_password_can_come_from_the_environment_and_the_host_can_be_a_socket() {
    let (database, tapes) = (Database::new(), tempfile::tempdir().unwrap());
    let (cluster, name) = (database.cluster.as_ref().unwrap(), database.location.rsplit('/').next().unwrap());
    let (socket, port) = (cluster.folder.path().display(), cluster.port);
    let mut command = bare(DEBUGGER);
    command
        .env("ACPSCOPE_DB", format!("postgresql://team@/{name}?host={socket}&port={port}"))
        .env("PGPASSWORD", PASSWORD);
    let mut process = Running::start(command.args(["--listen", "0", "--tape-dir"]).arg(tapes.path()));
    assert_eq!([process.line(), process.line()][1], format!("  database  {name} on PostgreSQL at {socket}:{port}"));
}

#[test]
fn a_schema_that_was_made_for_us_needs_no_other_right() {
    let database = Database::new();
    execute(&database.location, &format!("CREATE ROLE modest LOGIN PASSWORD '{PASSWORD}'"));
    let url = database.location.replace("team:", "modest:");
    assert!(refusal(&url).contains("permission denied"));
    execute(&database.location, "CREATE SCHEMA acpscope AUTHORIZATION modest; CREATE TABLE public.sessions (x int)");
    assert_eq!(Debugger::start_on(Database::at(&url)).get("/health")["engine"], "postgres");
}

#[test]
fn tls_verifies_the_authority_and_the_name() {
    let mut cluster = Cluster::new();
    let issue = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    for arguments in [
        "-subj /CN=authority -keyout authority.key -out authority.pem",
        "-subj /CN=server -keyout data/server.key -out data/server.crt -CA authority.pem -CAkey authority.key \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1",
    ] {
        cluster.run(Path::new("openssl"), &format!("{issue} {arguments}"));
    }
    cluster.start(&["ssl=on"]);
    // As an editor on Windows would save it.
    let (url, authority) = (cluster.create_database(""), cluster.folder.path().join("authority.pem"));
    fs::write(&authority, format!("\u{feff}{}", fs::read_to_string(&authority).unwrap().replace('\n', "\r\n")))
        .unwrap();
    let trusting = format!("{url}?sslrootcert={}", authority.display());

    assert!(refusal(&format!("{url}?sslmode=require")).contains("sslrootcert=FILE"));
    assert!(refusal(&trusting.replace("127.0.0.1", "localhost")).contains("not valid for name"));
    let it = Debugger::start_on(Database::at(&format!("{trusting}&channel_binding=require")));
    it.session("s", serde_json::json!([]));
    let ours =
        "SELECT count(*) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name LIKE 'acpscope%'";
    assert!(number(&url, &format!("{ours} AND ssl")) > 0 && number(&url, &format!("{ours} AND NOT ssl")) == 0);
}
