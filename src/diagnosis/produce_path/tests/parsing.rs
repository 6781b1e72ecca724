//! Batches, exposition lines, metric names and URLs.

use std::io::Write;

use bytes::BufMut;
use proptest::collection::vec;
use proptest::prelude::*;

use super::{metrics, seeded};
use crate::config::metrics::MetricsUrls;
use crate::diagnosis::produce_path::batches::{self, Codec};
use crate::diagnosis::produce_path::exposition::MetricLine;
use crate::diagnosis::produce_path::metrics::{Metric, Statistic};

const CONTROL: u16 = 1 << 5;

fn framed(attributes: u16, records: i32, payload: &[u8]) -> Vec<u8> {
    let mut batch = vec![0; 8];
    batch.put_i32(49 + payload.len() as i32);
    batch.put_slice(&[0, 0, 0, 0, 2, 0, 0, 0, 0]);
    batch.put_u16(attributes);
    batch.put_bytes(0, 20);
    batch.put_bytes(0xff, 14);
    batch.put_i32(records);
    [&batch, payload].concat()
}

/// Its bits in the attributes, and the payload. The last way is snappy as Java frames it.
fn compressed(way: u16, plain: &[u8]) -> (u16, Vec<u8>) {
    let snappy = |block: &[u8]| snap::raw::Encoder::new().compress_vec(block).unwrap();
    match way {
        0 => (0, plain.to_vec()),
        1 => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(plain).unwrap();
            (1, encoder.finish().unwrap())
        }
        2 => (2, snappy(plain)),
        3 => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(plain).unwrap();
            (3, encoder.finish().unwrap())
        }
        4 => (4, zstd::encode_all(plain, 1).unwrap()),
        _ => {
            let blocks = plain.chunks(100).map(snappy).flat_map(|it| [(it.len() as u32).to_be_bytes().to_vec(), it]);
            (2, b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01".iter().copied().chain(blocks.flatten()).collect())
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_log_cut_anywhere_gives_exactly_its_whole_batches(
        written in vec((0..6u16, 1..500i32, vec(0..4u8, 1..400), any::<bool>()), 0..5),
        cut in 0.0..1.3f64,
    ) {
        let mut log = Vec::new();
let mut expected = Vec::new();
        for (way, records, plain, is_marker) in written {
            let (bits, payload) = compressed(way, &plain);
            let batch = framed(bits | if is_marker { CONTROL } else { 0 }, records, &payload);
            log.extend(&batch);
            let facts = (records as u32, batch.len() as u64, Some(plain.len() as u64));
            expected.extend((!is_marker).then_some((log.len(), facts)));
        }
        log.truncate((log.len() as f64 * cut) as usize);
        let expected: Vec<_> = expected.into_iter().filter(|(end, _)| *end <= log.len()).map(|(_, it)| it).collect();
        let found: Vec<_> = batches::parse(&log).iter().map(|it| (it.records, it.bytes, it.inflated)).collect();
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn a_damaged_batch_claims_no_more_bytes_than_came(way in 0..6u16, damage in vec(any::<(usize, u8)>(), 1..6)) {
        let (bits, payload) = compressed(way, &b"order ".repeat(60));
        let mut log = framed(bits, 3, &payload).repeat(2);
        for (index, byte) in damage {
            let index = index % log.len();
            log[index] = byte;
        }
        prop_assert!(batches::parse(&log).iter().map(|batch| batch.bytes).sum::<u64>() <= log.len() as u64);
    }

    #[test]
    fn a_line_reads_back_as_it_was_written(
        name in "[a-zA-Z_:][a-zA-Z0-9_:]{0,20}",
        labels in vec(("[a-zA-Z_]{1,8}", r#"[a-z{}=,# é"\\\n]{0,10}"#), 0..4),
        value in -1e12..1e12f64,
        (last_comma, ending) in (",?", "( 1700000000000)?\r?\n?"),
    ) {
        let escape = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let labels: Vec<_> = labels.iter().map(|(label, value)| (label.as_str(), escape(value))).collect();
        let inside = labels.iter().map(|(label, value)| format!("{label}=\"{value}\"")).collect::<Vec<_>>().join(",");
        let braces = if labels.is_empty() { inside } else { format!("{{{inside}{last_comma}}}") };
        let text = format!("{name}{braces} {value:E}{ending}");
        let labels = labels.iter().map(|(label, value)| (*label, value.as_str())).collect();
        prop_assert_eq!(MetricLine::parse(&text), Some(MetricLine { name: &name, labels, value }));
    }

    #[test]
    fn noise_around_a_metric_changes_nothing(noise in vec(r#"[a-c{}=," \\#é0-9.]{0,30}"#, 0..8)) {
        let wanted = "kafka_network_requestchannel_requestqueuesize 7\n";
        let noise = noise.join("\n");
        prop_assert_eq!(metrics(&format!("{noise}\n{wanted}{noise}")), metrics(wanted));
    }

    #[test]
    fn a_password_is_never_shown(before in "(https?://|[a-z:/=1]{0,6})", after in r"[a-z{}:/?,=@1\[\]é ]{0,14}") {
        let shown = match format!("{before}user:Hunter2@{after}").parse::<MetricsUrls>() {
            Ok(urls) => format!("{urls:?} {:?}", urls.of_broker(1, "h")),
            Err(cause) => cause,
        };
        prop_assert!(!shown.contains("Hunter2"), "{}", shown);
    }
}

#[test]
fn inflating_stops_at_the_limit_and_the_headers_still_count() {
    let bomb = framed(4, 1, &zstd::encode_all(&vec![0; 1 << 20][..], 1).unwrap().repeat(40));
    let found = batches::parse(&bomb.repeat(3));
    assert_eq!(Vec::from_iter(found.iter().map(|batch| batch.inflated)), [Some(40 << 20), None, None]);
    let odd = batches::parse(&[framed(7, 2, b"?"), framed(1, 2, b"not gzip"), framed(0, 0, b"")].concat());
    assert_eq!(
        Vec::from_iter(odd.iter().map(|it| (it.codec, it.inflated))),
        [(Codec::Unknown, None), (Codec::Gzip, None)]
    );
}

#[test]
fn the_usual_naming_rules_mean_the_same() {
    for line in [
        r#"kafka_network_RequestMetrics_99thPercentile{name="LocalTimeMs",request="Produce",} 12.0"#,
        r#"kafka_network_requestmetrics_99thpercentile{name="LocalTimeMs",request="Produce"} 12"#,
        r#"kafka_network_requestmetrics_localtimems{quantile="0.99",request="Produce"} 1.2E1"#,
        r#"kafka_network_requestmetrics_localtimems_99thpercentile{request="produce"} 12"#,
        r#"jmx_kafka_network_request_metrics_local_time_ms{pod="a",request="Produce",quantile="0.990"} 12"#,
    ] {
        assert_eq!(metrics(line).get(Metric::LocalTime, Statistic::P99), Some(12.0), "{line}");
    }
}

#[test]
fn look_alikes_are_not_taken() {
    for line in [
        r#"kafka_network_requestmetrics_localtimems{quantile="0.99",request="Fetch"} 1"#,
        r#"kafka_network_requestmetrics_localtimems{quantile="0.99",request="DescribeProducers"} 1"#,
        r#"kafka_network_requestmetrics_localtimems{quantile="0.999",request="Produce"} 1"#,
        r#"kafka_network_requestmetrics_localtimems{quantile="0.99",request="Produce"} NaN"#,
        r#"kafka_network_requestmetrics_localtimems{quantile="0.99",request="Produce"} +Inf"#,
        r#"kafka_network_RequestMetrics_999thPercentile{name="LocalTimeMs",request="Produce"} 1"#,
        r#"kafka_network_requestchannel_responsequeuesize{processor="3"} 1"#,
        r#"kafka_network_RequestChannel_Value{name="ControlPlaneRequestQueueSize"} 1"#,
        r#"kafka_server_delayedoperationpurgatory_purgatorysize{delayedOperation="Fetch"} 1"#,
        "# HELP kafka_network_requestchannel_requestqueuesize 1",
    ] {
        assert!(metrics(line).is_empty(), "{line}");
    }
    let nanoseconds = metrics("kafka_server_kafkarequesthandlerpool_requesthandleravgidlepercent 7.5E10");
    assert_eq!(nanoseconds.idle_share(Metric::HandlerIdle), None);
}

#[test]
fn a_histogram_that_saw_nothing_is_blank_even_with_no_count() {
    let zero = |name: &str| format!("kafka_{name}{{request=\"Produce\",quantile=\"0.99\"}} 0.0\n");
    let quick = zero("network_requestmetrics_localtimems") + &zero("log_logflushstats_logflushrateandtimems");
    let p99 = |text: &str| [Metric::LocalTime, Metric::FlushTime].map(|it| metrics(text).get(it, Statistic::P99));
    assert_eq!(p99(&quick), [Some(0.0), None]);
    assert_eq!(p99(&(quick + &zero("network_requestmetrics_requestbytes"))), [None, None]);
}

#[test]
fn each_broker_gets_its_own_url() {
    let urls: MetricsUrls = " HTTP://{host}:9404 , 2 = https://me:p%40ss@two/m?token=x".parse().unwrap();
    let url_of = |id, host| urls.of_broker(id, host).map(|url| url.to_fetch());
    assert_eq!(url_of(1, "one").unwrap(), "http://one:9404/metrics");
    assert_eq!(url_of(1, "::1").unwrap(), "http://[::1]:9404/metrics");
    assert_eq!(url_of(2, "a/b").unwrap(), "https://two/m?token=x");
    assert_eq!(["a/b", "a@b", "a#", ""].map(|host| url_of(1, host)), [const { None }; 4]);
    let second = urls.of_broker(2, "").unwrap();
    assert_eq!(
        (second.to_string(), second.authorization()),
        ("https://two/m".into(), Some("Basic bWU6cEBzcw==".into()))
    );
    for (bad, cause) in [
        ("host:9404", "http://"),
        ("http://{name}:1", "braces"),
        ("http://h:99999", "port"),
        ("1=http://a,1=http://b", "broker 1"),
        ("http://{host},http://k-{id}", "two patterns"),
    ] {
        assert!(bad.parse::<MetricsUrls>().unwrap_err().contains(cause), "{bad}");
    }
}
