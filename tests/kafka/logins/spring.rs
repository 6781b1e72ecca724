//! A Spring Boot service's files, unchanged.

use super::one_record;
use crate::connecting::{SASL, SASL_TLS, TUNING};
use crate::support::klane::Klane;
use crate::support::lab::{certificate, listener};

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_service_s_yaml_connects_with_no_warning_and_its_broken_registry_stops_only_the_subjects() {
    let topic = one_record("spring");
    let klane = Klane::new(&["-F", "src/main/resources/application.yml", "-X", "spring.profiles.active=prod"]);
    let klane = klane.config(TUNING).env("BROKERS", &listener(1, SASL_TLS)).env("KAFKA_PASSWORD", "admin-secret");
    klane.file("src/main/resources/tls/trust.jks", std::fs::read(certificate("trust.jks")).unwrap());
    let yaml = r#"
spring:
  datasource:
    password: hunter2
  kafka:
    bootstrap-servers: 127.0.0.1:1
    consumer:
      group-id: orders
      value-deserializer: io.confluent.kafka.serializers.KafkaAvroDeserializer
      properties:
        spring.json.trusted.packages: "*"
---
spring:
  config.activate.on-profile: prod
  kafka:
    bootstrap-servers: ${BROKERS}
    security.protocol: SASL_SSL
    ssl:
      trust-store-location: classpath:tls/trust.jks
      trust-store-password: changeit
    properties:
      sasl.mechanism: SCRAM-SHA-512
      sasl.jaas.config: ScramLoginModule required username="admin" password="${KAFKA_PASSWORD}";
      schema.registry.url: ${REGISTRY_URL}
"#;
    klane.file("src/main/resources/application.yml", yaml);
    let run = klane.ok(&["read", &topic.name]);
    assert_eq!((run.column("value"), run.messages("warning")), (vec!["v".into()], Vec::new()));
    assert_eq!(klane.follow(&[&topic.name, "--last", "1"]).row()["value"], "v");
    klane.run(&["subjects"]).fails("bad_config", &["application.yml:24", "REGISTRY_URL"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_jaas_file_gives_the_login() {
    let topic = one_record("jaas");
    let klane = Klane::new(&["-b", &listener(1, SASL), "-X", "security.protocol=sasl_plaintext"]).config(TUNING);
    klane.file(
        "jaas.conf",
        "KafkaClient {\n PlainLoginModule required\n username=\"admin\"\n password=\"admin-secret\";\n};",
    );
    for flags in
        [&["-F", "jaas.conf"][..], &["-X", "sasl.jaas.config.file=jaas.conf", "-X", "sasl.mechanism=SCRAM-SHA-512"]]
    {
        assert_eq!(klane.ok(&[&["read", &topic.name], flags].concat()).column("value"), ["v"]);
    }
}
