//! Precedence: `not` binds tightest, then `and` or adjacency, then `or`.

use std::iter::Peekable;
use std::vec;

use super::error::SyntaxError;
use super::expr::Expr;

const MAX_NESTING: usize = 64;

/// One unit of a query's text.
pub(super) enum Lexeme {
    Open,
    Close,
    And,
    Or,
    Not,
    Operand(Expr),
    End,
}

pub(super) fn parse(lexemes: Vec<(usize, Lexeme)>) -> Result<Expr, SyntaxError> {
    let mut parser = Parser { lexemes: lexemes.into_iter().peekable() };
    let expr = parser.alternatives(0)?;
    match parser.lexemes.next() {
        Some((at, Lexeme::Close)) => {
            Err(SyntaxError::new(at, "this ) closes nothing", "Remove it, or quote it as text."))
        }
        _ => Ok(expr),
    }
}

struct Parser {
    lexemes: Peekable<vec::IntoIter<(usize, Lexeme)>>,
}

impl Parser {
    fn eat(&mut self, wanted: fn(&Lexeme) -> bool) -> bool {
        self.lexemes.next_if(|(_, lexeme)| wanted(lexeme)).is_some()
    }

    fn alternatives(&mut self, depth: usize) -> Result<Expr, SyntaxError> {
        let mut parts = vec![self.conjunction(depth)?];
        while self.eat(|lexeme| matches!(lexeme, Lexeme::Or)) {
            parts.push(self.conjunction(depth)?);
        }
        Ok(Expr::any(parts))
    }

    fn conjunction(&mut self, depth: usize) -> Result<Expr, SyntaxError> {
        let mut parts = vec![self.operand(depth)?];
        while self.eat(|lexeme| matches!(lexeme, Lexeme::And))
            || matches!(self.lexemes.peek(), Some((_, Lexeme::Operand(_) | Lexeme::Open | Lexeme::Not)))
        {
            parts.push(self.operand(depth)?);
        }
        Ok(Expr::all(parts))
    }

    fn operand(&mut self, depth: usize) -> Result<Expr, SyntaxError> {
        const QUOTE_IT: &str = "Add a term, or put and, or, not or a bracket in quotes to search for it.";
        let (at, lexeme) = self.lexemes.next().unwrap_or((usize::MAX, Lexeme::End));
        match lexeme {
            Lexeme::Operand(expr) => Ok(expr),
            Lexeme::Open | Lexeme::Not if depth == MAX_NESTING => Err(SyntaxError::new(
                at,
                format!("the query nests more than {MAX_NESTING} deep"),
                "Remove some brackets.",
            )),
            Lexeme::Not => Ok(self.operand(depth + 1)?.negated()),
            Lexeme::Open => {
                let inner = self.alternatives(depth + 1)?;
                let closed = self.eat(|lexeme| matches!(lexeme, Lexeme::Close));
                closed
                    .then_some(inner)
                    .ok_or_else(|| SyntaxError::new(at, "this ( is never closed", "Add a ), or quote it as text."))
            }
            Lexeme::End => Err(SyntaxError::new(at, "the query ends where a term should follow", QUOTE_IT)),
            Lexeme::And | Lexeme::Or | Lexeme::Close => Err(SyntaxError::new(at, "expected a term here", QUOTE_IT)),
        }
    }
}
