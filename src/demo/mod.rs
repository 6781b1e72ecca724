//! A cluster inside the process, so that klane can be tried with nothing but its binary.
//!
//! `shop` says what the cluster holds at any moment; `wire` serves that over the Kafka protocol on loopback, so the
//! real client code runs against it; `registry` does the same for its schemas, `connect` for its connectors, and `metrics` for its
//! brokers' exporters.

mod connect;
mod metrics;
mod registry;
mod shop;
mod wire;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::post;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::model::{ErrorCode, Problem};

const BROKERS: usize = 3;

/// A running demo cluster. Dropping it closes its listeners and connections.
pub struct Demo {
    addresses: Vec<SocketAddr>,
    registry: SocketAddr,
    _servers: JoinSet<()>,
}

impl Demo {
    /// The brokers, as a value for `bootstrap.servers`.
    pub fn bootstrap(&self) -> String {
        self.addresses.iter().map(SocketAddr::to_string).collect::<Vec<_>>().join(",")
    }

    pub fn registry_url(&self) -> String {
        format!("http://{}", self.registry)
    }
}

/// Stands for the operator who stops a group's consumers, which a change to its offsets needs.
fn controls(cluster: Arc<wire::Cluster>) -> Router {
    let stop = move |Path(name): Path<String>| {
        std::future::ready(match cluster.shop.group(&name) {
            Some(group) => {
                group.stop(cluster.now());
                StatusCode::NO_CONTENT
            }
            None => StatusCode::NOT_FOUND,
        })
    };
    Router::new().route("/groups/{name}/stop", post(stop))
}

/// Starts the brokers and the registry on the current runtime, on ports that the system picks.
pub async fn start() -> Result<Demo, Problem> {
    let cannot_listen = |error: std::io::Error| {
        let next_step = "Check that the loopback interface is up and that this user may open ports on it.";
        Problem::new(ErrorCode::Demo, format!("The demo cluster cannot listen on 127.0.0.1: {error}"), next_step)
    };
    let mut listeners = Vec::new();
    let mut addresses = Vec::new();
    for _ in 0..BROKERS {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(cannot_listen)?;
        addresses.push(listener.local_addr().map_err(cannot_listen)?);
        listeners.push(listener);
    }
    let cluster = Arc::new(wire::Cluster::new(addresses.clone(), || jiff::Timestamp::now().as_millisecond()));
    let brokers = listeners.into_iter().zip(1..).map(|(listener, id)| wire::serve(listener, id, cluster.clone()));
    let mut servers: JoinSet<()> = brokers.collect();
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(cannot_listen)?;
    let registry = listener.local_addr().map_err(cannot_listen)?;
    servers.spawn(registry::serve(listener, controls(cluster).merge(connect::routes())));
    Ok(Demo { addresses, registry, _servers: servers })
}
