//! What the rules do to one field, so that nothing is counted or joined by what merely took a value's place.

use std::collections::BTreeSet;

use memchr::memmem;

use super::hide::{MASK, hide, is_replacement};
use super::{Mask, PlacedRule};
use crate::config::decoding::{MaskAction, MaskStep};
use crate::model::{ErrorCode, Problem};
use crate::payload::Side;

/// `h-` and 16 digits.
const HASH_LENGTH: usize = 18;

/// What one topic's rules do to one field.
#[derive(Clone, Debug, Default)]
pub struct MaskEffect {
    /// Some of its values may not be those in Kafka.
    may_alter: bool,
    /// Its values are hidden, or may lose some of their text with no sign of that.
    is_lost: bool,
    /// For each rule that hashes all of it, what that makes of a fixed text.
    whole_hashes: BTreeSet<String>,
    /// The same for the rules that hash a part of it, each with what it looks for.
    part_hashes: BTreeSet<String>,
}

impl Mask {
    /// With no `names`, it is about the whole key or value.
    pub fn effect_at(&self, side: Side, names: &[&str]) -> MaskEffect {
        let mut effect = MaskEffect::default();
        for placed in &self.sides[side as usize] {
            let reach = (0..=names.len()).find(|&taken| leads_to(&placed.steps, &names[..taken]));
            match reach {
                Some(taken) => effect.add(placed, taken < names.len()),
                None if names.is_empty() => effect.add_part(placed),
                None => {}
            }
        }
        effect
    }

    pub fn effect_at_header(&self, name: &[u8]) -> MaskEffect {
        let mut effect = MaskEffect::default();
        self.at_header(name).for_each(|placed| effect.add(placed, false));
        effect
    }

    /// For a value that is worked out from several headers.
    pub fn effect_of_headers(&self) -> MaskEffect {
        MaskEffect { may_alter: !self.headers.is_empty(), ..MaskEffect::default() }
    }
}

fn leads_to(steps: &[MaskStep], names: &[&str]) -> bool {
    match (steps, names) {
        ([MaskStep::AnyDepth, rest @ ..], _) => (0..names.len()).any(|skipped| leads_to(rest, &names[skipped..])),
        ([step, steps @ ..], [name, names @ ..]) => step.matches(name.as_bytes()) && leads_to(steps, names),
        _ => steps.is_empty() && names.is_empty(),
    }
}

impl MaskEffect {
    fn add(&mut self, placed: &PlacedRule, is_at_parent: bool) {
        self.may_alter = true;
        match &placed.rule.action {
            _ if placed.rule.pattern.is_some() => self.add_part(placed),
            action @ MaskAction::Hash(_) if !is_at_parent => _ = self.whole_hashes.insert(hide(action, b"klane")),
            _ => self.is_lost = true,
        }
    }

    fn add_part(&mut self, placed: &PlacedRule) {
        self.may_alter = true;
        match &placed.rule.action {
            MaskAction::Mask => {}
            MaskAction::Drop => self.is_lost = true,
            action @ MaskAction::Hash(_) => {
                let pattern = placed.rule.pattern.as_ref().map_or("", regex::Regex::as_str);
                self.part_hashes.insert(format!("{} {:?} {pattern}", hide(action, b"klane"), placed.steps));
            }
        }
    }
}

/// What the rules do to a field whose values are compared across some topics.
#[derive(Clone, Copy, Debug, Default)]
pub struct FieldMasking {
    may_alter: bool,
    is_lost: bool,
    is_hashed: bool,
    whole_hashes_differ: bool,
    part_hashes_differ: bool,
}

impl FieldMasking {
    /// One effect for each topic.
    pub fn of(effects: &[MaskEffect]) -> Self {
        Self {
            may_alter: effects.iter().any(|effect| effect.may_alter),
            is_lost: effects.iter().any(|effect| effect.is_lost),
            is_hashed: effects.iter().any(|effect| !effect.whole_hashes.is_empty()),
            whole_hashes_differ: effects.windows(2).any(|pair| pair[0].whole_hashes != pair[1].whole_hashes),
            part_hashes_differ: effects.windows(2).any(|pair| pair[0].part_hashes != pair[1].part_hashes),
        }
    }

    /// Fails unless values that are the same in Kafka look the same, and others do not.
    pub fn check_comparable(&self, field: &str) -> Result<(), Problem> {
        let why = match self {
            Self { is_lost: true, .. } => "a masking rule hides it, or drops text from it",
            Self { whole_hashes_differ: true, .. } => "the masking rules do not hash it alike in all of these topics",
            _ => return Ok(()),
        };
        let next_step = "Use another field, or mask this one with action = \"hash\" and the same hash_key everywhere.";
        Err(Problem::new(ErrorCode::Masked, format!("the values of {field} cannot be compared: {why}"), next_step))
    }

    pub fn check_numbers(&self, field: &str) -> Result<(), Problem> {
        if self.is_lost || self.is_hashed {
            let cause = format!("{field} cannot be summed: a masking rule hides it, or drops text from it");
            return Err(Problem::new(ErrorCode::Masked, cause, "Use another field, or narrow the rule."));
        }
        Ok(())
    }

    /// Whether this value may stand for several, or differ from itself in another topic.
    #[inline]
    pub fn obscures(&self, value: &[u8]) -> bool {
        self.may_alter && (has_mask(value) || self.part_hashes_differ && has_hash(value))
    }

    /// Whether this value may have been a number.
    pub fn replaced(&self, value: &[u8]) -> bool {
        self.may_alter && (has_mask(value) || has_hash(value))
    }
}

fn has_mask(value: &[u8]) -> bool {
    memmem::find(value, MASK.as_bytes()).is_some()
}

fn has_hash(value: &[u8]) -> bool {
    value.windows(HASH_LENGTH).any(is_replacement)
}
