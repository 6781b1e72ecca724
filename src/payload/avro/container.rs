//! Avro's object container file: a header with the schema, then blocks of records.

use std::io::{self, Read, Write};

use crate::model::varint;
use crate::payload::wire::{WireError, WireReader};

pub const CONTAINER_MAGIC: &[u8] = b"Obj\x01";
const MAX_INFLATED: usize = 32_000_000;
const TOO_LARGE: &str = "it inflates to more than 32 MB";
const DAMAGED: &str = "a compressed block is damaged";

#[derive(Clone, Copy)]
enum Codec {
    Null,
    Deflate,
    Snappy,
    Zstandard,
}

/// A file that has been taken apart.
pub struct Container<'a> {
    /// It ends in the marker that also follows each block.
    header: &'a [u8],
    marker: [u8; 16],
    codec: Codec,
    pub schema: &'a str,
    /// Whether it has other than one record.
    pub is_list: bool,
    /// The only record, or else all of them as an Avro array.
    pub datum: Vec<u8>,
}

impl<'a> Container<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, WireError> {
        let mut input = WireReader::new(bytes);
        input.take(CONTAINER_MAGIC.len() as u64)?;
        let mut schema = None;
        let mut codec = Codec::Null;
        while let Some(count) = Some(input.zigzag()?).filter(|&count| count != 0) {
            if count < 0 {
                input.zigzag()?;
            }
            for _ in 0..count.unsigned_abs() {
                let (name, value) = (sized(&mut input)?, sized(&mut input)?);
                match name.rest() {
                    b"avro.schema" => schema = str::from_utf8(value.rest()).ok(),
                    b"avro.codec" => codec = Codec::named(value)?,
                    _ => {}
                }
            }
        }
        let Some(schema) = schema else { return input.fail("its header has no schema") };
        let marker = input.array()?;
        let header = &bytes[..input.position()];

        let mut records = Vec::new();
        let mut total = 0_i64;
        while !input.is_empty() {
            let count = input.zigzag()?;
            let Some(sum) = total.checked_add(count).filter(|_| count >= 0) else {
                return input.fail("a block's count is out of range");
            };
            total = sum;
            let block = sized(&mut input)?;
            codec.inflate(block.rest(), &mut records).or_else(|cause| block.fail(cause))?;
            if input.array::<16>()? != marker {
                return input.fail("a block does not end in the file's marker");
            }
        }

        let is_list = total != 1;
        let mut datum = Vec::new();
        if total > 1 {
            varint::write_signed(&mut datum, total);
        }
        datum.append(&mut records);
        datum.extend(is_list.then_some(0));
        Ok(Self { header, marker, codec, schema, is_list, datum })
    }

    /// The same file with another datum, which is as klane's encoder writes one.
    pub fn with_datum(&self, datum: &[u8]) -> io::Result<Vec<u8>> {
        let mut records = datum;
        let count = if self.is_list { varint::read_signed(&mut records).unwrap_or(0) } else { 1 };
        let mut file = self.header.to_vec();
        if count > 0 {
            let block = self.codec.deflate(&records[..records.len() - usize::from(self.is_list)])?;
            varint::write_signed(&mut file, count);
            varint::write_signed(&mut file, block.len() as i64);
            file.extend(block);
            file.extend(self.marker);
        }
        Ok(file)
    }
}

impl Codec {
    fn named(name: WireReader) -> Result<Self, WireError> {
        Ok(match name.rest() {
            b"null" | b"" => Self::Null,
            b"deflate" => Self::Deflate,
            b"snappy" => Self::Snappy,
            b"zstandard" => Self::Zstandard,
            _ => return name.fail("klane reads the codecs null, deflate, snappy and zstandard, and not the one"),
        })
    }

    fn inflate(self, block: &[u8], out: &mut Vec<u8>) -> Result<(), &'static str> {
        let room = MAX_INFLATED.saturating_sub(out.len());
        let limit = room as u64 + 1;
        let added = match self {
            Self::Null => return out.write_all(block).or(Err(DAMAGED)),
            Self::Deflate => flate2::bufread::DeflateDecoder::new(block).take(limit).read_to_end(out),
            Self::Zstandard => {
                zstd::stream::read::Decoder::with_buffer(block).and_then(|stream| stream.take(limit).read_to_end(out))
            }
            Self::Snappy => {
                let (packed, checksum) = block.split_last_chunk().ok_or(DAMAGED)?;
                if snap::raw::decompress_len(packed).or(Err(DAMAGED))? > room {
                    return Err(TOO_LARGE);
                }
                let records = snap::raw::Decoder::new().decompress_vec(packed).or(Err(DAMAGED))?;
                if crc32(&records) != *checksum {
                    return Err(DAMAGED);
                }
                out.write(&records)
            }
        };
        if added.or(Err(DAMAGED))? > room { Err(TOO_LARGE) } else { Ok(()) }
    }

    fn deflate(self, records: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Null => Ok(records.to_vec()),
            Self::Deflate => {
                let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(records).and_then(|()| encoder.finish())
            }
            Self::Snappy => Ok([snap::raw::Encoder::new().compress_vec(records)?, crc32(records).into()].concat()),
            Self::Zstandard => zstd::bulk::compress(records, zstd::DEFAULT_COMPRESSION_LEVEL),
        }
    }
}

fn sized<'a>(input: &mut WireReader<'a>) -> Result<WireReader<'a>, WireError> {
    let length = input.zigzag()?;
    input.part(length.cast_unsigned())
}

fn crc32(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_be_bytes()
}
