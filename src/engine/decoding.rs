//! Decoders and schemas.

use std::sync::Arc;

use super::Engine;
use crate::codec::{Decoder, Formats};

impl Engine {
    /// The decoder that reads of this topic use. It never waits.
    pub fn decoder(&self, topic: &str, formats: &Formats) -> Arc<Decoder> {
        self.0.decoders.for_showing(topic, formats)
    }

    /// The same, but it may wait for a schema.
    pub fn waiting_decoder(&self, topic: &str, formats: &Formats) -> Arc<Decoder> {
        self.0.decoders.for_reading(topic, formats)
    }
}
