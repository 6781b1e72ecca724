//! Encoded records, kept between the plan and its sending: in memory while few, and then in a file with no name.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tempfile::SpooledTempFile;

use crate::config::create_private_dir;
use crate::kafka::change::Outgoing;
use crate::model::Problem;

const MOST_IN_MEMORY: usize = 4_000_000;

pub struct Spooling {
    file: BufWriter<SpooledTempFile>,
    folder: PathBuf,
}

pub struct Spool {
    file: Mutex<SpooledTempFile>,
    folder: PathBuf,
}

fn failed(folder: &Path, error: &io::Error) -> Problem {
    let cause = format!("cannot keep the records in {}: {error}", folder.display());
    Problem::new("store", cause, "They need as much room there as they take in Kafka. Free some, or give --data-dir.")
}

impl Spooling {
    /// Not in /tmp, which is often memory.
    pub fn new(folder: &Path) -> Result<Self, Problem> {
        create_private_dir(folder).map_err(|error| failed(folder, &error))?;
        Ok(Self { file: BufWriter::new(SpooledTempFile::new_in(MOST_IN_MEMORY, folder)), folder: folder.to_owned() })
    }

    pub fn add(&mut self, partition: i32, record: &Outgoing) -> Result<(), Problem> {
        let head = [partition.into(), record.millis, record.body.len() as i64].map(i64::to_le_bytes);
        let written = self.file.write_all(head.as_flattened()).and_then(|()| self.file.write_all(&record.body));
        written.map_err(|error| failed(&self.folder, &error))
    }

    pub fn finish(self) -> Result<Spool, Problem> {
        let file = self.file.into_inner().map_err(|error| failed(&self.folder, error.error()))?;
        Ok(Spool { file: Mutex::new(file), folder: self.folder })
    }
}

impl Spool {
    /// Until the end, or until `take` gives `false`.
    pub fn replay(&self, take: impl Fn(i32, Outgoing) -> bool) -> Result<(), Problem> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut replay = || {
            file.rewind()?;
            let mut file = BufReader::new(&mut *file);
            while !file.fill_buf()?.is_empty() {
                let mut head = [[0; 8]; 3];
                file.read_exact(head.as_flattened_mut())?;
                let [partition, millis, length] = head.map(i64::from_le_bytes);
                let mut body = vec![0; length as usize];
                file.read_exact(&mut body)?;
                if !take(partition as i32, Outgoing { millis, body }) {
                    break;
                }
            }
            Ok(())
        };
        replay().map_err(|error| failed(&self.folder, &error))
    }
}
