//! A topic's field names and frequent values, for completing a query.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::snapshot::IndexSnapshot;
use crate::query::indexed::TermRef;
use crate::query::{Root, term_for};

const MAX_COMPLETIONS: usize = 50;
const MAX_FIELDS: usize = 5000;
const RECORD_FACTS: [&str; 4] = ["@partition", "@offset", "@time", "@size"];

/// Text that could replace the end of a query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// The byte of the typed text from which `text` replaces it.
    pub from: usize,
    /// Query text, safe to print.
    pub text: String,
    /// At least this many indexed values have it. `None` for what every record has.
    pub count: Option<u64>,
}

#[derive(Debug, Default)]
struct FieldVocabulary {
    count: u64,
    /// As a query spells them.
    values: BTreeMap<String, u64>,
}

/// An index's field names and their frequent values, for completion.
#[derive(Debug, Default)]
pub struct Vocabulary(BTreeMap<String, FieldVocabulary>);

impl Vocabulary {
    pub fn of(snapshot: &IndexSnapshot) -> Self {
        let mut fields: BTreeMap<String, FieldVocabulary> = BTreeMap::new();
        let files = snapshot.segments().iter().rev().map(|segment| &*segment.data);
        let stored = files.flat_map(|data| data.directory.fields.iter().map(|field| (&data.file, field)));
        for (file, stored) in stored.filter(|(_, field)| field.name.is_spellable()) {
            let name = stored.name.to_string();
            if fields.len() >= MAX_FIELDS && !fields.contains_key(&name) {
                continue;
            }
            let field = fields.entry(name).or_default();
            field.count += stored.postings;
            // A search or a sync reports any damage.
            for (term, count) in stored.frequent(file).unwrap_or_default() {
                let Some(scalar) = TermRef::from_stored(&term).scalar() else { continue };
                if let Some((_, value)) = term_for(Root::Key, &[], scalar).split_once('=') {
                    *field.values.entry(value.to_owned()).or_default() += count;
                }
            }
        }
        Self(fields)
    }

    /// Ways to finish the field name or the value with which `typed` ends, likeliest first.
    pub fn complete(&self, typed: &str) -> Vec<Completion> {
        let (start, operator) = last_term(typed);
        let starts = |text: &str, with: &str| text.to_lowercase().starts_with(&with.to_lowercase());
        let mut found: Vec<(bool, Completion)> = Vec::new();
        let mut offer = |is_direct: bool, from, text: &str, count| {
            found.push((!is_direct, Completion { from, text: text.to_owned(), count }));
        };
        match operator {
            Some(at) => {
                let from = typed.len() - typed[at..].trim_start_matches(is_operator).len();
                for (value, &count) in self.0.get(&typed[start..at]).into_iter().flat_map(|field| &field.values) {
                    if starts(value, &typed[from..]) || starts(value.trim_start_matches('"'), &typed[from..]) {
                        offer(true, from, value, Some(count));
                    }
                }
            }
            None => {
                let fields = self.0.iter().map(|(name, field)| (name.as_str(), Some(field.count)));
                for (name, count) in fields.chain(RECORD_FACTS.map(|name| (name, None))) {
                    let is_direct = starts(name, &typed[start..]);
                    if is_direct || name.split('.').any(|part| starts(part, &typed[start..])) {
                        offer(is_direct, start, name, count);
                    }
                }
            }
        }
        found.sort_by_key(|(is_indirect, completion)| (*is_indirect, Reverse(completion.count)));
        found.into_iter().take(MAX_COMPLETIONS).map(|(_, completion)| completion).collect()
    }
}

fn is_operator(character: char) -> bool {
    "=!<>~".contains(character)
}

/// Where the last term starts, and where its operator does.
fn last_term(typed: &str) -> (usize, Option<usize>) {
    let mut start = 0;
    let mut operator = None;
    let mut quoted = false;
    let mut escaped = false;
    for (at, character) in typed.char_indices() {
        match character {
            _ if escaped => escaped = false,
            '\\' if quoted => escaped = true,
            '"' => quoted = !quoted,
            _ if quoted => {}
            _ if character.is_whitespace() || character == '(' => (start, operator) = (at + character.len_utf8(), None),
            _ if is_operator(character) => operator = operator.or(Some(at)),
            _ => {}
        }
    }
    (start, operator)
}
