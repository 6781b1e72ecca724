//! Cuts lines into JSON documents, however they are laid out, and drops comments. It leaves checking them to its caller.

use super::source::{BYTE_ORDER_MARK, MOST_BYTES, too_large};
use super::{LineCount, at_line, or_as_lines};
use crate::changes::produce::parts::bad_input;
use crate::model::Problem;

pub struct Document<'a> {
    /// With its line feeds, if it had several lines.
    pub bytes: &'a [u8],
    /// On which it starts.
    pub line: u64,
    /// The line that opened the array whose item it is.
    pub array: Option<u64>,
}

#[derive(Default)]
pub struct Splitter {
    /// An outermost array gives its items, and is no document itself.
    opens_arrays: bool,
    /// The lines on which what is still open began.
    array_start: Option<u64>,
    comment_start: Option<u64>,
    document_start: u64,
    depth: u64,
    document: Vec<u8>,
    pub comments: LineCount,
}

impl Splitter {
    pub fn new(opens_arrays: bool) -> Self {
        Self { opens_arrays, ..Self::default() }
    }

    /// Whether the next line starts outside any document, array or comment.
    pub fn is_idle(&self) -> bool {
        self.depth == 0 && self.array_start.is_none() && self.comment_start.is_none()
    }

    pub fn feed(
        &mut self,
        number: u64,
        line: &[u8],
        mut take: impl FnMut(Document) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let mut rest = line;
        while !rest.is_empty() {
            if self.comment_start.is_some() {
                let Some(end) = memchr::memmem::find(rest, b"*/") else { break };
                self.comment_start = None;
                rest = &rest[end + 2..];
                continue;
            }
            let is_between = self.depth == 0;
            if is_between && let Some(after) = self.skip_between(number, rest) {
                rest = after;
                continue;
            }
            let length = match rest {
                [b'/', b'/', ..] | [b'#', ..] => {
                    self.comments.add(number);
                    break;
                }
                [b'/', b'*', after @ ..] => {
                    self.comments.add(number);
                    self.comment_start = Some(number);
                    self.document.push(b' ');
                    rest = after;
                    continue;
                }
                [b'{' | b'[', ..] => {
                    self.depth += 1;
                    1
                }
                [b'}' | b']', ..] => {
                    self.depth = self.depth.saturating_sub(1);
                    1
                }
                [b'"', ..] => string_length(rest).ok_or_else(|| unended("string", number))?,
                _ => {
                    let ends: &[u8] = if is_between { b"{}[]\"/#, \t\r" } else { b"{}[]\"/#" };
                    1 + rest[1..].iter().take_while(|byte| !ends.contains(byte)).count()
                }
            };
            if is_between {
                self.document_start = number;
                self.document.clear();
            }
            self.document.extend_from_slice(&rest[..length]);
            rest = &rest[length..];
            if self.depth == 0 {
                take(Document { bytes: &self.document, line: self.document_start, array: self.array_start })?;
            }
        }
        if self.depth > 0 {
            self.document.push(b'\n');
        }
        if self.document.len() as u64 > MOST_BYTES { Err(at_line(self.document_start)(too_large())) } else { Ok(()) }
    }

    /// Passes over one thing that may stand between documents.
    fn skip_between<'a>(&mut self, number: u64, text: &'a [u8]) -> Option<&'a [u8]> {
        match (text[0], self.array_start) {
            (b'[', None) if self.opens_arrays => self.array_start = Some(number),
            (b']', Some(_)) => self.array_start = None,
            // 1E is the separator of `jq --seq`.
            (b' ' | b'\t' | b'\r' | b',' | 0x1E, _) => {}
            _ => return text.strip_prefix(BYTE_ORDER_MARK),
        }
        Some(&text[1..])
    }

    pub fn finish(&self) -> Result<(), Problem> {
        match (self.comment_start, self.array_start) {
            (Some(line), _) => Err(unended("comment", line)),
            _ if self.depth > 0 => Err(unended("JSON", self.document_start)),
            (_, Some(line)) => Err(unended("array", line)),
            _ => Ok(()),
        }
    }
}

fn unended(what: &str, line: u64) -> Problem {
    let next_step = or_as_lines("Correct it, and check that the input is whole.");
    at_line(line)(bad_input(format!("the {what} that starts there has no end"), next_step))
}

/// With both its quotes.
fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}
