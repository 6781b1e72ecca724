//! The table of routes. The router, the check of parameters and the OpenAPI description all come from it.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::routing::get;
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::reply::{ApiError, ApiResult, JSON};
use super::request::{ApiRequest, Parameter, bad};
use super::{Server, history, metrics, openapi, records, streams, tables, updates};
use crate::model::ErrorCode;
use crate::model::Problem;

const OF_CLUSTER: &str = "/api/clusters/{cluster}";

pub struct ApiRoute {
    pub path: String,
    pub id: &'static str,
    pub summary: &'static str,
    pub parameters: Vec<Parameter>,
    pub content_type: &'static str,
    /// Of the body, or of each line or event in a stream.
    pub shape: fn(&mut SchemaGenerator) -> Schema,
    work: Box<dyn Fn(ApiRequest) -> BoxFuture<'static, ApiResult> + Send + Sync>,
}

impl ApiRoute {
    pub fn new<Working>(path: &str, id: &'static str, summary: &'static str, work: fn(ApiRequest) -> Working) -> Self
    where
        Working: Future<Output = ApiResult> + Send + 'static,
    {
        let shape = SchemaGenerator::subschema_for::<String>;
        let work = Box::new(move |call| Box::pin(work(call)) as _);
        Self { path: path.to_owned(), id, summary, parameters: Vec::new(), content_type: JSON, shape, work }
    }

    pub fn of_cluster<Working>(
        path: &str,
        id: &'static str,
        summary: &'static str,
        work: fn(ApiRequest) -> Working,
    ) -> Self
    where
        Working: Future<Output = ApiResult> + Send + 'static,
    {
        Self::new(&format!("{OF_CLUSTER}{path}"), id, summary, work)
    }

    pub fn taking(mut self, parameters: &[Parameter]) -> Self {
        self.parameters.extend(parameters);
        self
    }

    pub fn giving<Shape: JsonSchema>(self) -> Self {
        Self { shape: SchemaGenerator::subschema_for::<Shape>, ..self }
    }

    pub fn sent_as(self, content_type: &'static str) -> Self {
        Self { content_type, ..self }
    }
}

pub fn all() -> Vec<ApiRoute> {
    let singles = vec![updates::route(), metrics::route(), openapi::route()];
    [tables::routes(), history::routes(), records::routes(), streams::routes(), singles].into_iter().flatten().collect()
}

type Parts = Result<Path<HashMap<String, String>>, PathRejection>;
type Given = Result<Query<Vec<(String, String)>>, QueryRejection>;

pub fn router(server: Arc<Server>) -> Router {
    let add = |router: Router, route: ApiRoute| {
        let path = route.path.clone();
        let route = Arc::new(route);
        let server = server.clone();
        let handler = move |parts: Parts, given: Given| async move {
            answer(server, &route, parts, given).await.map_err(ApiError)
        };
        router.route(&path, get(handler))
    };
    let lost = async || {
        ApiError(Problem::new(
            ErrorCode::NotFound,
            "there is no such route",
            "Start at /api/clusters, or /api/openapi.json.",
        ))
    };
    all().into_iter().fold(Router::new(), add).fallback(lost)
}

async fn answer(server: Arc<Server>, route: &ApiRoute, parts: Parts, given: Given) -> ApiResult {
    let Path(parts) = parts.map_err(|rejection| bad(rejection.body_text()))?;
    let Query(given) = given.map_err(|rejection| bad(rejection.body_text()))?;
    (route.work)(ApiRequest::new(server, parts, given, &route.parameters)?).await
}
