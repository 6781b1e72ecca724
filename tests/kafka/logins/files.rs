//! Java's and kcat's files, unchanged, with stores made by `keytool` and `openssl`.

use std::process::Command;

use super::{one_record, reads};
use crate::connecting::{SASL, SASL_TLS, TLS, TUNING, read, trust};
use crate::support::klane::Klane;
use crate::support::lab::{Topic, certificate, listener, value};

/// Runs these shell commands in a folder that holds copies of the lab's certificates.
fn made_by(commands: &str) -> Klane {
    let klane = Klane::at(&listener(1, TLS)).config(TUNING);
    let script = format!("cp '{}'/* . && {commands}", certificate(""));
    let output = Command::new("sh").args(["-ec", &script]).current_dir(klane.home()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    klane
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_java_application_s_file_connects_and_only_a_mistyped_key_is_named() {
    let topic = one_record("java");
    let klane = Klane::new(&["-F", "app.properties"]).config(TUNING);
    let lines = [
        format!("\u{feff}bootstrap.servers = {}", listener(1, SASL_TLS)),
        "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512".into(),
        "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\".into(),
        "    username=\"admin\" \\\n    password='admin-secret';".into(),
        format!("ssl.truststore.location={}\nssl.truststore.password=changeit", certificate("trust.jks")),
        "ssl.keystore.location=\nssl.enabled.protocols=TLSv1.2,TLSv1.3\nssl.endpoint.identification.algorithm=".into(),
        "ssl.cipher.suites=TLS_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384".into(),
        "client.dns.lookup=use_all_dns_ips\nacks=all\nsession.timeout.ms=45000\nreceive.buffer.bytes=-1".into(),
        "partition.assignment.strategy=org.apache.kafka.clients.consumer.RangeAssignor\nmetadata.max.age.ms=0".into(),
        "ssl.key.pasword=hunter2".into(),
    ];
    klane.file("app.properties", lines.join("\n").replace('\n', "\r\n"));
    let run = klane.ok(&["read", &topic.name]);
    assert_eq!(run.column("value"), ["v"]);
    assert_eq!(run.warning("ignored_setting"), "klane does not use these client properties: ssl.key.pasword");
    assert!(!run.stderr.contains("admin-secret") && !run.stderr.contains("changeit"));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn an_odd_user_and_password_are_passed_on_unchanged() {
    let topic = one_record("odd");
    let kcat = r#"sasl.password=Endpoint=sb://lab/;Key='äª' "東\="#;
    let start = "security.protocol=SASL_PLAINTEXT\nsasl.mechanisms=PLAIN";
    reads(&topic, SASL, &[start, "kafka.sasl.username=$ConnectionString", kcat]);
    let java = r#"sasl.jaas.config=PlainLoginModule required username="$ConnectionString" \
                  password="Endpoint=sb://lab/;Key='\u00e4ª' \\"東\\\\=";"#;
    reads(&topic, SASL, &["security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN", java]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn every_kind_of_store_is_known_by_its_content() {
    let topic = one_record("stores");
    let klane = made_by(
        "cp admin.p12 pkcs12.jks; cat admin.key ca.pem admin.pem > all.pem; mkdir authorities; cp ca.pem authorities
         openssl pkcs12 -export -legacy -in admin.pem -inkey admin.key -passout pass:changeit -out old.p12
         openssl pkcs12 -export -nokeys -in ca.pem -passout pass:changeit -out trust.p12
         openssl pkcs8 -topk8 -in admin.key -passout pass:key-secret -out pkcs8.key
         openssl rsa -traditional -aes128 -in admin.key -passout pass:key-secret -out traditional.key
         openssl x509 -in ca.pem -outform DER -out ca.cer
         keytool -J-XX:TieredStopAtLevel=1 -keypasswd -keystore admin.jks -storepass changeit -alias admin -new key-secret",
    );
    let inline = |name: &str| std::fs::read_to_string(klane.home().join(name)).unwrap().trim().replace('\n', " \\\n  ");
    let ca = "ssl.ca.location=ca.pem";
    let own = "ssl.certificate.location=admin.pem\nssl.key.password=key-secret";
    let store = |name: &str| format!("ssl.keystore.location={name}\nssl.keystore.password=changeit");
    for (authority, identity) in [
        ("ssl.truststore.location=trust.jks", store("admin.jks") + "\nssl.key.password=key-secret"),
        ("ssl.truststore.location=trust.p12\nssl.truststore.password=changeit", store("pkcs12.jks")),
        ("ssl.ca.location=ca.cer", store("old.p12")),
        ("ssl.ca.location=authorities", "ssl.keystore.type=PEM\nssl.keystore.location=all.pem".into()),
        (ca, format!("{own}\nssl.key.location=pkcs8.key")),
        (ca, format!("{own}\nssl.key.location=traditional.key")),
        (
            &format!("ssl.truststore.certificates={}", inline("ca.pem")),
            format!(
                "ssl.keystore.certificate.chain={}\nssl.keystore.key={}\nssl.key.password=key-secret",
                inline("admin.pem"),
                inline("pkcs8.key")
            ),
        ),
    ] {
        klane.file("client.properties", format!("security.protocol=SSL\n{authority}\n{identity}"));
        let run = klane.run(&["read", &topic.name, "-F", "client.properties"]);
        assert!(run.stdout.contains(r#""value":"v""#), "{authority:.60} {identity:.60}: {run:?}");
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_store_that_cannot_be_used_says_why() {
    let klane = made_by(
        "head -c 900 admin.jks > cut.jks
         keytool -J-XX:TieredStopAtLevel=1 -importkeystore -srckeystore admin.p12 -srcstorepass changeit \
             -destkeystore admin.jceks -deststoretype JCEKS -deststorepass changeit
         openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=other -keyout other.pem -out other.crt",
    );
    let fails = |properties: &str, code: &str, words: &[&str]| {
        klane.file("client.properties", format!("security.protocol=SSL\n{}\n{properties}", trust()));
        let run = klane.run(&["topics", "-F", "client.properties"]).fails(code, words);
        assert!(!run.stderr.contains("hunter2"));
    };
    let store = |name: &str, password: &str| format!("ssl.keystore.location={name}\nssl.keystore.password={password}");
    for name in ["admin.jks", "admin.p12"] {
        fails(&store(name, "hunter2"), "bad_config", &["client.properties:3", name, "ssl.keystore.password"]);
        fails(&store(name, ""), "bad_config", &["needs a password"]);
    }
    fails(&store("cut.jks", "changeit"), "bad_config", &["cut short"]);
    fails(&store("trust.jks", "changeit"), "bad_config", &["no private key"]);
    fails(&store("admin.jceks", "changeit"), "bad_config", &["keytool -importkeystore -srckeystore 'admin.jceks'"]);
    fails(
        "ssl.truststore.location=trust.jks\nssl.truststore.password=hunter2",
        "bad_config",
        &["ssl.truststore.password"],
    );
    fails("ssl.certificate.location=admin.pem\nssl.key.location=other.pem", "bad_config", &["belong together"]);
    fails("ssl.certificate.location=other.crt\nssl.key.location=other.pem", "tls", &["ssl.keystore.location"]);
    let other = format!("ssl.ca.location={}", klane.home().join("other.crt").display());
    read("any", TLS, &["security.protocol=ssl", &other]).fails("tls", &["not trusted"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_trust_store_needs_no_root_but_must_hold_a_certificate_of_the_broker_s_chain() {
    let topic = one_record("anchors");
    let klane = made_by(
        "for name in broker intermediate admin; do
            openssl x509 -in $name.pem |
                keytool -importcert -noprompt -keystore $name.trust -storetype JKS -storepass changeit
         done",
    );
    let login = crate::connecting::login("sasl_ssl", "PLAIN", "admin-secret");
    let trusting = |name: &str| {
        let (klane, store) =
            (Klane::at(&listener(1, SASL_TLS)).config(TUNING), klane.home().join(format!("{name}.trust")));
        klane.file(
            "p",
            format!("{login}\nssl.truststore.location={}\nssl.truststore.password=changeit", store.display()),
        );
        klane
    };
    for name in ["broker", "intermediate"] {
        let klane = trusting(name);
        assert_eq!(klane.ok(&["read", &topic.name, "-F", "p"]).column("value"), ["v"]);
        let quiet = Topic::placed("anchors", &[&[1]]);
        let tail = klane.follow(&[&quiet.name, "-F", "p"]);
        quiet.produce([value(name)]);
        assert_eq!(tail.row()["value"], name);
    }
    trusting("admin").run(&["read", &topic.name, "-F", "p"]).fails("tls", &["not trusted"]);
}
