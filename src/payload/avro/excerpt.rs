//! Writes some fields of a record, and steps over the others.

use super::{AvroSchema, Field, Size, Type, Walk};
use crate::payload::output::Output;
use crate::payload::wire::{WireError, WireReader};

impl AvroSchema {
    /// `None` unless the schema is of a record.
    pub fn top_fields(&self) -> Option<&[Field]> {
        if let Type::Record(fields) = self.resolve(&self.root) { Some(fields) } else { None }
    }

    /// `wanted` has an entry for each of the top fields.
    pub fn excerpt(&self, wanted: &[bool], input: WireReader) -> Option<String> {
        let mut walk = Walk { named: &self.named, out: Output::new(&input), input };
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

impl Walk<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn skip(&mut self, kind: &Type, depth: usize, containers: &mut u64) -> Result<(), WireError> {
        match kind {
            Type::Null => Ok(()),
            Type::String | Type::BigDecimal => self.sized(Size::Declared).map(drop),
            Type::Long | Type::Timestamp { .. } | Type::TimeOfDay { .. } => self.input.varint().map(drop),
            Type::Int | Type::Date => self.int().map(drop),
            Type::Double => self.input.take(8).map(drop),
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

    fn skip_other(&mut self, kind: &Type, depth: usize, containers: &mut u64) -> Result<(), WireError> {
        let inner = self.input.deeper(depth)?;
        match if let Type::Named(place) = kind { &self.named[*place] } else { kind } {
            Type::Record(fields) => {
                self.spend(1, containers)?;
                fields.iter().try_for_each(|field| self.skip(&field.kind, inner, containers))
            }
            Type::Union(branches) => {
                let branch = self.pick(branches, "a union has no such branch")?;
                self.skip(branch, inner, containers)
            }
            container @ (Type::Array(item) | Type::Map(item)) => loop {
                let count = self.input.zigzag()?;
                if count == 0 {
                    return Ok(());
                }
                if count < 0 {
                    self.input.zigzag()?;
                }
                self.spend(count.unsigned_abs(), containers)?;
                for _ in 0..count.unsigned_abs() {
                    if matches!(container, Type::Map(_)) {
                        self.sized(Size::Declared)?;
                    }
                    self.skip(item, inner, containers)?;
                }
            },
            Type::Enum(symbols) => self.pick(symbols, "an enum has no such symbol").map(drop),
            Type::Boolean => self.boolean().map(drop),
            Type::Float => self.input.take(4).map(drop),
            Type::Bytes(size) | Type::Decimal { size, .. } => self.sized(*size).map(drop),
            Type::Uuid => self.input.take(16).map(drop),
            Type::Duration => self.input.take(12).map(drop),
            other => self.skip(other, inner, containers),
        }
    }
}
