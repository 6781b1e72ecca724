use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod, SslVerifyMode};
use openssl::symm::Cipher;
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};

use super::*;

fn guarded(headers: &'static [(&str, &str)]) -> Stub {
    Stub::start(move |request| match headers.iter().all(|(name, value)| request.header(name) == Some(value)) {
        true => found(json!("long")),
        false => (401, "Unauthorized".into()),
    })
}

fn read(settings: &str, properties: &[&str]) -> String {
    let choices =
        CliOverrides { properties: properties.iter().map(|&it| it.into()).collect(), ..CliOverrides::default() };
    configured(settings, choices, UNFORGETTING)
        .map_or_else(|it| it.to_string(), |it| one(&decoder("t", BlockingSchemas(it))))
}

#[test]
fn a_password_comes_from_the_url_the_config_file_or_properties_and_is_never_shown() {
    // `ann:s3cret:@`
    let stub = guarded(&[("authorization", "Basic YW5uOnMzY3JldDpA")]);
    let plain = format!("registry.url = '{}'\n", stub.url);
    let with = |user: &str| stub.url.replace("//", &format!("//{user}@"));
    assert_eq!(read(&format!("registry = '{}'", with("ann:s3cret:%40")), &[]), "1");
    assert_eq!(read(&format!("{plain}registry.username = 'ann'\nregistry.password = 's3cret:@'"), &[]), "1");
    assert_eq!(read("", &[&format!("schema.registry.url={}", stub.url), "basic.auth.user.info=ann:s3cret:@"]), "1");
    let inherited = ["basic.auth.credentials.source=SASL_INHERIT", "sasl.username=ann", "sasl.password=s3cret:@"];
    assert_eq!(read(&plain, &inherited), "1");

    assert!(read(&plain, &[]).contains("wants a login"));
    for (user, expected) in [("ann:s3cret", "refused the login"), ("ann:s3cret/x", "no valid host")] {
        let error = read(&format!("registry = '{}'", with(user)), &[]);
        assert!(error.contains(expected) && !error.contains("s3cret"), "{error}");
    }
}

#[test]
fn a_token_goes_with_confluent_cloud_s_headers() {
    let stub =
        guarded(&[("authorization", "Bearer t0k"), ("target-sr-cluster", "c"), ("confluent-identity-pool-id", "p")]);
    let settings = format!("registry = {{ url = '{}', token = 't0k' }}", stub.url);
    assert_eq!(read(&settings, &["bearer.auth.logical.cluster=c", "bearer.auth.identity.pool.id=p"]), "1");
}

#[test]
fn the_config_file_s_login_goes_to_no_other_registry() {
    let own = guarded(&[]);
    let other = guarded(&[("authorization", "Bearer t0k")]);
    let choices = CliOverrides { registry: Some(other.url.clone()), ..CliOverrides::default() };
    let store = configured(&format!("registry = {{ url = '{}', token = 't0k' }}", own.url), choices, UNFORGETTING);
    assert!(one(&decoder("t", BlockingSchemas(store.unwrap()))).contains("wants a login"));
}

/// A self-signed certificate for 127.0.0.1, in `NAME.pem`, with its key in `NAME.key` under the password `open`.
fn identity(folder: &Path, name: &str) -> (X509, PKey<Private>, PathBuf) {
    let key = EcKey::generate(&EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap()).unwrap();
    let key = PKey::from_ec_key(key).unwrap();
    let mut subject = X509Name::builder().unwrap();
    let mut builder = X509::builder().unwrap();
    subject.append_entry_by_text("CN", name).unwrap();
    let subject = subject.build();
    builder.set_version(2).unwrap();
    builder.set_subject_name(&subject).and(builder.set_issuer_name(&subject)).and(builder.set_pubkey(&key)).unwrap();
    builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
    builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
    let address = SubjectAlternativeName::new().ip("127.0.0.1").build(&builder.x509v3_context(None, None)).unwrap();
    builder.append_extension(address).and(builder.sign(&key, MessageDigest::sha256())).unwrap();
    let certificate = builder.build();
    let path = folder.join(name).with_extension("pem");
    std::fs::write(&path, certificate.to_pem().unwrap()).unwrap();
    let locked = key.private_key_to_pem_pkcs8_passphrase(Cipher::aes_128_cbc(), b"open").unwrap();
    std::fs::write(path.with_extension("key"), locked).unwrap();
    (certificate, key, path)
}

#[test]
fn both_sides_prove_who_they_are_under_mutual_tls() {
    let folder = tempfile::tempdir().unwrap();
    let [(server, server_key, ca), (client, _, own)] = ["server", "client"].map(|name| identity(folder.path(), name));
    let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    tls.set_certificate(&server).and(tls.set_private_key(&server_key)).unwrap();
    tls.cert_store_mut().add_cert(client).unwrap();
    tls.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
    let stub = Stub::with_tls(Some(tls.build()), |_| found(json!("long")));

    let read =
        |lines: &[&str]| read(&format!("[clusters.a.registry]\nurl = '{}'\n{}", stub.url, lines.join("\n")), &[]);
    let trust = format!("ca = {ca:?}");
    let login = format!("certificate = {own:?}\nkey = {:?}", own.with_extension("key"));
    assert_eq!(read(&[&trust, &login, "key_password = 'open'"]), "1");
    for (lines, expected) in [
        (&[&*login, "key_password = 'open'"][..], "certificate verify failed"),
        (&[&trust], "certificate required"),
        (&[&trust, &login, "key_password = 'shut'"], "password"),
    ] {
        assert!(read(lines).contains(expected), "{}", read(lines));
    }
}

/// Grants `t1`, `t2` and so on to the client `app` with the secret `s3cret`.
fn issuer(life_seconds: u32) -> Stub {
    let granted = AtomicUsize::new(0);
    Stub::start(move |request| match request.header("authorization") {
        Some("Basic YXBwOnMzY3JldA==") => {
            let token = format!("t{}", granted.fetch_add(1, SeqCst) + 1);
            (200, json!({"access_token": token, "expires_in": life_seconds}).to_string())
        }
        _ => (401, json!({"error": "invalid_client"}).to_string()),
    })
}

#[test]
fn oauth_is_set_up_in_confluent_s_apicurio_s_or_klane_s_words_or_inherited() {
    let stub = guarded(&[("authorization", "Bearer t1")]);
    let url = format!("registry.url = '{}'\n", stub.url);
    for lines in [
        "bearer.auth.credentials.source=OAUTHBEARER\nbearer.auth.issuer.endpoint.url=ISSUER\n\
         bearer.auth.client.id=app\nschema.registry.bearer.auth.client.secret=s3cret",
        "apicurio.auth.service.token.endpoint=ISSUER\napicurio.auth.client.id=app\napicurio.auth.client.secret=s3cret",
        "bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT\nsasl.oauthbearer.token.endpoint.url=ISSUER\n\
         sasl.jaas.config=M required clientId=app clientSecret=s3cret;",
    ] {
        let lines = lines.replace("ISSUER", &issuer(600).url);
        assert_eq!(read(&url, &Vec::from_iter(lines.lines())), "1", "{lines}");
    }
    let table = |secret: &str| {
        let login = format!("token_url = '{}', client_id = 'app', client_secret = '{secret}'", issuer(600).url);
        read(&format!("registry = {{ url = '{}', {login} }}", stub.url), &[])
    };
    assert_eq!(table("s3cret"), "1");
    assert!(table("hunter2").contains("no token for the registry") && !table("hunter2").contains("hunter2"));
}

#[test]
fn a_token_is_replaced_when_it_runs_out_and_when_it_is_refused() {
    for (life_seconds, takes_the_first) in [(2, true), (3600, false)] {
        let registry = Stub::start(move |request| match request.header("authorization") {
            Some("Bearer t1") if takes_the_first => (200, "[]".into()),
            Some("Bearer t1") => (401, String::new()),
            _ => (200, r#"["renewed"]"#.into()),
        });
        let login = format!("token_url = '{}', client_id = 'app', client_secret = 's3cret'", issuer(life_seconds).url);
        let settings = format!("registry = {{ url = '{}', {login} }}", registry.url);
        let store = configured(&settings, CliOverrides::default(), FORGETFUL).unwrap();
        let deadline = Instant::now() + PATIENCE;
        while store.registry().unwrap().subjects().unwrap_or_default().is_empty() {
            assert!(Instant::now() < deadline);
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

#[test]
fn a_registry_that_is_set_up_wrongly_fails_its_requests_and_nothing_before_them() {
    let url = "registry.url = 'http://127.0.0.1:1'\n";
    for (settings, property, expected) in [
        (url.to_owned(), "bearer.auth.credentials.source=OAUTHBEARER", "needs bearer.auth.issuer.endpoint.url"),
        (url.to_owned(), "bearer.auth.credentials.source=CUSTOM", "no Java class"),
        (url.to_owned(), "basic.auth.user.info.env=KLANE_UNSET", "KLANE_UNSET is not set"),
        (url.to_owned(), "schema.registry.ssl.ca.location=absent.pem", "absent.pem"),
        (format!("{url}registry.token.command = 'exit 1'"), "client.id=a", "the command failed"),
        (String::new(), "schema.registry.url=mock://test", "http://"),
    ] {
        let choices = CliOverrides { properties: vec![property.into()], ..CliOverrides::default() };
        let error = one(&decoder("t", BlockingSchemas(configured(&settings, choices, UNFORGETTING).unwrap())));
        assert!(error.contains(expected), "{error}");
    }
}
