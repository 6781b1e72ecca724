//! Logins through the real AWS CLI. All credentials are made up, and every endpoint is on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{in_checkout, order};
use crate::connecting::{SASL, TUNING};
use crate::support::klane::Klane;
use crate::support::lab::{self, Topic, listener};

const ROLE: &str = "arn:aws:iam::123456789012:role/reader";

/// A stand-in for AWS's services. Dropping it ends it.
pub struct Moto {
    pub url: String,
    process: Child,
}

impl Moto {
    pub fn start() -> Self {
        let mut command = Command::new(in_checkout(&["lab/venv", "moto", "lab/moto.txt"]).trim());
        command.args(["-m", "moto.server", "-H", "127.0.0.1", "-p", "0"]).env("AWS_EC2_METADATA_DISABLED", "true");
        let mut moto =
            Self { url: String::new(), process: command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap() };
        let mut lines = BufReader::new(moto.process.stderr.take().unwrap()).lines().map_while(Result::ok);
        moto.url =
            lines.find_map(|line| Some(line.split_once("Running on ")?.1.trim().to_owned())).expect("moto starts");
        std::thread::spawn(move || lines.for_each(drop));
        moto
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// For what moto lacks. `answer` is given a request's head and its body, and gives a status and a body.
fn stub(answer: impl Fn(&str, &Value) -> (u16, Value) + Send + 'static) -> String {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in socket.incoming().flatten().map(BufReader::new) {
            let head: Vec<String> =
                (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let length =
                head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
            let body = serde_json::from_reader((&mut stream).take(length.unwrap_or(0))).unwrap_or_default();
            let (status, body) = answer(&head.join("\n"), &body);
            let body = body.to_string();
            let _ = write!(
                stream.get_mut(),
                "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    url
}

pub fn with_keys(klane: Klane) -> Klane {
    klane.env("AWS_ACCESS_KEY_ID", "AKID").env("AWS_SECRET_ACCESS_KEY", "hunter2")
}

/// With version 2 of the AWS CLI first on its path, led to `sts` and `sso`, and with a profile of each kind.
fn with_profiles(klane: Klane, sts: &str, sso: &str) -> Klane {
    let path = std::env::var("PATH").unwrap();
    let is_version_2 = |folder: &&str| {
        Command::new(format!("{folder}/aws"))
            .arg("--version")
            .output()
            .is_ok_and(|own| own.stdout.starts_with(b"aws-cli/2"))
    };
    let folder = path.split(':').find(is_version_2).expect("version 2 of the AWS CLI is installed");
    // Before 2.13 the CLI has no variable for an endpoint.
    for (model, url) in [("sts/2011-06-15", sts), ("sso/2019-06-10", sso)] {
        let rule = json!({"conditions": [], "type": "endpoint", "endpoint": {"url": url}});
        let rules = json!({"version": "1.0", "parameters": {}, "rules": [rule]});
        klane.file(&format!(".aws/models/{model}/endpoint-rule-set-1.json"), rules.to_string());
    }
    let by_sso = |start: &str| {
        format!(
            "sso_start_url = {sso}/{start}\nsso_region = eu-west-1\nsso_account_id = 123456789012\nsso_role_name = reader"
        )
    };
    let profiles = [
        ("keys", "aws_access_key_id = AKID\naws_secret_access_key = hunter2".to_owned()),
        ("role", format!("role_arn = {ROLE}\nsource_profile = keys")),
        ("web", format!("role_arn = {ROLE}\nweb_identity_token_file = token")),
        ("sso", by_sso("start")),
        ("expired", by_sso("other")),
        ("leaky", "credential_process = sh -c 'echo hunter2 >&2; exit 1'".to_owned()),
    ];
    klane.file(
        ".aws/config",
        profiles.map(|(name, lines)| format!("[profile {name}]\nregion = eu-west-1\n{lines}\n")).concat(),
    );
    klane.file("token", "made-up");
    let session: String =
        openssl::sha::sha1(format!("{sso}/start").as_bytes()).map(|byte| format!("{byte:02x}")).concat();
    let token = json!({"accessToken": "made-up", "expiresAt": "2999-01-01T00:00:00Z"});
    klane.file(&format!(".aws/sso/cache/{session}.json"), token.to_string());
    // Should the CLI ever pass over all that, its proxy is on loopback too.
    let klane = klane.env("PATH", &format!("{folder}:{path}")).env("HTTPS_PROXY", sts).env("NO_PROXY", "127.0.0.1");
    klane.env("AWS_ENDPOINT_URL_STS", sts).env("AWS_ENDPOINT_URL_SSO", sso)
}

pub fn every_login_works(moto: &Moto, topic: &Topic) {
    let sso = stub(|_, _| {
        let keys = json!({"accessKeyId": "ASIA", "secretAccessKey": "hunter2", "sessionToken": "s", "expiration": 32_000_000_000_000_u64});
        (200, json!({"roleCredentials": keys}))
    });
    let klane = with_profiles(lab::klane().env("AWS_ENDPOINT_URL_GLUE", &moto.url), &moto.url, &sso);
    let first = |profile: &str, flags: &[&str]| {
        let profile = format!("schema.registry.aws.profile={profile}");
        let run = klane.run(&[&["get", &topic.name, "0", "0", "-X", &profile], flags].concat());
        assert!(!run.stdout.contains("hunter2") && !run.stderr.contains("hunter2"));
        run.row()
    };
    let in_region = ["--registry", "glue:eu-west-1"];
    let with_role = ["--registry", "glue", "-X", &format!("schema.registry.aws.role={ROLE}")];
    for (profile, flags) in [("role", &in_region[..]), ("web", &in_region), ("sso", &in_region), ("keys", &with_role)] {
        let row = first(profile, flags);
        assert_eq!(row["value"], order("ann@example.com"), "{profile}: {row}");
    }
    for (profile, words) in [("expired", "aws sso login"), ("leaky", "the AWS CLI failed")] {
        let row = first(profile, &in_region);
        assert!(row["decode_error"].to_string().contains(words), "{profile}: {row}");
    }
}

/// The lab is not MSK, so it refuses the token: this shows only that credentials are found and a token is sent.
#[test]
#[ignore = "needs Kafka: run lab/test"]
fn the_brokers_login_takes_its_credentials_from_the_aws_cli() {
    let nowhere = "http://127.0.0.1:1";
    let klane = Klane::new(&["-b", &listener(1, SASL), "-F", "client.properties"]).config(TUNING);
    let klane = with_profiles(klane, nowhere, nowhere).env("AWS_REGION", "eu-west-1");
    let fails = |klane: &Klane, profile: &str, words: &str| {
        let module = format!("software.amazon.msk.auth.iam.IAMLoginModule required awsProfileName=\"{profile}\";");
        let properties =
            format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config={module}");
        klane.file("client.properties", properties);
        assert!(!klane.run(&["topics"]).fails("login", &[words]).stderr.contains("hunter2"));
    };
    fails(&klane, "keys", "kafka-cluster:Connect");
    fails(&klane, "absent", "no such profile");
    fails(&klane.env("PATH", "/nonexistent"), "keys", "Install version 2.9");
}

/// The replies have the fields of Glue's API reference.
#[test]
#[ignore = "needs Kafka: run lab/test"]
fn glue_s_lists_are_read_page_by_page_through_throttling_for_a_service_s_own_file() {
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let glue = stub(move |head, body| {
        let schema = |name: &str| json!({"RegistryName": "shop", "SchemaName": name});
        let version = |number: u32, status: &str| json!({"VersionNumber": number, "Status": status});
        let reply = match head.split_once("AWSGlue.").and_then(|(_, rest)| rest.lines().next()) {
            _ if is_first.swap(false, std::sync::atomic::Ordering::SeqCst) => {
                return (400, json!({"__type": "ThrottlingException"}));
            }
            _ if !head.contains("/eu-north-1/glue/aws4_request") => {
                return (400, json!({"__type": "InvalidSignatureException"}));
            }
            Some("ListSchemas") if body["NextToken"].is_null() => {
                json!({"Schemas": [schema("orders")], "NextToken": "2"})
            }
            Some("ListSchemas") => json!({"Schemas": [schema("refunds")]}),
            Some("ListSchemaVersions") => json!({"Schemas": [version(3, "FAILURE"), version(2, "AVAILABLE")]}),
            _ => json!({"SchemaDefinition": "\"long\"", "DataFormat": "AVRO", "VersionNumber": 2}),
        };
        (200, reply)
    });
    let klane = with_keys(Klane::new(&["-b", &lab::bootstrap(), "-F", "application.yml"]));
    let class = "com.amazonaws.services.schemaregistry.deserializers.GlueSchemaRegistryKafkaDeserializer";
    let settings = format!("value-deserializer: {class}\n  properties: {{region: eu-north-1, endpoint: '{glue}'}}");
    klane.file("application.yml", format!("spring.kafka.consumer:\n  {settings}"));
    let subjects = klane.ok(&["subjects"]);
    assert_eq!(
        json!([subjects.column("name"), subjects.column("version")]),
        json!([["shop/orders", "shop/refunds"], [2, 2]])
    );
    assert_eq!(klane.ok(&["subject", "shop/orders"]).row()["schema"].as_str().map(str::trim), Some("\"long\""));
    super::change(&klane, "set compatibility shop/orders full").fails("unsupported", &["only reads"]);
}
