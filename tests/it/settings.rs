//! Settings as people really save them, and errors that name their source.

use tempfile::NamedTempFile;

use crate::support::*;

both!(
    a_file_with_crlf_and_a_byte_order_mark_is_read,
    a_variable_overrides_the_file,
    a_password_may_hold_the_characters_of_a_url,
    a_password_file_replaces_the_urls_password_whatever_its_line_end,
    a_password_is_never_printed,
    the_first_url_that_works_is_used,
);

const PASSWORD: &str = "hunter2@a/b#c+d?e,f:g";

fn file(text: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn with_file(file: &NamedTempFile) -> Idmill {
    Idmill::new(&["job", "list", "--config"]).arg(file.path())
}

/// Creates an account, and returns its URL with `{}` in place of the password.
fn account(db: &Db) -> String {
    db.migrate();
    let url = db.account("app", PASSWORD, &[&format!("ALL ON {}.*", db.name)]);
    let mut url: url::Url = url.parse().unwrap();
    url.set_password(Some("PLACE")).unwrap();
    url.as_str().replace("PLACE", "{}")
}

fn a_file_with_crlf_and_a_byte_order_mark_is_read(db: Db) {
    db.migrate();
    let sample = include_str!("../../config/idmill.toml");
    let text = sample.replacen("url = \"\"", &format!("url = \"{}\"", db.url()), 1);
    with_file(&file(format!("\u{feff}{}", text.replace('\n', "\r\n")))).succeeds();
}

fn a_variable_overrides_the_file(db: Db) {
    db.migrate();
    let settings = file(format!("database.url = '{}_missing'", db.url()));
    with_file(&settings).exits(78).says("Unknown database");
    with_file(&settings).url(&db.url()).succeeds();
}

fn a_password_may_hold_the_characters_of_a_url(db: Db) {
    let url = account(&db);
    for password in [PASSWORD, "hunter2%40a%2Fb%23c%2Bd%3Fe%2Cf%3Ag"] {
        let url = url.replace("{}", password);
        db.idmill(&["job", "list"]).url(&url).succeeds();
        with_file(&file(format!("database.url = '{url}?ssl-mode=DISABLED'"))).succeeds();
    }
}

fn a_password_file_replaces_the_urls_password_whatever_its_line_end(db: Db) {
    let url = account(&db).replace("{}", "wrong");
    let list = || db.idmill(&["job", "list"]).url(&url);
    list().exits(78).says("Access denied");
    for (start, end) in [("", ""), ("", "\n"), ("\u{feff}", "\r\n")] {
        let secret = file(format!("{start}{PASSWORD}{end}"));
        list()
            .set("database.password_file", secret.path())
            .succeeds();
    }
    let missing = list().set("database.password_file", "/nonexistent/password");
    missing
        .exits(78)
        .says("database.password_file /nonexistent/password");
}

fn a_password_is_never_printed(db: Db) {
    let template = account(&db);
    let url = template.replace("{}", PASSWORD);
    let closed = Proxy::new(&url.replace(PASSWORD, "hunter2"));
    closed.refuse(true);
    let urls = [
        url.clone(),
        closed.url(),
        template.replace("{}", "hunter2-wrong"),
        template.replace("{}@", "hunter2"),
        template.replace("{}@", "x?hunter2=1&"),
        url.replace("mysql:", "postgres:"),
        format!("{url}_missing"),
        format!("{url}?ssl-mode=SOMETIMES"),
        format!("{url}?password=hunter2"),
    ];
    let mut runs = Vec::new();
    for url in &urls {
        runs.push(db.idmill(&["run", "--drain"]).url(url));
    }
    runs.push(db.idmill(&["--help"]).url(&url));
    for key in [
        "database.timeout",
        "database.uri",
        "database",
        "tables.replicas",
        "log.level",
    ] {
        runs.push(db.idmill(&["run", "--drain"]).set(key, &url));
    }
    let files = [
        format!("database.url = {url}"),
        format!("database.url = '{url}"),
        format!("database = '{url}'"),
        format!("database.url = [['{url}']]"),
        format!("database.password = '{PASSWORD}'"),
    ]
    .map(file);
    runs.extend(files.iter().map(with_file));
    for (number, run) in runs.into_iter().enumerate() {
        let run = run.env("IDMILL_QUEUE__WORKERS", "1");
        let run = if number < urls.len() {
            run.set("log.level", "trace")
        } else {
            run
        };
        let Output { stdout, stderr, .. } = run.output();
        let printed = stdout + &stderr;
        assert!(
            !printed.is_empty() && !printed.contains("hunter2"),
            "{number}: {printed}"
        );
    }
}

fn the_first_url_that_works_is_used(db: Db) {
    db.migrate();
    let closed = Proxy::new(&db.url());
    closed.refuse(true);
    let urls = [closed.url(), db.url()];
    db.idmill(&["job", "list"]).url(&urls[0]).exits(75);
    db.idmill(&["job", "list"]).url(&urls.join(",")).succeeds();
    with_file(&file(format!("database.url = {urls:?}"))).succeeds();
}

#[test]
fn a_bad_setting_in_a_file_names_the_key_and_the_file() {
    let cases = [
        ("[queue]\nbatch_sise = 5", "queue.batch_sise"),
        ("[queu]\nworkers = 5", "queu"),
        ("[queue]\nworkers = true", "queue.workers"),
        ("[queue]\nworkers = 1.5", "queue.workers"),
        ("[queue]\nbatch_size = 0", "queue.batch_size"),
        ("[queue]\nretention = 7", "queue.retention"),
        ("[tables]\nallow = [1]", "tables.allow"),
        ("[log]\nlevel = 'loud'", "log.level"),
        ("[log]\nlevel = info", "line 2"),
    ];
    for (text, key) in cases {
        let settings = file(text);
        let output = with_file(&settings).exits(78);
        output.says(key).says(settings.path().to_str().unwrap());
    }
}

#[test]
fn a_bad_variable_is_named() {
    let cases = [
        ("IDMILL_QUEUE__BATCH_SISE", "5"),
        ("IDMILL_QUEUE__WORKERS", "two"),
        ("IDMILL_DATABASE__TIMEOUT", "10"),
        ("IDMILL_DATABASE_URL", "mysql://127.0.0.1/idmill"),
    ];
    for (name, value) in cases {
        with_file(&file("")).env(name, value).exits(78).says(name);
    }
}

#[test]
fn a_missing_file_or_url_is_named() {
    let missing = Idmill::new(&["run", "--config", "/nonexistent/idmill.toml"]);
    missing.exits(78).says("/nonexistent/idmill.toml");
    with_file(&file(""))
        .exits(78)
        .says("database.url is not set");
}

#[test]
fn a_misspelt_url_parameter_is_an_error() {
    let server = Server::shared(Flavour::MySql);
    for parameter in [
        "ssl_mode=VERIFY_CA",
        "ssl-mode=REQUIRED&sslca=ca.pem",
        "ssl-mode=VERIFY",
    ] {
        let url = format!("{}/idmill?{parameter}", server.url);
        let output = with_file(&file("")).url(&url).exits(78);
        output.says("database.url is not valid");
    }
}
