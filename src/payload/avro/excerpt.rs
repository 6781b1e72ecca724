//! Writes some fields of a record, and steps over the others.

use super::{AvroDecoder, AvroField, AvroSchema, AvroType, DecimalSize};
use crate::payload::output::JsonWriter;
use crate::payload::wire::{WireError, WireReader};

impl AvroSchema {
    /// `None` unless the schema is of a record.
    pub fn top_fields(&self) -> Option<&[AvroField]> {
        if let AvroType::Record(fields) = self.resolve(&self.root) { Some(fields) } else { None }
    }

    /// `wanted` has an entry for each of the top fields.
    pub fn excerpt(&self, wanted: &[bool], input: WireReader) -> Option<String> {
        let mut walk = AvroDecoder { named: &self.named, out: JsonWriter::new(&input), input };
        // Nulls and records take no bytes, so the input alone would not bound the work.
        let mut containers = input.rest().len() as u64 + 64;
        walk.out.push(b'{');
        for (field, &is_wanted) in self.top_fields()?.iter().zip(wanted) {
            if is_wanted {
                walk.out.name(&field.name);
                walk.value(&field.kind, 1).ok()?;
                walk.out.push(b',');
            } else {
                walk.skip(&field.kind, 1, &mut containers).ok()?;
            }
        }
        walk.input.finish().ok()?;
        walk.out.close(b'}');
        Some(walk.out.finish())
    }
}

impl AvroDecoder<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn skip(&mut self, kind: &AvroType, depth: usize, containers: &mut u64) -> Result<(), WireError> {
        match kind {
            AvroType::Null => Ok(()),
            AvroType::String | AvroType::BigDecimal => self.sized(DecimalSize::Declared).map(drop),
            AvroType::Long | AvroType::Timestamp { .. } | AvroType::TimeOfDay { .. } => self.input.varint().map(drop),
            AvroType::Int | AvroType::Date => self.int().map(drop),
            AvroType::Double => self.input.take(8).map(drop),
            _ => self.skip_other(kind, depth, containers),
        }
    }

    fn spend(&self, count: u64, containers: &mut u64) -> Result<(), WireError> {
        let Some(left) = containers.checked_sub(count) else {
            return self.input.fail("it holds too much for its size");
        };
        *containers = left;
        Ok(())
    }

    fn skip_other(&mut self, kind: &AvroType, depth: usize, containers: &mut u64) -> Result<(), WireError> {
        let inner = self.input.deeper(depth)?;
        match if let AvroType::Named(place) = kind { &self.named[*place] } else { kind } {
            AvroType::Record(fields) => {
                self.spend(1, containers)?;
                fields.iter().try_for_each(|field| self.skip(&field.kind, inner, containers))
            }
            AvroType::Union(branches) => {
                let branch = self.pick(branches, "a union has no such branch")?;
                self.skip(branch, inner, containers)
            }
            container @ (AvroType::Array(item) | AvroType::Map(item)) => loop {
                let count = self.input.zigzag()?;
                if count == 0 {
                    return Ok(());
                }
                if count < 0 {
                    self.input.zigzag()?;
                }
                self.spend(count.unsigned_abs(), containers)?;
                for _ in 0..count.unsigned_abs() {
                    if matches!(container, AvroType::Map(_)) {
                        self.sized(DecimalSize::Declared)?;
                    }
                    self.skip(item, inner, containers)?;
                }
            },
            AvroType::Enum(symbols) => self.pick(symbols, "an enum has no such symbol").map(drop),
            AvroType::Boolean => self.boolean().map(drop),
            AvroType::Float => self.input.take(4).map(drop),
            AvroType::Bytes(size) | AvroType::Decimal { size, .. } => self.sized(*size).map(drop),
            AvroType::VariableDecimal => self.int().and_then(|_| self.sized(DecimalSize::Declared)).map(drop),
            AvroType::Uuid => self.input.take(16).map(drop),
            AvroType::Duration => self.input.take(12).map(drop),
            other => self.skip(other, inner, containers),
        }
    }
}
