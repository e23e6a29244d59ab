//! Secrets as tools print them, and the code and prose that only look like them. Every secret here is invented.

use crate::privacy::check;
use acpscope::privacy::Scrubber;
use acpscope::tape::Reader;
use serde_json::{Value, json};

/// Checks each text as a string in JSON, and each text of one line as stderr too. `§` stands for a generated value.
#[track_caller]
fn check_texts(texts: &[&str]) {
    let mut wrong = Vec::new();
    for marked in texts {
        let marked = marked.replace('§', "q8Zk31LmPw7Tt0zz81Hq");
        let in_json = json!({"text": marked}).to_string();
        for line in [&in_json].into_iter().chain((!marked.contains('\n')).then_some(&marked)) {
            if std::panic::catch_unwind(|| check(&[line])).is_err() {
                wrong.push(line.clone());
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_value_assigned_to_a_secrets_name_is_replaced() {
    check_texts(&[
        "export GITHUB_TOKEN=«§» && make",
        "PGPASSWORD=«swordfish» psql -h db",
        "DB_PASS='«two words»'\nSTRIPE_KEY=\"«§»\"\nAPI_KEY_BACKUP=«§»\n",
        "MAPS_KEY=«0123456789abcdef0123456789abcdef»",
        "HEROKU_API_KEY=«123e4567-e89b-12d3-a456-426614174000»",
        "JWT_SECRET=«my-very-own-phrase»",
        "$env:API_TOKEN = \"«§»\"",
        "ENV NPM_TOKEN «§»",
        "password=«f@ke!#1$x&no»",
        "db:\n  password: «swordfish»\n  user: app\n",
        "  POSTGRES_PASSWORD: «hunter2» # the default",
        "client_secret: >-\n  «§»\n",
        "- name: DB_PASSWORD\n  value: \"«swordfish»\"\n",
        "client-key-data: «§»",
        "aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG/bPxRfiCYFAKEFAKEKY»",
        "spring.datasource.password=«Summer2024!»",
        "api_key = '«§»'",
        "const API_KEY: &str = \"«§»\";",
        "token := \"«§»\"",
        "'password' => '«swordfish»',",
        "os.environ[\"OPENAI_API_KEY\"] = \"«§»\"",
        "define('DB_PASSWORD', '«hunter22»');",
        "connect(user=\"app\", password=\"«swordfish»\")",
        r#"got "password": "«n0t%real*(a\"b)^»","#,
        r#"body: "{\"apiKey\":\"«§»\",\"user\":\"me\"}""#,
        r#"log: "A=1\nDB_PASS=«hunter2»\nB=2""#,
        "<password>«swordfish»</password>",
        "<add key=\"ApiKey\" value=\"«§»\"/>",
        "//registry.test/:_authToken=«§»\n_auth=«ZGVwbG95OnN3b3JkZmlzaA==»\n",
        "machine a.test login me password «swordfish»",
        r#""auths": "r.test": "auth": "«ZGVwbG95OnN3b3JkZmlzaA==»""#,
        "Server=db;User Id=sa;Password=«swordfish»;Database=shop",
        "AccountName=a;AccountKey=«§+/§==»;EndpointSuffix=a.test",
        "host=db password=«hunter2» dbname=shop",
        "CREATE USER a IDENTIFIED BY '«swordfish»'; ALTER USER b PASSWORD '«swordfish»'",
        "\x1b[34m\"token\"\x1b[0m: \x1b[32m\"«§»\"\x1b[0m",
        "**API key:** `«§»`",
        "[db]\npassword = «swordfish»\ntoken = «abcd1234»\n",
        "password=«pa(ss)w0rd» SECRET_KEY=«a(b)^1x%z-cdef» PASS=«it's~me.abc»",
        "machine a.test\n  login me\n  password «swordfish»\n",
        "<entry key=\"db.password\">«swordfish»</entry><Secret><![CDATA[«swordfish»]]></Secret>",
        "setPassword(\"«hunter22»\"); tokens = [\"«§»\"]",
        "The password is «hunter22».",
    ]);
}

#[test]
fn credentials_in_urls_headers_and_flags_are_replaced() {
    check_texts(&[
        "redis://:«p@ss#word»@cache.test:6379/0",
        "git clone https://«§»@git.test/a.git",
        "https://x-access-token:«§»@git.test/a.git",
        "app:«swordfish»@tcp(db:3306)/shop",
        "GET /a?user=me&access_token=«§»&page=2",
        "https://a.test/b?sv=1&sig=«§%3D»#top",
        "https://a.test/b?X-Amz-Signature=«0123456789abcdef0123456789abcdef»",
        "https://hooks.slack.com/services/«T000/B000/§»",
        "> Authorization: Basic «dXNlcjpwYXNz»",
        "curl -H 'Proxy-Authorization: token «§»' -H \"X-Api-Key: «§»\" a.test",
        "PRIVATE-TOKEN: «§»",
        "Cookie: «theme=dark; sid=§»\nAccept: */*",
        "curl -s \\\n  --user 'me:«sword fish»' a.test",
        "curl -ume:«swordfish» a.test",
        "curl -sSu me:«swordfish» -b '«sid=§»' -H 'Authorization: Bearer «not-a-word»' a.test",
        "postgres://app:«sword/fish»@db/shop",
        "mysqldump -u app -p«swordfish» shop",
        "sshpass -p '«swordfish»' ssh -p 22 a.test",
        "echo a | podman login -u me -p «swordfish» r.test",
        "redis-cli -h cache -a «swordfish» ping",
        "deploy --password «swordfish» --api-key=«§» --token «§» --client-secret '«swordfish»'",
        "aws configure set aws_secret_access_key «§»",
    ]);
}

#[test]
fn a_secret_is_known_by_its_place_in_json() {
    check(&[r#"{"rawInput":{"user":"me","password":"«swordfish»","Authorization":"Bearer «q8Zk31LmPw»"}}"#]);
    check(&[r#"{"rawOutput":[{"name":"DB_PASSWORD","value":"«swordfish»"},{"name":"STAGE","value":"test"}]}"#]);
    check(&[r#"{"command":"mysql","args":["-u","app","-p«swordfish»","shop"]}"#]);
    check(&[r#"{"command":["deploy","--password","«swordfish»","--user","me"]}"#]);
    check(&[r#"{"title":"use «q8Zk31LmPw7Tt0»","rawInput":"TOKEN=«q8Zk31LmPw7Tt0»"}"#, "401: «q8Zk31LmPw7Tt0»"]);
    let words = ["sshpass", "-p", "swordfish", "ssh", "-p", "22"].map(String::from);
    assert_eq!(Scrubber::default().command(&words).join(" "), "sshpass -p [redacted] ssh -p 22");
}

#[test]
fn a_private_key_is_replaced_however_it_is_laid_out() {
    let row = "q8Zk31Lm+/".repeat(6);
    for kind in ["PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let (header, footer) = (format!("-----BEGIN {kind}-----"), format!("-----END {kind}-----"));
        check_texts(&[
            &format!("  1→{header}«\n  2→{row}\n  3→Ab==\n  4→»{footer}\n"),
            &format!("+{header}«\r\n+Proc-Type: 4,ENCRYPTED\r\n+\r\n+{row}\r\n+»{footer}"),
            &format!(r#""private_key": "{header}«\n{row}\n»{footer}\n""#),
            &format!("{header}«\n{row}»\n(cut short)"),
            &format!("if text.startswith('{header}') and text.endswith('{footer}'):"),
        ]);
        let lines = [header, format!("«{row}»"), "«Ab==»".into(), footer, row.clone()];
        check(&lines.each_ref().map(String::as_str));
        check(&[&json!({"lines": lines}).to_string()]);
    }
}

#[test]
fn a_providers_token_is_replaced_after_any_mark() {
    for prefix in ["whsec_", "glpat-", "gsk_", "dckr_pat_", "hvs.", "pypi-", "SG.", "xapp-"] {
        check_texts(&[&format!("\x1b[1;32m«{prefix}§§»\x1b[0m"), &format!("a%20«{prefix}§§».")]);
    }
}

#[test]
fn code_and_prose_stay_whole() {
    check_texts(&[
        "token = next_token()\nmax_tokens=100\npassword: string\nsecret: Uint8Array;\ntoken: Option<String>,\n",
        "password = getpass()\nself.password = password\nconnect(password=password, token=self.token)\n",
        "password = password2\napi_key = os.environ[\"API_KEY\"]\nsecret = settings.SECRET_KEY\n",
        "API_KEY=$API_KEY TOKEN=${TOKEN:-} PASSWORD=$(cat f) SECRET=%SECRET% DB_PASS= make",
        "password: ${{ secrets.DB_PASSWORD }}\ntoken: '{{ token }}'\nAPI_KEY=<your key>\nAPI_KEY=your-api-key-here\n",
        "curl -u \"$USER:$PASS\" -H \"Authorization: Bearer $TOKEN\" postgres://app:${PASSWORD}@db/shop",
        "print(\"password: \" + shown + \"!\"); input('Password: ')",
        "if password == \"\" or token != other: fail(\"Invalid password\")",
        r#"labels: "password": "Enter your password", "token": "identifier", "api_key": "OPENAI_API_KEY""#,
        "const IS_PASSWORD: Scope = 31i32;\nMATCH_PASS = 0x04,\nHEX_PAT = \"[0-9a-f]{1,4}\"\nsignature: TlsByteVecU16,",
        "fields = [\"password\", \"username\"]",
        "key: 3f2a9c1d5e7b4a6c8d0e1f2a3b4c5d6e7f8a9b0c\nkey=123e4567-e89b-12d3-a456-426614174000\n",
        "cache_key = \"§\"; nextPageToken=§; token_id: §; password_hash=§; public_key=§",
        "PWD=/home/me/app\nSSH_AUTH_SOCK=/tmp/ssh-q8Zk31LmPw/agent.1\nPASSWORD_FILE=/run/secrets/db\n",
        "--- PASS: TestParse2Fast3 (0.00s)\n12 passed, 1 failed\nAuthor: me1a2b3c4\n",
        "The password has expired. Use the --password flag, or a token from sha256 and the key Ed25519.",
        "mkdir -p build; mysql -u app -p shop; ssh -p 22 a.test; docker run --name mysql -p3306:3306 mysql",
        "docker login --password-stdin r.test && docker run -u 1000:1000 -p 80:80 app",
        "ssh://git@a.test/b.git http://localhost:3000?to=me@a.test https://a.test/@me",
        "npm_config_registry_for_the_scoped_packages_1 hf_hub_download_from_the_mirror_of_the_day",
    ]);
}

#[test]
fn a_secret_that_is_cut_into_chunks_is_never_whole() {
    let secret = "q8Zk31LmPw7Tt0zz81Hq".repeat(3);
    for label in ["sk-ant-", "API_KEY=", "\"password\": \"", "Authorization: Bearer ", "curl -u me:"] {
        for size in [1, 3, 7, 30] {
            let (text, mut scrubber) = (format!("Set it to {label}{secret}\n and go on."), Scrubber::default());
            let mut joined = String::new();
            for chunk in text.as_bytes().chunks(size) {
                let content = json!({"type": "text", "text": str::from_utf8(chunk).unwrap()});
                let line = format!(r#"{{"update":{{"sessionUpdate":"agent_message_chunk","content":{content}}}}}"#);
                let scrubbed: Value = serde_json::from_str(&scrubber.line(&line)).unwrap();
                joined += scrubbed["update"]["content"]["text"].as_str().unwrap();
            }
            let is_cut = !joined.contains(&secret[..24]) && joined.ends_with("[redacted]\n and go on.");
            assert!(joined.starts_with("Set it to ") && is_cut, "{joined}");
        }
    }
}

#[test]
fn a_tools_output_loses_its_secrets_and_nothing_else() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cases/secrets-in-text.jsonl");
    let (sent, mut reader) = (std::fs::read_to_string(path).unwrap(), Reader::open(path.as_ref()).unwrap());
    for record in sent.lines().skip(1) {
        let before = serde_json::from_str::<Value>(record).unwrap()["line"].as_str().unwrap().to_owned();
        let after = reader.next(|_, text| text.to_owned()).unwrap().unwrap();
        assert!(!after.contains("CANARY") && (before.contains("CANARY") || after == before), "{after}");
    }
}
