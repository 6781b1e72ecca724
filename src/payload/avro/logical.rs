//! What the attributes beside an Avro type make of it. A logical type that is unknown or does not fit its base is
//! ignored, as the specification asks.

use serde_json::{Map, Value};

use super::{AvroField, AvroType, DecimalSize};
use crate::payload::logical::{DECIMAL, TimeType};
use crate::payload::output::MAX_DECIMAL_SCALE;

type Attributes = Map<String, Value>;

/// By the specification's `logicalType`.
pub fn standard_type(base: &AvroType, attributes: &Attributes) -> Option<AvroType> {
    let name = attributes.get("logicalType")?.as_str()?;
    let (zone, instant) = name.strip_prefix("local-").map_or((&b"Z"[..], name), |instant| (&[], instant));
    Some(match (name, instant, base) {
        ("decimal", ..) => {
            let scale = attributes.get("scale").map_or(Some(0), integer).filter(|scale| *scale >= 0)?;
            decimal(base, scale, attributes.get("precision"))?
        }
        ("big-decimal", _, AvroType::Bytes(DecimalSize::Declared)) => AvroType::BigDecimal,
        ("uuid", _, AvroType::Bytes(DecimalSize::Fixed(16))) => AvroType::Uuid,
        ("duration", _, AvroType::Bytes(DecimalSize::Fixed(12))) => AvroType::Duration,
        ("date", _, AvroType::Int) => AvroType::Date,
        ("time-millis", _, AvroType::Int) => AvroType::TimeOfDay { places: 3 },
        ("time-micros", _, AvroType::Long) => AvroType::TimeOfDay { places: 6 },
        (_, "timestamp-millis", AvroType::Long) => AvroType::Timestamp { places: 3, zone },
        (_, "timestamp-micros", AvroType::Long) => AvroType::Timestamp { places: 6, zone },
        (_, "timestamp-nanos", AvroType::Long) => AvroType::Timestamp { places: 9, zone },
        _ => return None,
    })
}

/// By what writers use besides: Connect's `connect.name`, and a decimal's scale that is negative or has a point.
pub fn customary_type(base: &AvroType, attributes: &Attributes) -> Option<AvroType> {
    let text = |key: &str| attributes.get(key).and_then(Value::as_str).unwrap_or_default();
    if text("logicalType") == "decimal" || text("connect.name") == DECIMAL {
        let scale = attributes.get("scale").or_else(|| attributes.get("connect.parameters")?.get("scale"));
        return decimal(base, whole_number(scale?)?, attributes.get("precision"));
    }
    Some(match (TimeType::named(text("connect.name"))?, base) {
        (TimeType::Date, AvroType::Int) => AvroType::Date,
        (TimeType::TimeOfDay { places: places @ 3 }, AvroType::Int)
        | (TimeType::TimeOfDay { places: places @ (6 | 9) }, AvroType::Long) => AvroType::TimeOfDay { places },
        (TimeType::Timestamp { places, zone }, AvroType::Long) => AvroType::Timestamp { places, zone },
        _ => return None,
    })
}

/// A quick test of a schema's text, which every schema with a [`customary_type`] passes.
pub fn may_have_customary_types(text: &str) -> bool {
    text.contains("connect.name") || text.contains("decimal")
}

/// Whether a record is Debezium's decimal with a scale of its own.
pub fn is_variable_decimal(attributes: &Attributes, fields: &[AvroField]) -> bool {
    let is_named_so = |key: &str| {
        attributes.get(key).and_then(Value::as_str).and_then(|name| name.rsplit('.').next())
            == Some("VariableScaleDecimal")
    };
    let [scale, value] = fields else { return false };
    (is_named_so("name") || is_named_so("connect.name"))
        && matches!((scale.name.text(), &scale.kind), ("scale", AvroType::Int))
        && matches!((value.name.text(), &value.kind), ("value", AvroType::Bytes(DecimalSize::Declared)))
}

fn decimal(base: &AvroType, scale: i64, precision: Option<&Value>) -> Option<AvroType> {
    let &AvroType::Bytes(size) = base else { return None };
    let precision = precision.and_then(whole_number).and_then(|digits| digits.try_into().ok());
    (-MAX_DECIMAL_SCALE..=MAX_DECIMAL_SCALE).contains(&scale).then_some(AvroType::Decimal { size, scale, precision })
}

fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// A tool that has only one kind of number writes 2 as `2.0`.
pub fn whole_number(value: &Value) -> Option<i64> {
    let with_point = || value.as_f64().or_else(|| value.as_str()?.parse().ok());
    integer(value).or_else(|| with_point().filter(|number| number.fract() == 0.0).map(|number| number as i64))
}
