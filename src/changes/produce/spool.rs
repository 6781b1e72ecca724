//! Encoded records, kept between the plan and its sending: in memory while few, and then in a file with no name.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::SpooledTempFile;

use super::input::DraftRecord;
use crate::config::create_private_dir;
use crate::model::{ErrorCode, Header, Problem};

const MOST_IN_MEMORY: usize = 4_000_000;
/// Stands for a number or for bytes that are not there.
const ABSENT: i64 = i64::MIN;

/// Collects encoded records into a [`Spool`].
pub struct SpoolWriter {
    file: BufWriter<SpooledTempFile>,
    folder: PathBuf,
}

/// Encoded records that can be read any number of times.
pub struct Spool {
    file: Mutex<SpooledTempFile>,
    folder: PathBuf,
}

fn failed(folder: &Path, error: &io::Error) -> Problem {
    let cause = format!("cannot keep the records in {}: {error}", folder.display());
    let next_step = "They need as much room there as they take in Kafka. Free some, or give --data-dir.";
    Problem::new(ErrorCode::Store, cause, next_step)
}

impl SpoolWriter {
    /// Not in /tmp, which is often memory.
    pub fn new(folder: &Path) -> Result<Self, Problem> {
        create_private_dir(folder).map_err(|error| failed(folder, &error))?;
        Ok(Self { file: BufWriter::new(SpooledTempFile::new_in(MOST_IN_MEMORY, folder)), folder: folder.to_owned() })
    }

    pub fn add(&mut self, draft: &DraftRecord) -> Result<(), Problem> {
        write(draft, &mut self.file).map_err(|error| failed(&self.folder, &error))
    }

    pub fn finish(self) -> Result<Spool, Problem> {
        let file = self.file.into_inner().map_err(|error| failed(&self.folder, error.error()))?;
        Ok(Spool { file: Mutex::new(file), folder: self.folder })
    }
}

impl Spool {
    /// Until the end, or until `take` gives `false`.
    pub fn replay(&self, mut take: impl FnMut(DraftRecord) -> Result<bool, Problem>) -> Result<(), Problem> {
        let failed = |error| failed(&self.folder, &error);
        let mut file = self.file.lock();
        file.rewind().map_err(failed)?;
        let mut file = BufReader::new(&mut *file);
        while !file.fill_buf().map_err(failed)?.is_empty() && take(read(&mut file).map_err(failed)?)? {}
        Ok(())
    }
}

fn write(draft: &DraftRecord, out: &mut impl Write) -> io::Result<()> {
    let [key_schema, value_schema] = draft.schemas.map(|place| place.map(|index| index as i64));
    let partition = draft.partition.map(i64::from);
    let headers = Some(draft.headers.len() as i64);
    for number in [partition, draft.millis, key_schema, value_schema, Some(draft.is_copy.into()), headers] {
        out.write_all(&number.unwrap_or(ABSENT).to_le_bytes())?;
    }
    let own = [draft.key.as_deref(), draft.value.as_deref(), draft.typed_key.as_deref()];
    for bytes in
        own.into_iter().chain(draft.headers.iter().flat_map(|header| [Some(&header.name[..]), header.value.as_deref()]))
    {
        out.write_all(&bytes.map_or(ABSENT, |bytes| bytes.len() as i64).to_le_bytes())?;
        out.write_all(bytes.unwrap_or_default())?;
    }
    Ok(())
}

fn read(input: &mut impl Read) -> io::Result<DraftRecord> {
    let mut head = [None; 6];
    for slot in &mut head {
        *slot = read_number(input)?;
    }
    let [partition, millis, key_schema, value_schema, is_copy, header_count] = head;
    let key = read_bytes(input)?;
    let value = read_bytes(input)?;
    let typed_key = read_bytes(input)?;
    let header = |_| Ok(Header { name: read_bytes(input)?.unwrap_or_default(), value: read_bytes(input)? });
    Ok(DraftRecord {
        partition: partition.map(|number| number as i32),
        millis,
        key,
        value,
        headers: (0..header_count.unwrap_or(0)).map(header).collect::<io::Result<_>>()?,
        schemas: [key_schema, value_schema].map(|place| place.map(|index| index as usize)),
        typed_key,
        is_copy: is_copy == Some(1),
    })
}

fn read_number(input: &mut impl Read) -> io::Result<Option<i64>> {
    let mut bytes = [0; 8];
    input.read_exact(&mut bytes).map(|()| Some(i64::from_le_bytes(bytes)).filter(|&number| number != ABSENT))
}

fn read_bytes(input: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let Some(length) = read_number(input)? else { return Ok(None) };
    let mut bytes = vec![0; length as usize];
    input.read_exact(&mut bytes).map(|()| Some(bytes))
}
