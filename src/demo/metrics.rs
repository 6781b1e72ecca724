//! The brokers' metrics, as the Prometheus JMX exporter would name them.

use axum::Router;
use axum::extract::Path;
use axum::routing::get;

use super::Demo;

/// Each with its median and its 99th percentile, in milliseconds. The followers are in other zones, so waiting for them
/// takes the longest.
const TIMES: [(&str, f64, f64); 6] = [
    ("RequestQueueTimeMs", 0.0, 2.0),
    ("LocalTimeMs", 1.0, 5.0),
    ("RemoteTimeMs", 4.0, 17.0),
    ("ResponseQueueTimeMs", 0.0, 1.0),
    ("ResponseSendTimeMs", 0.0, 1.0),
    ("TotalTimeMs", 6.0, 23.0),
];

impl Demo {
    /// A pattern. The registry's listener serves these too.
    pub fn metrics_url(&self) -> String {
        format!("{}/brokers/{{id}}/metrics", self.registry_url())
    }
}

pub fn routes() -> Router {
    Router::new().route("/brokers/{id}/metrics", get(async |Path(id): Path<u8>| exposition(id)))
}

fn exposition(broker: u8) -> String {
    let load = (1.0 + f64::from(broker % 3) / 4.0) * (0.9 + fastrand::f64() / 5.0);
    let mut text = String::new();
    let mut put = |name: &str, labels: &str, value: f64| text += &format!("kafka_{name}{{{labels}}} {value}\n");
    for (name, median, p99) in TIMES.into_iter().chain([("ThrottleTimeMs", 0.0, 0.0), ("RequestBytes", 3400.0, 21e3)]) {
        let labels = format!(r#"name="{name}",request="Produce""#);
        put("network_RequestMetrics_50thPercentile", &labels, (median * load).round());
        put("network_RequestMetrics_99thPercentile", &labels, (p99 * load).round());
        put("network_RequestMetrics_Mean", &labels, (median * 0.9 + p99 * 0.1) * load);
    }
    put("network_RequestChannel_Value", r#"name="RequestQueueSize""#, (load * 1.5).floor());
    put("network_RequestChannel_Value", r#"name="ResponseQueueSize""#, 0.0);
    put("network_SocketServer_Value", r#"name="NetworkProcessorAvgIdlePercent""#, 1.0 - 0.11 * load);
    put("server_KafkaRequestHandlerPool_OneMinuteRate", r#"name="RequestHandlerAvgIdlePercent""#, 1.0 - 0.23 * load);
    put(
        "server_DelayedOperationPurgatory_Value",
        r#"delayedOperation="Produce",name="PurgatorySize""#,
        (9.0 * load).round(),
    );
    put("log_LogFlushStats_99thPercentile", r#"name="LogFlushRateAndTimeMs""#, 31.0 * load);
    text
}
