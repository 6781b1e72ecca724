//! Checks JSON against the keywords of a JSON Schema that say what shape it has. Others, such as `format`, pass.

use std::collections::HashMap;

use serde_json::Value;

use super::JsonSources;
use super::scalars::integer;
use super::tree::{Budget, Json, Misfit, list};
use crate::model::number::Decimal;

pub struct JsonSchema {
    root: Value,
    references: HashMap<String, Value>,
}

impl JsonSchema {
    pub fn new((root, references): JsonSources) -> Result<Self, String> {
        let parse = |text: &str| serde_json::from_str(text).map_err(|error| format!("the schema is not JSON: {error}"));
        let references = references.into_iter().map(|(name, text)| Ok((name, parse(&text)?)));
        Ok(Self { root: parse(&root)?, references: references.collect::<Result<_, String>>()? })
    }

    pub fn check(&self, json: &Json) -> Result<(), Misfit> {
        let mut walk = Walk { schema: self, document: &self.root, budget: Budget::new() };
        let outcome = walk.value(&self.root, json);
        walk.budget.check().and(outcome)
    }
}

struct Walk<'a> {
    schema: &'a JsonSchema,
    /// What `#` refers to.
    document: &'a Value,
    budget: Budget,
}

impl<'a> Walk<'a> {
    fn value(&mut self, schema: &'a Value, json: &Json) -> Result<(), Misfit> {
        self.budget.enter()?;
        let outcome = own_keywords(schema, json)
            .and_then(|()| self.members(schema, json))
            .and_then(|()| self.others(schema, json));
        self.budget.leave();
        outcome
    }

    fn members(&mut self, schema: &'a Value, json: &Json) -> Result<(), Misfit> {
        match json {
            Json::Array(items) => items.iter().enumerate().try_for_each(|(place, item)| {
                let positional = list(schema, "prefixItems").get(place).or(list(schema, "items").get(place));
                let rest = if schema["items"].is_array() { &schema["additionalItems"] } else { &schema["items"] };
                self.value(positional.unwrap_or(rest), item).map_err(|misfit| misfit.within(place))
            }),
            Json::Object(members) => {
                for (name, member) in members {
                    let patterned = schema["patternProperties"].as_object().into_iter().flatten();
                    let patterned = patterned.filter(|(pattern, _)| matches(pattern, name)).map(|(_, schema)| schema);
                    let mut schemas: Vec<_> = schema["properties"].get(&**name).into_iter().chain(patterned).collect();
                    if schemas.is_empty() && schema["additionalProperties"] == false {
                        let known = schema["properties"].as_object().into_iter().flatten();
                        return Err(Misfit::unknown_field(name, known.map(|(name, _)| name.as_str())));
                    } else if schemas.is_empty() {
                        schemas.push(&schema["additionalProperties"]);
                    }
                    schemas
                        .into_iter()
                        .try_for_each(|it| self.value(it, member))
                        .map_err(|misfit| misfit.within(name))?;
                }
                let mut required = list(schema, "required").iter().filter_map(Value::as_str);
                required.find(|name| json.get(name).is_none()).map_or(Ok(()), |name| Err(Misfit::missing_field(name)))
            }
            _ => Ok(()),
        }
    }

    /// The keywords that apply other schemas to the same value.
    fn others(&mut self, schema: &'a Value, json: &Json) -> Result<(), Misfit> {
        if let Some(reference) = schema["$ref"].as_str() {
            let (name, pointer) = reference.split_once('#').unwrap_or((reference, ""));
            let is_own = name.is_empty() || self.document["$id"] == name;
            let document = if is_own { Some(self.document) } else { self.schema.references.get(name) };
            let Some((document, target)) = document.and_then(|it| Some((it, it.pointer(pointer)?))) else {
                return Err(Misfit::new(format!("the schema refers to {reference}, which klane cannot find")));
            };
            let outer = std::mem::replace(&mut self.document, document);
            let outcome = self.value(target, json);
            self.document = outer;
            outcome?;
        }
        list(schema, "allOf").iter().try_for_each(|part| self.value(part, json))?;
        for keyword in ["anyOf", "oneOf"] {
            let choices = list(schema, keyword);
            let misfits: Vec<Misfit> = choices.iter().filter_map(|choice| self.value(choice, json).err()).collect();
            match choices.len() - misfits.len() {
                0 => Misfit::deepest(misfits).map_or(Ok(()), Err)?,
                2.. if keyword == "oneOf" => return Err(Misfit::new("it fits more than one of the schema's choices")),
                _ => {}
            }
        }
        if schema.get("not").is_some_and(|not| self.value(not, json).is_ok()) {
            return Err(Misfit::new("the schema rules it out"));
        }
        match schema.get("if").map(|condition| self.value(condition, json).is_ok()) {
            Some(holds) => self.value(&schema[if holds { "then" } else { "else" }], json),
            None => Ok(()),
        }
    }
}

/// A pattern that uses look-around cannot be tested, and passes.
fn matches(pattern: &str, text: &str) -> bool {
    regex::Regex::new(pattern).map_or(true, |pattern| pattern.is_match(text))
}

fn own_keywords(schema: &Value, json: &Json) -> Result<(), Misfit> {
    let require = |holds: bool, what: &dyn Fn() -> String| if holds { Ok(()) } else { Err(json.expected(what())) };
    require(*schema != false, &|| "nothing".into())?;
    let kinds: Vec<&str> =
        schema["type"].as_str().into_iter().chain(list(schema, "type").iter().filter_map(Value::as_str)).collect();
    require(kinds.is_empty() || kinds.iter().any(|kind| is_of(kind, json)), &|| kinds.join(" or "))?;
    let allowed = schema.get("const").map_or(list(schema, "enum"), std::slice::from_ref);
    require(allowed.is_empty() || allowed.iter().any(|it| equals(it, json)), &|| {
        format!("one of {}", Value::from(allowed))
    })?;

    let (size, least, most) = match json {
        Json::Number(digits) => (digits.to_string(), "minimum", "maximum"),
        Json::String(text) => (text.chars().count().to_string(), "minLength", "maxLength"),
        Json::Array(items) => (items.len().to_string(), "minItems", "maxItems"),
        Json::Object(members) => (members.len().to_string(), "minProperties", "maxProperties"),
        Json::Null | Json::Bool(_) => return Ok(()),
    };
    let order = |key: &str| Some(Decimal::parse(&size)?.cmp(&Decimal::parse(&schema[key].as_number()?.to_string())?));
    let exclusive = |key| order(key).filter(|_| json.number().is_some());
    for (key, holds) in [
        (least, order(least).is_none_or(|it| it.is_ge())),
        (most, order(most).is_none_or(|it| it.is_le())),
        ("exclusiveMinimum", exclusive("exclusiveMinimum").is_none_or(|it| it.is_gt())),
        ("exclusiveMaximum", exclusive("exclusiveMaximum").is_none_or(|it| it.is_lt())),
        ("pattern", schema["pattern"].as_str().zip(json.string()).is_none_or(|(pattern, text)| matches(pattern, text))),
    ] {
        require(holds, &|| format!("a value within {key} {}", schema[key]))?;
    }
    Ok(())
}

fn is_of(kind: &str, json: &Json) -> bool {
    match json {
        Json::Null => kind == "null",
        Json::Bool(_) => kind == "boolean",
        Json::Number(digits) => kind == "number" || kind == "integer" && integer::<i128>(digits).is_some(),
        Json::String(_) => kind == "string",
        Json::Array(_) => kind == "array",
        Json::Object(_) => kind == "object",
    }
}

fn equals(value: &Value, json: &Json) -> bool {
    match (value, json) {
        (Value::Null, Json::Null) => true,
        (Value::Bool(left), Json::Bool(right)) => left == right,
        (Value::Number(left), Json::Number(right)) => Decimal::parse(&left.to_string()) == Decimal::parse(right),
        (Value::String(left), Json::String(right)) => left == right,
        (Value::Array(left), Json::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|it| equals(it.0, it.1))
        }
        (Value::Object(left), Json::Object(right)) => {
            left.len() == right.len()
                && right.iter().all(|(name, json)| left.get(&**name).is_some_and(|it| equals(it, json)))
        }
        _ => false,
    }
}
