use tempfile::TempDir;

use super::*;
use crate::config::Settings;

const PROD: &str = "[clusters.prod]\nbootstrap = 'kafka-1:9092,localhost:19092'\nproduction = true\nwritable = true\n\
                    mask = [{ fields = 'email' }]\n";

struct Home(TempDir);

impl Home {
    fn new(config: &str) -> Self {
        let home = Self(TempDir::new().unwrap());
        std::fs::write(home.0.path().join("config.toml"), config).unwrap();
        home
    }

    fn open(&self, overrides: CliOverrides) -> Settings {
        let config_file = Some(self.0.path().join("config.toml"));
        let data_dir = Some(self.0.path().into());
        CliOverrides { config_file, data_dir, ..overrides }.resolve().unwrap()
    }

    fn at(&self, bootstrap: &str) -> Arc<Protection> {
        self.open(CliOverrides { bootstrap: Some(bootstrap.into()), ..CliOverrides::default() }).connection.protection
    }
}

fn holds(protection: &Protection) -> bool {
    let in_force = protection.in_force();
    assert_eq!(in_force.rules.len(), usize::from(in_force.production));
    in_force.production
}

fn brokers(list: &str) -> Vec<Address> {
    Address::parse_list(list).unwrap()
}

#[test]
fn an_entry_applies_at_any_spelling_of_its_addresses() {
    let home = Home::new(PROD);
    for address in ["kafka-1", "other:1,SSL://KAFKA-1.:9092", "127.0.0.1:19092", "[::1]:19092"] {
        assert!(holds(&home.at(address)), "{address}");
    }
    for address in ["kafka-2:9092", "localhost:9092"] {
        assert!(!holds(&home.at(address)), "{address}");
    }
}

#[test]
fn an_entry_s_address_may_come_from_its_properties_file() {
    let home = Home::new("[clusters.prod]\nclient_config = 'p'\nproduction = true\nmask = [{ fields = 'a' }]");
    std::fs::write(home.0.path().join("p"), "bootstrap.servers=kafka-1:9092\nsasl.password.env=NOT_SET").unwrap();
    assert!(holds(&home.at("kafka-1:9092")));
}

#[test]
fn writable_holds_only_for_the_entry_s_own_brokers() {
    let home = Home::new(PROD);
    let file = home.0.path().join("p");
    std::fs::write(&file, "bootstrap.servers=kafka-1:9092").unwrap();
    for cluster in [None, Some("prod".to_owned())] {
        let plain = CliOverrides { cluster, ..CliOverrides::default() };
        assert!(home.open(plain.clone()).writable);
        for overrides in [
            CliOverrides { bootstrap: Some("kafka-1:9092".into()), ..plain.clone() },
            CliOverrides { client_config: Some(file.clone()), ..plain.clone() },
            CliOverrides { properties: vec!["metadata.broker.list=kafka-1:9092".into()], ..plain.clone() },
        ] {
            let settings = home.open(overrides.clone());
            assert!(!settings.writable && settings.is_production());
            assert!(home.open(CliOverrides { writable: true, ..overrides }).writable);
        }
    }
}

#[test]
fn an_id_is_asked_for_once_and_then_decides() {
    let home = Home::new(PROD);
    let elsewhere = brokers("10.0.0.1:9093");
    let first = home.at("10.0.0.1:9093");
    assert_eq!(first.unidentified(Some("P"), &elsewhere).len(), 1);
    first.settle(Some("P"), &elsewhere, &[("prod".into(), Some("P".into()))]).unwrap();
    assert!(holds(&first) && first.is_settled_for(Some("P")) && !first.is_settled_for(Some("Q")));

    // Clusters behind tunnels often advertise the same names.
    for (id, advertised) in [("P", elsewhere), ("Q", brokers("kafka-1:9092"))] {
        let later = home.at("10.0.0.2:1");
        assert!(later.unidentified(Some(id), &advertised).is_empty());
        later.settle(Some(id), &advertised, &[]).unwrap();
        assert_eq!(holds(&later), id == "P");
    }
}

#[test]
fn an_entry_that_gives_no_id_applies_to_the_brokers_on_its_hosts() {
    for (advertised, applies) in [("kafka-1:9094", true), ("kafka-2:9092", false), ("localhost:29092", false)] {
        let home = Home::new(PROD);
        let protection = home.at("10.0.0.1:9093");
        protection.settle(Some("P"), &brokers(advertised), &[("prod".into(), None)]).unwrap();
        assert_eq!(holds(&protection), applies, "{advertised}");
    }
}

#[test]
fn an_id_in_the_config_file_tells_two_clusters_at_one_address_apart() {
    let home = Home::new(&format!("{PROD}cluster_id = 'P'"));
    for id in ["P", "Q"] {
        let protection = home.at("localhost:19092");
        assert!(protection.unidentified(Some(id), &[]).is_empty());
        protection.settle(Some(id), &brokers("kafka-1:9092"), &[]).unwrap();
        assert_eq!(holds(&protection), id == "P");
    }
    let named = home.open(CliOverrides::default()).connection.protection;
    assert_eq!(named.settle(Some("Q"), &[], &[]).unwrap_err().code, "wrong_cluster");
    assert!(!named.is_settled_for(Some("Q")));
}

#[test]
fn a_missing_hash_key_stops_its_own_cluster_and_no_other() {
    let rule = "mask = [{ fields = 'a', action = 'hash', hash_key = { env = 'KLANE_NOT_SET' } }]";
    let home = Home::new(&format!("[clusters.prod]\nbootstrap = 'p:1'\ncluster_id = 'P'\n{rule}"));
    assert!(home.at("q:1").settle(Some("Q"), &[], &[]).is_ok());
    let protection = home.at("q:1");
    assert!(protection.settle(Some("P"), &[], &[]).unwrap_err().cause.contains("KLANE_NOT_SET"));
    assert!(!protection.is_settled_for(Some("P")));
}

#[test]
fn a_written_writable_false_forbids_unlocking_however_the_cluster_is_reached() {
    let home = Home::new("[clusters.prod]\nbootstrap = 'kafka-1:9092'\nwritable = false\n");
    for (address, may_unlock) in [("kafka-1:9092", false), ("kafka-9:9092", true)] {
        let settings = home.open(CliOverrides { bootstrap: Some(address.into()), ..CliOverrides::default() });
        assert!(!settings.allows_changes());
        settings.connection.protection.set_unlocked(true);
        assert_eq!(settings.allows_changes(), may_unlock, "{address}");
    }
}
