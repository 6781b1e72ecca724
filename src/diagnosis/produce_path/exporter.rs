//! Reading the brokers' Prometheus exporters.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::net::IpAddr;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};

use super::exposition::MetricLine;
use super::metrics::BrokerMetrics;
use crate::config::metrics::{MetricsUrl, MetricsUrls};
use crate::model::{ErrorCode, Problem, text};
use crate::projection::Broker;

/// With no rules, the exporter takes many seconds on a broker that has thousands of partitions.
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BYTES: u64 = 256_000_000;
const MAX_LINE_BYTES: u64 = 1_000_000;
const AT_ONCE: usize = 16;

/// The metrics of those of `wanted` that can be read, and why the others cannot. `cluster` is every broker that is up.
pub async fn read_all(
    urls: &MetricsUrls,
    wanted: &[i32],
    cluster: &[Broker],
) -> (BTreeMap<i32, BrokerMetrics>, Vec<Problem>) {
    let assigned = cluster.iter().filter(|broker| wanted.contains(&broker.id));
    let assigned =
        assigned.filter_map(|broker| Some((Some(broker.id), urls.of_broker(broker.id, &broker.address.host)?)));
    let targets: Vec<_> = assigned.chain(urls.unassigned().map(|url| (None, url.clone()))).collect();
    let reads = targets.into_iter().map(|(broker, url)| {
        // Made here and not in the task, which must not start before its turn.
        async move { tokio::task::spawn_blocking(move || (broker, read(&url, TIMEOUT), url)).await }
    });
    let outcomes: Vec<_> = stream::iter(reads).buffered(AT_ONCE).collect().await;

    let mut found = BTreeMap::new();
    let mut problems = Vec::new();
    for (broker, outcome, url) in outcomes.into_iter().flatten() {
        match outcome.and_then(|metrics| Ok((owner(broker, &metrics, &url, cluster)?, metrics))) {
            Ok((broker, metrics)) => drop(found.insert(broker, metrics)),
            Err(problem) => problems.push(problem),
        }
    }
    let missing: Vec<String> = wanted.iter().filter(|id| !found.contains_key(id)).map(i32::to_string).collect();
    if problems.is_empty() && !missing.is_empty() {
        let cause = format!("metrics_url names no exporter for broker {}", missing.join(", "));
        let next_step = "Put {host} in the URL, or give ID=URL for each broker.";
        problems.push(Problem::new(ErrorCode::Metrics, cause, next_step));
    }
    (found, problems)
}

/// One broker's times must never be shown as another's.
pub(super) fn owner(
    asked: Option<i32>,
    metrics: &BrokerMetrics,
    url: &MetricsUrl,
    cluster: &[Broker],
) -> Result<i32, Problem> {
    let sole = |brokers: Vec<&Broker>| if let [broker] = brokers[..] { Some(broker.id) } else { None };
    let on_its_host = || sole(cluster.iter().filter(|broker| broker.address.host == url.host()).collect());
    let next_step = "Give each broker's own URL, as ID=URL.";
    match (asked, metrics.broker) {
        (Some(asked), Some(own)) if asked != own => {
            Err(problem(url, &format!("is broker {own}'s, not broker {asked}'s"), next_step))
        }
        _ => (asked.or(metrics.broker).or_else(on_its_host).or_else(|| sole(cluster.iter().collect())))
            .ok_or_else(|| problem(url, "does not say which broker it belongs to", next_step)),
    }
}

fn problem(url: &MetricsUrl, what: &str, next_step: &str) -> Problem {
    Problem::new(ErrorCode::Metrics, format!("the exporter at {url} {what}"), next_step)
}

pub(super) fn read(url: &MetricsUrl, timeout: Duration) -> Result<BrokerMetrics, Problem> {
    let tls = TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(RootCerts::PlatformVerifier).build();
    let mut config = Agent::config_builder()
        .http_status_as_error(false)
        // A redirect could carry the login to another host.
        .max_redirects(0)
        .user_agent(concat!("klane/", env!("CARGO_PKG_VERSION")))
        .accept("text/plain; version=0.0.4")
        .timeout_global(Some(timeout))
        .tls_config(tls);
    if url.host() == "localhost" || url.host().parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        config = config.proxy(None);
    }
    let request = Agent::from(config.build()).get(url.to_fetch());
    let request = url.authorization().into_iter().fold(request, |it, login| it.header("authorization", login));

    let broken = |error: ureq::Error| match error {
        ureq::Error::Timeout(_) => {
            let next_step = "Check its address; on a large broker, narrow its includeObjectNames.";
            problem(url, &format!("did not answer in {}", text::span(timeout)), next_step)
        }
        // Its own words would repeat the query.
        ureq::Error::BadUri(_) => problem(url, "has no valid address", "Correct metrics_url."),
        other => problem(url, &format!("cannot be read: {other}"), "Check metrics_url, and that the exporter is up."),
    };
    let response = request.call().map_err(broken)?;
    let next_step = match response.status().as_u16() {
        200 => None,
        300..=399 => Some("Give the address that it leads to."),
        401 | 403 => Some("Give its login in the URL, as http://USER:PASSWORD@HOST:PORT."),
        _ => Some("Check the URL's port and path."),
    };
    if let Some(next_step) = next_step {
        return Err(problem(url, &format!("answered {}", response.status().as_u16()), next_step));
    }
    match gather(response.into_body().into_reader(), MAX_BYTES) {
        Ok(metrics) if metrics.is_empty() => {
            let next_step = "It must be a broker's JMX exporter, with rules that keep kafka.network and kafka.server.";
            Err(problem(url, "has none of the broker's request metrics", next_step))
        }
        Ok(metrics) => Ok(metrics),
        Err(ScrapeError::Past(limit)) => Err(problem(url, &format!("sent {limit}"), "Narrow its includeObjectNames.")),
        Err(ScrapeError::Broken(error)) => Err(broken(error.into())),
    }
}

/// Why an exporter's metrics could not be read.
#[derive(Debug)]
pub(super) enum ScrapeError {
    Past(String),
    Broken(io::Error),
}

/// Holds one line at a time.
pub(super) fn gather(body: impl Read, most_bytes: u64) -> Result<BrokerMetrics, ScrapeError> {
    let mut body = BufReader::new(body);
    let mut line = Vec::new();
    let mut total = 0;
    let mut metrics = BrokerMetrics::default();
    loop {
        line.clear();
        let length =
            body.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line).map_err(ScrapeError::Broken)? as u64;
        total += length;
        match length {
            0 => return Ok(metrics),
            _ if length > MAX_LINE_BYTES => {
                return Err(ScrapeError::Past(format!("a line of more than {}", text::size(MAX_LINE_BYTES))));
            }
            _ if total > most_bytes => return Err(ScrapeError::Past(format!("more than {}", text::size(most_bytes)))),
            _ => MetricLine::parse(&String::from_utf8_lossy(&line)).iter().for_each(|line| metrics.take(line)),
        }
    }
}
