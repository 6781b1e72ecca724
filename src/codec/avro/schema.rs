//! Turns an Avro schema into the table that the decoder walks.
//!
//! Only what shapes the bytes is checked. Registries hold many schemas with a wrong default or a hyphen in a name,
//! which a validating parser refuses though their records read perfectly well.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::codec::output::{MAX_DECIMAL_SCALE, Name};

#[derive(Clone, Copy, Debug)]
pub(super) enum Size {
    /// By a number before the bytes.
    Declared,
    Fixed(u64),
}

#[derive(Debug)]
pub(super) enum Type {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    String,
    Bytes(Size),
    Decimal {
        size: Size,
        scale: i64,
    },
    BigDecimal,
    Uuid,
    Date,
    TimeOfDay {
        places: u32,
    },
    Timestamp {
        places: u32,
        zone: &'static [u8],
    },
    Duration,
    Enum(Vec<Name>),
    Array(Box<Type>),
    Map(Box<Type>),
    Union(Vec<Type>),
    Record(Vec<(Name, Type)>),
    /// A place among the named types.
    Named(usize),
}

#[derive(Debug)]
pub struct AvroSchema {
    pub(super) root: Type,
    pub(super) named: Vec<Type>,
}

impl AvroSchema {
    /// `others` may define the names that `root` uses, in any order. The first definition of a name holds.
    pub fn new(root: &Value, others: &[Value]) -> Result<Self, String> {
        let mut table = Table::default();
        std::iter::once(root).chain(others).for_each(|schema| table.find_definitions(schema, ""));
        let root = table.compile(root, "")?;
        let mut named = Vec::new();
        // Compiling one name may add more to the list.
        while let Some(name) = table.used.get(named.len()).cloned() {
            let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
            named.push(table.define(table.definitions[&name], namespace).map_err(|cause| format!("{name}: {cause}"))?);
        }
        Ok(Self { root, named })
    }
}

/// The full name of the record, enum or fixed that `schema` defines.
pub fn defined_name(schema: &Value, enclosing: &str) -> Option<String> {
    if !matches!(schema.get("type")?.as_str()?, "record" | "error" | "enum" | "fixed") {
        return None;
    }
    let namespace = schema.get("namespace").and_then(Value::as_str).unwrap_or(enclosing);
    Some(qualify(schema.get("name")?.as_str()?, namespace))
}

fn qualify(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.trim_start_matches('.').to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

/// Its recursion follows the JSON, whose parser stops at 128 levels.
#[derive(Default)]
struct Table<'a> {
    definitions: HashMap<String, &'a Map<String, Value>>,
    used: Vec<String>,
    places: HashMap<String, usize>,
}

impl<'a> Table<'a> {
    fn find_definitions(&mut self, schema: &'a Value, enclosing: &str) {
        match schema {
            Value::Array(members) => members.iter().for_each(|member| self.find_definitions(member, enclosing)),
            Value::Object(object) => {
                let name = defined_name(schema, enclosing);
                let namespace = name.as_ref().map_or(enclosing, |name| name.rsplit_once('.').map_or("", |it| it.0));
                if let Some(name) = &name {
                    self.definitions.entry(name.clone()).or_insert(object);
                }
                let inner = ["type", "items", "values", "fields"].into_iter().filter_map(|key| object.get(key));
                inner.for_each(|inner| self.find_definitions(inner, namespace));
            }
            _ => {}
        }
    }

    fn compile(&mut self, schema: &Value, namespace: &str) -> Result<Type, String> {
        if let Some(name) = defined_name(schema, namespace) {
            return self.refer(&name, "");
        }
        let inner = |key: &str| schema.get(key).ok_or_else(|| format!("a type has no \"{key}\""));
        Ok(match schema {
            Value::String(name) => return primitive(name).map_or_else(|| self.refer(name, namespace), Ok),
            Value::Array(branches) => {
                let branches: Vec<_> =
                    branches.iter().map(|branch| self.compile(branch, namespace)).collect::<Result<_, _>>()?;
                if branches.iter().any(|branch| matches!(branch, Type::Union(_))) {
                    return Err("a union lies directly in another".into());
                }
                Type::Union(branches)
            }
            Value::Object(object) => match inner("type")?.as_str() {
                Some("array") => Type::Array(self.compile(inner("items")?, namespace)?.into()),
                Some("map") => Type::Map(self.compile(inner("values")?, namespace)?.into()),
                Some("record" | "error" | "enum" | "fixed") => return Err("a named type has no \"name\"".into()),
                _ => logical(self.compile(inner("type")?, namespace)?, object),
            },
            _ => return Err("a type must be a name, a list or an object".into()),
        })
    }

    fn refer(&mut self, name: &str, namespace: &str) -> Result<Type, String> {
        let spellings = [qualify(name, namespace), name.to_owned()];
        let Some(name) = spellings.iter().find(|name| self.definitions.contains_key(*name)) else {
            return Err(format!("the type {} is not defined", spellings[0]));
        };
        let place = *self.places.entry(name.clone()).or_insert(self.used.len());
        if place == self.used.len() {
            self.used.push(name.clone());
        }
        Ok(Type::Named(place))
    }

    fn define(&mut self, object: &Map<String, Value>, namespace: &str) -> Result<Type, String> {
        let list = |key: &str| object.get(key).and_then(Value::as_array).ok_or(format!("it has no list of \"{key}\""));
        let name = |name: Option<&Value>| name.and_then(Value::as_str).map(Name::new).ok_or("a name is missing");
        Ok(match object.get("type").and_then(Value::as_str) {
            Some("enum") => Type::Enum(list("symbols")?.iter().map(|it| name(Some(it))).collect::<Result<_, _>>()?),
            Some("fixed") => {
                let size = object.get("size").and_then(Value::as_u64).ok_or("it has no \"size\"")?;
                logical(Type::Bytes(Size::Fixed(size)), object)
            }
            _ => {
                let mut fields = Vec::new();
                for field in list("fields")? {
                    let kind = field.get("type").ok_or("a field has no \"type\"")?;
                    fields.push((name(field.get("name"))?, self.compile(kind, namespace)?));
                }
                Type::Record(fields)
            }
        })
    }
}

fn primitive(name: &str) -> Option<Type> {
    Some(match name {
        "null" => Type::Null,
        "boolean" => Type::Boolean,
        "int" => Type::Int,
        "long" => Type::Long,
        "float" => Type::Float,
        "double" => Type::Double,
        "string" => Type::String,
        "bytes" => Type::Bytes(Size::Declared),
        _ => return None,
    })
}

/// A logical type that is unknown or does not fit its base is ignored, as the specification asks.
fn logical(base: Type, object: &Map<String, Value>) -> Type {
    let Some(name) = object.get("logicalType").and_then(Value::as_str) else { return base };
    let scale = object.get("scale").map_or(Some(0), |scale| scale.as_i64().or_else(|| scale.as_str()?.parse().ok()));
    let (zone, instant) = name.strip_prefix("local-").map_or((&b"Z"[..], name), |instant| (&[], instant));
    match (name, instant, &base, scale) {
        ("decimal", _, &Type::Bytes(size), Some(scale @ 0..=MAX_DECIMAL_SCALE)) => Type::Decimal { size, scale },
        ("big-decimal", _, Type::Bytes(Size::Declared), _) => Type::BigDecimal,
        ("uuid", _, Type::Bytes(Size::Fixed(16)), _) => Type::Uuid,
        ("duration", _, Type::Bytes(Size::Fixed(12)), _) => Type::Duration,
        ("date", _, Type::Int, _) => Type::Date,
        ("time-millis", _, Type::Int, _) => Type::TimeOfDay { places: 3 },
        ("time-micros", _, Type::Long, _) => Type::TimeOfDay { places: 6 },
        (_, "timestamp-millis", Type::Long, _) => Type::Timestamp { places: 3, zone },
        (_, "timestamp-micros", Type::Long, _) => Type::Timestamp { places: 6, zone },
        (_, "timestamp-nanos", Type::Long, _) => Type::Timestamp { places: 9, zone },
        _ => base,
    }
}
