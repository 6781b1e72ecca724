//! Whether a Protobuf message is laid out as klane's encoder would write its JSON, which is as protoc's own code does.
//!
//! It is a pass of its own, so that a search does not pay for it.

use super::known::WellKnownType;
use super::raw::{WireValue, entry};
use super::schema::{Cardinality, ProtoField, ProtoSchema, ProtoType};
use crate::payload::exact::{ExactDetail, MOST_EXACT_DEPTH, is_shortest_integer, is_usual_double, is_usual_float};
use crate::payload::wire::WireReader;

impl ProtoSchema {
    /// `input` has been decoded as this message.
    pub fn detail(&self, message: usize, input: WireReader) -> ExactDetail {
        let is_open = self.only_message() != Some(message);
        let types = Vec::from_iter(is_open.then(|| (String::new(), self.messages[message].name.clone())));
        ExactDetail { types, is_exact: self.check_message(message, input, false, 0).is_some() }
    }

    fn check_message(&self, place: usize, mut input: WireReader, is_pair: bool, depth: usize) -> Option<()> {
        require(depth < MOST_EXACT_DEPTH)?;
        let message = &self.messages[place];
        let whole = input;
        // Fields before `next` have been passed, and `groups` has a bit for each oneof that is set.
        let mut next = 0_usize;
        let mut groups = 0_u128;
        while !input.is_empty() {
            let (number, wire) = shortest_entry(&mut input, depth)?;
            let field = match next.checked_sub(1).map(|last| &message.fields[last]) {
                Some(last) if last.number == number => Some(last)
                    .filter(|field| matches!(field.shape, Cardinality::List | Cardinality::Map) && !field.is_packed)?,
                _ => {
                    let skipped = message.fields[next..].iter().position(|field| field.number == number)?;
                    require(message.fields[next..next + skipped].iter().all(|field| !field.is_required && !is_pair))?;
                    next += skipped + 1;
                    &message.fields[next - 1]
                }
            };
            if let Cardinality::OneOf(group) = field.shape {
                let bit = 1_u128.checked_shl(group.try_into().ok()?)?;
                require(groups & bit == 0)?;
                groups |= bit;
            }
            require(field.shape != Cardinality::Plain || is_pair || !is_default(wire))?;
            self.check_field(field, wire, depth)?;
        }
        require(message.fields[next..].iter().all(|field| !field.is_required && !is_pair))?;
        let Some(known) = message.known else { return Some(()) };
        // A part that is present though it is zero would not show in the one value.
        let is_merged = matches!(known, WellKnownType::VariableDecimal | WellKnownType::TimeOfDay);
        require(!is_merged || message.fields.iter().all(|field| field.shape == Cardinality::Plain))?;
        self.check_known(known, whole, depth)
    }

    #[inline]
    fn check_field(&self, field: &ProtoField, wire: WireValue, depth: usize) -> Option<()> {
        match (field.kind, wire) {
            (ProtoType::Message(place), WireValue::Sized(inner) | WireValue::Group(inner)) => {
                require(field.is_group == matches!(wire, WireValue::Group(_)))?;
                self.check_message(place, inner, field.shape == Cardinality::Map, depth + 1)
            }
            (ProtoType::String | ProtoType::Bytes, WireValue::Sized(_)) => Some(()),
            (kind, WireValue::Sized(mut packed)) => {
                require(field.is_packed && !packed.is_empty())?;
                while !packed.is_empty() {
                    let wire = match kind {
                        ProtoType::Float | ProtoType::Fixed32 | ProtoType::Sfixed32 => {
                            WireValue::Fixed32(u32::from_le_bytes(packed.array().ok()?))
                        }
                        ProtoType::Double | ProtoType::Fixed64 | ProtoType::Sfixed64 => {
                            WireValue::Fixed64(u64::from_le_bytes(packed.array().ok()?))
                        }
                        _ => WireValue::Varint(shortest_varint(&mut packed)?),
                    };
                    require(self.is_written_so(kind, wire))?;
                }
                Some(())
            }
            (kind, _) => require(!field.is_packed && self.is_written_so(kind, wire)),
        }
    }

    #[inline]
    fn is_written_so(&self, kind: ProtoType, wire: WireValue) -> bool {
        let is_allowed = match (kind, wire) {
            (ProtoType::Enum(place), WireValue::Varint(raw)) => self.enums[place].allows(raw as i32),
            _ => true,
        };
        is_allowed && is_usual(kind, wire)
    }

    /// These are shown as plain values, which say less than their fields.
    fn check_known(&self, known: WellKnownType, mut input: WireReader, depth: usize) -> Option<()> {
        use WellKnownType::{Any, Choice, Decimal, VariableDecimal};
        if !matches!(known, Choice | Any | Decimal | VariableDecimal) {
            return Some(());
        }
        let mut fields = [None; 3];
        require(!input.is_empty() || matches!(known, Any))?;
        while !input.is_empty() {
            let entry = entry(&mut input, depth).ok()?;
            if let Some(slot) = fields.get_mut(entry.number as usize - 1) {
                *slot = Some(entry.wire);
            }
        }
        match (known, fields) {
            (Choice, [Some(null), ..]) => require(is_default(null)),
            (Choice, [_, Some(WireValue::Fixed64(bits)), _]) => require(f64::from_bits(bits).is_finite()),
            (Any, [Some(WireValue::Sized(url)), value, _]) => {
                let name = str::from_utf8(url.rest()).ok()?.rsplit('/').next()?;
                let inside = if let Some(WireValue::Sized(inside)) = value { inside } else { WireReader::new(&[]) };
                let Some(&place) = self.places.get(name) else { return Some(()) };
                // Whoever writes it back may lack a file that the schema does not import.
                require(self.messages[place].is_imported)?;
                self.check_message(place, inside, false, depth + 1)
            }
            // Its precision is not shown.
            (Decimal, [Some(WireValue::Sized(digits)), None, scale])
            | (VariableDecimal, [scale, Some(WireValue::Sized(digits)), None]) => {
                let has_places = matches!(scale, None | Some(WireValue::Varint(..=1000)));
                require(is_shortest_integer(digits.rest()) && digits.rest().len() <= 64 && has_places)
            }
            (Decimal | VariableDecimal, _) => None,
            _ => Some(()),
        }
    }
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

#[inline]
fn shortest_varint(input: &mut WireReader) -> Option<u64> {
    let start = input.position();
    input.varint().ok().filter(|_| input.was_shortest(start))
}

/// The next field, if its tags and its length have no byte to spare.
#[inline]
fn shortest_entry<'a>(input: &mut WireReader<'a>, depth: usize) -> Option<(u32, WireValue<'a>)> {
    let size = |number: u64| (number | 1).ilog2() as usize / 7 + 1;
    let entry = entry(input, depth).ok()?;
    let tag = size(u64::from(entry.number) << 3);
    let rest = match entry.wire {
        WireValue::Varint(number) => size(number),
        WireValue::Fixed32(_) => 4,
        WireValue::Fixed64(_) => 8,
        WireValue::Sized(inner) => size(inner.rest().len() as u64) + inner.rest().len(),
        WireValue::Group(inner) => inner.rest().len() + tag,
    };
    (input.position() == entry.at + tag + rest).then_some((entry.number, entry.wire))
}

fn is_default(wire: WireValue) -> bool {
    match wire {
        WireValue::Sized(inner) => inner.is_empty(),
        _ => matches!(wire, WireValue::Varint(0) | WireValue::Fixed32(0) | WireValue::Fixed64(0)),
    }
}

/// Whether it is the one spelling of its value that the encoder uses.
#[inline]
fn is_usual(kind: ProtoType, wire: WireValue) -> bool {
    match (kind, wire) {
        (ProtoType::Int32 | ProtoType::Enum(_), WireValue::Varint(raw)) => i32::try_from(raw.cast_signed()).is_ok(),
        (ProtoType::Uint32 | ProtoType::Sint32, WireValue::Varint(raw)) => u32::try_from(raw).is_ok(),
        (ProtoType::Bool, WireValue::Varint(raw)) => raw < 2,
        (ProtoType::Float, WireValue::Fixed32(bits)) => is_usual_float(bits),
        (ProtoType::Double, WireValue::Fixed64(bits)) => is_usual_double(bits),
        (ProtoType::Int64 | ProtoType::Uint64 | ProtoType::Sint64, WireValue::Varint(_)) => true,
        (ProtoType::Fixed32 | ProtoType::Sfixed32, WireValue::Fixed32(_))
        | (ProtoType::Fixed64 | ProtoType::Sfixed64, WireValue::Fixed64(_)) => true,
        _ => false,
    }
}
