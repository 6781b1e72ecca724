//! What is typed after `/` in a list: words, globs and regexes, any of which `!` turns round.

use globset::{GlobBuilder, GlobMatcher};
use regex::{Regex, RegexBuilder};

const MAX_REGEX_BYTES: usize = 1 << 20;

/// A row passes if it fits every word.
#[derive(Clone, Default)]
pub struct Filter {
    typed: String,
    words: Vec<Word>,
    /// As in vim, a capital makes case count.
    is_exact_case: bool,
}

#[derive(Clone)]
struct Word {
    is_negated: bool,
    /// Names can hold a pattern's signs, as `User:*` does, so a word always finds itself too.
    text: String,
    pattern: Result<Option<Pattern>, &'static str>,
}

#[derive(Clone)]
enum Pattern {
    Glob(GlobMatcher),
    Regex(Regex),
}

impl Pattern {
    fn of(word: &str, ignores_case: bool) -> Result<Option<Self>, &'static str> {
        let between_slashes = word.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
        let has_regex_signs = word.contains(['^', '$', '|', '(', '+', '\\']);
        let has_only_regex_stars = word.contains(".*") && !word.replace(".*", "").contains('*');
        if between_slashes.is_some() || has_regex_signs || has_only_regex_stars {
            let mut regex = RegexBuilder::new(between_slashes.unwrap_or(word));
            let regex = regex.case_insensitive(ignores_case).size_limit(MAX_REGEX_BYTES).build();
            regex.map(|regex| Some(Self::Regex(regex))).map_err(|_| "regex")
        } else if word.contains(['*', '?', '[', '{']) {
            let glob = GlobBuilder::new(word).case_insensitive(ignores_case).build().map_err(|_| "glob")?;
            // globset panics on a glob whose regex does not compile, such as one that is nested too deep.
            regex::bytes::RegexBuilder::new(glob.regex()).size_limit(MAX_REGEX_BYTES).build().map_err(|_| "glob")?;
            Ok(Some(Self::Glob(glob.compile_matcher())))
        } else {
            Ok(None)
        }
    }

    /// A row's text joins several cells, so a pattern is tried on each of its words as well.
    fn fits(&self, text: &str) -> bool {
        let words = text.contains(' ').then(|| text.split(' ')).into_iter().flatten();
        [text].into_iter().chain(words).any(|part| match self {
            Self::Glob(glob) => glob.is_match(part),
            Self::Regex(regex) => regex.is_match(part),
        })
    }
}

impl Filter {
    pub fn new(typed: &str) -> Self {
        let before = [' '].into_iter().chain(typed.chars());
        let is_exact_case = before.zip(typed.chars()).any(|(before, letter)| before != '\\' && letter.is_uppercase());
        let mut words = Vec::new();
        let mut is_negated = false;
        for word in typed.split_whitespace() {
            // k9s takes a space after the mark too.
            is_negated |= word.starts_with('!');
            let text = word.strip_prefix('!').unwrap_or(word);
            if !text.is_empty() {
                let pattern = Pattern::of(text, !is_exact_case);
                words.push(Word { is_negated: std::mem::take(&mut is_negated), text: text.into(), pattern });
            }
        }
        Self { typed: typed.into(), words, is_exact_case }
    }

    pub fn typed(&self) -> &str {
        &self.typed
    }

    pub fn passes(&self, text: &str) -> bool {
        let needs_folding =
            !self.is_exact_case && text.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii());
        let folded = needs_folding.then(|| text.to_lowercase());
        self.words.iter().all(|word| {
            let fits_pattern = || matches!(&word.pattern, Ok(Some(pattern)) if pattern.fits(text));
            (folded.as_deref().unwrap_or(text).contains(&word.text) || fits_pattern()) != word.is_negated
        })
    }

    /// About the first word that looks like a pattern and is none.
    pub fn doubt(&self) -> Option<String> {
        self.words.iter().find_map(|Word { text, pattern, .. }| {
            Some(format!("`{text}` is not a whole {}, so it counts as plain text", pattern.as_ref().err()?))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_globs_regexes_and_their_opposites() {
        let rows = ["orders", "orders.dlq", "pay.dlq", "Payments", "User:* read"];
        let cases = [
            ("ord dlq", "orders.dlq"),
            ("*.dlq", "orders.dlq,pay.dlq"),
            ("pay*", "pay.dlq,Payments"),
            ("Pay*", "Payments"),
            ("order?", "orders"),
            ("{pay,orders}.dlq", "orders.dlq,pay.dlq"),
            ("^ord s$", "orders"),
            ("ments|rs$", "orders,Payments"),
            ("o.*q", "orders.dlq"),
            (r"/^p\S{2}\./", "pay.dlq"),
            ("!dlq !user", "orders,Payments"),
            ("! *.dlq ord", "orders"),
            ("r:*", "User:* read"),
            ("re?d", "User:* read"),
            ("dlq !", "orders.dlq,pay.dlq"),
            ("(ord", ""),
        ];
        for (typed, expected) in cases {
            let filter = Filter::new(typed);
            assert_eq!(
                Vec::from_iter(rows.into_iter().filter(|row| filter.passes(row))).join(","),
                expected,
                "{typed}"
            );
            assert_eq!(filter.doubt().is_some(), typed == "(ord", "{typed}");
        }
        assert!(Filter::new(&format!("{}a{}", "{a,".repeat(300), "}".repeat(300))).doubt().is_some());
    }
}
