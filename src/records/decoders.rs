//! Which decoder reads a topic.

use std::sync::Arc;

use tokio::runtime::Handle;

use crate::codec::{Decoder, Formats};
use crate::config::Settings;
use crate::model::Problem;
use crate::projection::Projection;

pub struct Decoders {}

impl Decoders {
    pub fn new(_: &Settings, _: Arc<Projection>, _: &Handle) -> Result<Self, Problem> {
        Ok(Self {})
    }

    /// May wait for a schema.
    pub fn for_reading(&self, _topic: &str, formats: &Formats) -> Arc<Decoder> {
        Arc::new(Decoder::new(formats.clone()))
    }

    /// Never waits.
    pub fn for_showing(&self, topic: &str, formats: &Formats) -> Arc<Decoder> {
        self.for_reading(topic, formats)
    }
}
