//! A record's key and value as a query reads them, decoded no further than it needs.

use std::cell::OnceCell;

use crate::model::RecordRef;
use crate::payload::{Content, Decoded, Decoder, Format, FormatChoice, SchemaTag, Side, json_candidate};

/// A key or value as a query sees it.
#[derive(Clone, Copy)]
pub enum SearchableContent<'a> {
    Null,
    /// Not yet validated: JSON if it turns out to be, and otherwise plain.
    Verbatim(&'a [u8]),
    Json(&'a str),
    Plain(&'a [u8]),
    Undecodable,
}

impl<'a> SearchableContent<'a> {
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Verbatim(bytes) | Self::Plain(bytes) => bytes,
            Self::Json(json) => json.as_bytes(),
            Self::Null | Self::Undecodable => &[],
        }
    }

    /// Text to walk as JSON. A walk that fails shows that it was plain after all.
    pub fn json(self) -> Option<&'a str> {
        match self {
            Self::Verbatim(bytes) => json_candidate(bytes),
            Self::Json(json) => Some(json),
            Self::Null | Self::Plain(_) | Self::Undecodable => None,
        }
    }
}

/// A record's key and value, each decoded when it is first needed.
pub struct DecodedSides<'a> {
    pub record: &'a RecordRef<'a>,
    pub decoder: &'a Decoder,
    decoded: [OnceCell<Decoded<'a>>; 2],
}

impl<'a> DecodedSides<'a> {
    #[inline]
    pub fn new(record: &'a RecordRef<'a>, decoder: &'a Decoder) -> Self {
        Self { record, decoder, decoded: Default::default() }
    }

    /// With this JSON in place of the value.
    #[inline]
    pub fn with_value(self, json: String) -> Self {
        self.decoded[Side::Value as usize].get_or_init(|| Decoded::new(Content::Json(json.into()), Format::Json));
        self
    }

    #[inline]
    pub fn get(&self, side: Side) -> SearchableContent<'_> {
        self.decoder.verbatim(side, self.record).map_or_else(|| self.decode(side), SearchableContent::Verbatim)
    }

    /// To look for fields in. Text may be JSON that does not quite parse, unless it was chosen to be text.
    #[inline]
    pub fn with_fields(&self, side: Side) -> SearchableContent<'_> {
        match self.get(side) {
            SearchableContent::Plain(bytes) if *self.decoder.formats().of(side) != FormatChoice::Text => {
                SearchableContent::Verbatim(bytes)
            }
            content => content,
        }
    }

    pub fn decoded(&self, side: Side) -> &Decoded<'a> {
        self.decoded[side as usize].get_or_init(|| self.decoder.decode(side, self.record))
    }

    /// The registry's id for the schema that the value names, even if it does not decode.
    pub fn schema_id(&self) -> Option<u32> {
        if !self.decoder.may_name_schema(Side::Value, self.record) {
            return None;
        }
        match self.decoded(Side::Value).schema? {
            SchemaTag::Id(id) => Some(id),
            tag => self.decoder.label(Side::Value, tag).id,
        }
    }

    fn decode(&self, side: Side) -> SearchableContent<'_> {
        let decoded = self.decoded(side);
        match &decoded.content {
            _ if decoded.error.is_some() => SearchableContent::Undecodable,
            Content::Null => SearchableContent::Null,
            Content::Json(json) => SearchableContent::Json(json),
            Content::Text(text) => SearchableContent::Plain(text.as_bytes()),
            Content::Bytes(bytes) => SearchableContent::Plain(bytes),
        }
    }
}
