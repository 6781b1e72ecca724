//! Well-known messages, which read better as the plain values that they stand for.

use std::ops::Range;

use super::raw::{WireField, WireValue};
use super::read::ProtoDecoder;
use super::schema::{ProtoField, ProtoType};
use crate::payload::output::can_show_decimal;
use crate::payload::wire::{WireError, WireReader};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// A Protobuf message that has a JSON form of its own.
#[derive(Clone, Copy, Debug)]
pub enum WellKnownType {
    Timestamp,
    Duration,
    /// A message that is its only field.
    Wrapper,
    /// `Value`, which is whichever field was written last.
    Choice,
    Any,
    Decimal,
    /// Debezium's `VariableScaleDecimal`.
    VariableDecimal,
    Date,
    TimeOfDay,
}

impl WellKnownType {
    pub fn of(full_name: &str, fields: &[ProtoField]) -> Option<Self> {
        let parts = || fields.iter().map(|field| (field.number, field.name.text(), field.kind));
        let has_decimal_parts = || parts().eq([(1, "scale", ProtoType::Int32), (2, "value", ProtoType::Bytes)]);
        Some(match (full_name, full_name.strip_prefix("google.protobuf.").unwrap_or_default()) {
            ("confluent.type.Decimal", _) => Self::Decimal,
            ("google.type.Date", _) => Self::Date,
            ("google.type.TimeOfDay", _) => Self::TimeOfDay,
            // Connect's converter declares it anew inside each message that needs it.
            _ if full_name.rsplit('.').next() == Some("VariableScaleDecimal") && has_decimal_parts() => {
                Self::VariableDecimal
            }
            (_, "Timestamp") => Self::Timestamp,
            (_, "Duration") => Self::Duration,
            (_, "Any") => Self::Any,
            (_, "Value") => Self::Choice,
            (_, name) if fields.len() == 1 && (name.ends_with("Value") || matches!(name, "Struct" | "FieldMask")) => {
                Self::Wrapper
            }
            _ => return None,
        })
    }
}

impl<'a> ProtoDecoder<'a> {
    /// Gives `false`, having written nothing, if the message does not fit its usual meaning.
    pub(super) fn known(
        &mut self,
        known: WellKnownType,
        fields: &[ProtoField],
        own: Range<usize>,
        depth: usize,
    ) -> Result<bool, WireError> {
        let field = |number: u32| fields.iter().find(|field| field.number == number);
        if self.entries[own.clone()].iter().any(|entry| field(entry.number).is_none()) {
            return Ok(false);
        }
        let last = |number: u32| {
            self.entries[own.clone()].iter().rfind(|entry| entry.number == number).map(|entry| entry.wire)
        };
        let integer = |number: u32| match last(number) {
            None => Some(0),
            Some(WireValue::Varint(raw)) => Some(raw.cast_signed()),
            Some(_) => None,
        };
        let bytes = |number: u32| match last(number) {
            None => Some(WireReader::new(&[])),
            Some(WireValue::Sized(bytes)) => Some(bytes),
            Some(_) => None,
        };
        match known {
            WellKnownType::Timestamp => {
                let (Some(seconds), Some(nanos @ 0..NANOS_PER_SECOND)) = (integer(1), integer(2)) else {
                    return Ok(false);
                };
                let (fraction, places) = shortest(nanos);
                return Ok(self.out.timestamp(seconds, fraction, places, b"Z"));
            }
            WellKnownType::Duration => {
                let (Some(seconds), Some(nanos)) = (integer(1), integer(2)) else { return Ok(false) };
                if nanos.unsigned_abs() >= NANOS_PER_SECOND.unsigned_abs() || seconds.signum() * nanos.signum() < 0 {
                    return Ok(false);
                }
                let (fraction, places) = shortest(nanos.abs());
                self.out.raw(if seconds < 0 || nanos < 0 { b"\"-" } else { b"\"" });
                self.out.integer(seconds.unsigned_abs());
                self.out.fraction(fraction, places);
                self.out.raw(b"s\"");
            }
            WellKnownType::Date => {
                let (Some(year @ 1..=9999), Some(month @ 1..=12), Some(day @ 1..=31)) =
                    (integer(1), integer(2), integer(3))
                else {
                    return Ok(false);
                };
                self.out.text(&format!("{year:04}-{month:02}-{day:02}"));
            }
            WellKnownType::Decimal => {
                let (Some(unscaled), Some(scale)) = (bytes(1), integer(3)) else { return Ok(false) };
                self.out.decimal(unscaled, scale)?;
            }
            WellKnownType::VariableDecimal => {
                let (Some(scale), Some(unscaled)) = (integer(1), bytes(2)) else { return Ok(false) };
                if !can_show_decimal(unscaled.rest(), scale) {
                    return Ok(false);
                }
                self.out.decimal(unscaled, scale)?;
            }
            WellKnownType::TimeOfDay => {
                let [
                    Some(hours @ 0..24),
                    Some(minutes @ 0..60),
                    Some(seconds @ 0..60),
                    Some(nanos @ 0..NANOS_PER_SECOND),
                ] = [1, 2, 3, 4].map(integer)
                else {
                    return Ok(false);
                };
                let (fraction, places) = shortest(nanos);
                let seconds = (hours * 60 + minutes) * 60 + seconds;
                self.out.time_of_day(seconds * 10_i64.pow(places) + fraction, places);
            }
            WellKnownType::Wrapper => self.field(&fields[0], own, depth)?,
            WellKnownType::Choice => {
                let latest = self.entries[own.clone()].iter().max_by_key(|entry| entry.at);
                match latest.and_then(|entry| field(entry.number)) {
                    Some(field) => self.field(field, self.numbered(&own, field.number), depth)?,
                    None => self.out.raw(b"null"),
                }
            }
            WellKnownType::Any => {
                let (Some(url), Some(inside)) = (bytes(1), bytes(2)) else { return Ok(false) };
                return self.any(url, inside, depth);
            }
        }
        Ok(true)
    }

    /// `{"@type":URL,"value":…}`, with the value decoded if the schema has its type.
    fn any(&mut self, url: WireReader, inside: WireReader<'a>, depth: usize) -> Result<bool, WireError> {
        let name = str::from_utf8(url.rest()).ok().and_then(|url| url.rsplit('/').next());
        self.out.raw(b"{\"@type\":");
        self.out.utf8(url)?;
        self.out.raw(b",\"value\":");
        if let Some(&place) = name.and_then(|name| self.schema.places.get(name)) {
            let part = self.entries.len();
            self.entries.push(WireField { number: 0, at: inside.position(), wire: WireValue::Sized(inside) });
            self.message(place, part..part + 1, depth)?;
        } else {
            self.out.base64(inside.rest());
        }
        self.out.push(b'}');
        Ok(true)
    }
}

/// Nanoseconds in 0, 3, 6 or 9 places.
fn shortest(nanos: i64) -> (i64, u32) {
    match nanos {
        0 => (0, 0),
        _ if nanos % 1_000_000 == 0 => (nanos / 1_000_000, 3),
        _ if nanos % 1000 == 0 => (nanos / 1000, 6),
        _ => (nanos, 9),
    }
}
