//! Numbers in seven bits a byte, lowest first, as Kafka, Avro, Protobuf and klane's own stores write them.

#[inline]
pub fn write(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn write_signed(out: &mut Vec<u8>, number: i64) {
    write(out, zigzag(number));
}

/// `None` if the bytes end first, or the number has more than 64 bits. Even then it takes the bytes that it read.
#[inline(always)]
pub fn read(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return (shift < 63 || byte < 2).then_some(number);
        }
    }
    None
}

#[inline(always)]
pub fn read_signed(bytes: &mut &[u8]) -> Option<i64> {
    read(bytes).map(unzigzag)
}

/// Moves the sign to the lowest bit, so that a small negative number is short too.
#[inline]
pub fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63).cast_unsigned()
}

#[inline]
pub fn unzigzag(raw: u64) -> i64 {
    (raw >> 1).cast_signed() ^ -(raw & 1).cast_signed()
}
