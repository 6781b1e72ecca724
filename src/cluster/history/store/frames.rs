//! The bytes of history's files: frames, each compressed and checked alone, so that a torn end loses only itself.
//!
//! A head is the kind (1 byte), the span (8 and 8), the body's length and CRC-32C (4 and 4) and its own CRC-32C (4),
//! all little-endian. The body is zstd.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cluster::history::series::{Measurement, Period, Series, TimeSpan};

const HEAD: usize = 29;
const LEVEL: i32 = 1;
const MAX_BODY_BYTES: u64 = 512 << 20;

/// JSON: the series of the figures that follow.
pub const SERIES: u8 = 1;
/// Columns with a cell for each series: flags (1 byte), then mean, peak and measured time (4 each).
pub const FIGURES: u8 = 2;
/// JSON: changes, or a file's whole content.
pub const JSON: u8 = 3;

const MEASURED: u8 = 1;
const PARTIAL: u8 = 2;
const BYTES_PER_FIGURE: usize = 13;

pub fn push(out: &mut Vec<u8>, kind: u8, span: TimeSpan, content: &[u8]) -> io::Result<()> {
    push_compressed(out, kind, span, zstd::bulk::compress(content, LEVEL)?)
}

fn push_compressed(out: &mut Vec<u8>, kind: u8, span: TimeSpan, body: Vec<u8>) -> io::Result<()> {
    let start = out.len();
    out.push(kind);
    out.extend([span.from, span.to].into_iter().flat_map(i64::to_le_bytes));
    out.extend(u32::try_from(body.len()).map_err(io::Error::other)?.to_le_bytes());
    out.extend(crc32c::crc32c(&body).to_le_bytes());
    out.extend(crc32c::crc32c(&out[start..]).to_le_bytes());
    out.extend(body);
    Ok(())
}

pub fn push_json(out: &mut Vec<u8>, kind: u8, span: TimeSpan, content: &impl Serialize) -> io::Result<()> {
    // A large cluster's state is over 10 MB of JSON, so it is compressed as it is written.
    let mut json = io::BufWriter::new(zstd::Encoder::new(Vec::new(), LEVEL)?);
    serde_json::to_writer(&mut json, content)?;
    push_compressed(out, kind, span, json.into_inner()?.finish()?)
}

/// `named` are the series that the file last listed.
pub fn push_period(out: &mut Vec<u8>, period: &Period, named: Option<&Arc<[Series]>>) -> io::Result<()> {
    if named != Some(&period.series) {
        push_json(out, SERIES, period.span, &period.series)?;
    }
    let flags = |figure: &Option<Measurement>| {
        figure.map_or(0, |figure| if figure.partial { MEASURED | PARTIAL } else { MEASURED })
    };
    let mut columns: Vec<u8> = period.figures.iter().map(flags).collect();
    let cells: [fn(Measurement) -> u32; 3] =
        [|cell| cell.mean.to_bits(), |cell| cell.peak.to_bits(), |cell| cell.measured_ms];
    for cell in cells {
        period.figures.iter().for_each(|figure| columns.extend_from_slice(&figure.map_or(0, cell).to_le_bytes()));
    }
    push(out, FIGURES, period.span, &columns)
}

/// One checksummed part of a file.
pub struct Frame<'a> {
    pub kind: u8,
    pub span: TimeSpan,
    file: &'a File,
    at: u64,
    length: u32,
    checksum: u32,
}

fn bytes_at<const COUNT: usize>(bytes: &[u8], at: usize) -> [u8; COUNT] {
    std::array::from_fn(|index| bytes[at + index])
}

/// Up to the first that is not whole. Only their heads are read.
pub fn frames(file: &File) -> impl Iterator<Item = Frame<'_>> {
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    let mut next = 0;
    std::iter::from_fn(move || {
        let mut head = [0; HEAD];
        file.read_exact_at(&mut head, next).ok()?;
        let [length, checksum, own] = [17, 21, 25].map(|at| u32::from_le_bytes(bytes_at(&head, at)));
        let [from, to] = [1, 9].map(|at| i64::from_le_bytes(bytes_at(&head, at)));
        let at = next + HEAD as u64;
        next = at + u64::from(length);
        let is_whole = own == crc32c::crc32c(&head[..25]) && next <= size;
        is_whole.then_some(Frame { kind: head[0], span: TimeSpan { from, to }, file, at, length, checksum })
    })
}

impl Frame<'_> {
    /// `None` if it is damaged.
    fn content(&self) -> Option<Vec<u8>> {
        let mut body = vec![0; self.length as usize];
        let mut content = Vec::new();
        self.file.read_exact_at(&mut body, self.at).ok().filter(|()| crc32c::crc32c(&body) == self.checksum)?;
        zstd::Decoder::with_buffer(&body[..]).ok()?.take(MAX_BODY_BYTES).read_to_end(&mut content).ok()?;
        Some(content)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.content()?).ok()
    }
}

/// A period whose figures are still in their columns, so that one of them costs little.
pub struct PackedPeriod {
    pub span: TimeSpan,
    series: Arc<[Series]>,
    columns: Vec<u8>,
}

impl PackedPeriod {
    pub fn figure_of(&self, series: &Series) -> Option<Measurement> {
        self.figure(self.series.binary_search(series).ok()?)
    }

    fn figure(&self, index: usize) -> Option<Measurement> {
        let count = self.series.len();
        let flags = self.columns[index];
        let cell = |column: usize| u32::from_le_bytes(bytes_at(&self.columns, count + (column * count + index) * 4));
        (flags & MEASURED != 0).then(|| Measurement {
            mean: f32::from_bits(cell(0)),
            peak: f32::from_bits(cell(1)),
            measured_ms: cell(2),
            partial: flags & PARTIAL != 0,
        })
    }

    pub fn unpack(self) -> Period {
        let figures = (0..self.series.len()).map(|index| self.figure(index)).collect();
        Period { span: self.span, series: self.series, figures }
    }
}

/// Those that touch a span. A damaged one is left out.
pub fn periods(file: &File, within: TimeSpan) -> impl Iterator<Item = PackedPeriod> {
    let mut unread = None;
    let mut series = None::<Arc<[Series]>>;
    frames(file).filter_map(move |frame| {
        if frame.kind == SERIES {
            unread = Some(frame);
            return None;
        }
        frame.span.shared_with(within)?;
        if let Some(listing) = unread.take() {
            series = listing.json();
        }
        let series = series.clone()?;
        let columns = frame.content().filter(|columns| columns.len() == series.len() * BYTES_PER_FIGURE)?;
        Some(PackedPeriod { span: frame.span, series, columns })
    })
}
