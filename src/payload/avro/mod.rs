//! Avro's binary encoding to JSON: unions and logical types as plain values.

mod container;
mod exact;
mod excerpt;
mod logical;
mod schema;
mod single_object;
#[cfg(test)]
mod tests;
mod unions;

pub use container::{CONTAINER_MAGIC, Container};
pub use logical::may_have_customary_types;
pub use schema::{AvroField, AvroSchema, AvroType, DecimalSize, defined_name};
pub use single_object::{SINGLE_OBJECT_HEADER, SINGLE_OBJECT_MARKER, fingerprint_in};
pub use unions::JsonKind;

use super::output::{JsonWriter, can_show_decimal, uuid};
use super::wire::{WireError, WireReader};

impl AvroSchema {
    /// Confluent's serializers write a schema of plain `"bytes"` with no length before them.
    pub fn is_plain_bytes(&self) -> bool {
        matches!(self.root, AvroType::Bytes(DecimalSize::Declared))
    }

    pub fn decode(&self, input: WireReader) -> Result<String, WireError> {
        let mut walk = AvroDecoder { named: &self.named, out: JsonWriter::new(&input), input };
        walk.value(&self.root, 0)?;
        walk.input.finish()?;
        Ok(walk.out.finish())
    }
}

struct AvroDecoder<'a> {
    named: &'a [AvroType],
    input: WireReader<'a>,
    out: JsonWriter,
}

impl<'a> AvroDecoder<'a> {
    /// The commonest leaves are read here, in the caller's loop, and all else by a call.
    /// Unoptimised, the inlined copies would make frames too large for the deepest nesting.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn value(&mut self, kind: &AvroType, depth: usize) -> Result<(), WireError> {
        match kind {
            AvroType::String => {
                let text = self.sized(DecimalSize::Declared)?;
                return self.out.utf8(text);
            }
            AvroType::Null => self.out.raw(b"null"),
            AvroType::Long => self.out.integer(self.input.zigzag()?),
            AvroType::Int => {
                let number = self.int()?;
                self.out.integer(number);
            }
            _ => return self.other(kind, depth),
        }
        Ok(())
    }

    fn other(&mut self, kind: &AvroType, depth: usize) -> Result<(), WireError> {
        let kind = if let AvroType::Named(place) = kind { &self.named[*place] } else { kind };
        match kind {
            AvroType::Record(fields) => {
                let depth = self.input.deeper(depth)?;
                self.out.check_size(&self.input)?;
                self.out.push(b'{');
                for AvroField { name, kind, .. } in fields {
                    self.out.name(name);
                    self.value(kind, depth)?;
                    self.out.push(b',');
                }
                self.out.close(b'}');
            }
            AvroType::Union(branches) => {
                let branch = self.pick(branches, "a union has no such branch")?;
                self.value(branch, depth)?;
            }
            AvroType::Array(item) => self.blocks(item, false, depth)?,
            AvroType::Map(item) => self.blocks(item, true, depth)?,
            _ => self.leaf(kind, depth)?,
        }
        Ok(())
    }

    /// Apart from the containers, so that their recursion does not carry its frame.
    fn leaf(&mut self, kind: &AvroType, depth: usize) -> Result<(), WireError> {
        match kind {
            AvroType::Enum(symbols) => {
                let symbol = self.pick(symbols, "an enum has no such symbol")?;
                self.out.raw(symbol.quoted());
            }
            AvroType::Boolean => {
                let value = self.boolean()?;
                self.out.boolean(value);
            }
            AvroType::Float => self.out.float(f32::from_le_bytes(self.input.array()?)),
            AvroType::Double => self.out.float(f64::from_le_bytes(self.input.array()?)),
            AvroType::Bytes(size) => {
                let bytes = self.sized(*size)?;
                self.out.base64(bytes.rest());
            }
            AvroType::Decimal { size, scale, .. } => {
                let unscaled = self.sized(*size)?;
                self.out.decimal(unscaled, *scale)?;
            }
            AvroType::BigDecimal => {
                let mut parts = self.sized(DecimalSize::Declared)?;
                let length = parts.zigzag()?.cast_unsigned();
                self.out.decimal(parts.part(length)?, parts.zigzag()?)?;
                parts.finish()?;
            }
            AvroType::Uuid => self.out.text(&uuid(&self.input.array()?)),
            AvroType::Date => {
                let days = self.int()?;
                self.out.date(days.into());
            }
            AvroType::TimeOfDay { places } => self.out.time_of_day(self.input.zigzag()?, *places),
            AvroType::Timestamp { places, zone } => self.out.instant(self.input.zigzag()?, *places, zone),
            AvroType::VariableDecimal => self.variable_decimal()?,
            AvroType::Duration => {
                for before in [&b"{\"months\":"[..], b",\"days\":", b",\"millis\":"] {
                    self.out.raw(before);
                    self.out.integer(u32::from_le_bytes(self.input.array()?));
                }
                self.out.push(b'}');
            }
            _ => return self.value(kind, self.input.deeper(depth)?),
        }
        Ok(())
    }

    /// One that is too long for a number is shown as the record that it is.
    fn variable_decimal(&mut self) -> Result<(), WireError> {
        let scale = self.int()?;
        let unscaled = self.sized(DecimalSize::Declared)?;
        if can_show_decimal(unscaled.rest(), scale.into()) {
            return self.out.decimal(unscaled, scale.into());
        }
        self.out.raw(format!(r#"{{"scale":{scale},"value":"#).as_bytes());
        self.out.base64(unscaled.rest());
        self.out.push(b'}');
        Ok(())
    }

    fn blocks(&mut self, item: &AvroType, is_map: bool, depth: usize) -> Result<(), WireError> {
        let depth = self.input.deeper(depth)?;
        self.out.push(if is_map { b'{' } else { b'[' });
        loop {
            let count = self.input.zigzag()?;
            if count == 0 {
                break;
            }
            if count < 0 {
                // The block's size in bytes, for readers that skip.
                self.input.zigzag()?;
            }
            for _ in 0..count.unsigned_abs() {
                self.out.check_size(&self.input)?;
                if is_map {
                    self.value(&AvroType::String, depth)?;
                    self.out.push(b':');
                }
                self.value(item, depth)?;
                self.out.push(b',');
            }
        }
        self.out.close(if is_map { b'}' } else { b']' });
        Ok(())
    }

    #[inline(always)]
    fn sized(&mut self, size: DecimalSize) -> Result<WireReader<'a>, WireError> {
        let before = self.input;
        let length = match size {
            DecimalSize::Fixed(length) => length,
            DecimalSize::Declared => {
                u64::try_from(self.input.zigzag()?).or_else(|_| before.fail("a length is negative"))?
            }
        };
        self.input.part(length)
    }

    #[inline(always)]
    fn int(&mut self) -> Result<i32, WireError> {
        let before = self.input;
        i32::try_from(self.input.zigzag()?).or_else(|_| before.fail("an int is longer than 32 bits"))
    }

    #[inline(always)]
    fn pick<'t, T>(&mut self, choices: &'t [T], cause: &'static str) -> Result<&'t T, WireError> {
        let at = self.input.position();
        usize::try_from(self.input.zigzag()?).ok().and_then(|place| choices.get(place)).ok_or(WireError { at, cause })
    }

    fn boolean(&mut self) -> Result<bool, WireError> {
        let before = self.input;
        match self.input.byte()? {
            byte @ (0 | 1) => Ok(byte == 1),
            _ => before.fail("a boolean is neither 0 nor 1"),
        }
    }
}
