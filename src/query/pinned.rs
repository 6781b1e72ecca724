//! A query that means the same whenever it is run.

use super::Query;
use super::compare::{Bound, ValueTest};
use super::expr::{Comparison, Fact, Term};
use super::lexer::{self, Lexeme};
use super::terms::relative_ms;
use crate::model::time::format_rfc3339;

fn compares_a_time(lexeme: &Lexeme) -> bool {
    let Lexeme::Operand(expr) = lexeme else { return false };
    matches!(
        expr.terms().as_slice(),
        [(Term::Fact(Fact::Time, ..) | Term::Field(Comparison { test: ValueTest::Order(_, Bound::Date(_)), .. }), _)]
    )
}

impl Query {
    /// Its source, with each relative time written as the moment that it stood for.
    pub fn pinned(&self) -> String {
        let mut text = self.source.clone();
        let lexemes = lexer::lex(&self.source, &self.now).unwrap_or_default();
        for pair in lexemes.windows(2).rev().filter(|pair| compares_a_time(&pair[0].1)) {
            let start = pair[0].0;
            let term = self.source[pair[0].0..pair[1].0].trim_end();
            let value = term.rsplit(['<', '>', '=']).next().unwrap_or_default().trim_start();
            if let Some(millis) = relative_ms(value.trim_matches('"').trim(), &self.now) {
                text.replace_range(start + term.len() - value.len()..start + term.len(), &format_rfc3339(millis));
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_relative_times_are_rewritten() {
        let pinned = |text| Query::parse(text, 1_714_521_600_000).unwrap().pinned();
        assert_eq!(
            pinned("(@time>-15m) and not due <= now  x"),
            "(@time>2024-04-30T23:45:00.000Z) and not due <= 2024-05-01T00:00:00.000Z  x"
        );
        for unchanged in ["-15m now", "when=now", r#"note>"-1h""#, r#""@time>-1h""#, "@time>2024-01-01 n>-5"] {
            assert_eq!(pinned(unchanged), unchanged);
        }
    }
}
