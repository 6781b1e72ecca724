//! The records in a fetch's bytes.

use std::io::Read;

use bytes::{Buf, Bytes};

use super::log::Entry;

const HEADER_BYTES: usize = 61;
/// The base offset and the length, which the length does not count.
const PREFIX_BYTES: usize = 12;
const CODEC_BITS: u16 = 0b111;
const GZIP: u16 = 1;
const CONTROL_BIT: u16 = 1 << 5;
/// For one reply. klane's producer compresses only a batch that the broker found too large.
const MOST_INFLATED_BYTES: u64 = 4 << 20;

/// Those from `from` on, and where to read next. A batch that klane cannot have written is one entry with no key.
pub fn entries(mut log: Bytes, from: i64) -> (Vec<Entry>, i64) {
    let (mut entries, mut next, mut allowance) = (Vec::new(), from, MOST_INFLATED_BYTES);
    while let Some(batch) = first_batch(&mut log) {
        let base = (&batch[..]).get_i64();
        let keyless = || vec![Entry { offset: base.max(from), key: None, value: None }];
        let is_modern = batch.len() >= HEADER_BYTES && batch[16] == 2;
        let last = if is_modern { base.saturating_add((&batch[23..]).get_i32().into()) } else { base };
        next = next.max(last.saturating_add(1));
        entries.extend(is_modern.then(|| records(&batch, base, &mut allowance)).flatten().unwrap_or_else(keyless));
    }
    entries.retain(|entry| (from..next).contains(&entry.offset));
    (entries, next)
}

/// The last of a reply may be cut short.
fn first_batch(log: &mut Bytes) -> Option<Bytes> {
    let length = PREFIX_BYTES + usize::try_from(log.get(8..PREFIX_BYTES)?.get_i32()).ok()?;
    (length <= log.len()).then(|| log.split_to(length))
}

fn records(batch: &Bytes, base: i64, allowance: &mut u64) -> Option<Vec<Entry>> {
    let mut rest = match (&batch[21..]).get_u16() & (CODEC_BITS | CONTROL_BIT) {
        0 => batch.slice(HEADER_BYTES..),
        GZIP => {
            let mut inflated = Vec::new();
            let outcome =
                flate2::read::GzDecoder::new(&batch[HEADER_BYTES..]).take(*allowance).read_to_end(&mut inflated);
            *allowance -= inflated.len() as u64;
            outcome.ok().filter(|_| *allowance > 0).map(|_| Bytes::from(inflated))?
        }
        _ => return None,
    };
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let mut record = sized(&mut rest)??;
        let (_attributes, _time) = (record.try_get_u8().ok()?, zigzag(&mut record)?);
        let offset = base.checked_add(zigzag(&mut record)?)?;
        entries.push(Entry { offset, key: sized(&mut record)?, value: sized(&mut record)? });
    }
    Some(entries)
}

fn zigzag(bytes: &mut Bytes) -> Option<i64> {
    let mut number = 0u64;
    for shift in (0..64).step_by(7) {
        let byte = bytes.try_get_u8().ok()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some((number >> 1).cast_signed() ^ -(number & 1).cast_signed());
        }
    }
    None
}

/// The inner `None` is a null.
fn sized(bytes: &mut Bytes) -> Option<Option<Bytes>> {
    let Ok(length) = usize::try_from(zigzag(bytes)?) else { return Some(None) };
    (length <= bytes.len()).then(|| Some(bytes.split_to(length)))
}
