//! Encodes JSON that was printed from known bytes and then edited.

use super::tree::JsonTree;
use super::{BranchTypes, Encoder, Framing};
use crate::model::Header;
use crate::payload::avro::{SINGLE_OBJECT_HEADER, fingerprint_in};
use crate::payload::frame::{self, SchemaFrame};
use crate::payload::schema::CompiledSchema;
use crate::payload::wire::WireReader;
use crate::payload::{Content, Side, typed};

impl Encoder {
    /// Fails if a record's header names another Protobuf message than its types do.
    pub fn check_header(&self, side: Side, headers: &[Header], types: &BranchTypes) -> Result<(), String> {
        let (CompiledSchema::Protobuf(proto), Some(message)) = (&self.schema.compiled, self.message_of(types)?) else {
            return Ok(());
        };
        let indexes = frame::indexes_in_header(side, headers).unwrap_or(vec![0]);
        match [false, true].into_iter().any(|hidden| proto.message_at(&indexes, hidden) == Some(message)) {
            true => Ok(()),
            false => Err(format!("its header __{0}_schema_id names another message than {0}_types does", side.name())),
        }
    }

    /// With no framing, the schema was the user's choice, and whatever stood before the original's payload is kept.
    pub fn encode_edit(
        &self,
        (side, original): (Side, &[u8]),
        json: &str,
        types: &BranchTypes,
        framing: Framing,
    ) -> Result<Vec<u8>, String> {
        let framed = SchemaFrame::in_front(side, original).and_then(|frame| match self.schema.compiled {
            CompiledSchema::Protobuf(_) => Some(frame.protobuf().ok()?.1.position()),
            _ => Some(frame.payload.position()),
        });
        let is_single_object = fingerprint_in(original).is_some_and(|own| Some(own) == self.schema.avro_fingerprint());
        let starts = match framing {
            Framing::None if is_single_object => [Some(SINGLE_OBJECT_HEADER), None, None],
            Framing::Id(_) => [framed, None, None],
            Framing::InHeader => [Some(0), None, None],
            Framing::None => [Some(0), framed, frame::foreign_length(side, original)],
        };
        let message = match &self.schema.compiled {
            CompiledSchema::Protobuf(proto) => self.message_of(types)?.or(proto.only_message()),
            _ => None,
        };
        let read = |start| {
            typed::whole(&self.schema, message.unwrap_or(0), WireReader::within(original, start..original.len()))
        };
        let before = starts.into_iter().flatten().find_map(|start| Some((start, read(start).ok()?.content)));
        if let Some((_, Content::Json(before))) = &before {
            check_arrays(&JsonTree::parse(before)?, &JsonTree::parse(json)?, types, side)?;
        }
        let frame = match (framing, before) {
            (Framing::None, Some((start, _))) => &original[..start],
            (Framing::None, None) => return Err(format!("{}_bytes were not written with it", side.name())),
            _ => &[],
        };
        Ok([frame, &self.encode(json, types, framing)?].concat())
    }
}

/// A type is tied to an item's position, so it would pass to another item if an edit added, removed or moved some.
pub(super) fn check_arrays(before: &JsonTree, after: &JsonTree, types: &BranchTypes, side: Side) -> Result<(), String> {
    let mut checked = std::collections::HashSet::new();
    for (path, _) in types {
        let mut pair = Some((before, after));
        let mut length = 0;
        for part in path.split('/').skip(1) {
            pair = match pair {
                Some((JsonTree::Array(old), JsonTree::Array(new))) => {
                    let changed = || old.iter().zip(new).filter(|(old, new)| old != new).count();
                    if checked.insert(&path[..length]) && (old.len() != new.len() || changed() > 1) {
                        let side = side.name();
                        let array = &path[..length];
                        return Err(format!(
                            "items of the array at `{array}` may have moved, and {side}_types names their branches by \
                             position. Make it match them, and remove {side}_bytes"
                        ));
                    }
                    part.parse().ok().and_then(|place: usize| old.get(place).zip(new.get(place)))
                }
                Some((old, new)) => {
                    let name = part.replace("~1", "/").replace("~0", "~");
                    old.get(&name).zip(new.get(&name))
                }
                None => break,
            };
            length += part.len() + 1;
        }
    }
    Ok(())
}
