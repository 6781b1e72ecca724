//! The table of routes. The router, the check of parameters and the OpenAPI description all come from it.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::routing::get;

use super::reply::{ApiError, ApiResult};
use super::request::{ApiRequest, bad};
use super::route::ApiRoute;
use super::state::Server;
use super::{explain, history, metrics, openapi, questions, records, streams, tables, updates};
use crate::model::{ErrorCode, Problem};

pub fn all() -> Vec<ApiRoute> {
    let singles = vec![updates::route(), metrics::route(), openapi::route(all)];
    [
        tables::routes(),
        history::routes(),
        records::routes(),
        questions::routes(),
        explain::routes(),
        streams::routes(),
        singles,
    ]
    .into_iter()
    .flatten()
    .collect()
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
