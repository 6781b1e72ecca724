//! Turns an Avro schema into the table that the decoder walks.
//!
//! Only what shapes the bytes is checked. Registries hold many schemas with a wrong default or a hyphen in a name,
//! which a validating parser refuses though their records read perfectly well.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use serde_json::{Map, Value};

use super::logical::{customary_type, is_variable_decimal, standard_type, whole_number};
use crate::payload::output::JsonKey;

/// Whether a value states its own length, or the schema fixes it.
#[derive(Clone, Copy, Debug)]
pub enum DecimalSize {
    /// By a number before the bytes.
    Declared,
    Fixed(u64),
}

/// An Avro type, with its logical type applied.
#[derive(Debug)]
pub enum AvroType {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    String,
    Bytes(DecimalSize),
    Decimal {
        size: DecimalSize,
        scale: i64,
        precision: Option<u32>,
    },
    BigDecimal,
    /// Debezium's record of a scale and an unscaled value.
    VariableDecimal,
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
    Enum(Vec<JsonKey>),
    Array(Box<AvroType>),
    Map(Box<AvroType>),
    Union(Vec<AvroType>),
    Record(Vec<AvroField>),
    /// A place among the named types.
    Named(usize),
}

/// One field of an Avro record.
#[derive(Debug)]
pub struct AvroField {
    pub name: JsonKey,
    pub kind: AvroType,
    /// As JSON. Only writing needs it.
    pub default: Option<String>,
}

/// An Avro schema, ready for decoding.
#[derive(Debug)]
pub struct AvroSchema {
    pub root: AvroType,
    pub named: Vec<AvroType>,
    /// The full name of each of `named`.
    pub names: Vec<String>,
    /// The same for schemas that say the same, however they are spelt or split into references.
    pub content: String,
    /// A record has two fields of one name, or an enum two such symbols.
    pub(super) repeats_a_name: bool,
    pub customary_records: Vec<Vec<String>>,
    /// Worked out when it is first needed.
    pub(super) fingerprint: OnceLock<Option<u64>>,
}

impl AvroSchema {
    /// `others` may define the names that `root` uses, in any order. The first definition of a name holds.
    pub fn new(root: &Value, others: &[Value]) -> Result<Self, String> {
        let mut table = SchemaParser::default();
        std::iter::once(root).chain(others).for_each(|schema| table.find_definitions(schema, ""));
        let source = root;
        let root = table.compile(root, "")?;
        table.note_customary(Vec::new);
        let mut named = Vec::new();
        // Compiling one name may add more to the list.
        while let Some(name) = table.used.get(named.len()).cloned() {
            let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
            named.push(table.define(table.definitions[&name], namespace).map_err(|cause| format!("{name}: {cause}"))?);
        }
        let mut content = table.normalize(source, "", false).to_string();
        for name in &table.used {
            let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
            let definition = Value::Object(table.definitions[name].clone());
            content.extend([name, &table.normalize(&definition, namespace, true).to_string()].map(String::as_str));
        }
        let repeats = |names: Vec<&str>| names.iter().collect::<HashSet<_>>().len() < names.len();
        let repeats_a_name = named.iter().any(|kind| match kind {
            AvroType::Record(fields) => repeats(fields.iter().map(|field| field.name.text()).collect()),
            AvroType::Enum(symbols) => repeats(symbols.iter().map(JsonKey::text).collect()),
            _ => false,
        });
        let SchemaParser { used: names, customary_records, .. } = table;
        Ok(Self { root, named, names, content, repeats_a_name, customary_records, fingerprint: OnceLock::new() })
    }

    /// The names of the fields whose record is shown as one number.
    pub fn merged_fields(&self) -> Vec<String> {
        let fields =
            self.named.iter().flat_map(|kind| if let AvroType::Record(fields) = kind { &fields[..] } else { &[] });
        fields.filter(|field| self.is_merged(&field.kind)).map(|field| field.name.text().to_owned()).collect()
    }

    fn is_merged(&self, kind: &AvroType) -> bool {
        match self.resolve(kind) {
            AvroType::Union(branches) => branches.iter().any(|branch| self.is_merged(branch)),
            AvroType::Array(item) | AvroType::Map(item) => self.is_merged(item),
            kind => matches!(kind, AvroType::VariableDecimal),
        }
    }

    #[inline]
    pub fn resolve<'a>(&'a self, kind: &'a AvroType) -> &'a AvroType {
        if let AvroType::Named(place) = kind { &self.named[*place] } else { kind }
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
struct SchemaParser<'a> {
    definitions: HashMap<String, &'a Map<String, Value>>,
    used: Vec<String>,
    places: HashMap<String, usize>,
    /// One has been met that is not yet noted among the records.
    has_customary_type: bool,
    customary_records: Vec<Vec<String>>,
}

impl<'a> SchemaParser<'a> {
    fn find_definitions(&mut self, schema: &'a Value, enclosing: &str) {
        match schema {
            Value::Array(members) => members.iter().for_each(|member| self.find_definitions(member, enclosing)),
            Value::Object(object) => {
                let name = defined_name(schema, enclosing);
                let namespace = name
                    .as_ref()
                    .map_or(enclosing, |name| name.rsplit_once('.').map_or("", |(namespace, _)| namespace));
                if let Some(name) = &name {
                    self.definitions.entry(name.clone()).or_insert(object);
                }
                let inner = ["type", "items", "values", "fields"].into_iter().filter_map(|key| object.get(key));
                inner.for_each(|inner| self.find_definitions(inner, namespace));
            }
            _ => {}
        }
    }

    fn compile(&mut self, schema: &Value, namespace: &str) -> Result<AvroType, String> {
        if let Some(name) = defined_name(schema, namespace) {
            return self.refer(&name, "");
        }
        let inner = |key: &str| schema.get(key).ok_or_else(|| format!("a type has no \"{key}\""));
        Ok(match schema {
            Value::String(name) => return primitive(name).map_or_else(|| self.refer(name, namespace), Ok),
            Value::Array(branches) => {
                let branches: Vec<_> =
                    branches.iter().map(|branch| self.compile(branch, namespace)).collect::<Result<_, _>>()?;
                if branches.iter().any(|branch| matches!(branch, AvroType::Union(_))) {
                    return Err("a union lies directly in another".into());
                }
                AvroType::Union(branches)
            }
            Value::Object(object) => match inner("type")?.as_str() {
                Some("array") => AvroType::Array(self.compile(inner("items")?, namespace)?.into()),
                Some("map") => AvroType::Map(self.compile(inner("values")?, namespace)?.into()),
                Some("record" | "error" | "enum" | "fixed") => return Err("a named type has no \"name\"".into()),
                _ => {
                    let base = self.compile(inner("type")?, namespace)?;
                    self.logical(base, object)
                }
            },
            _ => return Err("a type must be a name, a list or an object".into()),
        })
    }

    fn logical(&mut self, base: AvroType, attributes: &Map<String, Value>) -> AvroType {
        let customary = || customary_type(&base, attributes).inspect(|_| self.has_customary_type = true);
        standard_type(&base, attributes).or_else(customary).unwrap_or(base)
    }

    fn note_customary(&mut self, field_names: impl FnOnce() -> Vec<String>) {
        if std::mem::take(&mut self.has_customary_type) {
            self.customary_records.push(field_names());
        }
    }

    /// With full names in place of inner definitions, and without what says nothing of a record that was written.
    fn normalize(&self, schema: &Value, namespace: &str, is_definition: bool) -> Value {
        const LEFT_OUT: [&str; 5] = ["doc", "aliases", "default", "order", "namespace"];
        let members = |object: &Map<String, Value>, is_field: bool| {
            let kept =
                object.iter().filter(|(key, _)| !LEFT_OUT.contains(&key.as_str()) && (is_field || *key != "name"));
            let members = kept.map(|(key, value)| match key.as_str() {
                "type" | "items" | "values" => (key.clone(), self.normalize(value, namespace, false)),
                _ => (key.clone(), value.clone()),
            });
            Value::Object(members.collect())
        };
        let mut normal = match (schema, defined_name(schema, namespace)) {
            (_, Some(name)) if !is_definition => name.into(),
            (Value::String(name), _) if primitive(name).is_none() => {
                self.full_name(name, namespace).unwrap_or_else(|| name.clone()).into()
            }
            (Value::Array(branches), _) => {
                branches.iter().map(|branch| self.normalize(branch, namespace, false)).collect()
            }
            (Value::Object(object), _) if object.len() == 1 => self.normalize(&schema["type"], namespace, false),
            (Value::Object(object), _) => members(object, false),
            _ => schema.clone(),
        };
        for field in normal.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten() {
            *field = field.as_object().map_or(Value::Null, |field| members(field, true));
        }
        normal.sort_all_objects();
        normal
    }

    fn full_name(&self, name: &str, namespace: &str) -> Option<String> {
        [qualify(name, namespace), name.to_owned()].into_iter().find(|name| self.definitions.contains_key(name))
    }

    fn refer(&mut self, name: &str, namespace: &str) -> Result<AvroType, String> {
        let undefined = || format!("the type {} is not defined", qualify(name, namespace));
        let name = self.full_name(name, namespace).ok_or_else(undefined)?;
        let place = *self.places.entry(name.clone()).or_insert(self.used.len());
        if place == self.used.len() {
            self.used.push(name);
        }
        Ok(AvroType::Named(place))
    }

    fn define(&mut self, object: &Map<String, Value>, namespace: &str) -> Result<AvroType, String> {
        let list = |key: &str| object.get(key).and_then(Value::as_array).ok_or(format!("it has no list of \"{key}\""));
        let name = |name: Option<&Value>| name.and_then(Value::as_str).map(JsonKey::new).ok_or("a name is missing");
        Ok(match object.get("type").and_then(Value::as_str) {
            Some("enum") => {
                AvroType::Enum(list("symbols")?.iter().map(|symbol| name(Some(symbol))).collect::<Result<_, _>>()?)
            }
            Some("fixed") => {
                let size = object.get("size").and_then(whole_number).and_then(|size| size.try_into().ok());
                let size = DecimalSize::Fixed(size.ok_or("it has no \"size\"")?);
                let fixed = self.logical(AvroType::Bytes(size), object);
                self.note_customary(Vec::new);
                fixed
            }
            _ => {
                let mut fields = Vec::new();
                for field in list("fields")? {
                    let kind = field.get("type").ok_or("a field has no \"type\"")?;
                    let name = name(field.get("name"))?;
                    let default = field.get("default").map(Value::to_string);
                    fields.push(AvroField { name, kind: self.compile(kind, namespace)?, default });
                }
                self.note_customary(|| fields.iter().map(|field| field.name.text().to_owned()).collect());
                if is_variable_decimal(object, &fields) { AvroType::VariableDecimal } else { AvroType::Record(fields) }
            }
        })
    }
}

fn primitive(name: &str) -> Option<AvroType> {
    Some(match name {
        "null" => AvroType::Null,
        "boolean" => AvroType::Boolean,
        "int" => AvroType::Int,
        "long" => AvroType::Long,
        "float" => AvroType::Float,
        "double" => AvroType::Double,
        "string" => AvroType::String,
        "bytes" => AvroType::Bytes(DecimalSize::Declared),
        _ => return None,
    })
}
