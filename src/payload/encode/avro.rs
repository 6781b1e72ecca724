//! JSON to Avro's binary encoding.

use std::collections::HashMap;
use std::fmt::Write;

use super::scalars::{base64, double, float, integer, parse_uuid, time_units, unscaled};
use super::tree::{EncodeError, JsonTree, StepBudget};
use super::{BranchTypes, Framing};
use crate::model::varint;
use crate::payload::avro::{AvroField, AvroSchema, AvroType, DecimalSize};
use crate::payload::exact::pointer_part;
use crate::payload::logical::TimeType;

/// Of the bytes that only extend a fixed decimal's sign.
const MOST_PADDING: usize = 1024;

pub fn encode(
    schema: &AvroSchema,
    json: &JsonTree,
    types: &BranchTypes,
    framing: Framing,
    out: &mut Vec<u8>,
) -> Result<(), EncodeError> {
    if schema.is_plain_bytes() && framing != Framing::None {
        return base64(json).map(|bytes| out.extend(bytes)).ok_or_else(|| json.expected("base64"));
    }
    let types = types.iter().map(|(path, name)| (path.as_str(), name.as_str())).collect();
    let mut walk =
        AvroEncoder { schema, out, types, path: String::new(), budget: StepBudget::new(), in_default: false };
    let outcome = walk.value(&schema.root, json);
    walk.budget.check().and(outcome)
}

struct AvroEncoder<'a> {
    schema: &'a AvroSchema,
    out: &'a mut Vec<u8>,
    types: HashMap<&'a str, &'a str>,
    /// Where the walk is, as a JSON pointer. It is kept only if there are types to look up.
    path: String,
    budget: StepBudget,
    /// A default writes bytes as the characters U+0000 to U+00FF.
    in_default: bool,
}

impl AvroEncoder<'_> {
    fn value(&mut self, kind: &AvroType, json: &JsonTree) -> Result<(), EncodeError> {
        self.budget.enter()?;
        let outcome = match (self.schema.resolve(kind), json) {
            (AvroType::Union(branches), _) => self.union(branches, json),
            (AvroType::Record(fields), JsonTree::Object(members)) => {
                let names = || fields.iter().map(|field| field.name.text());
                match members.iter().find(|(key, _)| names().all(|name| name != key)) {
                    Some((stray, _)) => Err(EncodeError::unknown_field(stray, names())),
                    None => fields.iter().try_for_each(|field| self.field(field, json)),
                }
            }
            (AvroType::Array(kind), JsonTree::Array(items)) => {
                self.block(items, |walk, place, item| walk.member(itoa::Buffer::new().format(place), kind, item))
            }
            (AvroType::Map(kind), JsonTree::Object(members)) => self.block(members, |walk, _, (key, item)| {
                walk.sized(key.as_bytes());
                walk.member(key, kind, item)
            }),
            (kind, _) => self.leaf(kind, json).ok_or_else(|| json.expected(self.describe(kind))),
        };
        self.budget.leave();
        outcome
    }

    fn member(&mut self, name: &str, kind: &AvroType, json: &JsonTree) -> Result<(), EncodeError> {
        let length = self.path.len();
        if !self.types.is_empty() {
            let _ = write!(self.path, "/{}", pointer_part(name));
        }
        let outcome = self.value(kind, json);
        self.path.truncate(length);
        outcome.map_err(|error| error.within(name))
    }

    fn block<T>(
        &mut self,
        items: &[T],
        each: impl Fn(&mut Self, usize, &T) -> Result<(), EncodeError>,
    ) -> Result<(), EncodeError> {
        if !items.is_empty() {
            varint::write_signed(self.out, items.len() as i64);
        }
        items.iter().enumerate().try_for_each(|(place, item)| each(self, place, item))?;
        self.out.push(0);
        Ok(())
    }

    fn field(&mut self, AvroField { name, kind, default }: &AvroField, record: &JsonTree) -> Result<(), EncodeError> {
        let name = name.text();
        match (record.get(name), default) {
            (Some(given), _) => self.member(name, kind, given),
            (None, Some(default)) => {
                let outer = std::mem::replace(&mut self.in_default, true);
                let outcome = JsonTree::parse(default)
                    .map_err(EncodeError::new)
                    .and_then(|default| self.member(name, kind, &default));
                self.in_default = outer;
                outcome
            }
            (None, None) => self.member(name, kind, &JsonTree::Null).map_err(|_| EncodeError::missing_field(name)),
        }
    }

    /// The branch that the types name, or else the one that fits, or else the one named as `{"type": value}`, which
    /// is Avro's own JSON.
    fn union(&mut self, branches: &[AvroType], json: &JsonTree) -> Result<(), EncodeError> {
        let schema = self.schema;
        let mut places: Vec<usize> = (0..branches.len()).collect();
        places.retain(|&place| schema.classes(&branches[place]).contains(&json.class()));
        if !self.in_default {
            places.sort_by_key(|&place| schema.rank(&branches[place]));
        }
        let named = self.types.get(self.path.as_str()).copied().filter(|_| !self.in_default);
        if let Some(name) = named {
            let unknown = || EncodeError::new(format!("its type is given as {name}, which the union lacks"));
            let place = schema.branch_named(branches, name).ok_or_else(unknown)?;
            // An edit may have made it another kind of value, such as null.
            places = if places.contains(&place) { vec![place] } else { places };
        }

        let start = self.out.len();
        let mut errors = Vec::new();
        for (tried, &place) in places.iter().enumerate() {
            match self.branch(branches, place, json) {
                Ok(()) if self.in_default => return Ok(()),
                Ok(()) => return self.choose(branches, &places[tried..], json, start),
                Err(error) => errors.push(error),
            }
        }
        if let JsonTree::Object(members) = json
            && let [(tag, inner)] = &members[..]
            && let Some(place) = schema.branch_named(branches, tag)
        {
            return self.branch(branches, place, inner);
        }
        let kinds = || match named {
            Some(name) => format!("{name}, as its types say"),
            None => branches.iter().map(|kind| self.describe(schema.resolve(kind))).collect::<Vec<_>>().join(" or "),
        };
        Err(EncodeError::deepest(errors)
            .filter(|error| !error.path.is_empty())
            .unwrap_or_else(|| json.expected(kinds())))
    }

    /// Writes nothing if it does not fit.
    fn branch(&mut self, branches: &[AvroType], place: usize, json: &JsonTree) -> Result<(), EncodeError> {
        let start = self.out.len();
        varint::write_signed(self.out, place as i64);
        self.value(&branches[place], json).inspect_err(|_| self.out.truncate(start))
    }

    /// The first of `places` has been written from `start`. A named type means something of its own, so between
    /// several that fit only having exactly the given fields decides.
    fn choose(
        &mut self,
        branches: &[AvroType],
        places: &[usize],
        json: &JsonTree,
        start: usize,
    ) -> Result<(), EncodeError> {
        let schema = self.schema;
        let is_rival = |&place: &usize| {
            matches!((&branches[places[0]], &branches[place]), (AvroType::Named(_), AvroType::Named(_)))
                && schema.rank(&branches[place]) == schema.rank(&branches[places[0]])
        };
        let mut fitting = Vec::new();
        for place in places[1..].iter().copied().filter(is_rival) {
            let end = self.out.len();
            if self.branch(branches, place, json).is_ok() {
                fitting.push((place, self.out.split_off(end)));
            }
        }
        if fitting.is_empty() {
            return Ok(());
        }
        fitting.insert(0, (places[0], self.out.split_off(start)));
        let is_whole = |place: usize| match (schema.resolve(&branches[place]), json) {
            (AvroType::Record(fields), JsonTree::Object(members)) => fields.len() == members.len(),
            _ => false,
        };
        if let [(_, bytes)] = fitting.iter().filter(|(place, _)| is_whole(*place)).collect::<Vec<_>>()[..] {
            self.out.extend(bytes);
            return Ok(());
        }
        let names: Vec<_> = fitting.iter().map(|(place, _)| schema.branch_name(&branches[*place])).collect();
        Err(EncodeError::new(format!("it could be {}; say which, as in {{\"{}\":…}}", names.join(" or "), names[0])))
    }

    fn sized(&mut self, bytes: &[u8]) {
        varint::write_signed(self.out, bytes.len() as i64);
        self.out.extend(bytes);
    }

    fn leaf(&mut self, kind: &AvroType, json: &JsonTree) -> Option<()> {
        let number = match (kind, json) {
            (AvroType::VariableDecimal, _) => return self.variable_decimal(json),
            (AvroType::Date, JsonTree::String(text)) => time_units(TimeType::Date, text)?,
            (&AvroType::TimeOfDay { places }, JsonTree::String(text)) => {
                time_units(TimeType::TimeOfDay { places }, text)?
            }
            (&AvroType::Timestamp { places, zone }, JsonTree::String(text)) => {
                time_units(TimeType::Timestamp { places, zone }, text)?
            }
            (AvroType::Int | AvroType::Date | AvroType::TimeOfDay { places: 3 }, _) => {
                integer::<i32>(json.number()?)?.into()
            }
            (AvroType::Long | AvroType::TimeOfDay { .. } | AvroType::Timestamp { .. }, _) => integer(json.number()?)?,
            (AvroType::Enum(symbols), JsonTree::String(text)) => {
                symbols.iter().position(|symbol| symbol.text() == text)? as i64
            }
            _ => return self.other_leaf(kind, json),
        };
        varint::write_signed(self.out, number);
        Some(())
    }

    /// From a number, or from the record that it stands for.
    fn variable_decimal(&mut self, json: &JsonTree) -> Option<()> {
        let (digits, scale) = match json {
            JsonTree::Object(members) if members.len() == 2 => {
                let digits = self.bytes(&AvroType::Bytes(DecimalSize::Declared), json.get("value")?)?;
                (digits, integer::<i32>(json.get("scale")?.number()?)?.into())
            }
            _ => unscaled(json.number().or(json.string())?, None)?,
        };
        varint::write_signed(self.out, scale);
        self.sized(&digits);
        Some(())
    }

    fn other_leaf(&mut self, kind: &AvroType, json: &JsonTree) -> Option<()> {
        let (size, bytes) = match (kind, json) {
            (AvroType::Null, JsonTree::Null) => return Some(()),
            (AvroType::Boolean, JsonTree::Bool(value)) => (DecimalSize::Fixed(1), vec![(*value).into()]),
            (AvroType::Float, _) => (DecimalSize::Fixed(4), float(json)?.to_le_bytes().into()),
            (AvroType::Double, _) => (DecimalSize::Fixed(8), double(json)?.to_le_bytes().into()),
            (AvroType::String, JsonTree::String(text)) => (DecimalSize::Declared, text.as_bytes().into()),
            (AvroType::Bytes(size) | AvroType::Decimal { size, .. }, _) => (*size, self.bytes(kind, json)?),
            (AvroType::BigDecimal, _) => (DecimalSize::Declared, self.bytes(kind, json)?),
            (AvroType::Uuid, _) => (DecimalSize::Fixed(16), self.bytes(kind, json)?),
            (AvroType::Duration, _) => (DecimalSize::Fixed(12), self.bytes(kind, json)?),
            _ => return None,
        };
        let DecimalSize::Fixed(size) = size else {
            self.sized(&bytes);
            return Some(());
        };
        let most_room = if matches!(kind, AvroType::Decimal { .. }) { MOST_PADDING } else { 0 };
        let room = (size as usize).checked_sub(bytes.len()).filter(|&room| room <= most_room)?;
        self.out.extend(std::iter::repeat_n(if bytes.first() >= Some(&0x80) { 0xFF } else { 0 }, room));
        self.out.extend(bytes);
        Some(())
    }

    fn bytes(&self, kind: &AvroType, json: &JsonTree) -> Option<Vec<u8>> {
        match kind {
            _ if self.in_default => json.string()?.chars().map(|character| u8::try_from(character).ok()).collect(),
            &AvroType::Decimal { scale, precision, .. } => {
                let digits = json.number().or(json.string())?;
                let limit = precision.and_then(|precision| unscaled(&format!("1e{precision}"), Some(0)));
                let (size, _) = unscaled(digits.trim_start_matches('-'), Some(scale))?;
                limit.is_none_or(|(limit, _)| (size.len(), &size) < (limit.len(), &limit)).then_some(())?;
                unscaled(digits, Some(scale)).map(|(bytes, _)| bytes)
            }
            AvroType::BigDecimal => {
                let (digits, scale) = unscaled(json.number().or(json.string())?, None)?;
                let mut bytes = Vec::new();
                varint::write_signed(&mut bytes, digits.len() as i64);
                bytes.extend(digits);
                varint::write_signed(&mut bytes, scale);
                Some(bytes)
            }
            AvroType::Uuid => parse_uuid(json.string()?).map(Vec::from),
            AvroType::Duration => {
                let part = |name| integer(json.get(name)?.number()?).map(u32::to_le_bytes);
                matches!(json, JsonTree::Object(members) if members.len() == 3).then_some(())?;
                Some([part("months")?, part("days")?, part("millis")?].concat())
            }
            _ => base64(json),
        }
    }

    fn describe(&self, kind: &AvroType) -> String {
        match kind {
            AvroType::Decimal { scale, precision: Some(digits), .. } => {
                format!("a decimal of {digits} digits with {scale} places")
            }
            AvroType::Decimal { scale, .. } => format!("a decimal with {scale} places"),
            AvroType::VariableDecimal => "a decimal".to_owned(),
            AvroType::Enum(symbols) => {
                format!("one of {}", symbols.iter().map(|symbol| symbol.text()).take(20).collect::<Vec<_>>().join(", "))
            }
            AvroType::Bytes(DecimalSize::Fixed(size)) => format!("{size} bytes in base64"),
            AvroType::Bytes(_) => "base64".to_owned(),
            AvroType::Record(_) | AvroType::Map(_) => "an object".to_owned(),
            _ => self.schema.branch_name(kind).to_owned(),
        }
    }
}
