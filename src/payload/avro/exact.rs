//! What the JSON of an Avro value leaves out. It is a pass of its own, so that a search does not pay for it.

use std::fmt::Display;

use super::{AvroSchema, AvroType, DecimalSize};
use crate::payload::exact::{
    ExactDetail, MOST_EXACT_DEPTH, is_shortest_integer, is_usual_double, is_usual_float, pointer_part,
};
use crate::payload::output::MAX_DECIMAL_SCALE;
use crate::payload::wire::{WireError, WireReader};

/// Of all the paths in one value's types.
const MOST_PATH_BYTES: usize = 16_000_000;

impl AvroSchema {
    /// `input` has been decoded with this schema.
    pub fn detail(&self, input: WireReader) -> ExactDetail {
        let detail = ExactDetail { types: Vec::new(), is_exact: !self.repeats_a_name };
        let mut walk = ExactChecker { schema: self, input, detail, path_bytes: 0 };
        match walk.value(&self.root, 0) {
            Ok(()) => walk.detail,
            // No path starts so, which makes the encoder refuse an edit.
            Err(_) => ExactDetail { types: vec![("*".into(), "too many to list".into())], is_exact: false },
        }
    }
}

struct ExactChecker<'a> {
    schema: &'a AvroSchema,
    input: WireReader<'a>,
    detail: ExactDetail,
    path_bytes: usize,
}

impl<'a> ExactChecker<'a> {
    fn value(&mut self, kind: &AvroType, depth: usize) -> Result<(), WireError> {
        match self.schema.resolve(kind) {
            AvroType::Null | AvroType::Named(_) => {}
            AvroType::Boolean => drop(self.input.byte()?),
            AvroType::TimeOfDay { places: 3 } => self.detail.is_exact &= i32::try_from(self.number()?).is_ok(),
            AvroType::Int
            | AvroType::Long
            | AvroType::Enum(_)
            | AvroType::Date
            | AvroType::TimeOfDay { .. }
            | AvroType::Timestamp { .. } => {
                self.number()?;
            }
            AvroType::Float => self.detail.is_exact &= is_usual_float(u32::from_le_bytes(self.input.array()?)),
            AvroType::Double => self.detail.is_exact &= is_usual_double(u64::from_le_bytes(self.input.array()?)),
            AvroType::String => drop(self.sized(DecimalSize::Declared)?),
            AvroType::Bytes(size) => drop(self.sized(*size)?),
            AvroType::Uuid => drop(self.input.take(16)?),
            AvroType::Duration => drop(self.input.take(12)?),
            AvroType::Decimal { size, precision, scale } => {
                self.detail.is_exact &= *scale >= 0;
                let bytes = self.sized(*size)?;
                let is_padded = matches!(size, DecimalSize::Fixed(1..));
                self.detail.is_exact &= (is_padded || is_shortest_integer(bytes)) && is_within(bytes, *precision);
            }
            AvroType::BigDecimal => {
                self.number()?;
                let digits = self.sized(DecimalSize::Declared)?;
                let scale = self.number()?;
                self.detail.is_exact &= is_shortest_integer(digits) && digits.len() <= 64 && scale >= 0;
            }
            AvroType::VariableDecimal => {
                let has_places = (0..=MAX_DECIMAL_SCALE).contains(&self.number()?);
                let digits = self.sized(DecimalSize::Declared)?;
                self.detail.is_exact &= is_shortest_integer(digits) && digits.len() <= 64 && has_places;
            }
            AvroType::Union(branches) => self.union(branches, depth)?,
            AvroType::Record(fields) => {
                self.detail.is_exact &= depth < MOST_EXACT_DEPTH;
                for field in fields {
                    self.member(&field.kind, depth, || pointer_part(field.name.text()))?;
                }
            }
            AvroType::Array(item) => self.blocks(item, false, depth)?,
            AvroType::Map(item) => self.blocks(item, true, depth)?,
        }
        Ok(())
    }

    fn union(&mut self, branches: &[AvroType], depth: usize) -> Result<(), WireError> {
        let place = self.number()? as usize;
        let Some(branch) = branches.get(place) else { return self.input.fail("a union has no such branch") };
        if self.schema.must_name(branches, place) {
            let name = self.schema.branch_name(branch);
            self.detail.is_exact &= self.schema.branch_named(branches, name) == Some(place);
            self.detail.types.push((String::new(), name.to_owned()));
            self.path_bytes += name.len() + size_of::<(String, String)>();
        }
        self.value(branch, depth)
    }

    /// Paths grow on the way out, so that a value with no branch to name builds none.
    #[inline]
    fn member<P: Display>(&mut self, kind: &AvroType, depth: usize, part: impl FnOnce() -> P) -> Result<(), WireError> {
        let before = self.detail.types.len();
        self.value(kind, depth + 1)?;
        if self.detail.types.len() > before {
            let part = format!("/{}", part());
            self.path_bytes += part.len() * (self.detail.types.len() - before);
            if self.path_bytes > MOST_PATH_BYTES {
                return self.input.fail("too many branches");
            }
            self.detail.types[before..].iter_mut().for_each(|(path, _)| path.insert_str(0, &part));
        }
        Ok(())
    }

    fn blocks(&mut self, item: &AvroType, is_map: bool, depth: usize) -> Result<(), WireError> {
        let before = self.detail.types.len();
        let mut place = 0_u64;
        while let Some(count) = Some(self.number()?).filter(|&count| count != 0) {
            self.detail.is_exact &= place == 0 && count > 0;
            if count < 0 {
                self.number()?;
            }
            for _ in 0..count.unsigned_abs() {
                if is_map {
                    let key = self.sized(DecimalSize::Declared)?;
                    self.member(item, depth, || pointer_part(&String::from_utf8_lossy(key)))?;
                } else {
                    self.member(item, depth, || place)?;
                }
                place += 1;
            }
        }
        // An edit may move an array's items away from their paths, and a map may repeat a key. The bytes then tell.
        self.detail.is_exact &= depth < MOST_EXACT_DEPTH && self.detail.types.len() == before;
        Ok(())
    }

    #[inline]
    fn number(&mut self) -> Result<i64, WireError> {
        let start = self.input.position();
        let number = self.input.zigzag()?;
        self.detail.is_exact &= self.input.was_shortest(start);
        Ok(number)
    }

    #[inline]
    fn sized(&mut self, size: DecimalSize) -> Result<&'a [u8], WireError> {
        let length = if let DecimalSize::Fixed(length) = size { length } else { self.number()?.cast_unsigned() };
        self.input.take(length)
    }
}

/// Whether an integer surely has no more digits than the encoder allows.
fn is_within(bytes: &[u8], precision: Option<u32>) -> bool {
    let sign = -i128::from(bytes.first() >= Some(&0x80));
    let number = bytes.iter().try_fold(sign, |number, &byte| number.checked_mul(256)?.checked_add(byte.into()));
    let limit = precision.and_then(|digits| 10_u128.checked_pow(digits));
    number.is_some_and(|number| limit.is_none_or(|limit| number.unsigned_abs() < limit))
}
