//! Entries in order, as blocks in memory or in a file.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

use super::SpillSpace;
use crate::model::{Problem, varint};

/// A merge holds one block of each run.
const BLOCK_BYTES: usize = 32_000;

/// What is sorted, in the order of its fields. Of the entries with the same rank and key, only the first is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry<'a> {
    /// It settles most comparisons alone. Where any order will do, it is a hash of the key.
    pub rank: u64,
    pub key: &'a [u8],
    pub value: &'a [u8],
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn identity(&self) -> (u64, &'a [u8]) {
        (self.rank, self.key)
    }

    #[inline]
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.rank.to_le_bytes());
        varint::write(out, self.key.len() as u64);
        varint::write(out, self.value.len() as u64);
        out.extend_from_slice(self.key);
        out.extend_from_slice(self.value);
    }

    #[inline]
    pub(super) fn read(input: &mut &'a [u8]) -> Option<Self> {
        let rank = u64::from_le_bytes(input.split_off(..8)?.try_into().ok()?);
        let key_length = varint::read(input)? as usize;
        let value_length = varint::read(input)? as usize;
        Some(Self { rank, key: input.split_off(..key_length)?, value: input.split_off(..value_length)? })
    }
}

/// Whole entries.
enum Block {
    InMemory(Bytes),
    /// Compressed with LZ4.
    InFile {
        file: Arc<File>,
        at: u64,
        length: usize,
    },
}

/// Entries in order, each with an identity of its own.
pub struct Run {
    space: Arc<SpillSpace>,
    blocks: Vec<Block>,
    /// What it takes of the budget.
    held: usize,
    /// Of the blocks in a file, once it is read back.
    pub(super) largest_block: usize,
}

impl Run {
    /// `None` after the last.
    pub(super) fn block(&self, number: usize) -> Result<Option<Bytes>, Problem> {
        let read = |block: &Block| match block {
            Block::InMemory(bytes) => Ok(bytes.clone()),
            Block::InFile { file, at, length } => {
                let mut compressed = vec![0; *length];
                file.read_exact_at(&mut compressed, *at)?;
                lz4_flex::block::decompress_size_prepended(&compressed).map(Bytes::from).map_err(io::Error::other)
            }
        };
        self.blocks.get(number).map(read).transpose().map_err(|error| self.space.fail(&error))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.space.held.fetch_sub(self.held, Relaxed);
    }
}

/// Writes runs, one after the other. Those that do not fit in memory share one file, which lasts as long as they do.
pub(super) struct RunWriter {
    run: Run,
    block: Vec<u8>,
    file: Option<Arc<File>>,
    file_length: u64,
}

impl RunWriter {
    pub fn new(space: &Arc<SpillSpace>) -> Self {
        Self { run: Self::empty_run(space), block: Vec::new(), file: None, file_length: 0 }
    }

    fn empty_run(space: &Arc<SpillSpace>) -> Run {
        Run { space: space.clone(), blocks: Vec::new(), held: 0, largest_block: 0 }
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) {
        entry.write(&mut self.block);
        if self.block.len() >= BLOCK_BYTES {
            self.end_block();
        }
    }

    pub fn end_run(&mut self) -> Arc<Run> {
        if !self.block.is_empty() {
            self.end_block();
        }
        let next = Self::empty_run(&self.run.space);
        Arc::new(std::mem::replace(&mut self.run, next))
    }

    fn end_block(&mut self) {
        if self.run.space.reserve(self.block.len()) {
            self.run.held += self.block.len();
            self.run.blocks.push(Block::InMemory(Bytes::copy_from_slice(&self.block)));
        } else if let Err(error) = self.write_block() {
            self.run.space.fail(&error);
        }
        self.block.clear();
    }

    fn write_block(&mut self) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file.clone(),
            None => self.file.insert(Arc::new(self.run.space.create_file()?)).clone(),
        };
        let compressed = lz4_flex::block::compress_prepend_size(&self.block);
        file.write_all_at(&compressed, self.file_length)?;
        self.run.blocks.push(Block::InFile { file, at: self.file_length, length: compressed.len() });
        self.run.largest_block = self.run.largest_block.max(self.block.len());
        self.file_length += compressed.len() as u64;
        Ok(())
    }
}
