//! What a route declares about itself.

use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value;

use super::reply::{ApiResult, JSON};
use super::request::{ApiRequest, Parameter};

pub const OF_CLUSTER: &str = "/api/clusters/{cluster}";

/// A path, its handler, and what the OpenAPI description says of it.
pub struct ApiRoute {
    pub path: String,
    pub id: &'static str,
    pub summary: &'static str,
    pub parameters: Vec<Parameter>,
    pub content_type: &'static str,
    /// Of the body, or of each line or event in a stream.
    pub shape: fn(&mut SchemaGenerator) -> Schema,
    /// For a member of the answer, what it or each of its items has beyond that shape.
    pub added_members: Value,
    pub work: Box<dyn Fn(ApiRequest) -> BoxFuture<'static, ApiResult> + Send + Sync>,
}

impl ApiRoute {
    pub fn new<Working>(
        path: &str,
        id: &'static str,
        summary: &'static str,
        work: impl Fn(ApiRequest) -> Working + Send + Sync + 'static,
    ) -> Self
    where
        Working: Future<Output = ApiResult> + Send + 'static,
    {
        let shape = SchemaGenerator::subschema_for::<String>;
        let work = Box::new(move |call| Box::pin(work(call)) as _);
        Self {
            path: path.to_owned(),
            id,
            summary,
            parameters: Vec::new(),
            content_type: JSON,
            shape,
            added_members: Value::Null,
            work,
        }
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

    pub fn adding(self, added_members: Value) -> Self {
        Self { added_members, ..self }
    }

    pub fn sent_as(self, content_type: &'static str) -> Self {
        Self { content_type, ..self }
    }
}
