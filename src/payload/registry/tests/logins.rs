use std::path::{Path, PathBuf};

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
