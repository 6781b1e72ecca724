//! A cluster's registry, schemas, formats and masking rules.

use serde::Deserialize;

use super::{Paths, Properties};
use crate::model::Problem;

#[derive(Default, Deserialize)]
pub struct RegistryTable {}
#[derive(Default, Deserialize)]
pub struct SchemasTable {}
#[derive(Default, Deserialize)]
pub struct TopicsTable {}
#[derive(Default, Deserialize)]
pub struct MaskTable {}

#[derive(Clone, Debug)]
pub struct Decoding {}

impl Decoding {
    /// Takes the registry's keys out of `properties`.
    pub(super) fn resolve(
        _cluster: &super::file::Cluster,
        _file: &super::file::ConfigFile,
        _registry_flag: Option<&str>,
        _properties: &mut Properties,
        _paths: &Paths,
    ) -> Result<Self, Problem> {
        Ok(Self {})
    }
}
