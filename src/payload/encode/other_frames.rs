//! Encodes the edit of a record from AWS Glue's or Apicurio's own serializer, in the frame that it had.

use super::tree::JsonTree;
use super::{BranchTypes, Encoder, Framing, on_one_line};
use crate::model::Header;
use crate::payload::other_frames::OtherFrame;
use crate::payload::schema::CompiledSchema;
use crate::payload::{Content, Side, gzip, json_candidate, typed};

impl Encoder {
    /// `None` if the original is not such a record. `has_other_id` is whether it was read as one.
    pub fn encode_in_other_frame(
        &self,
        (side, original): (Side, &[u8]),
        headers: &[Header],
        has_other_id: bool,
        json: &str,
        types: &BranchTypes,
    ) -> Option<Result<Vec<u8>, String>> {
        let headers = headers.iter().map(|header| (&header.name[..], header.value.as_deref()));
        let is_protobuf = matches!(self.schema.compiled, CompiledSchema::Protobuf(_));
        let frame = OtherFrame::find(side, headers, original).filter(|_| has_other_id);
        let frame = frame.or_else(|| OtherFrame::naming_a_message(side, original).filter(|_| is_protobuf))?;
        Some(self.encode_after(frame, (side, original), json, types))
    }

    fn encode_after(
        &self,
        frame: OtherFrame,
        (side, original): (Side, &[u8]),
        json: &str,
        types: &BranchTypes,
    ) -> Result<Vec<u8>, String> {
        let original = frame.inflated(original)?;
        let (message, payload) = frame.content(&self.schema, &original)?;
        let encoded = match &self.schema.compiled {
            CompiledSchema::Avro(_)
                if json_candidate(payload.rest()).is_some_and(|text| JsonTree::parse(text).is_ok()) =>
            {
                // The serializer was set to write Avro as JSON.
                on_one_line(json)
            }
            compiled => {
                let message = matches!(compiled, CompiledSchema::Protobuf(_)).then_some(message);
                if self.message_of(types)?.is_some_and(|named| Some(named) != message) {
                    return Err(format!("{0}_types names another message than {0}_bytes does", side.name()));
                }
                let before = typed::whole(&self.schema, message.unwrap_or(0), payload).map(|decoded| decoded.content);
                if let Ok(Content::Json(before)) = before {
                    super::edit::check_arrays(&JsonTree::parse(&before)?, &JsonTree::parse(json)?, types, side)?;
                }
                match message {
                    Some(_) => Self { schema: self.schema.clone(), message, validator: None }.encode(
                        json,
                        types,
                        Framing::None,
                    )?,
                    None => self.encode(json, types, Framing::None)?,
                }
            }
        };
        let content = [&original[frame.length..payload.position()], &encoded].concat();
        let content = if frame.is_zlib { gzip::deflate_zlib(&content)? } else { content };
        Ok([&original[..frame.length], &content].concat())
    }
}
