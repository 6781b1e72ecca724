//! Avro's single-object encoding: two marker bytes, a fingerprint of the writer's schema, then the record.

use std::fmt::Write;

use super::unions::base_name;
use super::{AvroSchema, AvroType, DecimalSize};
use crate::payload::json::quote;
use crate::payload::wire::MAX_DEPTH;

pub const SINGLE_OBJECT_MARKER: &[u8] = &[0xC3, 0x01];
/// The bytes before the record.
pub const SINGLE_OBJECT_HEADER: usize = 10;
/// Of no bytes, by the specification's CRC-64-AVRO.
const EMPTY_FINGERPRINT: u64 = 0xC15D_213A_A4D7_A795;

/// `None` unless the bytes start as this encoding does.
pub fn fingerprint_in(bytes: &[u8]) -> Option<u64> {
    bytes.strip_prefix(SINGLE_OBJECT_MARKER)?.first_chunk().copied().map(u64::from_le_bytes)
}

impl AvroSchema {
    /// Of its Parsing Canonical Form. `None` if its types lie too deep for any record to be read.
    pub fn fingerprint(&self) -> Option<u64> {
        *self.fingerprint.get_or_init(|| {
            let mut form =
                CanonicalForm { schema: self, text: String::new(), is_defined: vec![false; self.named.len()] };
            form.write(&self.root, 0)?;
            let shift = |crc: u64, _| (crc >> 1) ^ if crc & 1 == 1 { EMPTY_FINGERPRINT } else { 0 };
            Some(form.text.bytes().fold(EMPTY_FINGERPRINT, |crc, byte| (0..8).fold(crc ^ u64::from(byte), shift)))
        })
    }
}

struct CanonicalForm<'a> {
    schema: &'a AvroSchema,
    text: String,
    /// For each named type. After its first use it goes by its name.
    is_defined: Vec<bool>,
}

impl CanonicalForm<'_> {
    fn write(&mut self, kind: &AvroType, depth: usize) -> Option<()> {
        let depth = Some(depth + 1).filter(|&depth| depth <= 2 * MAX_DEPTH)?;
        match kind {
            AvroType::Named(place) if self.is_defined[*place] => self.text += &quote(&self.schema.names[*place]),
            AvroType::Named(place) => self.define(*place, depth)?,
            AvroType::Array(item) | AvroType::Map(item) => {
                let member = if matches!(kind, AvroType::Map(_)) { "values" } else { "items" };
                write!(self.text, r#"{{"type":"{}","{member}":"#, base_name(kind)).ok()?;
                self.write(item, depth)?;
                self.text.push('}');
            }
            AvroType::Union(branches) => {
                self.text.push('[');
                for (position, branch) in branches.iter().enumerate() {
                    self.text.push_str(if position > 0 { "," } else { "" });
                    self.write(branch, depth)?;
                }
                self.text.push(']');
            }
            _ => self.text += &quote(base_name(kind)),
        }
        Some(())
    }

    fn define(&mut self, place: usize, depth: usize) -> Option<()> {
        let schema = self.schema;
        let kind = &schema.named[place];
        self.is_defined[place] = true;
        write!(self.text, r#"{{"name":{},"type":"{}","#, quote(&schema.names[place]), base_name(kind)).ok()?;
        let last_member = match kind {
            AvroType::Record(fields) => {
                self.text.push_str(r#""fields":["#);
                for (position, field) in fields.iter().enumerate() {
                    let comma = if position > 0 { "," } else { "" };
                    write!(self.text, r#"{comma}{{"name":{},"type":"#, quote(field.name.text())).ok()?;
                    self.write(&field.kind, depth)?;
                    self.text.push('}');
                }
                "]".to_owned()
            }
            AvroType::VariableDecimal => {
                r#""fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]"#.to_owned()
            }
            AvroType::Enum(symbols) => {
                let symbols: Vec<_> = symbols.iter().map(|symbol| quote(symbol.text())).collect();
                format!(r#""symbols":[{}]"#, symbols.join(","))
            }
            AvroType::Bytes(DecimalSize::Fixed(size)) | AvroType::Decimal { size: DecimalSize::Fixed(size), .. } => {
                format!(r#""size":{size}"#)
            }
            AvroType::Uuid => r#""size":16"#.to_owned(),
            AvroType::Duration => r#""size":12"#.to_owned(),
            _ => return None,
        };
        write!(self.text, "{last_member}}}").ok()
    }
}
