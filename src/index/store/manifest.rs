//! The file that says what an index is of. It is read before sled is opened, so a newer format is never touched.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::error::{IndexError, Result};
use super::policy::Policy;
use crate::config::replace_file;

pub const FORMAT: u64 = 1;
pub const FILE: &str = "index.json";

/// An index answers only for the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexIdentity {
    pub cluster_id: String,
    pub topic: String,
    pub topic_id: [u8; 16],
    pub read_committed: bool,
    /// The fingerprint of the settings for decoding and masking.
    pub decoding: u64,
    /// A digest of each thing that masking hid. Unlike the fingerprint, it tells whether a rule is missing.
    /// The first release wrote none.
    #[serde(default)]
    pub masked: Option<Vec<u64>>,
    /// The fingerprint with which the first release built it, if its records have since been checked against a mask.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherited: Option<u64>,
    /// Of the local Protobuf files. They are apart from the fingerprint, since they touch only records with an `Any`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local_types: Option<u64>,
}

impl IndexIdentity {
    /// No klane has this fingerprint, so none uses the index or adds to it.
    pub const NO_DECODING: u64 = 0;

    /// Whether each thing with one of these digests was hidden.
    pub fn hides(&self, digests: &[u64]) -> bool {
        digests.iter().all(|digest| self.masked.iter().flatten().any(|own| own == digest))
    }

    pub fn first_release_fingerprint(&self) -> Option<u64> {
        if self.masked.is_none() { Some(self.decoding) } else { self.inherited }
    }

    /// Whether the two are of one incarnation of one topic.
    pub fn is_same_log(&self, other: &Self) -> bool {
        (&self.cluster_id, &self.topic, self.topic_id) == (&other.cluster_id, &other.topic, other.topic_id)
    }

    /// Why an index of `self` cannot answer for `wanted`.
    pub fn mismatch(&self, wanted: &Self) -> Option<&'static str> {
        if !self.is_same_log(wanted) {
            Some("is of an earlier topic of that name")
        } else if self.read_committed != wanted.read_committed {
            Some("was built at the other isolation level")
        } else {
            let is_same = self.decoding == wanted.decoding
                && self.local_types == wanted.local_types
                && self.hides(wanted.masked.as_deref().unwrap_or_default());
            (!is_same).then_some("was built with other settings for decoding or masking")
        }
    }
}

/// What an index is of, and how it is built.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub identity: IndexIdentity,
    pub policy: Policy,
    /// Tells this index from one that was in its folder before.
    pub serial: u64,
}

#[derive(Serialize, Deserialize)]
struct ManifestFile<'a> {
    format: u64,
    checksum: u64,
    #[serde(borrow)]
    index: &'a RawValue,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        let bytes = fs::read(folder.join(FILE)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => IndexError::Absent,
            _ => error.into(),
        })?;
        if let Ok(Version { format }) = serde_json::from_slice(&bytes)
            && format > FORMAT
        {
            return Err(IndexError::Newer { folder: folder.to_owned(), format });
        }
        let envelope = serde_json::from_slice::<ManifestFile>(&bytes).ok();
        let sound = envelope.filter(|envelope| xxh3_64(envelope.index.get().as_bytes()) == envelope.checksum);
        let manifest = sound.and_then(|envelope| serde_json::from_str(envelope.index.get()).ok());
        manifest.ok_or_else(|| IndexError::Damaged(format!("{FILE} fails its checksum")))
    }

    pub fn write(&self, folder: &Path) -> io::Result<()> {
        let index = serde_json::value::to_raw_value(self)?;
        let envelope = ManifestFile { format: FORMAT, checksum: xxh3_64(index.get().as_bytes()), index: &index };
        replace_file(&folder.join(FILE), |file| file.write_all(&serde_json::to_vec(&envelope)?))
    }
}
