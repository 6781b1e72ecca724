//! Gzip or zlib inside a key or value.

use std::io::{Read, Write};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

const MAX_INFLATED: u32 = 32_000_000;
const TOO_LARGE: &str = "it inflates to more than 32 MB";

/// The shortest stream, its header and trailer alone, has 18 bytes.
#[inline]
pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1F, 0x8B, 8]) && bytes.len() >= 18
}

pub fn deflate(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).map_err(|error| error.to_string())
}

pub fn deflate_zlib(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).map_err(|error| error.to_string())
}

pub fn inflate_zlib(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let mut inflated = Vec::new();
    match ZlibDecoder::new(bytes).take(u64::from(MAX_INFLATED) + 1).read_to_end(&mut inflated) {
        Ok(size) if size > MAX_INFLATED as usize => Err(TOO_LARGE.into()),
        Ok(_) => Ok(inflated),
        Err(_) => Err("it is damaged or cut short".into()),
    }
}

pub fn inflate(bytes: &[u8]) -> Result<Vec<u8>, String> {
    // The trailer states the size, which spares inflating an honest bomb. A stream cut short ends in noise instead.
    if bytes.last_chunk().is_some_and(|&size| u32::from_le_bytes(size) > MAX_INFLATED) {
        return Err(format!("it is cut short, or {TOO_LARGE}"));
    }
    let mut inflated = Vec::new();
    let mut stream = MultiGzDecoder::new(bytes).take(u64::from(MAX_INFLATED) + 1);
    match stream.read_to_end(&mut inflated) {
        Ok(size) if size > MAX_INFLATED as usize => Err(TOO_LARGE.into()),
        Ok(_) => Ok(inflated),
        Err(_) => Err(format!("it is damaged before byte {}", bytes.len() - stream.get_ref().get_ref().len())),
    }
}
