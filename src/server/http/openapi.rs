//! The OpenAPI description, made from the table of routes.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::reply::{self, ApiResult, JSON};
use super::request::{Parameter, ParameterKind};
use super::route::ApiRoute;
use crate::engine::json::coverage::ErrorJson;

const DESCRIPTION: &str = "\
Read-only access to Apache Kafka. Tables come from klane's projection, and carry the headers `Klane-Complete` (false if \
a lane failed, so that rows may be missing or old) and `Klane-Age-Ms`. Null means not measured. Times are epoch \
milliseconds and sizes are bytes. For a stream, the schema is that of each line, or of each event's data.";

/// `all` gives every route, this one included.
pub fn route(all: fn() -> Vec<ApiRoute>) -> ApiRoute {
    ApiRoute::new("/api/openapi.json", "openapi", "This description", move |_| describe(all()))
        .giving::<Map<String, Value>>()
}

async fn describe(routes: Vec<ApiRoute>) -> ApiResult {
    let settings = SchemaSettings::draft2020_12().for_serialize().with(|settings| settings.inline_subschemas = true);
    let mut shapes = settings.into_generator();
    let paths: Map<String, Value> =
        routes.iter().map(|route| (route.path.clone(), json!({"get": operation(route, &mut shapes)}))).collect();
    let refusal =
        json!({"description": "A refusal", "content": {JSON: {"schema": shapes.subschema_for::<ErrorJson>()}}});
    reply::json(&json!({
        "openapi": "3.1.0",
        "info": {"title": "klane", "version": env!("CARGO_PKG_VERSION"), "description": DESCRIPTION},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "responses": {"Refusal": refusal},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }))
}

fn operation(route: &ApiRoute, shapes: &mut SchemaGenerator) -> Value {
    let parts = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let parts = parts.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
    json!({
        "operationId": route.id,
        "summary": route.summary,
        "parameters": Vec::from_iter(parts.chain(route.parameters.iter().map(parameter))),
        "responses": {
            "200": {"description": route.summary, "content": {route.content_type: {"schema": shape(route, shapes)}}},
            "default": {"$ref": "#/components/responses/Refusal"},
        },
    })
}

fn shape(route: &ApiRoute, shapes: &mut SchemaGenerator) -> Value {
    let mut shape = (route.shape)(shapes).to_value();
    for (name, added) in route.added_members.as_object().into_iter().flatten() {
        let member = &mut shape["properties"][name];
        let object = if member["type"] == "array" { &mut member["items"] } else { member };
        for (name, description) in added.as_object().into_iter().flatten() {
            object["properties"][name] = description.clone();
        }
    }
    shape
}

fn parameter(&Parameter { name, kind, meaning }: &Parameter) -> Value {
    let schema = match kind {
        ParameterKind::Text | ParameterKind::RequiredText => json!({"type": "string"}),
        ParameterKind::Flag => json!({"type": "boolean", "default": false}),
        ParameterKind::Number { least, most, default } => {
            json!({"type": "integer", "minimum": least, "maximum": most, "default": default})
        }
        ParameterKind::List => json!({"type": "array", "items": {"type": "string"}}),
    };
    let required = matches!(kind, ParameterKind::RequiredText);
    json!({"name": name, "in": "query", "required": required, "description": meaning, "schema": schema})
}
