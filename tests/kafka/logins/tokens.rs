//! OAUTHBEARER, with a token endpoint on loopback. The lab's brokers take unsigned tokens.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod};
use serde_json::json;

use super::{one_record, reads};
use crate::connecting::{SASL, TUNING, read};
use crate::support::eventually;
use crate::support::klane::Klane;
use crate::support::lab::{certificate, listener, value};

const BEARER: &str = "security.protocol=sasl_plaintext\nsasl.mechanism=OAUTHBEARER\nsasl.login.read.timeout.ms=60000";

fn token(seconds: i64) -> String {
    let claims = json!({"sub": "admin", "exp": jiff::Timestamp::now().as_second() + seconds});
    let [head, claims] = [json!({"alg": "none"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{head}.{claims}.")
}

/// Grants tokens over HTTPS to the client `klane` with the secret `open sesame`.
struct Endpoint {
    url: String,
    /// The form of each request that was granted.
    forms: Arc<Mutex<Vec<String>>>,
}

impl Endpoint {
    fn start(seconds: i64) -> Self {
        let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        tls.set_certificate_chain_file(certificate("broker.pem")).unwrap();
        tls.set_private_key_file(certificate("broker.key"), SslFiletype::PEM).unwrap();
        let tls = tls.build();
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = Self { url: format!("https://{}/token", socket.local_addr().unwrap()), forms: Arc::default() };
        let forms = endpoint.forms.clone();
        std::thread::spawn(move || {
            for mut stream in socket.incoming().filter_map(|tcp| tls.accept(tcp.ok()?).ok().map(BufReader::new)) {
                let head: Vec<String> =
                    (&mut stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let form = std::io::read_to_string((&mut stream).take(length.unwrap_or(0))).unwrap_or_default();
                let login = format!("authorization: Basic {}", BASE64_STANDARD.encode("klane:open sesame"));
                let (status, body) = if head.contains(&login) {
                    forms.lock().unwrap().push(form);
                    (200, json!({"access_token": token(seconds), "token_type": "Bearer"}).to_string())
                } else {
                    (401, json!({"error": "invalid_client", "error_description": "hunter2 is wrong"}).to_string())
                };
                let _ = write!(stream.get_mut(), "HTTP/1.1 {status} -\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            }
        });
        endpoint
    }

    fn properties(&self, secret: &str) -> String {
        format!(
            "{BEARER}\nsasl.oauthbearer.method=oidc\nsasl.oauthbearer.token.endpoint.url={}\nhttps.ca.location={}\n\
             sasl.oauthbearer.client.id=klane\nsasl.oauthbearer.client.secret={secret}",
            self.url,
            certificate("ca.pem")
        )
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn client_credentials_in_either_spelling_fetch_one_token_for_both_connections() {
    let topic = one_record("oidc");
    let endpoint = Endpoint::start(600);
    reads(&topic, SASL, &[&endpoint.properties("open sesame")]);
    let java = format!(
        "sasl.oauthbearer.token.endpoint.url={}\nsasl.jaas.config=OAuthBearerLoginModule required clientId='klane' \
         clientSecret='open sesame' scope='kafka:read all' extension_logicalCluster='lkc-1' ssl.truststore.location='{}';",
        endpoint.url,
        certificate("trust.jks")
    );
    reads(&topic, SASL, &[BEARER, &java]);
    let forms = ["grant_type=client_credentials", "grant_type=client_credentials&scope=kafka%3Aread+all"];
    assert_eq!(*endpoint.forms.lock().unwrap(), forms);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_tail_outlives_its_tokens() {
    let topic = one_record("refresh");
    let endpoint = Endpoint::start(8);
    let klane = Klane::at(&listener(1, SASL)).config(TUNING);
    klane.file("client.properties", endpoint.properties("open sesame"));
    let tail = klane.follow(&[&topic.name, "--last", "1", "-F", "client.properties"]);
    assert_eq!(tail.row()["value"], "v");
    let issued = || endpoint.forms.lock().unwrap().len();
    let at_first = issued();
    eventually("the first tokens have run out", || (issued() >= at_first + 4).then_some(()));
    topic.widen(2);
    topic.produce([value("later").to(1)]);
    assert_eq!(tail.row()["value"], "later");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_token_comes_from_a_command_or_a_file_or_is_unsigned() {
    let topic = one_record("token");
    let klane = Klane::at(&listener(1, SASL)).config(TUNING);
    let file = klane.file("token", token(600) + "\n");
    klane.file("client.properties", BEARER);
    let command = "sasl.oauthbearer.token.command=echo run >> runs; cat token";
    assert_eq!(klane.ok(&["read", &topic.name, "-F", "client.properties", "-X", command]).column("value"), ["v"]);
    assert_eq!(std::fs::read_to_string(klane.home().join("runs")).unwrap(), "run\n");
    reads(&topic, SASL, &[BEARER, &format!("sasl.oauthbearer.token.endpoint.url=file://{}", file.display())]);
    reads(&topic, SASL, &[BEARER, "sasl.jaas.config=Module required unsecuredLoginStringClaim_sub=\"admin\";"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_token_that_is_not_given_or_not_taken_says_who_refused() {
    let endpoint = Endpoint::start(600);
    let fails = |properties: &[&str], words: &[&str]| {
        assert!(!read("any", SASL, properties).fails("login", words).stderr.contains("hunter2"));
    };
    fails(&[&endpoint.properties("hunter2")], &["token endpoint", "401: invalid_client", "secret"]);
    fails(&[&endpoint.properties("hunter2"), "https.ca.location="], &["not trusted", "https.ca.location"]);
    fails(&[BEARER, "sasl.oauthbearer.token=hunter2"], &["refused the OAUTHBEARER login", "invalid_token"]);
    fails(&[BEARER, &format!("sasl.oauthbearer.token={}", token(-60))], &["expired"]);
}
