//! Every scalar of a record with the field that it is in: where a text was found, and what else could be followed.

use super::Query;
use super::expr::Term;
use super::indexed::{FieldName, ShownPart, TermRef, TermSink, TermTag, extract};
use crate::model::RecordRef;
use crate::payload::Decoder;

const MAX_PLACES: usize = 20;
const MAX_IDS: usize = 200;
const MAX_SCALARS: usize = 300;
const MAX_SCALAR_BYTES: usize = 256;
const ID_BYTES: std::ops::RangeInclusive<usize> = 3..=128;

/// Keeps what `pick` makes of each scalar, once.
struct Picker<T, Pick> {
    pick: Pick,
    most: usize,
    picked: Vec<T>,
    settled: usize,
}

impl<T: PartialEq, Pick: FnMut(&[u8], TermRef) -> Option<T>> TermSink for Picker<T, Pick> {
    fn term(&mut self, field: &[u8], term: TermRef) {
        let is_scalar = matches!(term.tag.class(), TermTag::TEXT | TermTag::NUMBER | TermTag::BOOL);
        if is_scalar && !FieldName::is_document(field) && self.picked.len() < self.most {
            let new = (self.pick)(field, term).filter(|new| !self.picked.contains(new));
            self.picked.extend(new);
        }
    }

    fn rewind(&mut self) {
        self.picked.truncate(self.settled);
    }

    fn show(&mut self, _: ShownPart) {
        self.settled = self.picked.len();
    }
}

fn pick<T: PartialEq>(
    record: &RecordRef,
    decoder: &Decoder,
    most: usize,
    pick: impl FnMut(&[u8], TermRef) -> Option<T>,
) -> Vec<T> {
    let mut picker = Picker { pick, most, picked: Vec::new(), settled: 0 };
    extract(record, decoder, &mut Vec::new(), &mut picker);
    picker.picked
}

impl Query {
    /// The fields in which its text terms are found, as a query spells them.
    pub fn places(&self, record: &RecordRef, decoder: &Decoder) -> Vec<String> {
        let terms = self.expr.terms();
        let holds = |bytes: &[u8]| {
            terms.iter().any(|term| matches!(term, (Term::Anywhere(pattern), false) if pattern.is_match(bytes)))
        };
        pick(record, decoder, MAX_PLACES, |field, term| {
            holds(term.bytes).then(|| FieldName::from_stored(field).to_string())
        })
    }
}

/// The fields and values of a record that could be ids: one short word with a digit in it, and no date or fraction.
pub fn ids(record: &RecordRef, decoder: &Decoder) -> Vec<(String, String)> {
    pick(record, decoder, MAX_IDS, |field, term| {
        let text = str::from_utf8(term.bytes).ok().filter(|text| ID_BYTES.contains(&text.len()))?;
        let is_id = text.contains(char::is_numeric)
            && !text.contains(|character: char| character.is_whitespace() || character.is_control())
            && !crate::model::time::starts_with_date(text)
            && (term.tag == TermTag::TEXT || !text.contains('.'));
        is_id.then(|| (FieldName::from_stored(field).to_string(), text.to_owned()))
    })
}

/// One scalar of a record, with its field as a query spells it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldValue {
    pub field: String,
    pub tag: TermTag,
    /// At most its start, if it is long.
    pub text: String,
}

impl FieldValue {
    pub fn term(&self) -> TermRef<'_> {
        TermRef { tag: self.tag, bytes: self.text.as_bytes() }
    }
}

/// The first few hundred of a record's strings, numbers and booleans.
pub fn scalars(record: &RecordRef, decoder: &Decoder) -> Vec<FieldValue> {
    pick(record, decoder, MAX_SCALARS, |field, term| {
        let name = Some(FieldName::from_stored(field)).filter(FieldName::is_spellable)?;
        let text = String::from_utf8_lossy(&term.bytes[..term.bytes.len().min(MAX_SCALAR_BYTES)]).into_owned();
        Some(FieldValue { field: name.to_string(), tag: term.tag, text })
    })
}
