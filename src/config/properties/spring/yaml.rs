//! YAML's documents as flat lists of properties. A scalar stays the text that was written.

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use super::environment::{Entry, Value};
use crate::config::bad_config;
use crate::model::Problem;

const MAX_DEPTH: usize = 64;
/// Aliases can make a small file into a huge one.
const MAX_COPIED_BYTES: usize = 64_000_000;

#[derive(Clone)]
struct Leaf {
    /// The innermost key first.
    keys: Vec<String>,
    text: String,
    line: usize,
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    file: &'a Path,
    line: usize,
    anchors: HashMap<usize, Vec<Leaf>>,
    copied_bytes: usize,
}

pub fn documents(text: &str, file: &Path) -> Result<Vec<Vec<Entry>>, Problem> {
    // In a project's sources, Maven's `@project.version@` stands where YAML allows no `@`.
    let unfiltered = Regex::new(r"(?m)(^\s*(?:[^\s#]+:|-) +)@([\w.-]+)@").expect("the pattern is valid");
    let text = unfiltered.replace_all(text, "$1$${$2}");
    let mut reader =
        Reader { parser: Parser::new_from_str(&text), file, line: 1, anchors: HashMap::new(), copied_bytes: 0 };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            Event::StreamEnd => return Ok(documents),
            Event::Nothing | Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            first => {
                let entries = reader.node(first, 0)?.into_iter().map(|Leaf { mut keys, text, line }| {
                    keys.reverse();
                    Entry::new(&keys.join("."), Value::Text(text), super::at_line(file, line))
                });
                documents.push(entries.collect());
            }
        }
    }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Event<'a>, Problem> {
        match self.parser.next() {
            None => Ok(Event::StreamEnd),
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) => {
                self.line = error.marker().line();
                // What follows a colon is a character of the file, perhaps a password's.
                Err(self.problem(error.info().split(": `").next().unwrap_or_default()))
            }
        }
    }

    fn problem(&self, cause: &str) -> Problem {
        let cause = format!("{}:{}: not valid YAML: {cause}", self.file.display(), self.line);
        bad_config(cause, "Check that line's indentation and quotes.")
    }

    fn node(&mut self, first: Event<'a>, depth: usize) -> Result<Vec<Leaf>, Problem> {
        let (leaves, anchor) = match first {
            _ if depth > MAX_DEPTH => return Err(self.problem(&format!("it nests more than {MAX_DEPTH} deep"))),
            Event::Scalar(text, style, anchor, _) => {
                let is_null = style == ScalarStyle::Plain && ["~", "null", "Null", "NULL"].contains(&&*text);
                let text = if is_null { String::new() } else { text.into_owned() };
                (vec![Leaf { keys: Vec::new(), text, line: self.line }], anchor)
            }
            Event::SequenceStart(anchor, _) => (self.sequence(depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.mapping(depth)?, anchor),
            Event::Alias(anchor) => {
                let leaves = self.anchors.get(&anchor).cloned().unwrap_or_default();
                self.count(leaves.iter().map(size).sum())?;
                (leaves, 0)
            }
            _ => return Err(self.problem("it ends too early")),
        };
        if anchor != 0 {
            self.count(leaves.iter().map(size).sum())?;
            self.anchors.insert(anchor, leaves.clone());
        }
        Ok(leaves)
    }

    fn count(&mut self, bytes: usize) -> Result<(), Problem> {
        self.copied_bytes += bytes;
        if self.copied_bytes > MAX_COPIED_BYTES { Err(self.problem("it expands to over 64 MB")) } else { Ok(()) }
    }

    fn under(&mut self, key: &str, mut leaves: Vec<Leaf>) -> Result<Vec<Leaf>, Problem> {
        self.count(leaves.len() * (key.len() + size_of::<String>()))?;
        leaves.iter_mut().for_each(|leaf| leaf.keys.push(key.to_owned()));
        Ok(leaves)
    }

    fn sequence(&mut self, depth: usize) -> Result<Vec<Leaf>, Problem> {
        let mut leaves = Vec::new();
        for index in 0_usize.. {
            let event = self.next()?;
            if event == Event::SequenceEnd {
                break;
            }
            let item = self.node(event, depth + 1)?;
            leaves.extend(self.under(&format!("[{index}]"), item)?);
        }
        Ok(leaves)
    }

    fn mapping(&mut self, depth: usize) -> Result<Vec<Leaf>, Problem> {
        let mut own = Vec::new();
        let mut merged = Vec::new();
        loop {
            let event = self.next()?;
            if event == Event::MappingEnd {
                break;
            }
            // `[sasl.mechanism]` with no quotes around it is a list of one.
            let key: String = self.node(event, depth + 1)?.into_iter().map(|leaf| leaf.text).collect();
            let event = self.next()?;
            let is_list = matches!(event, Event::SequenceStart(..));
            let mut value = self.node(event, depth + 1)?;
            match key.as_str() {
                // Of several merged mappings the first wins, so it goes last.
                "<<" if is_list => {
                    value.iter_mut().for_each(|leaf| drop(leaf.keys.pop()));
                    merged.extend(value.into_iter().rev());
                }
                "<<" => merged.extend(value),
                _ => own.extend(self.under(&key, value)?),
            }
        }
        let own_keys: std::collections::HashSet<_> = own.iter().map(|leaf| leaf.keys.last()).collect();
        merged.retain(|leaf| !own_keys.contains(&leaf.keys.last()));
        merged.extend(own);
        Ok(merged)
    }
}

fn size(leaf: &Leaf) -> usize {
    size_of::<Leaf>() + leaf.text.len() + leaf.keys.iter().map(|key| size_of::<String>() + key.len()).sum::<usize>()
}
