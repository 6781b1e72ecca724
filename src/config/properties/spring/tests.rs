use std::collections::BTreeMap;

use tempfile::TempDir;

use super::*;
use crate::config::{CliOverrides, Settings};

const DATABASE: &str = "spring.datasource.password: db-hunter2\n";

fn texts(properties: &Properties) -> BTreeMap<&str, &str> {
    properties.iter().map(|(key, property)| (key, property.expose())).collect()
}

/// `lab/spring-settings` made the recording.
#[test]
fn files_and_variables_give_what_they_give_spring_boot_s_own_consumer() {
    let folder = Path::new("tests/fixtures/spring");
    let recording = std::fs::read_to_string(folder.join("read-by-spring.txt")).unwrap();
    let cases: Vec<&str> = recording.split("> ").skip(1).collect();
    assert_eq!(cases.len(), std::fs::read_to_string(folder.join("cases.txt")).unwrap().lines().count());
    for case in cases {
        let (heading, expected) = case.split_once('\n').unwrap();
        let mut words = heading.split(' ');
        let file = folder.join(words.next().unwrap());
        let variables = words.filter_map(|word| word.split_once('=')).map(|(name, text)| (name.into(), text.into()));
        let text = std::fs::read_to_string(&file).unwrap();
        let properties = read(&file, &text, &Properties::default(), &variables.collect()).unwrap();
        let expected = expected.lines().filter_map(|line| line.split_once('=')).collect();
        assert_eq!(texts(&properties), expected, "{heading}");
    }
}

/// The first file is the one that `-F` names.
fn resolve(files: &[(&str, &str)], flags: &[&str]) -> Result<Settings, Problem> {
    let folder = TempDir::new().unwrap();
    let config = "default_cluster = 'a'\nclusters.a.bootstrap = 'default.invalid:1'";
    for (name, text) in files.iter().chain([&("config.toml", config)]) {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    }
    let overrides = CliOverrides {
        client_config: Some(folder.path().join(files[0].0)),
        properties: flags.iter().map(|&flag| flag.into()).collect(),
        config_file: Some(folder.path().join("config.toml")),
        data_dir: Some(folder.path().into()),
        ..CliOverrides::default()
    };
    overrides.resolve()
}

/// The brokers and then each property, or the error.
fn outcome(files: &[(&str, &str)], flags: &[&str]) -> String {
    let words = match resolve(files, flags) {
        Err(problem) => problem.to_string(),
        Ok(Settings { connection, .. }) => {
            let properties = connection.properties.iter().map(|(key, property)| format!("{key}={}", property.expose()));
            connection.bootstrap.iter().map(ToString::to_string).chain(properties).collect::<Vec<_>>().join(" ")
        }
    };
    assert!(!words.contains("hunter2"), "{words}");
    words
}

fn of_yaml(text: &str, flags: &[&str]) -> String {
    outcome(&[("application.yml", &format!("{DATABASE}{text}"))], flags)
}

#[track_caller]
fn has(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "{text}");
}

#[test]
fn a_placeholder_with_no_value_stops_only_what_needs_it() {
    let file = "spring.kafka:\n  bootstrap-servers: ${KLANE_NO_BROKERS}\n  client-id: ${KLANE_NO_ID}\n  properties:\n    \
                sasl.jaas.config: M required username=\"ann\" password=\"${klane.no-password}\";\n    \
                schema.registry.url: ${KLANE_NO_URL}";
    let brokers = "bootstrap.servers=a:1";
    let sasl = "security.protocol=sasl_ssl";
    has(&of_yaml(file, &[]), &["application.yml:3", "Export KLANE_NO_BROKERS"]);
    assert_eq!(of_yaml(file, &[brokers]), "a:1");
    has(&of_yaml(file, &[brokers, sasl]), &["application.yml:6", "Export KLANE_NO_PASSWORD"]);
    has(&of_yaml(file, &[brokers, sasl, "sasl.password=typed"]), &["sasl.password=typed sasl.username=ann"]);
    let registry = resolve(&[("application.yml", file)], &[brokers]).unwrap().decoding.registry.unwrap();
    has(&registry.access.unwrap_err().to_string(), &["KLANE_NO_URL"]);
}

#[test]
fn a_profile_is_chosen_by_a_flag_or_by_naming_its_file() {
    let base = ("application.yml", "spring.kafka.security.protocol: SSL\nversion: @project.version@\nhost: none");
    let prod = ("application-prod.properties", "host=prod\nspring.kafka.bootstrap-servers=${host}:1");
    assert_eq!(outcome(&[base, prod], &["spring.profiles.active=prod"]), "prod:1 security.protocol=SSL");
    assert_eq!(outcome(&[prod, base], &[]), "prod:1 security.protocol=SSL");
    has(&outcome(&[base, prod], &[]), &["Spring Boot file", "spring.profiles.active=NAME (prod)"]);
    has(&outcome(&[base, prod], &["spring.profiles.active=prd"]), &["no profile `prd`", "It has: prod."]);
    has(&of_yaml("spring.profiles.active: @profile@", &[]), &["application.yml:2", "spring.profiles.active=NAME"]);
    let old = "spring.profiles.active: a\n---\nspring:\n  profiles: a\n  kafka.bootstrap-servers: a:1\n\
               ---\nspring:\n  profiles: b\n  kafka.bootstrap-servers: b:1";
    assert_eq!(of_yaml(old, &[]), "a:1");
}

#[test]
fn profile_expressions_hold_as_in_spring() {
    let active = ["a".to_owned(), "b".to_owned()];
    for (expression, holds) in
        [("a&b", Some(true)), ("!a | c", Some(false)), ("c, !(c|d)", Some(true)), ("a & b | c", None), ("(a", None)]
    {
        assert_eq!(profiles::holds(expression, &active), holds, "{expression}");
    }
    assert_eq!(profiles::holds(&"(".repeat(100_000), &active), None);
}

#[test]
fn one_client_s_login_never_goes_to_another_s_brokers() {
    let producer = "  producer:\n    bootstrap-servers: out:1\n    properties.sasl.username: writer\n";
    assert_eq!(of_yaml(&format!("spring.kafka:\n{producer}"), &[]), "out:1 sasl.username=writer");
    assert_eq!(of_yaml(&format!("spring.kafka:\n{producer}  consumer.bootstrap-servers: in:1"), &[]), "in:1");
    let own_group = "  consumer.group-id: g\n  bootstrap-servers: in:1";
    assert_eq!(of_yaml(&format!("spring.kafka:\n{producer}{own_group}"), &[]), "in:1");
}

#[test]
fn spring_cloud_stream_s_binders_are_read() {
    let binder = "spring.cloud.stream.kafka.binder:\n  brokers: a,b:2\n  defaultBrokerPort: 7\n  \
                  configuration.security.protocol: SASL_SSL\n  jaas.options: {username: ann, password: 'a\"\\b'}";
    assert_eq!(of_yaml(binder, &[]), "a:7 b:2 sasl.password=a\"\\b sasl.username=ann security.protocol=SASL_SSL");
    let named = "spring.cloud.stream.binders:\n  rabbit.environment.spring.rabbitmq.host: r\n  \
                 east.environment.spring.cloud.stream.kafka.binder.brokers: east:1\n";
    assert_eq!(of_yaml(named, &[]), "east:1");
    let two = format!("{named}  west.environment.spring.kafka.bootstrap-servers: west:1");
    has(&of_yaml(&two, &[]), &["east, west", "default-binder=NAME"]);
    assert_eq!(of_yaml(&two, &["spring.cloud.stream.default-binder=west"]), "west:1");
}

#[test]
fn jaas_options_count_only_when_enabled() {
    let file = "spring.kafka:\n  bootstrap-servers: a:1\n  jaas.options.username: ann\n";
    assert_eq!(of_yaml(file, &[]), "a:1");
    assert_eq!(of_yaml(&format!("{file}  jaas.enabled: true"), &[]), "a:1 sasl.username=ann");
}

#[test]
fn stores_are_found_in_a_project_s_sources() {
    let file = "spring.kafka:\n  bootstrap-servers: a:1\n  ssl.bundle: k\nspring.ssl.bundle.jks.k:\n  \
                truststore.location: classpath:/tls/trust.jks\n  keystore.location: file:certs/own.p12";
    let files = [
        ("app/src/main/resources/config/application.yml", file),
        ("app/src/main/resources/tls/trust.jks", ""),
        ("app/certs/own.p12", ""),
    ];
    has(&outcome(&files, &[]), &["/app/certs/own.p12 ", "/app/src/main/resources/tls/trust.jks"]);
}

#[test]
fn a_service_s_own_kafka_keys_are_taken_where_spring_s_are_absent() {
    assert_eq!(of_yaml("kafka:\n  bootstrap.servers: a:1\n  topic: t", &[]), "a:1");
    assert_eq!(outcome(&[("piped", "kafka:\n  bootstrap-servers: ${KLANE_UNSET:a:1}")], &[]), "a:1");
    assert_eq!(
        outcome(&[("c.yaml", "bootstrap.servers: a:1\nsecurity.protocol: SSL")], &[]),
        "a:1 security.protocol=SSL"
    );
}

#[test]
fn no_mistake_shows_another_setting() {
    let run_on = "spring.kafka.bootstrap-servers=a:1,\\\nspring.datasource.password=hunter2";
    has(&outcome(&[("application.properties", run_on)], &[]), &["application.properties:1", "backslash"]);
    has(&outcome(&[("p", &run_on.replace("spring.kafka.bootstrap-", "bootstrap."))], &[]), &["p:1", "backslash"]);
    has(&of_yaml("spring.kafka.bootstrap-servers: ${spring.datasource.password}", &[]), &["another setting"]);
    has(&of_yaml("a:\n  password: `hunter2", &[]), &["application.yml:3", "not valid YAML"]);
    let whole = "spring:\n  kafka:\n    bootstrap-servers: ${B:a:1}\n  datasource:\n    password: hunter2\n";
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut text = whole.to_owned();
        let at = random.usize(..text.len());
        let slip = random.choice(["", " ", "\n", "\"", "'", "|", ">", "[", "{", "\t", "&a", "${"]).unwrap();
        text.replace_range(at..=at, slip);
        outcome(&[("application.yml", &text)], &[]);
    }
}

#[test]
fn what_cannot_be_filled_in_names_its_cause_quickly() {
    let brokers = |text: &str| of_yaml(&format!("{text}\nspring.kafka.bootstrap-servers: ${{a}}"), &[]);
    has(&brokers("a: ${a}${a}"), &["leads back to itself"]);
    has(&brokers("a: ENC(abc)"), &["application.yml:2", "encrypted"]);
    has(&brokers("spring.config.import: vault://ann:hunter2@host"), &["cannot read what", "application.yml:2"]);
    let doubling: String = (1..40).map(|n| format!("l{n}: &l{n} [*l{0}, *l{0}]\n", n - 1)).collect();
    has(&brokers(&format!("l0: &l0 {}\n{doubling}", "x".repeat(10_000))), &["64 MB"]);
    has(&brokers(&format!("a: {}", "[".repeat(100))), &["not valid YAML"]);
}

#[test]
fn another_tool_s_file_is_named_with_what_is_missing() {
    let kafkactl = "contexts:\n  dev:\n    brokers:\n      - a:1\n    sasl:\n      password: hunter2";
    has(&outcome(&[("config.yml", kafkactl)], &[]), &["kafkactl", "-b", "sasl.username"]);
    has(&outcome(&[("compose.yaml", "services:\n  db:\n    password: hunter2")], &[]), &["neither", "spring.kafka"]);
    let jaas = "Client { M required password=\"hunter2\"; };\n// Kafka\nKafkaClient {\n  a.PlainLoginModule required\n  \
                username=\"ann\"\n  password=\"{a}\";\n};";
    for flags in [&[][..], &["bootstrap.servers=a:1"]] {
        has(&outcome(&[("jaas.conf", jaas)], flags), &["JAAS file", "-b HOST:PORT", "security.protocol"]);
    }
    let connected = outcome(&[("jaas.conf", jaas)], &["bootstrap.servers=a:1", "security.protocol=sasl_ssl"]);
    assert_eq!(connected, "a:1 sasl.mechanism=PLAIN sasl.password={a} sasl.username=ann security.protocol=sasl_ssl");
}
