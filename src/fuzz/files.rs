//! Files that users bring, and the small ones that klane keeps. Segments and history have theirs beside their code.

use std::fs;

use openssl::asn1::Asn1Time;
use openssl::pkey::PKey;
use openssl::x509::X509;
use tempfile::tempdir;

use super::run;
use crate::config::user_state::places;
use crate::config::{CliOverrides, Properties, PropertySource, keys};

#[test]
fn properties_and_jaas() {
    let samples = [
        "bootstrap.servers = a:1\r\n! note\nsecurity.protocol:SASL_SSL\nclient.id \\ud83d\\ude00\\t\n\
         sasl.jaas.config=org.Module required /* c */ \\\n  username=\"a\\\\\"b\" password='c' extension_x=y; // d\n",
        "\u{feff}metadata.broker.list=a:1\nkafka.sasl.password=a\\b\n# note\n",
        "a: &a {b: [1, '2']}\nspring:\n  kafka:\n    <<: *a\n    bootstrap-servers: ${a.b[0]:${c}}\n---\n\
         spring.config.activate.on-profile: '!a & (b | c)'\n",
    ];
    let folder = tempdir().unwrap();
    let [config, properties] = ["config.toml", "client.properties"].map(|name| folder.path().join(name));
    fs::write(&config, "").unwrap();
    let config_file = Some(config);
    let client_config = Some(properties.clone());
    let choices =
        CliOverrides { config_file, client_config, data_dir: Some(folder.path().into()), ..CliOverrides::default() };
    run(&samples, |bytes| {
        fs::write(&properties, bytes).unwrap();
        choices.resolve().is_ok()
    });
}

/// It is only read: resolving it could run a command that it names.
#[test]
fn config_files() {
    let sample = "default_cluster = 'a'\n[tuning]\ninterval = '1s'\npage_bytes = '1MB'\n[index]\nbudget = '1GB'\n\
        [clusters.a]\nbootstrap = 'a:1,b:2'\nproperties.client.id = 'é'\n[[clusters.a.mask]]\nfields = ['a.b']\n";
    let file = tempfile::NamedTempFile::new().unwrap();
    let config_file = Some(file.path().into());
    let data_dir = file.path().parent().map(Into::into);
    let choices = CliOverrides { config_file, data_dir, ..CliOverrides::default() };
    run(&[sample], |bytes| {
        fs::write(file.path(), bytes).unwrap();
        choices.clusters().is_ok()
    });
}

/// With a protected key that no password opens, and a trusted certificate.
fn key_store() -> Vec<u8> {
    let key = PKey::private_key_from_raw_bytes(&[7; 32], openssl::pkey::Id::ED25519).unwrap();
    let mut builder = X509::builder().unwrap();
    let epoch = Asn1Time::from_unix(0).unwrap();
    builder.set_pubkey(&key).and(builder.set_not_before(&epoch)).and(builder.set_not_after(&epoch)).unwrap();
    builder.sign(&key, openssl::hash::MessageDigest::null()).unwrap();
    let blob = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let certificate = [&b"\0\x05X.509"[..], &blob(&builder.build().to_der().unwrap())].concat();
    let entry = |kind| [&[0, 0, 0, kind, 0, 1, b'a'][..], &[0; 8]].concat();
    let protected = blob(&[&b"\x30\x81\x41\x30\x01\0\x04\x3C"[..], &[1; 60]].concat());
    let head = b"\xFE\xED\xFE\xED\0\0\0\x02\0\0\0\x02".to_vec();
    [head, entry(1), protected, vec![0, 0, 0, 1], certificate.clone(), entry(2), certificate, vec![0; 20]].concat()
}

#[test]
fn key_stores() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut properties = Properties::default();
    for key in ["ssl.truststore.location", "ssl.keystore.location"] {
        properties.set(key, file.path().to_str().unwrap(), PropertySource::Flag);
    }
    properties.set("ssl.key.password", "changeit", PropertySource::Flag);
    run(&[key_store()], |bytes| {
        fs::write(file.path(), bytes).unwrap();
        assert!(keys::identity(&properties).is_err());
        keys::authorities(&properties).is_ok()
    });
}

#[test]
fn stored_places() {
    let folder = tempdir().unwrap();
    let store = places::PlaceStore::new(folder.path());
    let path = folder.path().join("places.json");
    store.keep("c", Some(places::Place::default()), Some(5), 7).unwrap();
    run(&[fs::read(&path).unwrap()], |bytes| {
        fs::write(&path, bytes).unwrap();
        store.left("c", 9).is_ok()
    });
}
