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

    fn with_config(toml: &str) -> (Self, CliOverrides) {
        let files = Self(TempDir::new().unwrap());
        let config_file = Some(files.write("config.toml", toml));
        let data_dir = Some(files.0.path().to_owned());
        (files, CliOverrides { config_file, data_dir, ..CliOverrides::default() })
    }
}

fn property(overrides: &CliOverrides, key: &str) -> Option<String> {
    overrides.resolve().unwrap().connection.properties.get(key).map(|property| property.expose().to_owned())
}

#[test]
fn flags_win_over_x_over_a_properties_file_over_the_config_file() {
    let (files, mut overrides) = Files::with_config("[clusters.a]\nbootstrap = 'config:1'\nisolation = 'uncommitted'");
    overrides.cluster = Some("a".into());
    let chosen = |overrides: &CliOverrides| {
        let connection = overrides.resolve().unwrap().connection;
        (connection.bootstrap[0].to_string(), connection.isolation)
    };
    assert_eq!(chosen(&overrides), ("config:1".into(), Isolation::Uncommitted));
    overrides.client_config = Some(files.write("p", "metadata.broker.list=file:1\nisolation.level=read_committed"));
    assert_eq!(chosen(&overrides), ("file:1".into(), Isolation::Committed));
    overrides.properties = vec!["bootstrap.servers=x:1".into(), "isolation.level=READ_UNCOMMITTED".into()];
    assert_eq!(chosen(&overrides), ("x:1".into(), Isolation::Uncommitted));
    (overrides.bootstrap, overrides.isolation) = (Some("flag:1".into()), Some(Isolation::Committed));
    assert_eq!(chosen(&overrides), ("flag:1".into(), Isolation::Committed));
}

#[test]
fn the_default_cluster_s_password_never_goes_to_other_brokers() {
    let (_files, mut overrides) = Files::with_config(
        "default_cluster = 'a'\n[clusters.a]\nbootstrap = 'a:1'\nproperties.sasl.password = 'hunter2'",
    );
    assert_eq!(property(&overrides, "sasl.password").as_deref(), Some("hunter2"));
    assert!(!format!("{:?}", overrides.resolve().unwrap()).contains("hunter2"));
    overrides.bootstrap = Some("other:1".into());
    assert_eq!(property(&overrides, "sasl.password"), None);
}

#[test]
fn a_properties_file_is_read_as_people_save_it() {
    let (files, mut overrides) = Files::with_config("");
    let saved = "\u{feff}# note\r\n  Bootstrap.Servers : PLAINTEXT://A:1, \\\r\n  [::1]:2 ,c \r\nsasl.password=p;ä=\"ß' \\u00e9😀 \r\n";
    overrides.client_config = Some(files.write("p", saved));
    let brokers: Vec<String> =
        overrides.resolve().unwrap().connection.bootstrap.iter().map(Address::to_string).collect();
    assert_eq!(brokers, ["a:1", "[::1]:2", "c:9092"]);
    assert_eq!(property(&overrides, "sasl.password").as_deref(), Some("p;ä=\"ß' é😀"));
}

#[test]
fn a_cluster_s_properties_file_is_found_beside_the_config_file() {
    let (files, overrides) = Files::with_config("[clusters.a]\nclient_config = 'a.properties'");
    files.write("a.properties", "bootstrap.servers=beside:1");
    assert_eq!(overrides.resolve().unwrap().connection.bootstrap, [Address::new("beside", 1)]);
}

#[test]
fn tuning_takes_units() {
    let (_files, overrides) = Files::with_config(
        "clusters.a.bootstrap = 'a:1'\n[tuning]\ninterval = '1s'\npage_bytes = '2MB'\ntime_slack = 'ALL'",
    );
    let tuning = overrides.resolve().unwrap().tuning;
    assert_eq!(
        (tuning.interval, tuning.page_bytes, tuning.time_slack),
        (Duration::from_secs(1), 2_000_000, super::TimeSlack::All)
    );
}

#[test]
fn the_example_files_load() {
    let examples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let overrides = CliOverrides {
        config_file: Some(examples.join("config.toml")),
        cluster: Some("prod".into()),
        ..CliOverrides::default()
    };
    assert_eq!(property(&overrides, "sasl.mechanism").as_deref(), Some("SCRAM-SHA-512"));
}

#[test]
fn a_jaas_entry_takes_part_in_the_order_of_precedence() {
    let (files, mut overrides) = Files::with_config(
        "[clusters.a]\nbootstrap = 'a:1'\nproperties.sasl.username = 'config'\nproperties.sasl.password.command = 'exit 1'",
    );
    let jaas = r#"sasl.jaas.config=M REQUIRED /* a; note */ username=file password="\\101\\t\uD83D\uDE00";"#;
    (overrides.client_config, overrides.properties) = (Some(files.write("p", jaas)), vec!["sasl.username=flag".into()]);
    assert_eq!(property(&overrides, "sasl.username").as_deref(), Some("flag"));
    assert_eq!(property(&overrides, "sasl.password").as_deref(), Some("A\t😀"));
}

#[test]
fn a_config_provider_fills_in_only_the_references_that_are_declared() {
    let (files, mut overrides) = Files::with_config("clusters.a.bootstrap = 'a:1'");
    let vault = files.write("vault", "Password=hunter2");
    let java = format!(
        "config.providers=file\nconfig.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider\n\
         sasl.jaas.config=M required username='${{env:USER}}' password='${{file:{}:Password}}';",
        vault.display()
    );
    overrides.client_config = Some(files.write("p", java));
    assert_eq!(property(&overrides, "sasl.password").as_deref(), Some("hunter2"));
    assert_eq!(property(&overrides, "sasl.username").as_deref(), Some("${env:USER}"));
}

#[test]
fn listing_or_probing_clusters_runs_no_command_and_carries_no_flag_over() {
    let (_files, mut overrides) = Files::with_config(
        "[clusters.a]\nbootstrap = 'a:1'\nproduction = true\nproperties.sasl.password.command = 'exit 1'\n\
         [clusters.b]\nbootstrap = 'b:1'\ncolor = 'blue'",
    );
    assert!(overrides.is_undecided() && !overrides.is_blank());
    let listed = overrides.clusters().unwrap().into_iter().map(|it| (it.name, it.production, it.color));
    assert_eq!(Vec::from_iter(listed), [("a".into(), true, None), ("b".into(), false, Some("blue".into()))]);
    assert!(overrides.of_cluster("a").quiet_connection().unwrap().is_none());
    overrides.properties = vec!["sasl.password=hunter2".into()];
    assert_eq!(property(&overrides.of_cluster("b"), "sasl.password"), None);
}

fn new_cluster(name: &str) -> NewCluster {
    let bootstrap = "k:1".into();
    let username = "me".into();
    let password = " hunter2\"\\\n".into();
    NewCluster { name: name.into(), bootstrap, username, password, tls: true, ..NewCluster::default() }
}

#[test]
fn saving_a_cluster_keeps_the_file_s_text_and_its_default_and_leaves_the_password_out() {
    use std::os::unix::fs::PermissionsExt;
    let old = "# mine\r\n[clusters.old]  # the first\r\nbootstrap = 'old:1'";
    let (_files, overrides) = Files::with_config(old);
    let new = new_cluster("eu prod");
    let tried = overrides.try_cluster(&new).unwrap().connection.properties;
    assert_eq!(tried.get("sasl.password").unwrap().expose(), new.password);

    let saved = overrides.save_cluster(&new).unwrap();
    let text = std::fs::read_to_string(&saved.path).unwrap();
    assert!(text.contains(old) && !text.contains("hunter2"), "{text}");
    assert_eq!(saved.path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(overrides.resolve().unwrap().cluster_name, "old");
    assert!(overrides.of_cluster("eu prod").resolve().unwrap_err().cause.contains(&saved.password_variable.unwrap()));

    assert!(overrides.save_cluster(&new).unwrap_err().cause.contains("already has"));
    assert_eq!(std::fs::read_to_string(&saved.path).unwrap(), text);
}

#[test]
fn a_first_cluster_is_saved_with_its_password_when_asked() {
    let (_files, overrides) = Files::with_config("");
    assert!(overrides.is_blank());
    let new = NewCluster { save_password: true, ..new_cluster("a") };
    assert_eq!(overrides.save_cluster(&new).unwrap().password_variable, None);
    assert_eq!(property(&overrides, "sasl.password"), Some(new.password));
    assert_eq!(property(&overrides, "security.protocol").as_deref(), Some("sasl_ssl"));
}

#[test]
fn a_topic_s_config_in_place_of_the_file_points_to_the_right_flag() {
    let overrides = CliOverrides { config_file: Some("cleanup.policy=compact".into()), ..CliOverrides::default() };
    assert!(overrides.resolve().unwrap_err().next_step.to_string().contains("--set"));
}

#[test]
fn a_no_break_space_from_a_web_page_is_named() {
    let (_files, overrides) = Files::with_config("[clusters.a]\nbootstrap =\u{a0}'a:1'");
    let problem = overrides.resolve().unwrap_err();
    assert!(problem.cause.contains("config.toml:2:") && problem.next_step.to_string().contains("U+00A0"), "{problem}");
}
