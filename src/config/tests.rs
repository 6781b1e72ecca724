use std::time::Duration;

use tempfile::TempDir;

use super::*;

struct Files(TempDir);

impl Files {
    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> std::path::PathBuf {
        let path = self.0.path().join(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    fn with_config(toml: &str) -> (Self, Choices) {
        let files = Self(TempDir::new().unwrap());
        let (config_file, data_dir) = (Some(files.write("config.toml", toml)), Some(files.0.path().to_owned()));
        (files, Choices { config_file, data_dir, ..Choices::default() })
    }
}

fn property(choices: &Choices, key: &str) -> Option<String> {
    choices.resolve().unwrap().connection.properties.get(key).map(|property| property.expose().to_owned())
}

#[test]
fn flags_win_over_x_over_a_properties_file_over_the_config_file() {
    let (files, mut choices) = Files::with_config("[clusters.a]\nbootstrap = 'config:1'\nisolation = 'uncommitted'");
    choices.cluster = Some("a".into());
    let chosen = |choices: &Choices| {
        let connection = choices.resolve().unwrap().connection;
        (connection.bootstrap[0].to_string(), connection.isolation)
    };
    assert_eq!(chosen(&choices), ("config:1".into(), Isolation::Uncommitted));
    choices.client_config = Some(files.write("p", "metadata.broker.list=file:1\nisolation.level=read_committed"));
    assert_eq!(chosen(&choices), ("file:1".into(), Isolation::Committed));
    choices.properties = vec!["bootstrap.servers=x:1".into(), "isolation.level=READ_UNCOMMITTED".into()];
    assert_eq!(chosen(&choices), ("x:1".into(), Isolation::Uncommitted));
    (choices.bootstrap, choices.isolation) = (Some("flag:1".into()), Some(Isolation::Committed));
    assert_eq!(chosen(&choices), ("flag:1".into(), Isolation::Committed));
}

#[test]
fn the_default_cluster_s_password_never_goes_to_other_brokers() {
    let (_files, mut choices) = Files::with_config(
        "default_cluster = 'a'\n[clusters.a]\nbootstrap = 'a:1'\nproperties.sasl.password = 'hunter2'",
    );
    assert_eq!(property(&choices, "sasl.password").as_deref(), Some("hunter2"));
    assert!(!format!("{:?}", choices.resolve().unwrap()).contains("hunter2"));
    choices.bootstrap = Some("other:1".into());
    assert_eq!(property(&choices, "sasl.password"), None);
}

#[test]
fn a_properties_file_is_read_as_people_save_it() {
    let (files, mut choices) = Files::with_config("");
    let saved = "\u{feff}# note\r\n  Bootstrap.Servers : PLAINTEXT://A:1, \\\r\n  [::1]:2 ,c \r\nsasl.password=p;ä=\"ß' \\u00e9😀 \r\n";
    choices.client_config = Some(files.write("p", saved));
    let brokers: Vec<String> = choices.resolve().unwrap().connection.bootstrap.iter().map(Address::to_string).collect();
    assert_eq!(brokers, ["a:1", "[::1]:2", "c:9092"]);
    assert_eq!(property(&choices, "sasl.password").as_deref(), Some("p;ä=\"ß' é😀"));
}

#[test]
fn a_cluster_s_properties_file_is_found_beside_the_config_file() {
    let (files, choices) = Files::with_config("[clusters.a]\nclient_config = 'a.properties'");
    files.write("a.properties", "bootstrap.servers=beside:1");
    assert_eq!(choices.resolve().unwrap().connection.bootstrap, [Address::new("beside", 1)]);
}

#[test]
fn tuning_takes_units() {
    let (_files, choices) = Files::with_config(
        "clusters.a.bootstrap = 'a:1'\n[tuning]\ninterval = '1s'\npage_bytes = '2MB'\ntime_slack = 'ALL'",
    );
    let tuning = choices.resolve().unwrap().tuning;
    assert_eq!((tuning.interval, tuning.page_bytes, tuning.time_slack), (Duration::from_secs(1), 2_000_000, None));
}

#[test]
fn the_example_files_load() {
    let examples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let choices =
        Choices { config_file: Some(examples.join("config.toml")), cluster: Some("prod".into()), ..Choices::default() };
    assert_eq!(property(&choices, "sasl.mechanism").as_deref(), Some("SCRAM-SHA-512"));
}
