//! What an exporter may send, and whose it is.

use std::io::{self, Read};
use std::net::TcpListener;
use std::time::Duration;

use super::metrics;
use crate::config::Address;
use crate::config::metrics::MetricsUrl;
use crate::diagnosis::produce_path::exporter::{self, ScrapeError};
use crate::projection::Broker;

#[test]
fn endless_answers_are_refused() {
    let limit = |byte| match exporter::gather(io::repeat(byte), 2_000_000) {
        Err(ScrapeError::Past(limit)) => limit,
        other => panic!("{other:?}"),
    };
    assert_eq!(limit(b'x'), "a line of more than 1.0 MB");
    assert_eq!(limit(b'\n'), "more than 2.0 MB");
}

#[test]
fn an_exporter_that_stays_silent_is_given_up() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url: MetricsUrl = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    std::thread::spawn(move || listener.accept().unwrap().0.read_to_end(&mut Vec::new()));
    let problem = exporter::read(&url, Duration::from_millis(100)).unwrap_err();
    assert!(problem.cause.ends_with("did not answer in 100ms"), "{problem}");
}

#[test]
fn an_exporter_counts_for_a_broker_only_on_evidence() {
    let cluster =
        [(1, "a"), (2, "b"), (3, "b")].map(|(id, host)| Broker { id, address: Address::new(host, 9092), rack: None });
    let nameless = metrics("");
    let third = metrics(r#"kafka_server_app_info_StartTimeMs{id="3"} 1"#);
    let owner =
        |asked, metrics, url: &str, cluster| exporter::owner(asked, metrics, &url.parse().unwrap(), cluster).ok();
    assert_eq!(owner(None, &nameless, "http://A:1", &cluster), Some(1));
    assert_eq!(owner(None, &nameless, "http://b:1", &cluster), None);
    assert_eq!(owner(None, &third, "http://a:1", &cluster), Some(3));
    assert_eq!(owner(None, &nameless, "http://tunnel:1", &cluster[1..2]), Some(2));
    assert_eq!(owner(Some(2), &nameless, "http://a:1", &cluster), Some(2));
    assert_eq!(owner(Some(2), &third, "http://b:1", &cluster), None);
}
