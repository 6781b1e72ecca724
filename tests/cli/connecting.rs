//! The doctor and the user's secrets, where no real broker is needed.

use crate::support::klane::{Demo, Klane};

#[test]
fn the_doctor_goes_on_while_one_bootstrap_address_answers() {
    let demo = Demo::start();
    let registry = demo.server.line();
    let run = Klane::at(&format!("127.0.0.1:1,{}", demo.bootstrap)).ok(&["doctor", "--registry", &registry]);
    assert_eq!(run.column("state"), ["ok", "warning", "skipped", "skipped", "ok", "ok", "ok", "skipped"]);
    assert!(run.rows()[1]["detail"].as_str().unwrap().contains("127.0.0.1:1"));
}

#[test]
fn the_doctor_stops_at_a_name_that_is_not_known() {
    // Too long for a DNS label, so no name server is asked.
    let run = Klane::at(&format!("{}:9092", "x".repeat(64))).run(&["doctor", "-o", "table"]).exits(2);
    let lines: Vec<&str> = run.stdout.lines().collect();
    assert!(matches!(lines[..], [verdict, fix] if verdict.starts_with("name      FAILED") && fix.contains("spelling")));
}

#[test]
fn a_login_that_cannot_be_put_together_says_why_and_shows_no_secret() {
    let fails = |properties: &str, flag: &str, words: &[&str]| {
        let klane = Klane::at("127.0.0.1:1");
        klane.file("p", format!("security.protocol=SASL_PLAINTEXT\n{properties}"));
        let run = klane.run(&["topics", "-F", "p", "-X", flag]).fails("bad_config", words);
        assert!(!run.stderr.contains("hunter2") && !klane.home().join("ran").exists(), "{}", run.stderr);
    };
    let plain = "sasl.mechanism=PLAIN";
    fails(plain, "sasl.password.env=UNSET", &["UNSET is not set"]);
    fails(plain, "sasl.password.env=hunter2", &["is not set"]);
    fails(plain, "sasl.password.command=echo hunter2; echo hunter2 >&2; exit 3", &["failed", "3"]);
    fails("sasl.password.command=touch ran", plain, &["p:2", "no command from a properties file"]);
    fails("sasl.jaas.config=M required username=\"a\" \\ \n  password=\"hunter2\";", plain, &["p:2", "backslash"]);
    fails("sasl.jaas.config=M required username=\"a\" password=\"hunter2;", plain, &["not closed"]);
    fails("sasl.jaas.config=M required username=“a” password=“hunter2”;", plain, &["curly"]);
    fails("", "sasl.mechanism=OAUTHBEARER", &["sasl.oauthbearer.token.command"]);
    let oidc = "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=http://127.0.0.1:1\n\
                sasl.oauthbearer.client.id=app\nsasl.oauthbearer.client.secret=hunter2";
    for (other, named) in [
        ("sasl.oauthbearer.grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer", "grant.type"),
        ("sasl.oauthbearer.grant.type=password", "grant.type"),
        ("sasl.oauthbearer.jwt.retriever.class=a.JwtBearerJwtRetriever", "retriever"),
        ("sasl.jaas.config=M required oauth.refresh.token=hunter2;", "oauth.refresh.token"),
        ("sasl.jaas.config=M required oauth.password.grant.username=ann;", "oauth.password.grant"),
    ] {
        fails(oidc, other, &[named, "token.command"]);
    }
    fails("sasl.jaas.config=M required awsRoleArn=\"arn\";", "sasl.mechanism=AWS_MSK_IAM", &["not an ARN"]);
    #[cfg(not(feature = "kerberos"))]
    fails("", "sasl.kerberos.service.name=kafka", &["--features kerberos"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_secret_among_the_arguments_is_hidden_from_the_list_of_processes() {
    let demo = Demo::start();
    let registry = demo.server.line().replace("://", "://me:hunter2@");
    let flags =
        ["-X", "sasl.password=hunter2", "-Xssl.key.password=hunter2", "--registry", &registry, "-Xclient.id=me"];
    let tail = demo.klane().follow(&[&["orders"], &flags[..]].concat());
    let listed = std::fs::read_to_string(format!("/proc/{}/cmdline", tail.id())).unwrap();
    assert!(!listed.contains("hunter2") && listed.contains("sasl.password=*******\0"), "{listed}");
    assert!(listed.contains("@127.0.0.1") && listed.contains("client.id=me"), "{listed}");
}
