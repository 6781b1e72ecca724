//! A sample of a JSON Schema. It keeps to types, formats and bounds, but cannot make text that matches a pattern.

use serde_json::{Map, Value};

use super::sample::{MOST_LENGTH, NIL_UUID, Walk, now, object, today};
use crate::payload::JsonSources;
use crate::payload::json::quote;

const MOST_ITEMS: u64 = 100;

pub(super) fn json_schema_sample((root, references): &JsonSources) -> String {
    Scope { document: root, references }.sample(root, &mut Walk::default())
}

/// What a `$ref` is resolved against.
#[derive(Clone, Copy)]
struct Scope<'a> {
    document: &'a Value,
    references: &'a [(String, Value)],
}

fn reference(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()
}

fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

impl<'a> Scope<'a> {
    fn resolve(self, reference: &str) -> Option<(Self, &'a Value)> {
        let (name, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let file = |path: &'_ str| path.rsplit('/').next().map(str::to_owned);
        let known = || self.references.iter();
        let document = match name {
            "" => self.document,
            _ => &known().find(|(own, _)| own == name).or_else(|| known().find(|(own, _)| file(own) == file(name)))?.1,
        };
        Some((Self { document, ..self }, document.pointer(pointer)?))
    }

    fn sample(self, schema: &Value, walk: &mut Walk) -> String {
        walk.value(reference(schema), |walk| {
            let given = [&schema["const"], &schema["default"], &schema["examples"][0], &schema["enum"][0]];
            if let Some(given) = given.into_iter().find(|given| !given.is_null()) {
                return given.to_string();
            }
            let mut parts = Vec::new();
            self.gather(schema, walk, &mut parts);
            let keyword = |name: &str| parts.iter().map(|(_, part)| &part[name]).find(|found| !found.is_null());
            if let Some(given) = keyword("const").or(keyword("enum").map(|values| &values[0])) {
                return given.to_string();
            }
            let types =
                keyword("type").map(|types| types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice));
            let mut names = types.unwrap_or_default().iter().filter_map(Value::as_str);
            match names.clone().find(|name| *name != "null").or(names.next()) {
                Some("string") => string(keyword("format").and_then(Value::as_str), keyword("minLength")),
                Some("integer" | "number") => number(&keyword),
                Some("boolean") => "false".to_owned(),
                Some("array") => array(&parts, keyword("minItems"), walk),
                Some("null") => "null".to_owned(),
                _ => properties(&parts, walk),
            }
        })
    }

    /// The schema with all that a value must also fit: what it refers to, its `allOf`, and one of its alternatives.
    fn gather<'s>(self, schema: &'s Value, walk: &Walk, parts: &mut Vec<(Self, &'s Value)>)
    where
        'a: 's,
    {
        const MOST_PARTS: usize = 64;
        if parts.len() == MOST_PARTS {
            return;
        }
        parts.push((self, schema));
        if let Some((scope, target)) = reference(schema).and_then(|reference| self.resolve(reference)) {
            scope.gather(target, walk, parts);
        }
        list(&schema["allOf"]).iter().for_each(|part| self.gather(part, walk, parts));
        for alternatives in [list(&schema["oneOf"]), list(&schema["anyOf"])] {
            let is_null = |schema: &&Value| schema["type"] == "null";
            let shown = alternatives.iter().find(|schema| !is_null(schema) && walk.has_room_for(reference(schema)));
            if let Some(chosen) = shown.or(alternatives.iter().find(is_null)).or(alternatives.first()) {
                self.gather(chosen, walk, parts);
            }
        }
    }
}

fn properties(parts: &[(Scope, &Value)], walk: &mut Walk) -> String {
    let is_required = |name: &str| parts.iter().flat_map(|(_, part)| list(&part["required"])).any(|own| own == name);
    let mut members: Vec<(&str, String)> = Vec::new();
    for (scope, part) in parts {
        for (name, schema) in part["properties"].as_object().into_iter().flat_map(Map::iter) {
            let is_wanted = is_required(name) || *schema != false && walk.has_room_for(reference(schema));
            if is_wanted && members.iter().all(|(own, _)| own != name) {
                members.push((name, scope.sample(schema, walk)));
            }
        }
    }
    object(members)
}

fn array(parts: &[(Scope, &Value)], least: Option<&Value>, walk: &mut Walk) -> String {
    let found = |name: &str| parts.iter().find_map(|(scope, part)| Some((*scope, part.get(name)?)));
    let Some((scope, items)) = found("prefixItems").or(found("items")) else { return "[]".to_owned() };
    let least = least.and_then(Value::as_u64).unwrap_or(0).min(MOST_ITEMS);
    let count = least.max(walk.has_room_for(reference(items)).into());
    let items: Vec<String> = match items.as_array() {
        Some(each) => each.iter().map(|item| scope.sample(item, walk)).collect(),
        None => (0..count).map(|_| scope.sample(items, walk)).collect(),
    };
    format!("[{}]", items.join(","))
}

fn string(format: Option<&str>, least: Option<&Value>) -> String {
    match format {
        Some("date-time") => now(),
        Some("date") => today(),
        Some("time") => quote("00:00:00Z"),
        Some("duration") => quote("PT0S"),
        Some("email" | "idn-email") => quote("name@example.com"),
        Some("hostname" | "idn-hostname") => quote("example.com"),
        Some("ipv4") => quote("192.0.2.1"),
        Some("ipv6") => quote("2001:db8::1"),
        Some("uri" | "iri") => quote("https://example.com/"),
        Some("uuid") => quote(NIL_UUID),
        _ => quote(&"x".repeat(least.and_then(Value::as_u64).unwrap_or(0).min(MOST_LENGTH) as usize)),
    }
}

/// Zero, or the nearest to it that the bounds allow.
fn number<'a>(keyword: &impl Fn(&str) -> Option<&'a Value>) -> String {
    let bound = |name: &str| keyword(name).and_then(Value::as_f64);
    // Draft 4 has a flag beside the bound, and later drafts a bound of its own.
    let exclusive = |name: &str, plain: &str| {
        bound(name).or(bound(plain).filter(|_| keyword(name).is_some_and(|flag| *flag == true)))
    };
    let above = exclusive("exclusiveMinimum", "minimum");
    let below = exclusive("exclusiveMaximum", "maximum");
    let step = bound("multipleOf").filter(|step| step.fract() == 0.0 && *step > 0.0).unwrap_or(1.0);
    let least = above.map(|above| (above / step).floor() + 1.0).or(bound("minimum").map(|least| (least / step).ceil()));
    let most = below.map(|below| (below / step).ceil() - 1.0).or(bound("maximum").map(|most| (most / step).floor()));
    let number = match (above.or(bound("minimum")), below.or(bound("maximum"))) {
        (Some(low), Some(high)) if least > most => low.midpoint(high),
        _ => 0_f64.max(least.unwrap_or(f64::MIN)).min(most.unwrap_or(f64::MAX)) * step,
    };
    // Adding zero turns -0 into 0.
    (number + 0.0).to_string()
}
