//! The logical types of Kafka Connect and Debezium. A converter notes one by its name, beside a plain type.

use super::schema::{CompiledSchema, Schema};
use super::{Content, Decoded, Decoder, Format, Side, connect_json};

pub const DECIMAL: &str = "org.apache.kafka.connect.data.Decimal";
/// A structure of `scale` and `value`.
pub const VARIABLE_DECIMAL: &str = "io.debezium.data.VariableScaleDecimal";

/// The fields of each structure that is shown as one value: a decimal with its own scale, and Protobuf's time of day.
pub const MERGED_PARTS: [&[&str]; 2] = [&["scale", "value"], &["hours", "minutes", "seconds", "nanos"]];

/// What a whole number counts. `places` are those of a second.
#[derive(Clone, Copy, Debug)]
pub enum TimeType {
    Date,
    TimeOfDay { places: u32 },
    Timestamp { places: u32, zone: &'static [u8] },
}

impl TimeType {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "org.apache.kafka.connect.data.Date" | "io.debezium.time.Date" => Self::Date,
            "org.apache.kafka.connect.data.Time" | "io.debezium.time.Time" => Self::TimeOfDay { places: 3 },
            "io.debezium.time.MicroTime" => Self::TimeOfDay { places: 6 },
            "io.debezium.time.NanoTime" => Self::TimeOfDay { places: 9 },
            "org.apache.kafka.connect.data.Timestamp" => Self::Timestamp { places: 3, zone: b"Z" },
            // Debezium uses these for the columns that have no zone.
            "io.debezium.time.Timestamp" => Self::Timestamp { places: 3, zone: b"" },
            "io.debezium.time.MicroTimestamp" => Self::Timestamp { places: 6, zone: b"" },
            "io.debezium.time.NanoTimestamp" => Self::Timestamp { places: 9, zone: b"" },
            _ => return None,
        })
    }
}

/// Whether klane shows a value of the type with this name in another form than it was written in.
pub fn is_logical_type(name: &str) -> bool {
    matches!(name, DECIMAL | VARIABLE_DECIMAL) || TimeType::named(name).is_some()
}

impl Decoder {
    /// The names of the fields that hold one of [`MERGED_PARTS`] in the bytes, and one value in the JSON.
    pub(super) fn merged_fields(&self, side: Side, decoded: &Decoded) -> Vec<String> {
        let of_schema = |schema: &Schema| match &schema.compiled {
            CompiledSchema::Avro(avro) => avro.merged_fields(),
            CompiledSchema::Protobuf(proto) => proto.merged_fields(),
            CompiledSchema::Json(_) => Vec::new(),
        };
        match (&decoded.content, decoded.schema) {
            (Content::Json(json), _) if decoded.format == Format::ConnectJson => connect_json::merged_fields(json),
            (_, Some(tag)) => self.schemas.with(side, tag, super::FrameCertainty::Firm, of_schema).unwrap_or_default(),
            _ => Vec::new(),
        }
    }
}
