//! JSON to Avro's binary encoding. It follows the schema's own JSON, which has the defaults that reading never needs.

use std::collections::HashMap;

use serde_json::Value;

use super::scalars::{base64, float, instant, integer, parse_uuid, put_zigzag, unscaled};
use super::tree::{Budget, Json, Misfit, list};
use crate::codec::avro::defined_name;

const NANOS_PER_DAY: i128 = 86_400_000_000_000;

pub struct Avro {
    root: Value,
    /// By full name.
    definitions: HashMap<String, Value>,
    is_plain_bytes: bool,
}

impl Avro {
    /// The first source is the schema, and the others may define its names.
    pub fn new(sources: &[Value], is_plain_bytes: bool) -> Self {
        let mut avro =
            Self { root: sources.first().cloned().unwrap_or_default(), definitions: HashMap::new(), is_plain_bytes };
        sources.iter().for_each(|source| avro.collect(source, ""));
        avro
    }

    fn collect(&mut self, schema: &Value, enclosing: &str) {
        let name = defined_name(schema, enclosing);
        if let Some(name) = &name {
            self.definitions.entry(name.clone()).or_insert_with(|| schema.clone());
        }
        let inner = ["type", "items", "values", "fields"].into_iter().filter_map(|key| schema.get(key));
        let namespace = name.as_deref().map_or(enclosing, namespace_of);
        inner.chain(schema.as_array().into_iter().flatten()).for_each(|inner| self.collect(inner, namespace));
    }

    /// The schema that a name or a wrapper stands for, and its own full name if it has one.
    fn resolve<'a>(&'a self, schema: &'a Value, namespace: &str) -> (&'a Value, Option<&'a str>) {
        let name = match schema {
            Value::String(name) if self.definitions.contains_key(&format!("{namespace}.{name}")) => {
                Some(format!("{namespace}.{name}"))
            }
            Value::String(name) => Some(name.trim_start_matches('.').to_owned()),
            _ => defined_name(schema, namespace),
        };
        match (name.and_then(|name| self.definitions.get_key_value(&name)), schema.get("type")) {
            (Some((name, definition)), _) => (definition, Some(name)),
            (None, Some(inner)) => match self.resolve(inner, namespace) {
                (Value::String(_), _) => (schema, None),
                wrapped => wrapped,
            },
            (None, None) => (schema, None),
        }
    }

    pub fn encode(&self, json: &Json, is_framed: bool, out: &mut Vec<u8>) -> Result<(), Misfit> {
        if self.is_plain_bytes && is_framed {
            return base64(json).map(|bytes| out.extend(bytes)).ok_or_else(|| json.expected("base64"));
        }
        let mut walk = Walk { avro: self, out, budget: Budget::new(), in_default: false };
        let outcome = walk.value(&self.root, "", json);
        walk.budget.check().and(outcome)
    }
}

fn namespace_of(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(namespace, _)| namespace)
}

fn kind_of(schema: &Value) -> &str {
    schema.get("type").unwrap_or(schema).as_str().unwrap_or("union")
}

struct Walk<'a> {
    avro: &'a Avro,
    out: &'a mut Vec<u8>,
    budget: Budget,
    /// A default writes bytes as the characters U+0000 to U+00FF.
    in_default: bool,
}

impl<'a> Walk<'a> {
    fn value(&mut self, schema: &'a Value, enclosing: &'a str, json: &Json) -> Result<(), Misfit> {
        self.budget.enter()?;
        let (schema, name) = self.avro.resolve(schema, enclosing);
        let namespace = name.map_or(enclosing, namespace_of);
        let outcome = match (kind_of(schema), json) {
            ("union", _) => self.union(schema.as_array().map_or(&[], Vec::as_slice), namespace, json),
            ("record" | "error", Json::Object(_)) => self.record(list(schema, "fields"), namespace, json),
            ("array", Json::Array(items)) => self.block(items, |walk, place, item| {
                walk.value(&schema["items"], namespace, item).map_err(|misfit| misfit.within(place))
            }),
            ("map", Json::Object(members)) => self.block(members, |walk, _, (key, item)| {
                walk.sized(key.as_bytes());
                walk.value(&schema["values"], namespace, item).map_err(|misfit| misfit.within(key))
            }),
            _ => self.leaf(schema, json).ok_or_else(|| json.expected(describe(schema))),
        };
        self.budget.leave();
        outcome
    }

    fn block<T>(
        &mut self,
        items: &[T],
        each: impl Fn(&mut Self, usize, &T) -> Result<(), Misfit>,
    ) -> Result<(), Misfit> {
        if !items.is_empty() {
            put_zigzag(self.out, items.len() as i64);
        }
        items.iter().enumerate().try_for_each(|(place, item)| each(self, place, item))?;
        self.out.push(0);
        Ok(())
    }

    fn record(&mut self, fields: &'a [Value], namespace: &'a str, json: &Json) -> Result<(), Misfit> {
        let names = || fields.iter().map(|field| field["name"].as_str().unwrap_or_default());
        if let Json::Object(members) = json
            && let Some((stray, _)) = members.iter().find(|(key, _)| names().all(|name| name != key))
        {
            return Err(Misfit::unknown_field(stray, names()));
        }
        for (field, name) in fields.iter().zip(names()) {
            let outcome = match (json.get(name), field.get("default")) {
                (Some(given), _) => self.value(&field["type"], namespace, given),
                (None, Some(default)) => {
                    let (text, outer) = (default.to_string(), std::mem::replace(&mut self.in_default, true));
                    let outcome = Json::parse(&text)
                        .map_err(Misfit::new)
                        .and_then(|it| self.value(&field["type"], namespace, &it));
                    self.in_default = outer;
                    outcome
                }
                (None, None) => {
                    self.value(&field["type"], namespace, &Json::Null).map_err(|_| Misfit::missing_field(name))?;
                    continue;
                }
            };
            outcome.map_err(|misfit| misfit.within(name))?;
        }
        Ok(())
    }

    /// The first branch that the value fits, or the one that it names as `{"type": value}`, which is Avro's own JSON.
    fn union(&mut self, branches: &'a [Value], namespace: &'a str, json: &Json) -> Result<(), Misfit> {
        let resolved: Vec<_> = branches.iter().map(|branch| self.avro.resolve(branch, namespace)).collect();
        let mut tries: Vec<(usize, &Json)> = (0..branches.len()).map(|place| (place, json)).collect();
        // Any short text is base64, and any number a float, so these must not take what fits another branch exactly.
        tries.sort_by_key(|&(place, _)| match kind_of(resolved[place].0) {
            _ if self.in_default => 0,
            "float" => 2,
            "double" | "bytes" | "fixed" | "map" => 1,
            _ => 0,
        });
        if let Json::Object(members) = json
            && let [(tag, inner)] = &members[..]
        {
            let named = resolved.iter().position(|(schema, name)| name.unwrap_or(kind_of(schema)) == tag);
            tries.extend(named.map(|place| (place, inner)));
        }
        let (start, mut misfits) = (self.out.len(), Vec::new());
        for (place, json) in tries {
            put_zigzag(self.out, place as i64);
            match self.value(&branches[place], namespace, json) {
                Ok(()) => return Ok(()),
                Err(misfit) => misfits.push(misfit),
            }
            self.out.truncate(start);
        }
        let kinds = || resolved.iter().map(|(schema, _)| describe(schema)).collect::<Vec<_>>().join(" or ");
        Err(Misfit::deepest(misfits).filter(|misfit| !misfit.path.is_empty()).unwrap_or_else(|| json.expected(kinds())))
    }

    fn sized(&mut self, bytes: &[u8]) {
        put_zigzag(self.out, bytes.len() as i64);
        self.out.extend(bytes);
    }

    fn leaf(&mut self, schema: &Value, json: &Json) -> Option<()> {
        let logical = schema.get("logicalType").and_then(Value::as_str).unwrap_or_default();
        match (kind_of(schema), json) {
            ("null", Json::Null) => {}
            ("boolean", Json::Bool(value)) => self.out.push((*value).into()),
            ("int", _) => put_zigzag(self.out, i32::try_from(whole(logical, json)?).ok()?.into()),
            ("long", _) => put_zigzag(self.out, whole(logical, json)?),
            ("float", _) => self.out.extend(float::<f32>(json)?.to_le_bytes()),
            ("double", _) => self.out.extend(float::<f64>(json)?.to_le_bytes()),
            ("string", Json::String(text)) => self.sized(text.as_bytes()),
            ("enum", Json::String(text)) => {
                put_zigzag(self.out, list(schema, "symbols").iter().position(|it| it == &**text)? as i64)
            }
            ("bytes", _) => {
                let bytes = self.bytes(schema, logical, json)?;
                self.sized(&bytes);
            }
            ("fixed", _) => {
                let (bytes, size) = (self.bytes(schema, logical, json)?, schema["size"].as_u64()? as usize);
                let room =
                    size.checked_sub(bytes.len()).filter(|&room| room == 0 || logical == "decimal" && room < 1024)?;
                self.out.extend(std::iter::repeat_n(if bytes.first() >= Some(&0x80) { 0xFF } else { 0 }, room));
                self.out.extend(bytes);
            }
            _ => return None,
        }
        Some(())
    }

    fn bytes(&self, schema: &Value, logical: &str, json: &Json) -> Option<Vec<u8>> {
        let setting = |key: &str| schema[key].as_i64().or_else(|| schema[key].as_str()?.parse().ok());
        match logical {
            _ if self.in_default => json.string()?.chars().map(|it| u8::try_from(it).ok()).collect(),
            "decimal" => {
                let (digits, scale) = (json.number().or(json.string())?, setting("scale").unwrap_or(0));
                let (bytes, _) = unscaled(digits, Some(scale))?;
                let limit = setting("precision").and_then(|precision| unscaled(&format!("1e{precision}"), Some(0)));
                let (size, _) = unscaled(digits.trim_start_matches('-'), Some(scale))?;
                limit.is_none_or(|(limit, _)| (size.len(), &size) < (limit.len(), &limit)).then_some(bytes)
            }
            "big-decimal" => {
                let ((digits, scale), mut bytes) = (unscaled(json.number().or(json.string())?, None)?, Vec::new());
                put_zigzag(&mut bytes, digits.len() as i64);
                bytes.extend(digits);
                put_zigzag(&mut bytes, scale);
                Some(bytes)
            }
            "uuid" => parse_uuid(json.string()?).map(Vec::from),
            "duration" => {
                let part = |name| integer(json.get(name)?.number()?).map(u32::to_le_bytes);
                Some([part("months")?, part("days")?, part("millis")?].concat())
            }
            _ => base64(json),
        }
    }
}

/// A number, or the date or time that one stands for.
fn whole(logical: &str, json: &Json) -> Option<i64> {
    let Json::String(text) = json else { return integer(json.number()?) };
    let (what, unit) = logical.trim_start_matches("local-").split_once('-').unwrap_or((logical, ""));
    let unit =
        [("millis", 1_000_000), ("micros", 1000), ("nanos", 1)].into_iter().find(|it| it.0 == unit).map(|it| it.1);
    match what {
        "date" => instant(text, NANOS_PER_DAY),
        "time" => instant(&format!("1970-01-01T{text}"), unit?),
        "timestamp" => instant(text, unit?),
        _ => None,
    }
}

fn describe(schema: &Value) -> String {
    match (kind_of(schema), schema.get("logicalType").and_then(Value::as_str)) {
        (_, Some("decimal")) => {
            format!("a decimal of {} digits with {} places", schema["precision"], schema["scale"].as_i64().unwrap_or(0))
        }
        (_, Some(logical)) => logical.to_owned(),
        ("enum", _) => format!(
            "one of {}",
            list(schema, "symbols").iter().filter_map(Value::as_str).take(20).collect::<Vec<_>>().join(", ")
        ),
        ("fixed", _) => format!("{} bytes in base64", schema["size"]),
        ("bytes", _) => "base64".to_owned(),
        ("record" | "error" | "map", _) => "an object".to_owned(),
        (kind, _) => kind.to_owned(),
    }
}
