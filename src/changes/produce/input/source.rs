//! The input as lines of UTF-8, with its first lines at hand for telling its layout.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::read::MultiGzDecoder;

use super::{InputFormat, at_line};
use crate::changes::produce::parts::bad_input;
use crate::model::{ErrorCode, Problem, text};

/// Of a line, a row, a JSON document or a whole input that is one record. A broker takes no request above 100 MiB by default.
pub const MOST_BYTES: u64 = 100_000_000;
pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const GZIP: &[u8] = b"\x1F\x8B\x08";
const LEAST_HEAD_BYTES: usize = 256_000;
const LEAST_HEAD_LINES: usize = 2;

pub struct Source {
    /// Whole lines.
    pub head: Vec<u8>,
    rest: Box<dyn BufRead>,
    pub is_gzip: bool,
}

pub fn unreadable(error: io::Error) -> Problem {
    let next_step = "Nothing was sent. Check where it comes from, and that it is whole.";
    Problem::new(ErrorCode::BadFile, format!("cannot read the input: {error}"), next_step)
}

pub fn too_large() -> Problem {
    let next_step = "Check the input's line ends. `jq -c '.[]'` puts each item of a long array on a line.";
    bad_input(format!("a record or a line is larger than {}", text::size(MOST_BYTES)), next_step)
}

pub fn whole(input: impl Read) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let length = input.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if length as u64 > MOST_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Appends a line with its end, and says whether there was one.
fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> Result<bool, Problem> {
    let length = input.take(MOST_BYTES + 1).read_until(b'\n', line).map_err(unreadable)?;
    if length as u64 > MOST_BYTES { Err(too_large()) } else { Ok(length > 0) }
}

pub fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

fn first_bytes(input: &mut impl Read) -> Result<Vec<u8>, Problem> {
    let mut start = Vec::new();
    input.take(3).read_to_end(&mut start).map_err(unreadable)?;
    Ok(start)
}

impl Source {
    pub fn open(mut input: Box<dyn Read + Send>, layout: InputFormat) -> Result<Self, Problem> {
        let start = first_bytes(&mut input)?;
        let is_gzip = start == GZIP;
        let input = Cursor::new(start).chain(input);
        let mut rest = if is_gzip { as_utf8(MultiGzDecoder::new(input)) } else { as_utf8(input) }?;
        let mut head = Vec::new();
        let mut lines = 0;
        while (head.len() < LEAST_HEAD_BYTES || lines < LEAST_HEAD_LINES) && read_line(&mut rest, &mut head)? {
            lines += 1;
        }
        // Excel for the Mac ends its lines with a carriage return alone.
        if layout != InputFormat::Lines && !head.contains(&b'\n') {
            head.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        Ok(Self { head, rest, is_gzip })
    }

    /// From this byte of the head on.
    pub fn into_reader(self, start: usize) -> impl BufRead {
        let mut head = Cursor::new(self.head);
        head.set_position(start as u64);
        head.chain(self.rest)
    }

    /// Gives each line its number, and takes its end away.
    pub fn each_line(self, mut take: impl FnMut(u64, &[u8]) -> Result<(), Problem>) -> Result<(), Problem> {
        let mut input = self.into_reader(0);
        let mut line = Vec::new();
        for number in 1.. {
            line.clear();
            if !read_line(&mut input, &mut line).map_err(at_line(number))? {
                break;
            }
            take(number, without_line_end(&line))?;
        }
        Ok(())
    }
}

/// Without a byte order mark. PowerShell's `>` writes UTF-16, which is converted.
fn as_utf8(mut input: impl Read + 'static) -> Result<Box<dyn BufRead>, Problem> {
    let mut start = first_bytes(&mut input)?;
    match encoding_rs::Encoding::for_bom(&start) {
        None => Ok(Box::new(BufReader::new(Cursor::new(start).chain(input)))),
        Some(_) if start == BYTE_ORDER_MARK => Ok(Box::new(BufReader::new(input))),
        Some((encoding, mark)) => {
            input.take(MOST_BYTES).read_to_end(&mut start).map_err(unreadable)?;
            let text = encoding.decode_without_bom_handling_and_without_replacement(&start[mark..]);
            let text = text.filter(|_| start.len() as u64 <= MOST_BYTES).ok_or_else(|| {
                let cause =
                    format!("the input starts as UTF-16 does, but is not that or is above {}", text::size(MOST_BYTES));
                bad_input(cause, "Save it as UTF-8, or give --input whole for bytes.")
            })?;
            Ok(Box::new(Cursor::new(text.into_owned())))
        }
    }
}
