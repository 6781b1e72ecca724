//! Which partition a key goes to, under each of librdkafka's partitioners.

use crate::kafka::Client;

/// How a key picks a partition, as in librdkafka.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Partitioner {
    Random,
    Consistent,
    /// librdkafka's default.
    ConsistentRandom,
    Murmur2,
    /// What Java's producer does.
    Murmur2Random,
    Fnv1a,
    /// What Sarama does.
    Fnv1aRandom,
}

impl Partitioner {
    /// As the property `partitioner` takes it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// `None` if any partition will do.
    pub fn place(self, key: Option<&[u8]>, partitions: usize) -> Option<i32> {
        let bytes = key.unwrap_or_default();
        let hash = match self {
            Self::Random => return None,
            Self::ConsistentRandom if bytes.is_empty() => return None,
            Self::Murmur2Random | Self::Fnv1aRandom if key.is_none() => return None,
            Self::Murmur2 | Self::Murmur2Random => return Some(partition_of_key(bytes, partitions)),
            Self::Consistent | Self::ConsistentRandom => {
                let mut crc = flate2::Crc::new();
                crc.update(bytes);
                crc.sum()
            }
            Self::Fnv1a | Self::Fnv1aRandom => {
                let step = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
                bytes.iter().fold(0x811c_9dc5, step).cast_signed().unsigned_abs()
            }
        };
        Some((hash as usize % partitions.max(1)) as i32)
    }
}

impl Client {
    /// The one that the client properties name.
    pub fn partitioner(&self) -> Option<Partitioner> {
        let (_, property) = self.settings.properties.iter().rfind(|(key, _)| key == "partitioner")?;
        property.expose().parse().ok()
    }
}

/// Where Java's producer puts a key: by its 32-bit MurmurHash2.
fn partition_of_key(key: &[u8], partitions: usize) -> i32 {
    const SEED: u32 = 0x9747_b28c;
    const MIXER: u32 = 0x5bd1_e995;
    let (words, tail) = key.as_chunks();
    let mut hash = words.iter().fold(SEED ^ key.len() as u32, |hash, word| {
        let word = u32::from_le_bytes(*word).wrapping_mul(MIXER);
        hash.wrapping_mul(MIXER) ^ (word ^ word >> 24).wrapping_mul(MIXER)
    });
    if !tail.is_empty() {
        hash = (hash ^ tail.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))).wrapping_mul(MIXER);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(MIXER);
    (((hash ^ hash >> 15) & 0x7fff_ffff) as usize % partitions.max(1)) as i32
}
