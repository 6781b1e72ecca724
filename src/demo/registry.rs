//! Serves the shop's schemas as a registry would: only the requests that klane sends.

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::shop::{RegisteredSchema, SCHEMAS};

const NO_SUBJECT: u32 = 40401;
const NO_VERSION: u32 = 40402;
const NO_SCHEMA: u32 = 40403;

type Response = (StatusCode, String);

pub async fn serve(listener: TcpListener, others: Router) {
    let routes = Router::new()
        .route("/subjects", get(subjects))
        .route("/subjects/{subject}/versions", get(versions))
        .route("/subjects/{subject}/versions/{version}", get(version))
        .route("/schemas", get(async || SCHEMAS.iter().map(describe).collect::<Value>().to_string()))
        .route("/schemas/ids/{id}", get(by_id));
    if let Err(error) = axum::serve(listener, routes.merge(super::metrics::routes()).merge(others)).await {
        tracing::warn!("the demo's registry stopped: {error}");
    }
}

async fn subjects() -> String {
    SCHEMAS.iter().filter(|schema| schema.version == 1).map(|schema| schema.subject).collect::<Value>().to_string()
}

async fn versions(Path(subject): Path<String>) -> Response {
    let numbers: Vec<_> =
        SCHEMAS.iter().filter(|schema| schema.subject == subject).map(|schema| schema.version).collect();
    answer((!numbers.is_empty()).then(|| numbers.into()), NO_SUBJECT)
}

async fn version(Path((subject, version)): Path<(String, String)>) -> Response {
    let is_meant = |schema: &&RegisteredSchema| {
        schema.subject == subject && (version == "latest" || version.parse() == Ok(schema.version))
    };
    answer(SCHEMAS.iter().rfind(is_meant).map(describe), NO_VERSION)
}

async fn by_id(Path(id): Path<u32>) -> Response {
    answer(SCHEMAS.iter().find(|schema| schema.id == id).map(describe), NO_SCHEMA)
}

fn answer(found: Option<Value>, error_code: u32) -> Response {
    match found {
        Some(body) => (StatusCode::OK, body.to_string()),
        None => (StatusCode::NOT_FOUND, json!({"error_code": error_code, "message": "Not found"}).to_string()),
    }
}

fn describe(RegisteredSchema { id, subject, version, kind, text, references }: &RegisteredSchema) -> Value {
    let reference = |schema: &RegisteredSchema| json!({"name": schema.subject, "subject": schema.subject, "version": schema.version});
    let references: Value = references.iter().map(reference).collect();
    json!({"id": id, "subject": subject, "version": version, "schemaType": kind, "schema": text, "references": references})
}
