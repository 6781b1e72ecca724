//! The brokers' metrics, as the Prometheus JMX exporter would name them.

use axum::Router;

use super::Demo;

impl Demo {
    /// A pattern. The registry's listener serves these too.
    pub fn metrics_url(&self) -> String {
        format!("{}/brokers/{{id}}/metrics", self.registry_url())
    }
}

pub fn routes() -> Router {
    Router::new()
}
