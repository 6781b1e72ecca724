//! Describes the shop's connectors as a Connect worker would. It accepts no changes.

use axum::Router;
use axum::extract::{Path, RawQuery};
use axum::http::StatusCode;
use axum::routing::{any, get};
use serde_json::{Value, json};

use super::Demo;

const WORKER: &str = "connect-1:8083";

impl Demo {
    pub fn connect_url(&self) -> String {
        format!("{}/connect", self.registry_url())
    }
}

fn describe(kind: &str, tasks: usize, config: Value) -> Value {
    let task = |id| json!({"id": id, "state": "RUNNING", "worker_id": WORKER});
    let tasks: Value = (0..tasks).map(task).collect();
    let status = json!({"connector": {"state": "RUNNING", "worker_id": WORKER}, "tasks": tasks, "type": kind});
    json!({"status": status, "info": {"config": config}})
}

fn connectors() -> Value {
    let source = json!({
        "name": "customers-cdc",
        "connector.class": "shop.connect.PostgresSource",
        "tasks.max": "1",
        "connection.url": "jdbc:postgresql://db:5432/shop?user=cdc&password=demo-only",
        "tables": "customers",
    });
    let sink = json!({
        "name": "order-mails",
        "connector.class": "shop.connect.MailSink",
        "tasks.max": "2",
        "topics": "orders",
        "consumer.override.group.id": "mailer",
        "smtp.host": "mail:587",
        "smtp.password": "demo-only",
    });
    json!({"customers-cdc": describe("source", 1, source), "order-mails": describe("sink", 2, sink)})
}

async fn list(RawQuery(query): RawQuery) -> String {
    let all = connectors();
    let names = || all.as_object().into_iter().flat_map(|all| all.keys().cloned()).collect::<Value>().to_string();
    if query.is_some() { all.to_string() } else { names() }
}

async fn part(Path((name, part)): Path<(String, String)>) -> (StatusCode, String) {
    let all = connectors();
    let found = match part.as_str() {
        "status" => all[&name]["status"].clone(),
        "config" => all[&name]["info"]["config"].clone(),
        "topics" => json!({&name: {"topics": ["customers"]}}),
        _ => Value::Null,
    };
    match found {
        Value::Null => (StatusCode::NOT_FOUND, json!({"message": "HTTP 404 Not Found"}).to_string()),
        found => (StatusCode::OK, found.to_string()),
    }
}

async fn refuse() -> (StatusCode, String) {
    (StatusCode::BAD_REQUEST, json!({"message": "The demo accepts no changes to connectors"}).to_string())
}

pub fn routes() -> Router {
    Router::new()
        .route("/connect/", get(async || json!({"version": "demo"}).to_string()))
        .route("/connect/connectors", get(list))
        .route("/connect/connectors/{name}/{part}", get(part).fallback(refuse))
        .route("/connect/connector-plugins/{class}/config", get(async || "[]"))
        .route("/connect/connector-plugins/{class}/config/validate", any(refuse))
}
