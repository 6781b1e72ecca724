//! Rewrites JSON with its hidden parts replaced, following every rule's path at once.

use std::borrow::Cow;

use super::hide::{MASK, hide, replace_in_value, replace_matches};
use super::{PlacedRule, strongest};
use crate::config::decoding::{MaskAction, MaskRule, MaskStep};
use crate::payload::json::{self, Token, TokenKind, Tokens, first_token, minified, write_string};
use crate::payload::{MERGED_PARTS, json_candidate};

/// JSON inside a string inside JSON, and so on. Deeper than this, the string is masked.
const MAX_EMBEDDING: usize = 4;

/// A rule, and how many of its steps lead to a place in the document.
#[derive(Clone, Copy, PartialEq, Eq)]
struct RuleProgress {
    rule: usize,
    taken: usize,
}

/// `text` is valid JSON, and so is the result. `None` if nothing in it is hidden.
///
/// In Protobuf, a field that the schema lacks goes by its number. Any rule that is still looking for a name may mean it.
/// A rule about a part of one of the `merged` fields hides all of it.
pub fn conceal(text: &str, placed: &[PlacedRule], is_protobuf: bool, merged: &[String]) -> Option<String> {
    let start: Vec<_> = (0..placed.len()).map(|rule| RuleProgress { rule, taken: 0 }).collect();
    JsonRewriter { placed, embedding: 0, is_protobuf, merged }.document(text, &start)
}

/// A string counts without its quotes, so that a key and a field that say the same have the same hash.
pub fn hash_input(json: &str) -> Cow<'_, str> {
    first_token(json).filter(|token| !token.kind.is_start()).map_or_else(|| minified(json).into(), |token| token.text())
}

#[derive(Clone, Copy)]
struct JsonRewriter<'a> {
    placed: &'a [PlacedRule],
    embedding: usize,
    is_protobuf: bool,
    /// The names of the fields that are a structure in the record, and one value in its JSON.
    merged: &'a [String],
}

impl<'a> JsonRewriter<'a> {
    fn document(self, text: &str, start: &[RuleProgress]) -> Option<String> {
        let mut out = Vec::with_capacity(text.len());
        let mut hides = false;
        let mut tokens = Tokens::new(text);
        // What holds inside each open container, and for the value that comes next.
        let (mut open, mut here): (Vec<Vec<RuleProgress>>, _) = (Vec::new(), start.to_vec());
        while let Some(Ok(token)) = tokens.next() {
            match token.kind {
                TokenKind::Key => {
                    let parent = open.last().map_or(&[][..], Vec::as_slice);
                    let name = token.text();
                    self.enter(parent, &name, &mut here);
                    if self.merged.iter().any(|merged| *merged == name) {
                        self.enter_parts(&mut here);
                    }
                    here.iter()
                        .filter(|state| self.has_arrived(state))
                        .for_each(|state| self.placed[state.rule].note_match());
                    let unnamed = self.may_be_meant(parent, &name).then_some(&MaskAction::Mask);
                    let action = strongest(self.arrived(&here)).or(unnamed);
                    let value = action.and_then(|_| tokens.next_value());
                    hides |= action.is_some();
                    if let Some(MaskAction::Drop) = action {
                        continue;
                    }
                    // A map's keys are data too.
                    let renamed = replace_matches(&name, self.arrived(parent));
                    hides |= renamed.is_some();
                    write_string(renamed.as_deref().unwrap_or(&name), &mut out);
                    out.push(b':');
                    let Some((action, value)) = action.zip(value) else { continue };
                    write_hidden(action, value, &mut out);
                }
                TokenKind::ObjectStart | TokenKind::ArrayStart => {
                    out.extend(token.raw().as_bytes());
                    open.push(here.clone());
                    continue;
                }
                TokenKind::ObjectEnd | TokenKind::ArrayEnd => {
                    out.pop_if(|last| *last == b',');
                    out.extend(token.raw().as_bytes());
                    open.pop();
                    here.clear();
                    here.extend(open.last().into_iter().flatten());
                }
                _ => match self.scalar(&token, &here) {
                    Some(replaced) => {
                        hides = true;
                        write_string(&replaced, &mut out);
                    }
                    None => out.extend(token.raw().as_bytes()),
                },
            }
            out.push(b',');
        }
        out.pop();
        hides.then(|| String::from_utf8(out).unwrap_or_else(|_| format!("\"{MASK}\"")))
    }

    fn may_be_meant(self, parent: &[RuleProgress], name: &str) -> bool {
        let seeks_a_name = |state: &RuleProgress| !self.has_arrived(state) && self.placed[state.rule].needs_names();
        self.is_protobuf && name.parse::<u32>().is_ok() && parent.iter().any(seeks_a_name)
    }

    /// The text that takes a scalar's place, if any does.
    fn scalar(self, token: &Token, here: &[RuleProgress]) -> Option<String> {
        if here.is_empty() || !matches!(token.kind, TokenKind::String | TokenKind::Number) {
            return None;
        }
        let text = token.text();
        let goes_deeper = || here.iter().any(|state| !self.has_arrived(state));
        let inside = match json_candidate(text.as_bytes()) {
            Some(inner) if self.embedding < MAX_EMBEDDING && json::validate(inner).is_ok() => {
                Self { embedding: self.embedding + 1, is_protobuf: false, ..self }.document(inner, here)
            }
            // JSON that is cut short, or lies too deep, may still hold the field.
            Some(inner) if inner.contains('"') && goes_deeper() => Some(MASK.into()),
            _ => None,
        };
        // A pattern may span names and values of the JSON inside, so it looks at the whole string too.
        replace_in_value(inside.as_deref().unwrap_or(&text), self.arrived(here)).or(inside)
    }

    fn has_arrived(self, state: &RuleProgress) -> bool {
        state.taken == self.placed[state.rule].steps.len()
    }

    fn arrived(self, states: &[RuleProgress]) -> impl Iterator<Item = &'a MaskRule> + Clone {
        states.iter().filter(move |state| self.has_arrived(state)).map(move |state| &*self.placed[state.rule].rule)
    }

    /// A name with dots in it counts as several, as it does in a query.
    fn enter(self, parent: &[RuleProgress], name: &str, states: &mut Vec<RuleProgress>) {
        states.clear();
        for &RuleProgress { rule, taken } in parent {
            self.advance(rule, taken, name, states);
        }
    }

    /// Adds the rules that arrive at one of the parts that the value here was made of.
    fn enter_parts(self, states: &mut Vec<RuleProgress>) {
        let outside = states.clone();
        let mut inside = Vec::new();
        for part in MERGED_PARTS.into_iter().flatten() {
            self.enter(&outside, part, &mut inside);
            inside.retain(|state| self.has_arrived(state) && !states.contains(state));
            states.append(&mut inside);
        }
    }

    /// Adds every state that the rule can be in after the whole of `name`.
    fn advance(self, rule: usize, taken: usize, name: &str, states: &mut Vec<RuleProgress>) {
        let steps = &self.placed[rule].steps;
        let mut add = |taken: usize| {
            if !states.contains(&RuleProgress { rule, taken }) {
                states.push(RuleProgress { rule, taken });
            }
        };
        let after = |taken: usize, part: &str| match steps.get(taken) {
            None => [Some(taken), None],
            Some(MaskStep::AnyDepth) => [
                Some(taken),
                steps.get(taken + 1).is_some_and(|step| step.matches(part.as_bytes())).then_some(taken + 2),
            ],
            Some(step) => [step.matches(part.as_bytes()).then_some(taken + 1), None],
        };
        after(taken, name).into_iter().flatten().for_each(&mut add);
        if name.contains('.') {
            let mut reached = vec![taken];
            for part in name.split('.') {
                reached = reached.into_iter().flat_map(|taken| after(taken, part)).flatten().collect();
                reached.sort_unstable();
                reached.dedup();
            }
            reached.into_iter().for_each(add);
        }
    }
}

/// An array's elements are hashed one by one, so that each can still be found by its hash.
fn write_hidden(action: &MaskAction, value: &str, out: &mut Vec<u8>) {
    if !(matches!(action, MaskAction::Hash(_)) && value.starts_with('[')) {
        return write_string(&hide(action, hash_input(value).as_bytes()), out);
    }
    let mut tokens = Tokens::new(value);
    tokens.next();
    out.push(b'[');
    while let Some(element) = tokens.next_value() {
        write_string(&hide(action, hash_input(element).as_bytes()), out);
        out.push(b',');
    }
    out.pop_if(|last| *last == b',');
    out.push(b']');
}
