//! Which branch of a union a JSON value stands for. Printing and writing share these rules, so that they agree.

use super::{AvroSchema, AvroType, DecimalSize};

/// A kind of JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonKind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl AvroSchema {
    /// The kinds of JSON that a type may be shown as or written from.
    pub fn classes(&self, kind: &AvroType) -> &'static [JsonKind] {
        match self.resolve(kind) {
            AvroType::Null => &[JsonKind::Null],
            AvroType::Boolean => &[JsonKind::Boolean],
            AvroType::Int | AvroType::Long => &[JsonKind::Number],
            AvroType::String | AvroType::Bytes(_) | AvroType::Uuid | AvroType::Enum(_) => &[JsonKind::String],
            AvroType::Float | AvroType::Double | AvroType::Decimal { .. } | AvroType::BigDecimal => {
                &[JsonKind::Number, JsonKind::String]
            }
            AvroType::Date | AvroType::TimeOfDay { .. } | AvroType::Timestamp { .. } => {
                &[JsonKind::Number, JsonKind::String]
            }
            AvroType::VariableDecimal => &[JsonKind::Number, JsonKind::String, JsonKind::Object],
            AvroType::Array(_) => &[JsonKind::Array],
            AvroType::Map(_) | AvroType::Record(_) | AvroType::Duration => &[JsonKind::Object],
            AvroType::Union(_) | AvroType::Named(_) => &[],
        }
    }

    /// Branches are tried from the lowest rank. Any short text is base64, and any number a float, so those come late.
    pub fn rank(&self, kind: &AvroType) -> u8 {
        match self.resolve(kind) {
            AvroType::Float => 2,
            AvroType::Double | AvroType::Bytes(_) | AvroType::Decimal { .. } | AvroType::BigDecimal => 1,
            AvroType::Uuid | AvroType::Duration | AvroType::Map(_) | AvroType::VariableDecimal => 1,
            _ => 0,
        }
    }

    /// Whether a value of this branch could be taken for one of another.
    #[inline]
    pub(super) fn must_name(&self, branches: &[AvroType], place: usize) -> bool {
        if let [AvroType::Null, other] | [other, AvroType::Null] = branches {
            return matches!(other, AvroType::Null);
        }
        let own = &branches[place];
        branches.iter().enumerate().any(|(at, other)| {
            let is_rival = matches!((own, other), (AvroType::Named(_), AvroType::Named(_)))
                || (self.rank(other), at) < (self.rank(own), place);
            at != place && is_rival && self.classes(other).iter().any(|class| self.classes(own).contains(class))
        })
    }

    /// A named type's full name, or else the logical type, or else the plain one.
    pub fn branch_name(&self, kind: &AvroType) -> &str {
        match kind {
            AvroType::Named(place) => &self.names[*place],
            AvroType::Decimal { .. } => "decimal",
            AvroType::BigDecimal => "big-decimal",
            AvroType::Uuid => "uuid",
            AvroType::Duration => "duration",
            AvroType::Date => "date",
            AvroType::TimeOfDay { places: 3 } => "time-millis",
            AvroType::TimeOfDay { places: 6 } => "time-micros",
            AvroType::TimeOfDay { .. } => "time-nanos",
            AvroType::Timestamp { places, zone } => {
                let local = match places {
                    3 => "local-timestamp-millis",
                    6 => "local-timestamp-micros",
                    _ => "local-timestamp-nanos",
                };
                if zone.is_empty() { local } else { local.trim_start_matches("local-") }
            }
            _ => base_name(kind),
        }
    }

    /// By the name that klane prints, or else as Avro's own JSON names it, or else by a name's last part.
    pub fn branch_named(&self, branches: &[AvroType], name: &str) -> Option<usize> {
        let is_short = |kind: &&AvroType| self.branch_name(kind).rsplit('.').next() == Some(name);
        let is_only_short = |kind: &AvroType| is_short(&kind) && branches.iter().filter(is_short).count() == 1;
        (branches.iter().position(|kind| self.branch_name(kind) == name))
            .or_else(|| branches.iter().position(|kind| !matches!(kind, AvroType::Named(_)) && base_name(kind) == name))
            .or_else(|| branches.iter().position(is_only_short))
    }
}

pub(super) fn base_name(kind: &AvroType) -> &'static str {
    match kind {
        AvroType::Null => "null",
        AvroType::Boolean => "boolean",
        AvroType::Int | AvroType::Date | AvroType::TimeOfDay { places: 3 } => "int",
        AvroType::Long | AvroType::TimeOfDay { .. } | AvroType::Timestamp { .. } => "long",
        AvroType::Float => "float",
        AvroType::Double => "double",
        AvroType::String => "string",
        AvroType::Bytes(DecimalSize::Declared)
        | AvroType::Decimal { size: DecimalSize::Declared, .. }
        | AvroType::BigDecimal => "bytes",
        AvroType::Bytes(_) | AvroType::Decimal { .. } | AvroType::Uuid | AvroType::Duration => "fixed",
        AvroType::Enum(_) => "enum",
        AvroType::Array(_) => "array",
        AvroType::Map(_) => "map",
        AvroType::Union(_) => "union",
        AvroType::Record(_) | AvroType::VariableDecimal | AvroType::Named(_) => "record",
    }
}
