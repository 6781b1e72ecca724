//! Which branch of a union a JSON value stands for. Printing and writing share these rules, so that they agree.

use super::{AvroSchema, Size, Type};

/// A kind of JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl AvroSchema {
    /// The kinds of JSON that a type may be shown as or written from.
    pub fn classes(&self, kind: &Type) -> &'static [Class] {
        match self.resolve(kind) {
            Type::Null => &[Class::Null],
            Type::Boolean => &[Class::Boolean],
            Type::Int | Type::Long => &[Class::Number],
            Type::String | Type::Bytes(_) | Type::Uuid | Type::Enum(_) => &[Class::String],
            Type::Float | Type::Double | Type::Decimal { .. } | Type::BigDecimal => &[Class::Number, Class::String],
            Type::Date | Type::TimeOfDay { .. } | Type::Timestamp { .. } => &[Class::Number, Class::String],
            Type::Array(_) => &[Class::Array],
            Type::Map(_) | Type::Record(_) | Type::Duration => &[Class::Object],
            Type::Union(_) | Type::Named(_) => &[],
        }
    }

    /// Branches are tried from the lowest rank. Any short text is base64, and any number a float, so those come late.
    pub fn rank(&self, kind: &Type) -> u8 {
        match self.resolve(kind) {
            Type::Float => 2,
            Type::Double | Type::Bytes(_) | Type::Decimal { .. } | Type::BigDecimal => 1,
            Type::Uuid | Type::Duration | Type::Map(_) => 1,
            _ => 0,
        }
    }

    /// Whether a value of this branch could be taken for one of another.
    #[inline]
    pub(super) fn must_name(&self, branches: &[Type], place: usize) -> bool {
        if let [Type::Null, other] | [other, Type::Null] = branches {
            return matches!(other, Type::Null);
        }
        let own = &branches[place];
        branches.iter().enumerate().any(|(at, other)| {
            let is_rival = matches!((own, other), (Type::Named(_), Type::Named(_)))
                || (self.rank(other), at) < (self.rank(own), place);
            at != place && is_rival && self.classes(other).iter().any(|class| self.classes(own).contains(class))
        })
    }

    /// A named type's full name, or else the logical type, or else the plain one.
    pub fn branch_name(&self, kind: &Type) -> &str {
        match kind {
            Type::Named(place) => &self.names[*place],
            Type::Decimal { .. } => "decimal",
            Type::BigDecimal => "big-decimal",
            Type::Uuid => "uuid",
            Type::Duration => "duration",
            Type::Date => "date",
            Type::TimeOfDay { places: 3 } => "time-millis",
            Type::TimeOfDay { .. } => "time-micros",
            Type::Timestamp { places, zone } => {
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
    pub fn branch_named(&self, branches: &[Type], name: &str) -> Option<usize> {
        let is_short = |kind: &&Type| self.branch_name(kind).rsplit('.').next() == Some(name);
        let is_only_short = |kind: &Type| is_short(&kind) && branches.iter().filter(is_short).count() == 1;
        (branches.iter().position(|kind| self.branch_name(kind) == name))
            .or_else(|| branches.iter().position(|kind| !matches!(kind, Type::Named(_)) && base_name(kind) == name))
            .or_else(|| branches.iter().position(is_only_short))
    }
}

fn base_name(kind: &Type) -> &'static str {
    match kind {
        Type::Null => "null",
        Type::Boolean => "boolean",
        Type::Int | Type::Date | Type::TimeOfDay { places: 3 } => "int",
        Type::Long | Type::TimeOfDay { .. } | Type::Timestamp { .. } => "long",
        Type::Float => "float",
        Type::Double => "double",
        Type::String => "string",
        Type::Bytes(Size::Declared) | Type::Decimal { size: Size::Declared, .. } | Type::BigDecimal => "bytes",
        Type::Bytes(_) | Type::Decimal { .. } | Type::Uuid | Type::Duration => "fixed",
        Type::Enum(_) => "enum",
        Type::Array(_) => "array",
        Type::Map(_) => "map",
        Type::Union(_) => "union",
        Type::Record(_) | Type::Named(_) => "record",
    }
}
